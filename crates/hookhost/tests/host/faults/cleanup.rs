//! What a reload must close, and what it must leave running.

use std::net::{TcpListener, TcpStream, UdpSocket};

use hookhost::Limits;

use crate::either::{cases, on_both_hosts};
use crate::project::{Project, eventually, logs};

on_both_hosts! {
    async fn every_kind_of_server_goes_to_the_new_version_or_closes(kind) {
        let id = kind.id("deno-servers");
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let tcp = listeners.map(|listener| listener.local_addr().unwrap().port());
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let version = |version: u32| format!("import dgram from 'node:dgram'
            export default async () => {{
                const [ports, hostname] = [{tcp:?}, '127.0.0.1']
                const server = Deno.serve({{ hostname, port: ports[0] }}, () => new Response('v{version}'))
                const listener = Deno.listen({{ hostname, port: ports[1] }})
                const greet = async () => {{
                    for await (const peer of listener) await peer.write(new Uint8Array([{version}])), peer.close()
                }}
                greet()
                await new Promise((ok, fail) => dgram.createSocket('udp4').on('error', fail).bind({udp}, hostname, ok))
                return {{
                    dispose: () => {version} === 1 && server.shutdown(),
                    async 'tool.execute.before'() {{
                        const [page, byte] = [await fetch(`http://${{hostname}}:${{ports[0]}}`), new Uint8Array(1)]
                        await (await Deno.connect({{ hostname, port: ports[1] }})).read(byte)
                        throw `${{await page.text()}} and ${{byte}}`
                    }},
                }}
            }}");
        let project = Project::with_plugin(&id, &version(1));
        let host = kind.start(&project, Limits::default()).await;
        host.assert_denied("ls", &id, "v1 and 1").await;

        project.plugin(&id, &version(22));
        let reload = host.drive(host.host().reload()).await.unwrap();
        assert_eq!(reload.changed, [id.as_str()], "{:#?}", logs(&id));
        host.assert_denied("ls", &id, "v22 and 22").await;

        project.plugin(&id, "export default () => ({})");
        host.drive(host.host().reload()).await.unwrap();
        host.drive(eventually(async || {
            tcp.iter().all(|port| TcpStream::connect(("127.0.0.1", *port)).is_err())
                && UdpSocket::bind(("127.0.0.1", udp)).is_ok()
        })).await;
        assert!(!logs(&id).iter().any(|line| line.starts_with("ERROR")), "{:#?}", logs(&id));
    }

    async fn a_modules_timers_run_for_as_long_as_a_plugin_uses_it(kind) {
        let project = Project::new();
        let ticking = |name| format!("globalThis.{name} = 0; const tick = () => ({name}++, setTimeout(tick, 1)); tick()");
        project
            .write("shared.ts", format!("export {{}}; {}", ticking("esm")))
            .write("shared.cjs", ticking("cjs"))
            .write("node_modules/own/index.js", ticking("pkg"));
        let shared = "import '../../shared'; import '../../shared.cjs'; export default () => ({})";
        let first = format!("import 'own'; {shared}");
        let probe = "const before = { esm, cjs, pkg }
            return (async () => { for (let round = 0; round < 20; round++) await Bun.sleep(1)
                throw `[${Object.keys(before).filter((name) => globalThis[name] > before[name])}]` })()";
        project.plugin("a-first", &first).plugin("b-second", shared);
        project.plugin("probe", &cases("", &[("ticking", probe)]));
        let host = kind.start(&project, Limits::default()).await;

        let empty = "export default () => ({})";
        for (plugin, source, ticking) in [
            ("a-first", &*format!("{first} // edited"), "[esm,cjs,pkg]"),
            ("a-first", empty, "[esm,cjs]"),
            ("b-second", empty, "[]"),
        ] {
            project.plugin(plugin, source);
            assert_eq!(host.drive(host.host().reload()).await.unwrap().changed, [plugin]);
            host.drive(host.host().settle()).await;
            host.assert_denied("ticking", "probe", ticking).await;
        }
    }
}
