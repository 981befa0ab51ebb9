//! Edits apply without a restart.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hookhost::hooks::{Event, ToolCall};
use hookhost::{Host, Status};

use crate::project::{Project, bash, eventually, logs, read};

const COUNTER: &str =
    "let count = 0; export default () => ({ tool: { count: { execute: () => String(++count) } } })";

fn guard(reason: &str) -> String {
    format!(
        "export default () => ({{ shell: {{ beforeExecute: () => ({{ decision: 'deny', reason: '{reason}' }}) }} }})"
    )
}

async fn reason(host: &Host) -> Option<String> {
    bash(host, "ls").await.reason
}

#[tokio::test]
async fn a_new_session_picks_up_added_changed_and_removed_plugins() {
    let project = Project::new();
    let host = project.host().await;
    project
        .plugin("counter", COUNTER)
        .plugin("guard", &guard("one"));
    assert_eq!(reason(&host).await, None);

    host.emit(Event::session_created("1")).await;
    assert_eq!(
        (reason(&host).await.unwrap(), read(&host, "count").await),
        ("one".into(), 1.into())
    );

    project.plugin("guard", &guard("two"));
    host.emit(Event::session_created("2")).await;
    assert_eq!(
        (reason(&host).await.unwrap(), read(&host, "count").await),
        ("two".into(), 2.into())
    );

    std::fs::remove_file(project.root.join(".opencode/plugins/guard.ts")).unwrap();
    host.emit(Event::session_created("3")).await;
    assert_eq!(
        (reason(&host).await, read(&host, "count").await),
        (None, 3.into())
    );
}

#[tokio::test]
async fn an_imported_file_or_an_option_reloads_only_its_plugin() {
    let project = Project::with_plugin("counter", COUNTER);
    project
        .write("words.ts", "export const word = 'old'")
        .write(
            "opencode.json",
            r#"{ "plugin": [["./g.ts", { "mark": "?" }]] }"#,
        );
    project.write(
        "g.ts",
        "import { word } from './words'
         export default (_, { mark }) => ({ shell: { beforeExecute: () => ({ decision: 'deny', reason: word + mark }) } })",
    );
    let local = project.builder().build_local().await.unwrap();
    assert_eq!(local.reload().await.unwrap(), Default::default());

    project.write("words.ts", "export const word = 'new'");
    assert_eq!(local.reload().await.unwrap().changed, ["g"]);
    project.write(
        "opencode.json",
        r#"{ "plugin": [["./g.ts", { "mark": "!" }]] }"#,
    );
    assert_eq!(local.reload().await.unwrap().changed, ["g"]);
    assert_eq!(
        local
            .dispatch(&mut ToolCall::bash("ls"))
            .await
            .reason
            .unwrap(),
        "new!"
    );
}

#[tokio::test]
async fn a_broken_edit_keeps_the_last_good_version() {
    let project = Project::with_plugin("fragile", &guard("good"));
    let host = project.host().await;
    for broken in [
        "export default (",
        "export default () => { throw new Error('no') }",
    ] {
        project.plugin("fragile", broken);
        assert_eq!(host.reload().await.unwrap().failed, ["fragile"]);
        assert_eq!(
            (reason(&host).await.unwrap(), host.plugins()[0].status),
            ("good".into(), Status::Outdated)
        );
    }
    assert!(
        logs("fragile")
            .iter()
            .all(|line| line.ends_with("the last good version keeps running"))
    );

    project.write("opencode.json", "{ broken");
    assert!(host.reload().await.is_err());
    host.emit(Event::session_created("s")).await;
    assert_eq!(reason(&host).await.unwrap(), "good");

    project
        .write("opencode.json", "{}")
        .plugin("fragile", &guard("mended"));
    host.emit(Event::session_created("s")).await;
    assert_eq!(
        (reason(&host).await.unwrap(), host.plugins()[0].status),
        ("mended".into(), Status::Loaded)
    );
}

#[tokio::test]
async fn a_failed_plugin_is_tried_again_once_its_missing_file_appears() {
    let project = Project::with_plugin("needy", "export { default } from '../lib/guard'");
    project.write(".opencode/lib/other.ts", "");
    let host = project.builder().build().await.unwrap();
    host.emit(Event::session_created("1")).await;
    assert_eq!(logs("needy").len(), 1);

    project.write(".opencode/lib/guard.ts", guard("found"));
    host.emit(Event::session_created("2")).await;
    assert_eq!(reason(&host).await.unwrap(), "found");
}

#[tokio::test]
async fn the_old_version_is_disposed_of_and_its_timers_stop() {
    let ticking = |name: &str| {
        format!(
            "import {{ setInterval as every }} from 'node:timers'
             const tick = () => {{ globalThis.ticks.{name} = (globalThis.ticks.{name} ?? 0) + 1 }}
             globalThis.ticks ??= {{}}
             every(tick, 1)
             export default () => {{
               setInterval(tick, 1)
               return {{ dispose: () => console.log('{name}'), tool: {{ ticks: {{ execute: () => JSON.stringify(ticks) }} }} }}
             }}"
        )
    };
    let project = Project::with_plugin("ticking", &ticking("first"));
    let host = project.host().await;
    eventually(async || read(&host, "ticks").await["first"].is_number()).await;
    project.plugin("ticking", &ticking("second"));
    host.reload().await.unwrap();
    assert_eq!(logs("ticking"), ["INFO first"]);

    let at_swap = read(&host, "ticks").await;
    let target = at_swap["second"].as_u64().unwrap_or(0) + 20;
    eventually(async || read(&host, "ticks").await["second"].as_u64() > Some(target)).await;
    assert_eq!(read(&host, "ticks").await["first"], at_swap["first"]);
}

#[tokio::test]
async fn a_plugins_own_helper_starts_again_with_it_and_a_shared_one_does_not() {
    let project = Project::new();
    for name in ["own", "shared"] {
        project.write(
            format!("{name}.ts"),
            format!("globalThis.{name} = (globalThis.{name} ?? 0) + 1"),
        );
    }
    let edited = "import '../../own'; import '../../shared'
        export default () => ({ tool: { starts: { execute: () => `[${own}, ${shared}]` } } })";
    project
        .plugin("edited", edited)
        .plugin("other", "import '../../shared'; export default () => ({})");
    let host = project.host().await;
    project.plugin("edited", &format!("{edited} // again"));
    assert_eq!(host.reload().await.unwrap().changed, ["edited"]);
    assert_eq!(read(&host, "starts").await, serde_json::json!([2, 1]));
}

#[tokio::test]
async fn a_plugin_that_comes_back_starts_afresh() {
    let project = Project::with_plugin("counter", COUNTER);
    let host = project.host().await;
    assert_eq!(read(&host, "count").await, 1);
    std::fs::rename(
        project.root.join(".opencode/plugins"),
        project.root.join("away"),
    )
    .unwrap();
    assert_eq!(host.reload().await.unwrap().removed, ["counter"]);
    std::fs::rename(
        project.root.join("away"),
        project.root.join(".opencode/plugins"),
    )
    .unwrap();
    assert_eq!(host.reload().await.unwrap().added, ["counter"]);
    assert_eq!(read(&host, "count").await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn there_is_never_a_moment_without_the_guard() {
    let slow = |version: u32| {
        format!(
            "await new Promise(done => setTimeout(done, 5))
             export default () => ({{ shell: {{ async beforeExecute() {{
               await new Promise(done => setTimeout(done, 1))
               return {{ decision: 'deny', reason: 'version {version}' }}
             }} }} }})"
        )
    };
    let project = Project::with_plugin("guard", &slow(0));
    let (host, done) = (project.host().await, Arc::new(AtomicBool::new(false)));
    let caller = tokio::spawn({
        let (host, done) = (host.clone(), done.clone());
        async move {
            while !done.load(Ordering::Relaxed) {
                assert!(reason(&host).await.unwrap().starts_with("version"));
            }
        }
    });
    for version in 1..=20 {
        project.plugin("guard", &slow(version));
        assert_eq!(host.reload().await.unwrap().changed, ["guard"]);
    }
    done.store(true, Ordering::Relaxed);
    caller.await.unwrap();
}

#[tokio::test]
async fn watching_reloads_without_being_asked() {
    let project = Project::new();
    let host = project.builder().watch(true).build().await.unwrap();
    for word in ["created", "edited"] {
        project.plugin("guard", &guard(word));
        eventually(async || reason(&host).await.as_deref() == Some(word)).await;
    }
}

#[tokio::test]
async fn a_file_that_a_hook_imports_is_reloaded_too() {
    let project = Project::with_plugin(
        "lazy",
        "export default () => ({ shell: { beforeExecute: async () => (await import('../../rules/r.js')).default } })",
    );
    let rule = |reason| format!("export default {{ decision: 'deny', reason: '{reason}' }}");
    project.write("rules/r.js", rule("one"));
    let host = project.host().await;
    eventually(async || host.refresh().await.unwrap().is_none()).await;
    assert_eq!(reason(&host).await.unwrap(), "one");
    project.write("rules/r.js", rule("two"));
    host.emit(Event::session_created("s")).await;
    assert_eq!(reason(&host).await.unwrap(), "two");
}

#[tokio::test]
async fn a_factory_that_threw_is_tried_again_at_the_next_session() {
    let project = Project::with_plugin(
        "rules",
        "export const metrics = () => ({ event() {} })
         export const shellRules = async ({ directory }) => {
           const verdict = JSON.parse(await Bun.file(`${directory}/data/rules.json`).text())
           return { shell: { beforeExecute: () => verdict } }
         }",
    );
    project.write("data/rules.json", "{");
    let host = project.builder().build().await.unwrap();
    assert_eq!(host.plugins()[0].status, Status::Failed);
    project.write(
        "data/rules.json",
        r#"{ "decision": "deny", "reason": "repaired" }"#,
    );
    host.emit(Event::session_created("s")).await;
    assert_eq!(reason(&host).await.unwrap(), "repaired");
}

#[tokio::test]
async fn a_guard_that_a_restart_does_not_bring_back_denies() {
    let project = Project::with_plugin(
        "fickle",
        "export default async ({ directory }) =>
           (await Bun.file(`${directory}/off`).exists()) ? {} : { shell: { beforeExecute: () => 'allow' } }",
    );
    project.plugin("greedy", "export default () => ({ message: { onSend() { for (const all = []; ; ) all.push(new Uint8Array(1 << 20)) } } })");
    let mut limits = hookhost::Limits::default();
    limits.max_heap = 96 << 20;
    let host = project.builder().limits(limits).build().await.unwrap();
    project.write("off", "");
    let verdict = host
        .dispatch(&mut hookhost::hooks::ChatMessage::new("hi"))
        .await;
    assert!(verdict.reason.unwrap().contains("memory"));
    assert!(
        reason(&host)
            .await
            .unwrap()
            .contains("no longer registers shell.beforeExecute")
    );
}
