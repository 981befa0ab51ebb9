//! Each way in which a plugin can fail, with a healthy guard that must still answer afterwards.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::project::{GUARD, Project, Run, Running, bash, event, jsonl};

const IMPATIENT: [&str; 2] = ["--hook-timeout", "700ms"];

/// A replay of a project that has the healthy guard besides its own plugins.
struct Session(Running);

impl Session {
    fn start(project: &Project, flags: &[&str]) -> Self {
        project.plugin("zz-guard", GUARD);
        Self(project.spawn(&[&["replay", "--json", "-"], flags].concat()))
    }

    #[track_caller]
    fn denies(&mut self, line: &Value, by: &str, cause: &str) -> &mut Self {
        let answer = self.0.ask(line);
        let is_explained = answer["reason"]
            .as_str()
            .is_some_and(|it| it.contains(cause));
        assert!(
            answer["decision"] == "deny" && answer["by"] == by && is_explained,
            "expected {by} to deny {line} with {cause:?}, but got {answer}"
        );
        self
    }

    #[track_caller]
    fn passes(&mut self, line: &Value) -> &mut Self {
        let answer = self.0.ask(line);
        assert_eq!(answer["decision"], "none", "{answer}");
        self
    }

    #[track_caller]
    fn is_guarded(&mut self) -> &mut Self {
        self.passes(&bash("ls"))
            .denies(&bash("rm -rf /"), "zz-guard", "too dangerous")
    }

    /// Needs the [`evaluator`]. A thread that spins would use ten times the allowance.
    #[track_caller]
    fn is_idle(&mut self) -> &mut Self {
        self.passes(&bash("globalThis.before = process.cpuUsage()"));
        std::thread::sleep(std::time::Duration::from_millis(300));
        self.passes(&bash(
            "const { user, system } = process.cpuUsage(before); if (user + system > 30e3) throw user + system",
        ))
    }

    #[track_caller]
    fn end(mut self) -> Run {
        self.is_guarded();
        self.0.stdin = None;
        let run = self.0.wait();
        assert_eq!(run.stdout, "");
        run
    }
}

/// A flat hook that runs the command as JavaScript, unless it is meant for the guard.
fn evaluator(project: &Project) -> &Project {
    let source = r#"import child from "node:child_process"
        import fs from "node:fs"
        child.execSync("true")
        export default ({ $ }) => ({ "tool.execute.before"(_, { args }) {
            if (/^(ls|rm)\b/.test(args.command)) return
            return new Function("child", "fs", "$", "args", args.command)(child, fs, $, args)
        } })"#;
    project.plugin("faulty", source)
}

#[test]
fn a_plugin_that_does_not_load_fails_alone() {
    let project = Project::new();
    project
        .write("opencode.json", r#"{ "plugin": ["absent-package@1"] }"#)
        .plugin("a-import", "\nthrow new Error('no import')")
        .plugin(
            "b-factory",
            "\n\nexport default () => { throw new Error('no factory') }",
        )
        .plugin("c-loop", "for (;;);")
        .plugin("d-exit", "Deno.exit(0)");
    let flags = ["--offline", "--load-timeout", "2s"];
    let run = Session::start(&project, &flags).end();
    let causes = [
        "absent-package",
        "a-import.ts:2",
        "b-factory.ts:3",
        "timed out",
        "cannot exit",
    ];
    causes.into_iter().fold(run, Run::logs);

    let strict = [&["replay", "--strict", "--json", "-"], &flags[..]].concat();
    let run = project.pipe(&strict, jsonl(&[bash("ls")])).exits(1);
    assert!(!run.stdout.contains("decision"), "{run:?}");
}

#[test]
fn an_export_that_is_no_plugin_is_a_warning() {
    let project = Project::new();
    let source = "export const LIMIT = 3; export const helper = () => 1
        export const Plugin = () => ({ permission: { bash: (it) => it === 'no' ? 'deny' : undefined } })";
    let mut session = Session::start(project.plugin("mixed", source), &[]);
    session.denies(&bash("no"), "mixed", "");
    session.end().exits(0).logs("`LIMIT`").logs("`helper`");
}

#[test]
fn a_flat_hook_that_throws_or_hangs_denies() {
    let project = Project::new();
    let mut session = Session::start(evaluator(&project), &IMPATIENT);
    for (code, cause) in [
        ("throw new Error('not today')", "not today"),
        ("process.exit(3)", "cannot exit"),
        ("const f = () => f() + 1; f()", "stack"),
        ("for (;;);", "timed out"),
        ("return new Promise(() => {})", "timed out"),
        ("return (async () => { await 0; for (;;); })()", "timed out"),
        (
            "const f = () => process.nextTick(f); return new Promise(f)",
            "timed out",
        ),
        ("child.execSync('sleep 600')", "timed out"),
    ] {
        session.denies(&bash(code), "faulty", cause).is_guarded();
    }
    session.is_idle();
    session.end().exits(0);
}

#[test]
fn a_guard_that_gives_no_verdict_denies() {
    let project = Project::new();
    let source = "export default () => ({ permission: { bash(command) {
        if (command === 'throw') throw new Error('broken guard')
        if (command === 'hang') return new Promise(() => {})
        if (command === 'nonsense') return 42
    } } })";
    let mut session = Session::start(project.plugin("shaky", source), &IMPATIENT);
    session
        .denies(&bash("throw"), "shaky", "broken guard")
        .denies(&bash("hang"), "shaky", "timed out")
        .denies(&bash("nonsense"), "shaky", "verdict");
    session.end().exits(0);
}

#[test]
fn other_hooks_are_logged_and_the_chain_goes_on() {
    let project = Project::new();
    let broken = "const fail = (text) => () => { throw new Error(text) }
        export default () => ({
            event: fail('in event'), config: fail('in config'), dispose: fail('in dispose'),
            tools: { onResult: fail('in onResult') }, session: { onComplete() { for (;;); } },
        })";
    let next = "export default () => ({ tools: { onResult: (_, text) => text + '!' } })";
    project.plugin("a-broken", broken).plugin("b-next", next);
    let mut session = Session::start(&project, &IMPATIENT);
    session
        .passes(&event("session.idle"))
        .passes(&json!({ "hook": "config", "input": {} }));
    let result = json!({ "hook": "tool.execute.after", "input": { "tool": "read" }, "output": { "output": "done" } });
    assert_eq!(session.0.ask(&result)["output"]["output"], "done!");
    let causes = [
        "in event",
        "in config",
        "in dispose",
        "in onResult",
        "timed out",
    ];
    causes.into_iter().fold(session.end(), Run::logs);
}

#[test]
fn output_and_stray_errors_are_logged_under_the_plugins_name() {
    let project = Project::new();
    let mut session = Session::start(evaluator(&project), &[]);
    let strays = [
        "console.log('stray 0')",
        "process.stdout.write('stray 1')",
        "fs.writeSync(1, 'stray 2')",
        "child.execSync('echo stray 3', { stdio: 'inherit' })",
        "return $`echo stray 4`",
        "Promise.reject(new Error('stray 5'))",
        "return new Promise((go) => setTimeout(() => { go(); throw new Error('stray 6') }))",
    ];
    for code in strays {
        session.passes(&bash(code));
    }
    session.passes(&bash("fs.appendFileSync('/dev/stdout', 'by path\\n')"));
    let run = session.end().exits(0);
    for stray in (0..strays.len()).map(|index| format!("stray {index}")) {
        let is_named = |line: &str| line.contains(&stray) && line.contains("faulty");
        assert!(run.stderr.lines().any(is_named), "{stray}: {}", run.stderr);
    }
}

#[test]
fn a_plugins_listener_does_not_take_a_signal_from_the_host() {
    let project = Project::new();
    let listen = bash(
        "for (const name of ['SIGINT', 'SIGALRM']) process.on(name, () => {})
        process.on('exit', () => console.log('exit listener'))",
    );
    let signalled = |signal| {
        let mut session = Session::start(evaluator(&project), &[]);
        session.passes(&listen).0.signal(signal);
        session.0.wait()
    };
    signalled(Signal::INT).exits(130).logs("exit listener");
    assert_eq!(signalled(Signal::ALARM).code, None);
}

#[test]
fn the_engine_restarts_when_its_heap_is_full_until_the_cause_is_set_aside() {
    let project = Project::new();
    let mut session = Session::start(evaluator(&project), &["--max-heap", "64MiB"]);
    let hoard = bash("for (const all = []; ; ) all.push(new Array(1e5).fill(0))");
    for _ in 0..2 {
        session
            .denies(&hoard, "faulty", "out of memory")
            .is_guarded();
    }
    session
        .is_idle()
        .denies(&hoard, "faulty", "out of memory")
        .denies(&bash("ls"), "faulty", "set aside");
}

#[test]
fn a_restart_gives_the_full_heap_back_and_prints_only_its_log() {
    let project = Project::new();
    let flags = ["--max-heap", "256MiB", "--hook-timeout", "60s"];
    let mut session = Session::start(evaluator(&project), &flags);
    for value in ["new Array(1e5).fill(0)", "new Uint8Array(1e6).fill(1)"] {
        let hoard = format!(
            "return (async () => {{ await 0; for (globalThis.all = []; ; ) all.push({value}) }})()"
        );
        session
            .denies(&bash(&hoard), "faulty", "out of memory")
            .passes(&bash(
                "const { rss } = process.memoryUsage(); if (rss > 256 << 20) throw rss",
            ));
    }
    let run = session.end();
    assert!(!run.stderr.contains("JsStackFrame"), "{run:?}");
}

#[test]
fn a_file_call_that_outlives_its_engine_keeps_its_buffer() {
    let project = Project::new();
    let fifo = project.dir.join("fifo");
    Run::of(Command::new("mkfifo").arg(&fifo), "").exits(0);
    let mut fifo = File::options().read(true).write(true).open(fifo).unwrap();
    // Linux's pipes hold this much, so the plugin's write has to wait.
    fifo.write_all(&[0; 1 << 16]).unwrap();

    evaluator(&project).plugin("zz-guard", GUARD);
    let mut command = project.command(&["replay", "--json", "-", "--max-heap", "64MiB"]);
    // This makes the C library overwrite what is freed.
    let mut session = Session(Running::of(command.env("MALLOC_PERTURB_", "1")));
    let write = "Deno.openSync('fifo', { write: true }).write(Buffer.alloc(64, 'x')); return Bun.sleep(100)";
    let hoard = "for (const all = []; ; ) all.push(new Array(1e5).fill(0))";
    session
        .passes(&bash(write))
        .denies(&bash(hoard), "faulty", "the heap limit is")
        .is_guarded();

    let mut drained = vec![0; (1 << 16) + 64];
    fifo.read_exact(&mut drained).unwrap();
    assert_eq!(drained[1 << 16..], [b'x'; 64]);
    session.end().exits(0);
}

#[test]
fn a_native_call_that_never_returns_is_answered_for() {
    let project = Project::new();
    Run::of(Command::new("mkfifo").arg(project.dir.join("fifo")), "").exits(0);
    let mut session = Session::start(evaluator(&project), &IMPATIENT);
    session
        .denies(&bash("fs.readFileSync('fifo')"), "faulty", "timed out")
        .is_guarded()
        .is_idle();
    session.end().exits(0);
}

/// The binary with at most 1 GiB of writable memory.
fn capped(project: &Project, args: &[&str]) -> Command {
    let plain = project.command(args);
    let mut command = Command::new("sh");
    command
        .args(["-c", r#"ulimit -d 1048576 && exec "$0" "$@""#])
        .arg(plain.get_program())
        .args(args)
        .current_dir(&project.dir)
        .env_clear()
        .envs(
            plain
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
    command
}

#[test]
fn what_a_plugin_makes_past_a_limit_is_refused_under_a_memory_cap() {
    let project = Project::new();
    evaluator(&project).plugin("zz-guard", GUARD);
    let args = [
        "replay",
        "--json",
        "-",
        "--max-heap",
        "400MiB",
        "--hook-timeout",
        "60s",
    ];
    let mut session = Session(Running::of(&mut capped(&project, &args)));
    for (code, cause) in [
        ("args.it = 'x'.repeat(65 << 20)", "larger than the limit"),
        (
            "for (let i = 0; i < 129; i++) args = args.it = {}",
            "deeper than the limit",
        ),
        ("return $`cat /dev/zero`.quiet()", "limit"),
        ("new Uint8Array(2e9)", "out of memory"),
    ] {
        session.denies(&bash(code), "faulty", cause).is_guarded();
    }
    session.end().exits(0);
}

#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let project = Project::new();
    let refused = |args: &[&str]| Run::of(&mut capped(&project, args), "").exits(2);
    let make_huge = |name| {
        let file = std::fs::File::create(project.dir.join(name)).unwrap();
        file.set_len(4 << 30).unwrap();
    };
    make_huge("huge.jsonl");
    refused(&["replay", "huge.jsonl"]).logs("huge.jsonl");
    project.write("deep.jsonl", "[".repeat(1 << 20));
    refused(&["replay", "deep.jsonl"]).logs("deep.jsonl");
    make_huge("opencode.json");
    refused(&["list"]).logs("opencode.json");
    project.write("opencode.json", "[".repeat(1 << 20));
    refused(&["list"]).logs("128");
}

#[test]
fn a_deadline_may_fall_while_a_built_in_module_first_loads() {
    let project = Project::new();
    project.plugin(
        "slow",
        r#"export default () => ({ shell: { beforeExecute(command) {
             if (command !== "load") return
             for (const end = Date.now() + 680; Date.now() < end; );
             for (const name of ["http", "zlib", "http2", "tls", "readline", "vm"]) process.getBuiltinModule(name)
             for (;;);
           } } })"#,
    );
    Session::start(&project, &IMPATIENT)
        .denies(&bash("load"), "slow", "timed out")
        .is_guarded();
}
