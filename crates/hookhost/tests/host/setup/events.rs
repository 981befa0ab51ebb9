//! `event.subscribe`.

use hookhost::HookKind;
use serde_json::json;

use super::{emit, project, seen};
use crate::project::short_deadline;

#[tokio::test]
async fn events_arrive_translated_and_are_waited_for() {
    let project = project(
        r#"(async () => {
            for await (const { type, data } of ctx.event.subscribe()) {
                await new Promise((resolve) => setTimeout(resolve, 5));
                see([type, data.input ?? data.error?.message ?? data.sessionID]);
            }
        })()"#,
    );
    let host = project.host().await;
    let busy = json!({ "sessionID": "s", "status": { "type": "busy" } });
    let tool = |status| {
        let state = json!({ "status": status, "input": { "filePath": "a" }, "output": "" });
        json!({ "part": { "type": "tool", "tool": "read", "sessionID": "s", "callID": "c", "state": state } })
    };
    let events = [
        ("session.created", json!({ "info": { "id": "s" } })),
        ("session.status", busy.clone()),
        ("session.status", busy.clone()),
        ("message.part.updated", tool("running")),
        ("message.part.updated", tool("running")),
        ("message.part.updated", tool("completed")),
        ("session.idle", json!({ "sessionID": "s" })),
        ("session.status", busy),
        (
            "session.error",
            json!({ "sessionID": "s", "error": { "name": "APIError", "data": { "message": "bad" } } }),
        ),
        ("session.idle", json!({ "sessionID": "s" })),
        ("todo.updated", json!({ "sessionID": "s" })),
    ];
    for (name, properties) in events {
        emit(&host, name, properties).await;
    }
    let expected = json!([
        ["session.created", "s"], ["session.execution.started", "s"],
        ["session.tool.input.started", "s"], ["session.tool.called", { "path": "a" }], ["session.tool.success", "s"],
        ["session.execution.succeeded", "s"], ["session.execution.started", "s"], ["session.execution.failed", "bad"],
        ["todo.updated", "s"],
    ]);
    assert_eq!(seen(&host).await, expected);
}

#[tokio::test]
async fn a_subscription_filters_and_ends() {
    let project = project(
        r#"const stop = new AbortController();
        (async () => {
            for await (const event of ctx.event.subscribe({ types: ["session.idle"], signal: stop.signal })) {
                see(event.type);
                stop.abort();
            }
            see("ended");
        })()"#,
    );
    let host = project.host().await;
    for name in ["session.deleted", "session.idle", "session.idle"] {
        emit(&host, name, json!({ "sessionID": "s" })).await;
    }
    assert_eq!(seen(&host).await, json!(["session.idle", "ended"]));
    assert!(!host.listens(HookKind::Event));
}

#[tokio::test]
async fn a_reader_that_stops_reading_is_no_error() {
    let project = project(
        "ctx.event.subscribe()[Symbol.asyncIterator]().next().then(({ value }) => see(value.type))",
    );
    let host = project
        .builder()
        .limits(short_deadline())
        .build()
        .await
        .unwrap();
    for name in ["one", "two", "three"] {
        emit(&host, name, json!({})).await;
    }
    assert_eq!(seen(&host).await, json!(["one"]));
    assert_eq!(host.plugins()[0].stats.errors, 0);
}
