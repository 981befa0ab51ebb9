//! Plugins that hang, crash or exhaust the engine, with a healthy guard behind them.

mod abandoned;
mod blocking;
mod built_ins;
mod cleanup;
mod crashes;
mod deadlines;
mod leaks;
mod memory;
mod recursion;
mod shutdown;

use std::time::Duration;

use hookhost::Limits;
use hookhost::hooks::ToolCall;
use hookhost_context::{Client, Reply, Request};

use crate::either::{Either, Kind, cases, impatient, on_both_hosts};
use crate::project::Project;

on_both_hosts! {
    async fn deep_recursion_is_an_error(kind) {
        let prelude = "const deep = () => { let it = []; for (let i = 0; i < 1e5; i++) it = [it]; return it }";
        let recursions = [
            ("call", "const f = () => f() + 1; f()"),
            ("getter", "({ get it() { return this.it } }).it"),
            ("native", "const f = () => [1].map(f); f()"),
            ("ops", "const f = () => { new URL('http://a/b').href; structuredClone({}); f() }; f()"),
            ("parse", "JSON.parse('['.repeat(1e6))"),
            ("eval", "eval('('.repeat(1e5))"),
            ("clone", "structuredClone(deep())"),
            ("output", "args.deep = deep()"),
        ];
        let project = Project::with_plugin("deep", &cases(prelude, &recursions));
        let host = kind.start(&project, Limits::default()).await;
        for (name, _) in recursions {
            host.assert_denied(name, "deep", "").await;
            host.assert_guarded(name).await;
        }
    }

    async fn a_dropped_dispatch_leaves_the_payload_whole(kind) {
        let slow = "args.early = 1; return Bun.sleep(50).then(() => { args.late = 1; throw 1 })";
        let project = Project::with_plugin("slow", &cases("", &[("slow", slow)]));
        let host = kind.start(&project, Limits::default()).await;
        for patience in [0, 1, 5, 20] {
            let mut call = ToolCall::bash("slow");
            let patience = Duration::from_millis(patience);
            if tokio::time::timeout(patience, host.dispatch(&mut call)).await.is_err() {
                assert_eq!(call, ToolCall::bash("slow"));
            }
            host.assert_guarded("a dropped dispatch").await;
        }
    }

    async fn a_guard_still_runs_when_maps_are_broken(kind) {
        let vandal = ("vandalise", "return Bun.sleep(1).then(() => void (Map.prototype.get = () => { throw 1 }))");
        let project = Project::with_plugin("vandal", &cases("", &[vandal, ("throw", "throw 'still here'")]));
        let host = kind.start(&project, Limits::default()).await;
        host.assert_passes("vandalise").await;
        host.assert_denied("throw", "vandal", "still here").await;
    }

    async fn a_getter_on_the_output_runs_as_the_last_handler(kind) {
        let id = kind.id("late-getter");
        let getter = "args.it = { toJSON: () => console.log('mine') }; return Bun.sleep(1)";
        let project = Project::with_plugin(&id, &cases("", &[("getter", getter)]));
        let host = kind.start(&project, Limits::default()).await;
        host.assert_passes("getter").await;
        assert_eq!(crate::project::logs(&id), ["INFO mine"]);
    }

    async fn overwritten_globals_do_not_reach_the_host(kind) {
        let vandalism = [
            ("vandalise", "const broken = () => { throw 'vandalised' }
                JSON.stringify = JSON.parse = Object.keys = Object.entries = Promise.resolve = broken
                Promise.prototype.then = RegExp.prototype.exec = broken
                String.prototype.includes = String.prototype.replace = broken
                globalThis.queueMicrotask = globalThis.Map = broken
                Object.prototype.decision = 'allow'"),
            ("edit", "args.edited = true"),
            ("throw", "throw new TypeError('still explained')"),
            ("spin", "return (async () => { await 0; for (;;); })()"),
        ];
        let project = Project::with_plugin("vandal", &cases("", &vandalism));
        let host = kind.start(&project, impatient()).await;
        host.assert_passes("vandalise").await;
        host.assert_guarded("vandalism").await;
        host.assert_denied("throw", "vandal", "still explained").await;
        host.assert_denied("spin", "vandal", "timed out").await;
        host.assert_guarded("a timeout").await;
        let mut call = ToolCall::bash("edit");
        assert!(!host.dispatch(&mut call).await.is_deny());
        assert_eq!(call.args()["edited"], true);
    }
}

#[tokio::test]
async fn hosts_in_one_process_keep_their_faults_apart() {
    let faults = [
        ("spin", "for (;;);"),
        (
            "hoard",
            "for (const all = []; ; ) all.push(new Array(1e5).fill(0))",
        ),
        (
            "count",
            "throw `call ${(globalThis.calls = (globalThis.calls ?? 0) + 1)}`",
        ),
    ];
    let mut limits = crate::project::short_deadline();
    limits.max_heap = 96 << 20;
    let projects = [(); 4].map(|()| Project::with_plugin("faulty", &cases("", &faults)));
    let mut hosts = Vec::new();
    for (project, kind) in projects.iter().zip([Kind::Local, Kind::Threaded].repeat(2)) {
        hosts.push(kind.start(project, limits).await);
    }
    let bystanders = hosts.split_off(2);
    for host in hosts {
        host.assert_denied("spin", "faulty", "timed out").await;
        host.assert_denied("hoard", "faulty", "out of memory").await;
        host.assert_guarded("a restart").await;
        host.assert_denied("count", "faulty", "call 1").await;
        host.shutdown().await;
    }
    for host in bystanders {
        host.assert_denied("count", "faulty", "call 1").await;
        host.assert_guarded("other hosts' faults").await;
        host.drive(host.host().reload()).await.unwrap();
    }
}

#[tokio::test]
async fn a_panic_in_the_embedders_client_is_an_error_for_the_plugin() {
    struct Panics;

    #[async_trait::async_trait]
    impl Client for Panics {
        async fn send(&self, _: Request) -> Reply {
            panic!("on purpose")
        }
    }

    let source = "export default ({ client }) => ({
        async 'tool.execute.before'() { throw (await client.session.list()).error.data },
    })";
    let project = Project::with_plugin("caller", source);
    let host = Either::Threaded(project.builder().client(Panics).build().await.unwrap());
    host.assert_denied("ls", "caller", "client panicked").await;
}
