//! Code that never ends, and promises that never settle.

use std::time::Duration;

use hookhost::hooks::{Event, ToolCall, ToolResult};
use hookhost::tools::{ToolError, ToolRequest};
use hookhost::{Limits, Status};
use serde_json::json;

use crate::either::{cases, impatient, on_both_hosts};
use crate::project::{Project, logs};

/// `process` and `Bun` are slow on first use, which must not count against a hook.
const PRELUDE: &str = "process.nextTick(() => {}); await Bun.sleep(1)
    const spin = () => { for (;;); }
    const never = new Promise(() => {})
    let calls = 0";

/// A module whose one function is an empty loop.
const WASM: &str = "const wasm = new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array([
    0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0, 3, 2, 1, 0, 7, 5, 1, 1, 102, 0, 0,
    10, 9, 1, 7, 0, 3, 64, 12, 0, 11, 11])))";

on_both_hosts! {
    async fn a_hook_is_stopped_wherever_it_hangs(kind) {
        let hangs = [
            ("loop", "spin()"),
            ("catch", "for (;;) try { spin() } catch {} finally { continue }"),
            ("pending", "return never"),
            ("await", "return Bun.sleep(1).then(spin)"),
            ("timer", "setTimeout(spin); return never"),
            ("immediate", "setImmediate(spin); return never"),
            ("tick", "process.nextTick(spin); return never"),
            ("ticks", "const again = () => process.nextTick(again); again(); return never"),
            ("microtasks", "return (async () => { for (;;) await 0 })()"),
            ("executor", "return new Promise(spin)"),
            ("thenable", "return { then: spin }"),
            ("getter", "Object.defineProperty(args, 'it', { get: spin, enumerable: true })"),
            ("toJSON", "args.it = { toJSON: spin }"),
            ("message", "throw { get message() { spin() } }"),
            ("regex", "/^(a+)+$/.test('a'.repeat(64) + 'b')"),
        ];
        let count = ("count", "throw `call ${++calls}`");
        let project = Project::with_plugin("hangs", &cases(PRELUDE, &[&hangs[..], &[count]].concat()));
        let host = kind.start(&project, impatient()).await;
        for (index, (name, _)) in hangs.into_iter().enumerate() {
            host.assert_denied(name, "hangs", "timed out").await;
            host.assert_guarded(name).await;
            // No restart was needed, so the plugin has kept its state.
            host.assert_denied("count", "hangs", &format!("call {}", index + 1)).await;
        }
    }

    async fn code_in_node_vm_meets_its_own_deadline_or_the_hooks(kind) {
        let runs = [
            ("hook", "vm.runInNewContext('for (;;);')"),
            ("own", "vm.runInNewContext('for (;;);', {}, { timeout: 50 })"),
        ];
        let project = Project::with_plugin("vm", &cases("import vm from 'node:vm'", &runs));
        let host = kind.start(&project, impatient()).await;
        host.assert_denied("hook", "vm", "timed out after 700ms").await;
        host.assert_denied("own", "vm", "timed out after 50ms").await;
        host.assert_guarded("node:vm").await;
    }

    async fn webassembly_is_stopped(kind) {
        let project = Project::with_plugin("wasm", &cases(WASM, &[("spin", "wasm.exports.f()")]));
        let host = kind.start(&project, impatient()).await;
        host.assert_denied("spin", "wasm", "timed out").await;
        host.assert_guarded("WebAssembly").await;
    }

    async fn background_work_is_stopped_and_named(kind) {
        let hangs = [
            ("interval", "setInterval(spin, 1)"),
            ("promise", "Bun.sleep(1).then(spin)"),
            ("microtasks", "(async () => { await Bun.sleep(1); for (;;) await 0 })()"),
            ("ticks", "const again = () => process.nextTick(again); setTimeout(again)"),
            ("io", "fs.stat('.', spin)"),
        ];
        let id = kind.id("background");
        let prelude = format!("import fs from 'node:fs'; {PRELUDE}");
        let project = Project::with_plugin(&id, &cases(&prelude, &hangs));
        let host = kind.start(&project, impatient()).await;
        for (index, (name, _)) in hangs.into_iter().enumerate() {
            host.assert_passes(name).await;
            host.until_logged(&id, "timed out", index + 1).await;
            host.assert_guarded(name).await;
        }
        assert_eq!(logs(&id).len(), hangs.len(), "{:#?}", logs(&id));
    }

    async fn an_event_handler_is_stopped_and_the_next_event_arrives(kind) {
        let id = kind.id("listener");
        let source = "export default () => ({ event({ event: { type } }) {
            if (type === 'spin') for (;;);
            if (type === 'wait') return new Promise(() => {})
            console.log('heard', type)
        } })";
        let project = Project::with_plugin(&id, source);
        let host = kind.start(&project, impatient()).await;
        for name in ["spin", "wait", "last"] {
            host.drive(host.host().emit(Event::new(name, json!({})))).await;
        }
        host.assert_guarded("events").await;
        host.drive(host.host().settle()).await;
        host.until_logged(&id, "timed out", 2).await;
        host.until_logged(&id, "heard last", 1).await;
    }

    async fn a_load_that_hangs_fails_alone(kind) {
        let hangs = [
            "for (;;);",
            "await new Promise(() => {})",
            "await 0; for (;;);",
            "export default () => { for (;;); }",
            "export default () => new Promise(() => {})",
        ];
        let project = Project::new();
        for (index, source) in hangs.iter().enumerate() {
            project.plugin(&format!("load{index}"), source);
        }
        let mut limits = Limits::default();
        limits.load_timeout = Duration::from_secs(2);
        let host = kind.start_leniently(&project, limits).await;
        for (report, source) in host.host().plugins().iter().zip(hangs) {
            assert_eq!(report.status, Status::Failed, "{source}");
            assert!(report.error.as_ref().unwrap().contains("timed out"), "{source}: {report:?}");
        }
        host.assert_guarded("loading").await;
    }

    async fn a_concurrent_call_is_not_failed(kind) {
        let both = [
            ("nap", "return Bun.sleep(100)"),
            ("loop", "spin()"),
            ("await", "return Bun.sleep(10).then(spin)"),
            ("timer", "setTimeout(spin, 10); return never"),
            ("microtasks", "return (async () => { for (;;) await 0 })()"),
        ];
        let project = Project::with_plugin("both", &cases(PRELUDE, &both));
        let host = kind.start(&project, impatient()).await;
        for (name, _) in &both[1..] {
            tokio::join!(
                host.assert_passes("nap"),
                host.assert_denied(name, "both", "timed out"),
                host.assert_guarded(name),
            );
        }
    }

    async fn a_late_change_has_no_effect(kind) {
        let project = Project::new();
        project.plugin("a-late", "export default () => ({
            'tool.execute.before': (_, { args }) => { globalThis.kept = args },
            tools: { onResult: () => new Promise((resume) => (globalThis.resume = resume)) },
        })");
        project.plugin("b-next", "export default () => ({ async 'tool.execute.after'(_, output) {
            resume('late'); kept.command = 'late'
            await new Promise((wake) => setTimeout(wake, 1))
            output.output += '!'
        } })");
        let host = kind.start(&project, impatient()).await;
        let mut call = ToolCall::bash("ls");
        assert!(!host.dispatch(&mut call).await.is_deny());
        let mut result = ToolResult::new(&call, "done");
        assert!(!host.dispatch(&mut result).await.is_deny());
        assert_eq!((result.output(), &result.args()["command"]), ("done!", &json!("ls")));
    }

    async fn a_cancelled_tool_gives_the_engine_back(kind) {
        let id = kind.id("tool");
        let source = "export default () => ({ tool: { spin: { description: '', args: {},
            execute() { console.log('started'); for (;;); } } } })";
        let project = Project::with_plugin(&id, source);
        let mut limits = Limits::default();
        limits.hook_timeout = Duration::from_secs(3600);
        let host = kind.start(&project, limits).await;
        let request = ToolRequest::new("spin", json!({}));
        let abort = request.abort.clone();
        std::thread::spawn(move || {
            while logs(&id).is_empty() {
                std::thread::sleep(Duration::from_millis(10));
            }
            abort.cancel();
        });
        let outcome = host.drive(host.host().call_tool(request)).await;
        assert!(matches!(outcome, Err(ToolError::Cancelled)), "{outcome:?}");
        host.assert_guarded("a cancelled tool").await;
    }
}
