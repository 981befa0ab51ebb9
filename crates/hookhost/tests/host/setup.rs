//! OpenCode 2 plugins: `{id, setup}` and `{id, effect}`.

mod agent;
mod effect;
mod events;
mod sessions;
mod storage;
mod tool_calls;
mod tools;

use hookhost::{HookKind, Host, Payload, Status, Verdict};
use serde_json::{Value, json};

use crate::project::{Project, bash, read, short_deadline};

/// A plugin whose `setup` is `body`. Its tool `<id>_seen` shows a copy of all that it passed to `see`.
fn source(id: &str, body: &str) -> String {
    format!(
        r#"const seen = [], see = (value) => void seen.push(JSON.parse(JSON.stringify(value ?? null)));
        export default {{ id: "{id}", async setup(ctx) {{
            await ctx.tool.transform((tools) => tools.add({{
                name: "{id}_seen", description: "", input: {{}}, execute: async () => ({{ output: seen }}),
            }}));
            {body}
        }} }}"#
    )
}

fn project(body: &str) -> Project {
    Project::with_plugin("p", &source("p", body))
}

async fn seen(host: &Host) -> Value {
    read(host, "p_seen").await
}

/// Dispatches a flat hook, and gives the verdict and the output.
async fn send(host: &Host, hook: &str, input: Value, output: Value) -> (Verdict, Value) {
    let mut payload = Payload::new(hook.parse().unwrap(), input, output).unwrap();
    let verdict = host.dispatch(&mut payload).await;
    (verdict, payload.into_output().into())
}

/// Dispatches a tool call, and gives the verdict and the final arguments.
async fn call(host: &Host, tool: &str, args: Value) -> (Verdict, Value) {
    let input = json!({ "tool": tool, "sessionID": "s", "callID": "c" });
    let (verdict, output) = send(host, "tool.execute.before", input, json!({ "args": args })).await;
    (verdict, output["args"].clone())
}

async fn emit(host: &Host, name: &str, properties: Value) {
    host.emit(hookhost::hooks::Event::new(name, properties))
        .await;
    host.settle().await;
}

/// Gives the project its own copy of a package of the test tools.
fn link_package(project: &Project, name: &str) {
    let tools = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tools/node_modules");
    let package = tools
        .join(name)
        .canonicalize()
        .expect("run `cargo xtask test`");
    std::fs::create_dir_all(project.root.join("node_modules")).unwrap();
    std::os::unix::fs::symlink(package, project.root.join("node_modules").join(name)).unwrap();
}

#[tokio::test]
async fn three_dialects_edit_one_call_in_load_order() {
    let dialects = [
        (
            "nested",
            "export default () => ({ tools: { onCall(_, args) { args.filePath += '-nested' } } })",
        ),
        (
            "flat",
            "export default () => ({ 'tool.execute.before'(_, { args }) { args.filePath += '-flat' } })",
        ),
        (
            "setup",
            "export default { id: 's', setup: (ctx) => ctx.tool.hook('execute.before', ({ input }) => { input.path += '-setup' }) }",
        ),
    ];
    for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
        let project = Project::new();
        for (place, index) in order.into_iter().enumerate() {
            project.plugin(&format!("p{place}"), dialects[index].1);
        }
        let (_, args) = call(&project.host().await, "read", json!({ "filePath": "x" })).await;
        let expected = format!("x-{}", order.map(|index| dialects[index].0).join("-"));
        assert_eq!(args, json!({ "filePath": expected }));
    }
}

#[tokio::test]
async fn a_module_with_both_generations_runs_once() {
    let project = Project::with_plugin(
        "both",
        r#"export const Plugin = () => ({ "tool.execute.before"(_, { args }) { args.command += " server" } });
        export default { id: "both", server: Plugin, setup(ctx) {
            ctx.tool.hook("execute.before", ({ input }) => { input.command += " setup" });
        } }"#,
    );
    for (prefer_setup, entry_point) in [(false, "server"), (true, "setup")] {
        let host = project
            .builder()
            .prefer_setup(prefer_setup)
            .build()
            .await
            .unwrap();
        assert_eq!(host.plugins()[0].entry_point.as_deref(), Some(entry_point));
        let (_, args) = call(&host, "bash", json!({ "command": "ran" })).await;
        assert_eq!(args["command"], format!("ran {entry_point}"));
    }
}

#[tokio::test]
async fn the_context_tells_of_options_and_place() {
    let project = Project::new();
    project.write(
        "p.ts",
        source("p", "see([ctx.options, ctx.location, ctx.app.name])"),
    );
    project.write(
        "opencode.json",
        r#"{ "plugins": [{ "package": "./p.ts", "options": { "n": 1 } }] }"#,
    );
    let root = &project.root;
    let location = json!({ "directory": root, "project": { "id": "global", "directory": root, "canonical": root } });
    assert_eq!(
        seen(&project.host().await).await[0],
        json!([{ "n": 1 }, location, "hookhost"])
    );
}

#[tokio::test]
async fn unserved_registrations_are_listed_and_harmless() {
    let project = project(
        r#"const never = () => { throw new Error("it ran") };
        await ctx.agent.transform(never);
        await ctx.agent.reload();
        await ctx.session.hook("http.request", never);
        await ctx.aisdk.hook("sdk", never);
        await ctx.tool.hook("constructor", never);
        await (await ctx.rpc.register({ methods: {} }, {})).events.emit("x");
        await (await ctx.skill.transform(never)).dispose();
        await ctx.tool.hook("execute.before", () => { throw new Error("no") });"#,
    );
    let host = project.host().await;
    let report = &host.plugins()[0];
    assert_eq!(
        report.unserved,
        [
            "agent.transform",
            "session.http.request",
            "aisdk.sdk",
            "tool.constructor",
            "rpc.register"
        ]
    );
    assert_eq!(report.hooks, ["tool.transform", "tool.execute.before"]);
    assert_eq!(bash(&host, "ls").await.reason.as_deref(), Some("no"));
}

#[tokio::test]
async fn registrations_come_and_go_after_the_load() {
    let project = project(
        r#"let guard;
        await ctx.session.hook("prompt", async ({ prompt }) => {
            if (prompt.text === "on") guard = await ctx.tool.hook("execute.before", () => { throw new Error("no") });
            else await guard.dispose().then(guard.dispose);
        });"#,
    );
    let host = project.host().await;
    for (text, guards) in [("on", true), ("off", false), ("on", true)] {
        let (verdict, _) = send(
            &host,
            "chat.message",
            json!({}),
            json!({ "parts": [{ "type": "text", "text": text }] }),
        )
        .await;
        assert!(!verdict.is_deny(), "{verdict:?}");
        assert_eq!(host.listens(HookKind::ToolCall), guards);
        assert_eq!(
            host.plugins()[0]
                .hooks
                .contains(&"tool.execute.before".into()),
            guards
        );
        assert_eq!(bash(&host, "ls").await.is_deny(), guards);
    }
}

#[tokio::test]
async fn cleanup_runs_once_for_each_version() {
    let body = |version| {
        format!(
            r#"return async () => ctx.storage.set("log", `${{await ctx.storage.get("log") ?? ""}}{version};`)"#
        )
    };
    let project = project(&body("first"));
    let host = project.host().await;
    project.plugin("p", &source("p", &body("the second")));
    assert_eq!(host.reload().await.unwrap().changed, ["p"]);
    let (verdict, _) = send(&host, "dispose", Value::Null, Value::Null).await;
    assert!(!verdict.is_deny());
    host.shutdown().await;

    project.plugin("p", &source("p", r#"see(await ctx.storage.get("log"))"#));
    assert_eq!(
        seen(&project.host().await).await,
        json!(["first;the second;"])
    );
}

#[tokio::test]
async fn a_guard_that_never_ends_denies_and_the_next_call_is_served() {
    let project = project(
        r#"await ctx.permission.hook("evaluate", async (it) => {
            while (it.resources[0] === "loop");
            if (it.resources[0] === "hang") await new Promise(() => {});
            if (it.resources[0] === "rm") it.effect = "deny";
        })"#,
    );
    let host = project
        .builder()
        .limits(short_deadline())
        .build()
        .await
        .unwrap();
    for (command, denied) in [("loop", true), ("hang", true), ("ls", false), ("rm", true)] {
        assert_eq!(bash(&host, command).await.is_deny(), denied, "{command}");
    }
}

#[tokio::test]
async fn a_failed_setup_leaves_nothing_behind() {
    let project = project(
        r#"await ctx.tool.hook("execute.before", () => { throw new Error("no") });
        throw new Error("broken");"#,
    );
    project.plugin("q", "export default { setup() {} }");
    let host = project.builder().build().await.unwrap();
    for (report, cause) in host.plugins().iter().zip(["broken", "no `id`"]) {
        assert_eq!(report.status, Status::Failed);
        assert!(report.error.as_ref().unwrap().contains(cause), "{report:?}");
    }
    assert!(!bash(&host, "ls").await.is_deny());
    assert!(host.tools().is_empty());
}
