//! What plugins cannot do to the process that they run in.

use std::process::Command;

use hookhost::Limits;

use crate::either::{cases, on_both_hosts};
use crate::project::{Project, eventually, logs};

const IMPORTS: &str = "import child from 'node:child_process'
    import nodeConsole from 'node:console'
    import { EventEmitter } from 'node:events'
    import fs from 'node:fs'
    import http from 'node:http'
    import net from 'node:net'
    import { chdir, exit, nextTick } from 'node:process'
    import tty from 'node:tty'
    const bytes = (text) => new TextEncoder().encode(text)
    const expect = (got, wanted) => { if (got !== wanted) throw new Error(`${got} is not ${wanted}`) }";

/// A zombie has ended, whoever is to collect it.
fn is_running(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output();
    !matches!(state.unwrap().stdout.trim_ascii(), [] | [b'Z', ..])
}

fn logged_pids(plugin: &str) -> Vec<String> {
    let pid = |line: &String| Some(line.strip_prefix("INFO pid ")?.to_owned());
    logs(plugin).iter().filter_map(pid).collect()
}

on_both_hosts! {
    async fn the_process_cannot_be_ended_or_changed(kind) {
        // SIGCONT is harmless, should one get through.
        let attempts = [
            "process.exit(1)",
            "exit()",
            "process.reallyExit(1)",
            "process.abort()",
            "Deno.exit(1)",
            "self.close()",
            "process.kill(process.pid, 'SIGCONT')",
            "process.kill(0, 'SIGCONT')",
            "Deno.kill(Deno.pid, 'SIGCONT')",
            "chdir('/')",
            "Deno.chdir('/')",
            "process.umask(process.umask() ^ 1)",
            "process.setuid(process.getuid())",
            "process.setgid(process.getgid())",
            "Deno.stdin.setRaw(true)",
            "new tty.ReadStream(0).setRawMode(true)",
        ]
        .map(|code| (code, code));
        let id = kind.id("exits");
        let prelude = format!("{IMPORTS}; process.on('exit', () => console.log('exit listener'))
            process.on('SIGINT', () => {{}}).removeAllListeners('SIGINT'); process.kill(process.pid, 0)");
        let project = Project::with_plugin(&id, &cases(&prelude, &attempts));
        let directory = std::env::current_dir().unwrap();
        let host = kind.start(&project, Limits::default()).await;
        for (code, _) in attempts {
            host.assert_denied(code, &id, "a plugin cannot").await;
        }
        host.assert_guarded("the attempts").await;
        assert_eq!(std::env::current_dir().unwrap(), directory);
        assert!(!logs(&id).contains(&"INFO exit listener".to_owned()));
    }

    async fn output_becomes_log_records(kind) {
        let routes = [
            "console.log(args.command)",
            "nodeConsole.log(args.command)",
            "new nodeConsole.Console(process.stdout).log(args.command)",
            "process.stdout.write(args.command)",
            "process.stderr.write(args.command)",
            "process._rawDebug(args.command)",
            "process.emitWarning(args.command)",
            "Deno.stdout.writeSync(bytes(args.command))",
            "return Deno.stderr.write(bytes(args.command))",
            "return Bun.write(Bun.stdout, args.command)",
            "fs.writeSync(1, args.command)",
            "fs.writeFileSync(2, args.command)",
            "fs.write(1, args.command, () => {})",
            "fs.createWriteStream('', { fd: 1, autoClose: false }).write(args.command)",
            "child.execFileSync('echo', [args.command], { stdio: 'inherit' })",
            "child.spawn('echo', [args.command], { stdio: [0, process.stderr, 2] })",
            "Bun.spawn(['echo', args.command], { stdout: 'inherit' })",
            "new Deno.Command('echo', { args: [args.command] }).spawn()",
        ]
        .map(|code| (code, code));
        let id = kind.id("noisy");
        let project = Project::with_plugin(&id, &cases(IMPORTS, &routes));
        let host = kind.start(&project, Limits::default()).await;
        for (code, _) in routes {
            host.assert_passes(code).await;
            host.until_logged(&id, code, 1).await;
        }
    }

    async fn stdin_is_empty(kind) {
        let reads = [
            "expect(fs.readFileSync(0, 'utf8'), '')",
            "expect(Deno.stdin.readSync(new Uint8Array(1)), null)",
            "return process.stdin.toArray().then((chunks) => expect(chunks.length, 0))",
            "return Bun.stdin.text().then((text) => expect(text, ''))",
            "expect(child.execSync('test -c /dev/stdin && cat', { stdio: ['inherit'] }).length, 0)",
            "expect(process.stdout.isTTY, false); expect(prompt('?'), null)",
        ]
        .map(|code| (code, code));
        let project = Project::with_plugin("reader", &cases(IMPORTS, &reads));
        let host = kind.start(&project, Limits::default()).await;
        for (code, _) in reads {
            host.assert_passes(code).await;
        }
    }

    async fn errors_that_nobody_catches_are_logged_and_named(kind) {
        let errors = [
            "Promise.reject(error(args))",
            "setTimeout(thrower(args))",
            "setImmediate(thrower(args))",
            "nextTick(thrower(args))",
            "queueMicrotask(thrower(args))",
            "reportError(error(args))",
            "fs.stat('.', thrower(args))",
            "fs.readFile('missing', thrower(args))",
            "setTimeout(() => new EventEmitter().emit('error', error(args)))",
            "const it = new AbortController(); it.signal.onabort = thrower(args); it.abort()",
            "child.exec('true', thrower(args))",
            "child.spawn('echo').stdout.on('data', thrower(args))",
            "const server = net.createServer(thrower(args)); visit(server, (port) => net.connect(port, '127.0.0.1'))",
            "const server = http.createServer(thrower(args)); visit(server, (port) => fetch(`http://127.0.0.1:${port}`))",
            "visit(net.createServer((it) => it.end('x')), (port) => net.connect(port, '127.0.0.1').on('data', thrower(args)))",
        ]
        .map(|code| (code, code));
        let prelude = format!("{IMPORTS}
            const error = (args) => new Error(args.command)
            const thrower = (args) => () => {{ throw error(args) }}
            const visit = (server, go) => server.listen(0, '127.0.0.1', () => go(server.address().port))
            for (const event of ['uncaughtException', 'unhandledRejection']) process.on(event, () => process.exit(1))");
        let id = kind.id("careless");
        let project = Project::with_plugin(&id, &cases(&prelude, &errors));
        let host = kind.start(&project, Limits::default()).await;
        for (code, _) in errors {
            host.assert_passes(code).await;
            host.until_logged(&id, code, 1).await;
            host.assert_guarded(code).await;
        }
        assert_eq!(logs(&id).len(), errors.len(), "{:#?}", logs(&id));
    }

    async fn variables_reach_an_engines_children_and_nothing_else(kind) {
        let source = format!("{IMPORTS}
            export default async ({{ $, directory }}) => {{
                expect(process.env.HOOKHOST_OWN, undefined)
                process.env.HOOKHOST_OWN = 'own'
                fs.writeFileSync(`${{directory}}/.env`, 'HOOKHOST_FILE=file')
                process.loadEnvFile(`${{directory}}/.env`)
                delete process.env.CARGO_MANIFEST_DIR
                const script = 'printf %s \"$HOOKHOST_OWN $HOOKHOST_FILE $CARGO_MANIFEST_DIR\"'
                const seen = [
                    child.execSync(script),
                    Bun.spawnSync(['sh', '-c', script]).stdout,
                    (await new Deno.Command('sh', {{ args: ['-c', script] }}).output()).stdout,
                    (await $`sh -c ${{script}}`.quiet()).stdout,
                ]
                for (const text of seen) expect(new TextDecoder().decode(text), 'own file ')
                return {{}}
            }}");
        let project = Project::with_plugin("variables", &source);
        for _ in 0..2 {
            let host = kind.start(&project, Limits::default()).await;
            assert_eq!(host.host().plugins()[0].error, None);
        }
        assert_eq!(std::env::var_os("HOOKHOST_OWN"), None);
        assert_eq!(std::env::var_os("HOOKHOST_FILE"), None);
        assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    }

    async fn a_blocking_child_behaves_as_in_node(kind) {
        let runs = [
            "expect(child.execSync('cat', { input: 'x'.repeat(5e5) }).length, 5e5)",
            "const { status, stderr } = child.spawnSync('sh', ['-c', 'printf e >&2; exit 3']); expect(`${status}${stderr}`, '3e')",
            "expect(child.spawnSync('sh', ['-c', 'kill -9 $$']).signal, 'SIGKILL')",
            "const { error, signal } = child.spawnSync('sleep', ['600'], { timeout: 20 }); expect(error.code + signal, 'ETIMEDOUTSIGTERM')",
            "const { error, signal } = child.spawnSync('yes', { maxBuffer: 10 }); expect(error.code + signal, 'ENOBUFSSIGTERM')",
            // The signal misses `yes`, which `timeout` has put in a group of its own.
            "expect(child.spawnSync('sh', ['-c', 'timeout 60 yes; true'], { maxBuffer: 10 }).error.code, 'ENOBUFS')",
            "expect(child.spawnSync('no-such-program').error.code, 'ENOENT')",
            // Deno starts one that has a stream of the host's.
            "expect(`${child.execSync('cat', { input: 'slow way', stdio: ['pipe', 'pipe', 'inherit'] })}`, 'slow way')",
            // It leads a session, and is collected.
            "expect(`${child.execSync('exec python3 -c \"import os; print(os.getsid(0) - os.getpid())\"')}`, '0\\n')",
            "expect(child.spawnSync('ps', ['-p', `${child.spawnSync('true').pid}`]).status, 1)",
        ]
        .map(|code| (code, code));
        let project = Project::with_plugin("runner", &cases(IMPORTS, &runs));
        let host = kind.start(&project, Limits::default()).await;
        for (code, _) in runs {
            host.assert_passes(code).await;
        }
    }

    async fn shutdown_ends_children_unless_they_are_detached(kind) {
        let id = kind.id("parent");
        let source = format!("{IMPORTS}
            const orphan = 'trap \"\" TERM; sleep 600 >/dev/null 2>&1 & echo pid $!'
            console.log('pid', child.spawn('sleep', ['600'], {{ detached: true, stdio: 'ignore' }}).pid)
            console.log('pid', child.spawn('sleep', ['600']).pid)
            child.spawn('sh', ['-c', `${{orphan}}; wait`], {{ stdio: 'inherit' }}).unref()
            child.execSync(orphan, {{ stdio: 'inherit' }})
            Bun.spawn(['sh', '-c', orphan], {{ stdout: 'inherit' }})
            new Deno.Command('sh', {{ args: ['-c', orphan] }}).spawn()
            export default () => ({{}})");
        let project = Project::with_plugin(&id, &source);
        let host = kind.start(&project, Limits::default()).await;
        host.until_logged(&id, "pid", 6).await;
        let pids = logged_pids(&id);
        assert!(pids.iter().all(|pid| is_running(pid)));
        host.shutdown().await;
        eventually(async || !pids[1..].iter().any(|pid| is_running(pid))).await;
        assert!(is_running(&pids[0]));
        Command::new("sh").args(["-c", "kill $0", &pids[0]]).status().unwrap();
    }

    async fn an_old_version_lets_go_of_everything(kind) {
        let id = kind.id("versions");
        let project = Project::new();
        let listeners = [(); 4].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        let version = |version: u32| format!("{IMPORTS}
            export default async ({{ directory }}) => {{
                const [ports, hostname] = [{ports:?}, '127.0.0.1']
                const listen = (server, port) => new Promise((ok, fail) => server.on('error', fail).listen(port, hostname, ok))
                await listen(http.createServer((_, response) => response.end('v{version}')), ports[0])
                Bun.serve({{ hostname, port: ports[1], fetch: () => new Response('v{version}') }})
                Bun.listen({{ hostname, port: ports[2], socket: {{ data() {{}} }} }})
                if ({version} === 1) await listen(net.createServer(), ports[3])
                fs.watch(directory, () => console.log('v{version} saw a file'))
                process.on('exit', () => console.log('v{version} exits'))
                console.log('pid', child.spawn('sleep', ['600']).pid)
                let ticks = 0
                setInterval(() => (globalThis.ticker = {version}, ticks++), 1)
                return {{ async 'tool.execute.before'() {{
                    for (const port of ports.slice(0, 2)) expect(await (await fetch(`http://${{hostname}}:${{port}}`)).text(), 'v{version}')
                    for (let round = 0; round < 20; round++) await Bun.sleep(1), expect(ticker, {version})
                }} }}
            }}");
        let host = kind.start(project.plugin(&id, &version(1)), Limits::default()).await;
        host.assert_guarded("the first version").await;
        project.plugin(&id, &version(22));
        let reload = host.drive(host.host().reload()).await.unwrap();
        assert_eq!(reload.changed, [id.as_str()], "{:#?}", logs(&id));
        host.until_logged(&id, "v1 exits", 1).await;
        host.assert_guarded("a reload").await;

        project.write("new", "");
        host.until_logged(&id, "v22 saw a file", 1).await;
        let old_child = &logged_pids(&id)[0];
        host.drive(eventually(async || !is_running(old_child))).await;
        assert!(std::net::TcpStream::connect(("127.0.0.1", ports[3])).is_err());
        let unwanted = |line: &String| line.contains("v1 saw") || line.starts_with("ERROR");
        assert!(!logs(&id).iter().any(unwanted), "{:#?}", logs(&id));
    }
}
