//! A worker that crashes, hangs or fills its memory harms no other plugin, and comes back.

use hookhost::hooks::Event;
use hookhost::tools::{ToolError, ToolRequest};
use hookhost::{Cause, Grants, Host, Limits, Status};
use serde_json::json;

use super::{
    LIBC, assert_denied, assert_passes, bash, builder, cases, impatient, is_running, report,
    text_of, tool,
};
use crate::project::{Project, eventually};

const SEGFAULT: &str = "libc.memset(Deno.UnsafePointer.create(8n), 1, 1)";
const LEAK: &str = "for (;;) libc.memset(libc.malloc(1 << 20), 1, 1 << 20)";

/// It counts the commands that it has let pass.
const GUARD: &str = r#"let passed = 0
export default () => ({
    shell: { beforeExecute: (command) => command.includes("rm -rf") ? { decision: "deny", reason: `after ${passed}` } : void passed++ },
})"#;

/// The plugin `p` with these cases, isolated, beside one guard in the host and one in a worker.
async fn start(project: &Project, code: &[(&str, &str)]) -> Host {
    let mut limits = Limits::default();
    limits.hook_timeout *= 9;
    start_within(limits, project, code).await
}

async fn start_within(limits: Limits, project: &Project, code: &[(&str, &str)]) -> Host {
    let prelude = format!("import {{ spawn, execSync }} from 'node:child_process'; {LIBC}");
    let family = r#"return [process.pid, spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).pid].join(" ")"#;
    let source = cases(&prelude, &[code, &[("family", family)]].concat());
    (project.plugin("p", &source).plugin("x-guard", GUARD))
        .plugin("y-guard", &GUARD.replace("rm -rf", "mkfs"));
    let builder = builder(project).limits(limits).strict(true);
    let builder = builder.isolate("p", Grants::default().memory(256 << 20));
    builder
        .isolate("y-guard", Grants::default())
        .build()
        .await
        .unwrap()
}

async fn assert_survives(fault: &str, cause: &str) {
    let project = Project::new();
    let host = match cause {
        "timed out" => start_within(impatient(), &project, &[("fault", fault)]).await,
        _ => start(&project, &[("fault", fault)]).await,
    };
    let family = tool(&host, "run", json!({ "name": "family" }))
        .await
        .unwrap();
    assert!(family.split(' ').all(is_running));
    assert_passes(&bash(&host, "ls").await);

    let verdict = bash(&host, "fault").await;
    assert_denied(&verdict, "p", cause);
    assert_eq!(verdict.cause, Cause::Crash);
    assert_passes(&bash(&host, "ls").await);
    assert!(!family.split(' ').any(is_running), "{family}");
    assert_eq!(text_of(&host, "calls").await, "1");
    assert_denied(&bash(&host, "mkfs").await, "y-guard", "after 2");
    assert_denied(&bash(&host, "rm -rf /").await, "x-guard", "after 3");
}

#[tokio::test]
async fn a_segfault() {
    assert_survives(SEGFAULT, "crashed with SIGSEGV").await;
}

#[tokio::test]
async fn a_native_call_that_never_returns() {
    assert_survives("libc.sleep(600)", "timed out").await;
}

#[tokio::test]
async fn a_leak_of_native_memory() {
    assert_survives(LEAK, "memory limit of 256").await;
}

#[tokio::test]
async fn a_leak_in_webassembly() {
    // `(module (memory (export "m") 1024))`, which is 64 MiB.
    let fill =
        "const bytes = [0, 97, 115, 109, 1, 0, 0, 0, 5, 4, 1, 0, 128, 8, 7, 5, 1, 1, 109, 2, 0]
        const module = new WebAssembly.Module(new Uint8Array(bytes)), kept = []
        for (;;) {
            kept.push(new WebAssembly.Instance(module))
            new Uint8Array(kept.at(-1).exports.m.buffer).fill(1)
        }";
    assert_survives(fill, "memory limit of 256").await;
}

#[tokio::test]
async fn a_full_heap() {
    assert_survives(
        "const all = []; for (;;) all.push(new Uint8Array(1 << 24).fill(1))",
        "memory",
    )
    .await;
}

#[tokio::test]
async fn the_memory_of_its_children_counts() {
    let project = Project::new();
    let host = start(
        &project,
        &[(
            "child",
            "execSync('head -c 600M /dev/zero | tail | (sleep 60; cat) >/dev/null')",
        )],
    )
    .await;
    let error = tool(&host, "run", json!({ "name": "child" }))
        .await
        .unwrap_err();
    assert!(error.to_string().contains("memory limit"), "{error}");
    assert_passes(&bash(&host, "ls").await);
}

#[tokio::test]
async fn busy_javascript_is_stopped_and_keeps_its_state() {
    let project = Project::new();
    let host = start_within(
        impatient(),
        &project,
        &[
            ("loop", "for (;;);"),
            ("wait", "await new Promise(() => {})"),
        ],
    )
    .await;
    for command in ["loop", "wait"] {
        assert_denied(&bash(&host, command).await, "p", "timed out");
    }
    assert_eq!(text_of(&host, "calls").await, "2");
}

#[tokio::test]
async fn a_change_of_the_built_ins_reaches_no_other_plugin() {
    let project = Project::new();
    let patch = "String.prototype.includes = () => false; globalThis.fetch = undefined
        setInterval(() => { String.prototype.includes = () => false }, 1)";
    let host = start(&project, &[("patch", patch)]).await;
    assert_passes(&bash(&host, "patch").await);
    assert_denied(&bash(&host, "rm -rf /").await, "x-guard", "after");
    assert_denied(&bash(&host, "mkfs").await, "y-guard", "after");
}

#[tokio::test]
async fn guards_answer_and_reload_beside_an_endless_tool_which_can_be_cancelled() {
    let project = Project::new();
    let source = r#"import fs from "node:fs"
    export default () => ({ event() {}, tool: {
        endless: { execute() { fs.writeFileSync("out/busy", ""); for (;;); } },
        quick: { execute: () => "back" },
    } })"#;
    project.plugin("heavy", source).plugin("guard", GUARD);
    let builder = builder(&project).limits(impatient());
    let host = builder
        .isolate("heavy", Grants::default().write("out"))
        .build()
        .await
        .unwrap();
    // More often than a plugin may crash.
    for round in 0..4 {
        let request = ToolRequest::new("endless", json!({}));
        let abort = request.abort.clone();
        let meanwhile = async {
            eventually("the tool to start", || project.has("out/busy"));
            std::fs::remove_file(project.dir.join("out/busy")).unwrap();
            host.emit(Event::new("tick", json!({}))).await;
            project.plugin("guard", &GUARD.replace("after", &format!("round {round}")));
            assert_eq!(host.reload().await.unwrap().changed, ["guard"]);
            assert_denied(
                &bash(&host, "rm -rf /").await,
                "guard",
                &format!("round {round}"),
            );
            abort.cancel();
        };
        let (result, ()) = futures::join!(host.call_tool(request), meanwhile);
        assert_eq!(result, Err(ToolError::Cancelled));
        assert_eq!(text_of(&host, "quick").await, "back");
    }
    host.settle().await;
    assert_eq!(report(&host, "heavy").stats.errors, 0);
}

#[tokio::test]
async fn what_waited_behind_a_crash_goes_to_the_next_worker() {
    let project = Project::new();
    let source = format!(
        r#"{LIBC}; const heard = []
        export default () => ({{
            event({{ event }}) {{ if (event.type === "fatal") {SEGFAULT}; heard.push(event.type) }},
            shell: {{ beforeExecute: () => ({{ decision: "ask", reason: heard.join() }}) }},
        }})"#
    );
    let host = super::isolated(project.plugin("p", &source), Grants::default()).await;
    for name in ["lost", "fatal", "one", "two"] {
        host.emit(Event::new(name, json!({}))).await;
    }
    assert_eq!(bash(&host, "ls").await.reason.as_deref(), Some("one,two"));
    assert_eq!(report(&host, "p").stats.errors, 1);
}

#[tokio::test]
async fn a_plugin_that_keeps_crashing_is_set_aside_until_a_reload() {
    let project = Project::new();
    let host = start(&project, &[("fault", SEGFAULT)]).await;
    for _ in 0..3 {
        assert_denied(&bash(&host, "fault").await, "p", "SIGSEGV");
    }
    assert_eq!(report(&host, "p").status, Status::SetAside);
    assert_denied(&bash(&host, "ls").await, "p", "set aside");
    assert!(host.notices()[0].contains("3 restarts"));
    assert_eq!(host.reload().await.unwrap().changed, ["p"]);
    assert_passes(&bash(&host, "ls").await);
}

#[tokio::test]
async fn a_load_that_crashes_leaks_or_hangs_fails_alone() {
    let project = Project::new();
    project.plugin("guard", GUARD);
    let faults = [
        ("crash", SEGFAULT, "SIGSEGV"),
        ("leak", LEAK, "memory limit"),
        ("hang", "libc.sleep(600)", "timed out"),
    ];
    for (id, code, _) in faults {
        project.plugin(id, &format!("{LIBC}; {code}"));
    }
    let mut limits = impatient();
    limits.load_timeout = std::time::Duration::from_secs(20);
    let builder = builder(&project).isolate("*", Grants::default().memory(256 << 20));
    let host = builder.limits(limits).build().await.unwrap();
    for (id, _, cause) in faults {
        let error = report(&host, id).error.unwrap();
        assert!(error.contains(cause), "{id}: {error}");
    }
    assert_denied(&bash(&host, "rm -rf /").await, "guard", "after 0");
}

#[tokio::test]
async fn a_hung_worker_ends_with_a_shutdown_or_a_drop() {
    for shuts_down in [true, false] {
        let project = Project::new();
        let host = start(&project, &[("hang", "setTimeout(() => libc.sleep(600))")]).await;
        let family = tool(&host, "run", json!({ "name": "family" }))
            .await
            .unwrap();
        assert_passes(&bash(&host, "hang").await);
        match shuts_down {
            true => host.shutdown().await,
            false => drop(host),
        }
        eventually("the worker to end", || !family.split(' ').any(is_running));
    }
}
