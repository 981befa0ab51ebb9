//! `{id, effect}`, on the real `effect` package.

use hookhost::tools::ToolError;
use serde_json::json;

use super::tools::run;
use super::{emit, link_package, seen, source};
use crate::project::{Project, bash};

const PLUGIN: &str = r#"
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Stream from "effect/Stream";

export default { id: "p", effect: (ctx) => Effect.gen(function* () {
    yield* Effect.addFinalizer(() => ctx.storage.set("closed", true));
    yield* ctx.tool.hook("execute.before", ({ input }) => input.command === "rm" ? Effect.fail(new Error("no rm")) : Effect.void);
    const refuse = () => ctx.shell.hook("create.before", () => Effect.die("it was not removed"));
    yield* (yield* refuse()).dispose;
    yield* Effect.scoped(refuse());
    yield* ctx.event.subscribe().pipe(Stream.runForEach((event) => ctx.storage.set("event", event.type)), Effect.forkScoped);
    yield* ctx.tool.transform((tools) => tools.add({
        name: "recall", description: "", input: Schema.Struct({ key: Schema.String }),
        execute: ({ key }, call) => Effect.andThen(call.progress({}), Effect.map(ctx.storage.get(key), (content) => ({ content }))),
    }));
}) }"#;

#[tokio::test]
async fn an_effect_plugin_gets_the_whole_context() {
    let project = Project::with_plugin("p", PLUGIN);
    link_package(&project, "effect");
    let host = project.host().await;
    assert_eq!(host.plugins()[0].entry_point.as_deref(), Some("effect"));
    assert!(!bash(&host, "ls").await.is_deny());
    assert_eq!(bash(&host, "rm").await.reason.as_deref(), Some("no rm"));

    emit(&host, "session.idle", json!({ "sessionID": "s" })).await;
    assert_eq!(host.tools()[0].parameters["required"], json!(["key"]));
    assert_eq!(
        run(&host, "recall", json!({ "key": "event" }))
            .await
            .unwrap(),
        "session.execution.succeeded"
    );
    assert!(matches!(
        run(&host, "recall", json!({})).await,
        Err(ToolError::InvalidArguments(_))
    ));

    host.shutdown().await;
    project.plugin("p", &source("p", "see(await ctx.storage.get('closed'))"));
    assert_eq!(seen(&project.host().await).await, json!([true]));
}

#[tokio::test]
async fn a_plugin_without_a_copy_of_effect_asks_for_one() {
    let project = Project::with_plugin("p", "export default { id: 'p', effect() {} }");
    let host = project.builder().build().await.unwrap();
    let error = host.plugins()[0].error.clone().unwrap();
    assert!(
        error.contains("effect, which could not be installed"),
        "{error}"
    );
}
