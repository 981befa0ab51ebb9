//! Flat hooks, and how JavaScript and Rust handlers share a dispatch.

use std::sync::{Arc, OnceLock};

use hookhost::hooks::*;
use hookhost::{
    AsyncHandler, BoxError, Decision, HookKind, Host, Payload, Plugin, Verdict, async_trait,
};
use serde_json::json;

use crate::project::{Project, bash, eventually, logs, read};

#[tokio::test]
async fn every_hook_reaches_a_flat_plugin_with_its_payload_whole() {
    let plain =
        |kind: &&HookKind| !matches!(kind, HookKind::Event | HookKind::Config | HookKind::Dispose);
    let kinds: Vec<_> = HookKind::ALL.iter().filter(plain).collect();
    let handlers: String = kinds
        .iter()
        .map(|kind| format!("'{kind}': async (i, o) => {{ o.echo = i.odd.text }},"))
        .collect();
    let project = Project::with_plugin(
        "echo",
        &format!("export const Echo = async () => ({{ {handlers} }})"),
    );
    let host = project.host().await;
    let odd = json!({ "text": "é\0\u{2028}😀\\ud800", "big": u64::MAX, "float": 1.0, "none": null, "__proto__": { "a": [] } });
    for &kind in kinds {
        let input = json!({ "tool": "t", "command": "c", "odd": odd });
        let mut payload =
            Payload::new(kind, input.clone(), json!({ "status": "ask", "odd": odd })).unwrap();
        assert!(!host.dispatch(&mut payload).await.is_deny());
        assert_eq!(json!(payload.input()), input);
        assert_eq!(
            json!(payload.output()),
            json!({ "status": "ask", "odd": odd, "echo": odd["text"] }),
            "{kind}"
        );
    }
}

#[tokio::test]
async fn dialects_and_rust_edit_one_call_in_load_order() {
    let project = Project::new();
    project.plugin("a", "export default () => ({ 'tool.execute.before'(_, o) { o.args = { command: o.args.command + ' a' } } })");
    project.plugin(
        "b",
        "export default () => ({ tools: { onCall(_, params) { params.command += ' b' } } })",
    );
    project.plugin(
        "c",
        "export default () => ({
           shell: { beforeExecute: command => ({ command: command + ' shell' }) },
           permission: { bash: command => ({ decision: 'ask', reason: command }) },
           async 'tool.execute.before'(_, o) { await new Promise(done => setTimeout(done, 1)); o.args.command += ' c' },
         })",
    );
    let rust = Plugin::new("rust").on(|call: &mut ToolCall| {
        call.args_mut()["command"] = format!("{} rust", call.text_arg("command").unwrap()).into();
    });
    let host = project.builder().plugin(rust).build().await.unwrap();
    let mut call = ToolCall::bash("ls");
    let (verdict, steps) = host.trace(&mut call).await;
    assert_eq!(call.text_arg("command"), Some("ls a b c rust shell"));
    assert_eq!(verdict.reason.as_deref(), call.text_arg("command"));
    let changed: Vec<_> = steps
        .iter()
        .map(|step| (&*step.plugin, step.output.is_some()))
        .collect();
    assert_eq!(
        changed,
        [
            ("a", true),
            ("b", true),
            ("c", true),
            ("rust", true),
            ("c", true),
            ("c", false)
        ]
    );

    let mut untraced = ToolCall::bash("ls");
    assert_eq!(
        (host.dispatch(&mut untraced).await, untraced),
        (verdict, call)
    );
}

#[tokio::test]
async fn a_throw_denies_with_its_message_and_stops_the_chain() {
    let project = Project::with_plugin(
        "refuser",
        "export default () => ({ 'tool.execute.before': async () => { throw new Error('no') } })",
    );
    project.plugin(
        "unreached",
        "export default () => ({ 'tool.execute.before'() { console.log('ran') } })",
    );
    let verdict = bash(&project.host().await, "ls").await;
    assert_eq!(
        (
            verdict.decision,
            verdict.by.as_deref(),
            verdict.reason.as_deref()
        ),
        (Decision::Deny, Some("refuser"), Some("no"))
    );
    assert!(logs("refuser").is_empty() && logs("unreached").is_empty());
}

#[tokio::test]
async fn output_that_is_not_json_denies_and_half_an_emoji_does_not() {
    let project = Project::with_plugin(
        "p",
        "export default () => ({ 'tool.execute.before'(_, o) {
           if (o.args.command === 'cycle') o.args.self = o.args
           else o.args.command = o.args.command.slice(0, 1)
         } })",
    );
    let host = project.host().await;
    assert!(bash(&host, "cycle").await.reason.unwrap().contains("JSON"));
    let mut call = ToolCall::bash("😀");
    assert!(!host.dispatch(&mut call).await.is_deny());
    assert_eq!(call.text_arg("command"), Some("\u{fffd}"));
}

#[tokio::test]
async fn the_output_comes_back_as_json_stringify_would_give_it() {
    let edits = [
        "",
        "o.a.list.push(undefined, () => {}, NaN, -0, 1e21, 0.5, 2 ** 40)",
        "o.last = [2 ** 60, -(2 ** 60), 2 ** 63, 1e-7]",
        "o.a.list.toJSON = () => 'own'; o.last = new (class extends Array { toJSON() { return 1 } })()",
        "o.a = Object.assign(Object.create(null), { list: o.a.list, first: o.a.first })",
        "o.a.list.shift()",
        "o.a.list[2].deep = 1; o.a.list[0] = {}; o.a.first = []; o.a.list[1] = undefined",
        "o.a.first = undefined; o.a.list[2].more = 1",
        "const { a } = o; delete o.a; o.a = a; a.list[2].deep = false",
        "o.a.list.pop()",
        "o.a.list.length = 5",
        "o.a.list.reverse()",
        "delete o.a.first",
        "delete o.last",
        "o.a.first = undefined",
        "o.a = { list: o.a.list, first: o.a.first }",
        "o.a.list = {}; o.last = []",
        "o.a = []; o.last = {}",
        "o.a[2] = 'number-like key'",
        "o.added = new Date(0); o.more = new Map([[1, 2]]); o.boxed = Object('s')",
        "o.last = { toJSON: () => 'own' }; o.a = new Proxy(o.a, {})",
        "o.last = Object.create(null); o.last.x = new (class { y = 1; get z() { return 2 } })()",
        "Object.defineProperty(o.a, 'hidden', { value: 1 }); o.a[Symbol()] = 1; o.a.symbol = Symbol()",
        "o.a.list[2].deep = [null, false]; o.same = o.a.list",
        "o.a.first += 'x'.repeat(9000); o.a.first += 'y'.repeat(9000); o.last = o.a.first.slice(99)",
        "Object.defineProperty(o.a, 'got', { enumerable: true, get: () => ({ fresh: [1] }) })",
    ];
    let project = Project::with_plugin(
        "p",
        "let text
         export default () => ({
           'chat.params'(i, o) { Function('o', i.edit)(o); text = JSON.stringify(o) },
           tool: { text: { execute: () => text } },
         })",
    );
    let host = project.host().await;
    for edit in edits {
        let output =
            json!({ "a": { "first": "é😀", "list": [1, "two", { "deep": true }] }, "last": null });
        let mut payload =
            Payload::new(HookKind::ChatParams, json!({ "edit": edit }), output).unwrap();
        assert!(!host.dispatch(&mut payload).await.is_deny(), "{edit}");
        assert_eq!(
            json!(payload.output()).to_string(),
            read(&host, "text").await.to_string(),
            "{edit}"
        );
    }
}

#[tokio::test]
async fn odd_keys_and_half_an_emoji_cross_both_ways() {
    // The UTF-8 bytes of the second key spell the first in Latin-1.
    let keys = ["Ã©", "é", "", "__proto__", "toJSON_", "01", "😀", "a\0b"];
    let project = Project::with_plugin(
        "p",
        r"export default () => ({ 'chat.params'(i, o) {
           o.seen = i.keys.map((key) => o.given[key])
           o['\ud83d'] = 'a\ud83db\ude00\ude00'
         } })",
    );
    let given: hookhost::Object = (keys.iter().zip(0..))
        .map(|(key, number)| (key.to_string(), json!(number)))
        .collect();
    let (input, output) = (json!({ "keys": keys }), json!({ "given": given }));
    let mut payload = Payload::new(HookKind::ChatParams, input, output).unwrap();
    assert!(!project.host().await.dispatch(&mut payload).await.is_deny());
    assert_eq!(
        json!(payload.output()),
        json!({
            "given": given,
            "seen": [0, 1, 2, 3, 4, 5, 6, 7],
            "\u{fffd}": "a\u{fffd}b\u{fffd}\u{fffd}",
        })
    );
}

#[tokio::test]
async fn a_history_of_many_messages_is_not_taken_for_a_hang() {
    let project = Project::with_plugin(
        "p",
        "export default () => ({ 'experimental.chat.messages.transform': (_, o) => void o.messages.pop() })",
    );
    let message =
        json!({ "info": { "role": "user" }, "parts": [{ "type": "text", "text": "hi" }] });
    let mut history = hookhost::hooks::MessagesTransform::new(vec![message; 30_000]);
    let verdict = project.host().await.dispatch(&mut history).await;
    assert_eq!((verdict.reason, history.messages().len()), (None, 29_999));
}

#[tokio::test]
async fn config_goes_on_after_a_throw_and_dispose_runs_once() {
    let project = Project::with_plugin(
        "a",
        "export default () => ({ config(c) { c.a = 1; throw new Error('x') } })",
    );
    project.plugin(
        "disposer",
        "export default () => ({ config(c) { c.b = c.a }, dispose() { console.log('bye') } })",
    );
    let host = project.host().await;
    let mut config = Config::new(Default::default());
    assert!(!host.dispatch(&mut config).await.is_deny());
    assert_eq!(json!(config.config()), json!({ "a": 1, "b": 1 }));
    assert!(!host.dispatch(&mut Dispose::default()).await.is_deny());
    host.shutdown().await;
    assert_eq!(logs("disposer"), ["INFO bye"]);
}

#[tokio::test]
async fn events_start_before_later_hooks_and_hold_nobody_up() {
    let project = Project::with_plugin(
        "p",
        "let heard = 0
         export default () => ({
           event: () => { heard++; return new Promise(() => {}) },
           shell: { beforeExecute: () => ({ decision: 'ask', reason: String(heard) }) },
         })",
    );
    let (host, local) = (
        project.host().await,
        project.builder().build_local().await.unwrap(),
    );
    for count in 1..=50 {
        host.emit(Event::session_idle("s")).await;
        local.emit(Event::session_idle("s")).await;
        assert_eq!(bash(&host, "ls").await.reason, Some(count.to_string()));
        assert_eq!(
            local.dispatch(&mut ToolCall::bash("ls")).await.reason,
            Some(count.to_string())
        );
    }
}

#[tokio::test]
async fn timers_run_between_dispatches() {
    let project = Project::with_plugin(
        "ticker",
        "export default () => { setTimeout(() => console.log('tick'), 20); return {} }",
    );
    let _host = project.host().await;
    eventually(async || logs("ticker").len() == 1).await;

    let local = project.builder().build_local().await.unwrap();
    eventually(async || {
        local.pump().await;
        logs("ticker").len() == 2
    })
    .await;
}

struct Relay(Arc<OnceLock<Host>>);

#[async_trait]
impl AsyncHandler<ToolCall> for Relay {
    async fn handle(&self, call: &mut ToolCall) -> Result<Verdict, BoxError> {
        let Some(command) = call.text_arg("script") else {
            return Ok(Verdict::none());
        };
        Ok(bash(self.0.get().unwrap(), command).await)
    }
}

#[tokio::test]
async fn a_handler_may_dispatch_in_turn() {
    let project = Project::with_plugin(
        "guard",
        "export default () => ({ shell: { beforeExecute: c => c === 'rm' ? 'deny' : 'allow' } })",
    );
    let relay = |slot: &Arc<OnceLock<Host>>| {
        project
            .builder()
            .plugin(Plugin::new("relay").on_async(Relay(slot.clone())))
    };
    let call = || ToolCall::new("batch", json!({ "script": "rm" }));

    let slot = Arc::default();
    let host = relay(&slot).build().await.unwrap();
    assert!(
        slot.get_or_init(|| host)
            .dispatch(&mut call())
            .await
            .is_deny()
    );

    let slot = Arc::default();
    let local = relay(&slot).build_local().await.unwrap();
    slot.get_or_init(|| local.handle().clone());
    assert!(
        local
            .dispatch(&mut call())
            .await
            .reason
            .unwrap()
            .contains("denied by guard")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_host_serves_many_tasks_and_a_local_one_needs_its_own_thread() {
    let project = Project::with_plugin(
        "p",
        "let calls = 0
         export default () => ({
           async 'tool.execute.before'(_, o) { calls++; await new Promise(done => setTimeout(done, 5)); o.args.command += '!' },
           tool: { calls: { execute: () => String(calls) } },
         })",
    );
    let host = tokio::spawn(project.builder().build())
        .await
        .unwrap()
        .unwrap();
    let tasks = (0..40).map(|number| {
        let host = host.clone();
        tokio::spawn(async move {
            let mut call = ToolCall::bash(&number.to_string());
            assert!(!host.dispatch(&mut call).await.is_deny());
            assert_eq!(call.text_arg("command"), Some(&*format!("{number}!")));
        })
    });
    futures::future::try_join_all(tasks).await.unwrap();
    assert_eq!(read(&host, "calls").await, 40);
    tokio::spawn(async move { host.shutdown().await })
        .await
        .unwrap();
    assert!(matches!(
        project.builder().build_local().await,
        Err(hookhost::Error::WrongRuntime)
    ));
}
