//! The heap limit, and the restarts that it forces.

use hookhost::hooks::Event;
use hookhost::tools::ToolRequest;
use hookhost::{Limits, Status};
use serde_json::json;

use crate::either::{Either, Kind, cases, on_both_hosts};
use crate::project::Project;

const HOARD: &str = "const all = []
    const hoard = () => { for (;;) all.push(new Array(1e5).fill(0)) }";

fn small_heap() -> Limits {
    let mut limits = Limits::default();
    limits.max_heap = 64 << 20;
    limits.hook_timeout = limits.load_timeout;
    limits
}

fn status(host: &Either) -> Status {
    host.host().plugins()[0].status
}

/// A reload gives a plugin that was set aside a new record.
async fn forgive(host: &Either) {
    host.drive(host.host().reload()).await.unwrap();
}

async fn assert_each_denies(kind: Kind, hoards: &[(&str, &str)]) {
    let project = Project::with_plugin("hoarder", &cases(HOARD, hoards));
    let host = kind.start(&project, small_heap()).await;
    for (name, _) in hoards {
        host.assert_denied(name, "hoarder", "out of memory").await;
        forgive(&host).await;
        host.assert_guarded(name).await;
    }
}

#[tokio::test]
async fn a_host_restarts_more_often_than_one_thread_has_function_numbers_for() {
    assert_each_denies(Kind::Threaded, &[("hoard", "hoard()"); 10]).await;
}

#[tokio::test]
async fn a_thread_that_is_out_of_function_numbers_refuses_another_local_host() {
    let project = Project::new();
    for _ in 0..7 {
        Kind::Local
            .start(&project, Limits::default())
            .await
            .assert_guarded("earlier engines")
            .await;
    }
    let refused = project
        .builder()
        .strict(true)
        .build_local()
        .await
        .unwrap_err();
    assert!(
        refused.to_string().contains("use a new thread"),
        "{refused}"
    );
}

on_both_hosts! {
    async fn any_kind_of_value_can_exhaust_the_heap(kind) {
        assert_each_denies(kind, &[
            ("objects", "for (;;) all.push({ at: all.length })"),
            ("strings", "for (const own = []; ; ) own.push('x'.repeat(1e6))"),
            ("giant", "'x'.repeat(5e8).indexOf('y')"),
            ("buffers", "for (;;) all.push(new Uint8Array(1e7).fill(1))"),
            ("giant buffer", "new ArrayBuffer(1e9)"),
        ]).await;
    }

    async fn any_part_of_a_call_can_exhaust_the_heap(kind) {
        assert_each_denies(kind, &[
            ("caught", "try { hoard() } catch { all.length = 0 }"),
            ("await", "return Bun.sleep(1).then(() => 'x'.repeat(5e8).indexOf('y'))"),
            ("timer", "return new Promise(() => setTimeout(hoard))"),
            ("toJSON", "args.it = { toJSON: hoard }"),
        ]).await;
    }

    async fn a_load_that_exhausts_the_heap_fails_alone(kind) {
        let project = Project::new();
        project.plugin("a-first", &cases("", &[("first", "throw 'still here'")]));
        project.plugin("b-import", &format!("{HOARD}; hoard()"));
        project.plugin("c-factory", &format!("{HOARD}; export default hoard"));
        let host = kind.start_leniently(&project, small_heap()).await;
        for report in &host.host().plugins()[1..3] {
            assert!(report.error.as_ref().unwrap().contains("out of memory"), "{report:?}");
        }
        host.assert_denied("first", "a-first", "still here").await;
        host.assert_guarded("loading").await;
    }

    async fn background_work_that_exhausts_the_heap_is_named(kind) {
        let id = kind.id("leak");
        let source = format!("{HOARD}; export default () => ({{ event({{ event: {{ type }} }}) {{
            if (type === 'now') hoard()
            else if (type === 'later') setTimeout(hoard)
            else console.log('heard', type)
        }} }})");
        let project = Project::with_plugin(&id, &source);
        let host = kind.start(&project, small_heap()).await;
        for (index, name) in ["now", "later"].into_iter().enumerate() {
            for name in [name, "next"] {
                host.drive(host.host().emit(Event::new(name, json!({})))).await;
            }
            host.until_logged(&id, "restarting the engine", index + 1).await;
            host.until_logged(&id, "heard next", index + 1).await;
            host.assert_guarded(name).await;
        }
    }

    async fn a_tool_that_exhausts_the_heap_is_named(kind) {
        let id = kind.id("greedy-tool");
        let source = format!("{HOARD}; export default () => ({{ tool: {{ hoard: {{ execute: hoard }} }} }})");
        let project = Project::with_plugin(&id, &source);
        let host = kind.start(&project, small_heap()).await;
        let outcome = host.drive(host.host().call_tool(ToolRequest::new("hoard", json!({})))).await;
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains("the heap limit is 64 MiB"), "{error}");
        host.until_logged(&id, "restarting the engine", 1).await;
    }

    async fn calls_that_a_restart_cuts_off_are_served(kind) {
        let both = [("nap", "return Bun.sleep(200)"), ("hoard", "return Bun.sleep(20).then(hoard)")];
        let project = Project::with_plugin("both", &cases(HOARD, &both));
        let host = kind.start(&project, small_heap()).await;
        tokio::join!(
            host.assert_passes("nap"),
            host.assert_denied("hoard", "both", "out of memory"),
            host.assert_guarded("a restart"),
        );
    }

    async fn a_guard_that_is_set_aside_keeps_denying(kind) {
        let project = Project::with_plugin("hoarder", &cases(HOARD, &[("hoard", "hoard()")]));
        let host = kind.start(&project, small_heap()).await;
        for _ in 0..3 {
            assert_eq!(status(&host), Status::Loaded);
            host.assert_denied("hoard", "hoarder", "out of memory").await;
        }
        assert_eq!(status(&host), Status::SetAside);
        host.assert_denied("ls", "hoarder", "set aside").await;
        forgive(&host).await;
        host.assert_guarded("a reload").await;
    }

    async fn a_guard_that_does_not_come_back_denies(kind) {
        let project = Project::new();
        let once = format!("Deno.mkdirSync({:?})", project.root.join("loaded"));
        project.plugin("a-once", &cases(&once, &[]));
        project.plugin("hoarder", &cases(HOARD, &[("hoard", "hoard()")]));
        let host = kind.start(&project, small_heap()).await;
        host.assert_denied("hoard", "hoarder", "out of memory").await;
        host.assert_denied("ls", "a-once", "did not load again").await;
        assert_eq!(status(&host), Status::SetAside);
    }

    async fn the_holes_of_an_array_count_against_the_heap(kind) {
        let project = Project::with_plugin("sparse", &cases("", &[("holes", "args.it = []; args.it[5e6] = 1")]));
        let host = kind.start(&project, small_heap()).await;
        host.assert_denied("holes", "sparse", "the limit on the heap").await;
        host.assert_guarded("a sparse array").await;
    }

    async fn a_payload_past_a_limit_denies(kind) {
        let growth = [
            ("wide", "args.it = 'x'.repeat(2e5)"),
            ("deep", "for (let i = 0; i < 200; i++) args = args.it = {}"),
            ("cycle", "args.it = args"),
            ("holes", "args.it = Array(30_000)"),
            ("halves", "for (let i = 0; i < 200; i++) args = args.it = i === 100 ? Object.create(null) : {}"),
        ];
        let project = Project::with_plugin("grower", &cases("", &growth));
        let mut limits = Limits::default();
        limits.max_payload = 100_000;
        let host = kind.start(&project, limits).await;
        host.assert_denied("wide", "grower", "larger than the limit").await;
        host.assert_denied("deep", "grower", "deeper than the limit").await;
        host.assert_denied("cycle", "grower", "circular").await;
        host.assert_denied("holes", "grower", "larger than the limit").await;
        host.assert_denied("halves", "grower", "deeper than the limit").await;
        host.assert_denied(&"x".repeat(200_000), "grower", "larger than the limit").await;
        host.assert_guarded("large payloads").await;
    }
}
