//! `tool.transform` and `tool.list`.

use std::sync::Arc;

use hookhost::tools::{PermissionRequest, Supervisor, ToolError, ToolRequest};
use hookhost::{Host, async_trait};
use serde_json::{Value, json};

use super::{call, link_package, project, seen, send};
use crate::project::{bash, eventually};

pub(super) async fn run(host: &Host, tool: &str, args: Value) -> Result<String, ToolError> {
    Ok(host.call_tool(ToolRequest::new(tool, args)).await?.output)
}

fn names(host: &Host) -> Vec<String> {
    let mut names: Vec<_> = host.tools().into_iter().map(|tool| tool.name).collect();
    names.sort();
    names
}

#[tokio::test]
async fn added_tools_check_their_input() {
    let project = project(
        r#"const { z } = await import("zod");
        const execute = async ({ n }) => ({ content: `got ${n}` });
        await ctx.tool.transform((tools) => {
            const json = { type: "object", properties: { n: { type: "integer", minimum: 1 } }, required: ["n"] };
            tools.add({ name: "a.b", options: { namespace: "ns" }, description: "", input: json, execute });
            tools.add({ name: "zod", description: "", input: z.object({ n: z.number().min(1) }), execute });
            tools.add({ name: "converted", description: "", input: z.toJSONSchema(z.object({ n: z.number().min(1) })), execute });
            tools.add({ name: "broken", description: "", input: {} });
        })"#,
    );
    link_package(&project, "zod");
    let host = project.host().await;
    assert_eq!(names(&host), ["converted", "ns_a_b", "p_seen", "zod"]);
    assert!(host.plugins()[0].warnings[0].contains("`broken`"));
    for tool in host
        .tools()
        .into_iter()
        .filter(|tool| tool.name != "p_seen")
    {
        assert_eq!(tool.parameters["required"], json!(["n"]));
        assert_eq!(
            run(&host, &tool.name, json!({ "n": 2 })).await.unwrap(),
            "got 2"
        );
        for bad in [json!({}), json!({ "n": "2" }), json!({ "n": 0 })] {
            let error = run(&host, &tool.name, bad).await.unwrap_err();
            assert!(
                matches!(&error, ToolError::InvalidArguments(text) if text.starts_with("n: ")),
                "{error}"
            );
        }
    }
}

#[tokio::test]
async fn a_transform_edits_the_tools_of_an_earlier_plugin_until_it_is_disposed_of() {
    let project = project(
        r#"const edits = await ctx.tool.transform((tools) => {
            tools.remove("gone");
            tools.update("greet", (tool) => {
                const { execute } = tool;
                tool.execute = async (input, context) => ({ content: `${(await execute(input, context)).content[0].text}!` });
            });
        });
        see((await ctx.tool.list()).map((tool) => tool.id));
        await ctx.session.hook("prompt", edits.dispose)"#,
    );
    let flat = |word| {
        format!(
            "export default () => ({{ tool: {{ greet: {{ execute: () => '{word}' }}, gone: {{ execute: () => '' }} }} }})"
        )
    };
    project.plugin("a", &flat("hi"));
    let host = project.host().await;
    assert_eq!(seen(&host).await, json!([["greet", "p_seen"]]));
    assert_eq!(names(&host), ["greet", "p_seen"]);
    assert_eq!(run(&host, "greet", json!({})).await.unwrap(), "hi!");

    project.plugin("a", &flat("hello"));
    assert_eq!(host.reload().await.unwrap().changed, ["a"]);
    eventually(async || run(&host, "greet", json!({})).await.unwrap() == "hello!").await;

    let (verdict, _) = send(&host, "chat.message", json!({}), json!({ "parts": [] })).await;
    assert!(!verdict.is_deny());
    assert_eq!(names(&host), ["gone", "greet", "p_seen"]);
    assert_eq!(run(&host, "greet", json!({})).await.unwrap(), "hello");
}

#[tokio::test]
async fn a_transform_reaches_the_agents_own_tools() {
    let project = project(
        r#"await ctx.tool.transform((tools) => {
            tools.update("shell", (tool) => { tool.description += " carefully" });
            tools.remove("subagent");
        });
        await ctx.tool.transform((tools) => tools.get("read").name)"#,
    );
    let host = project.host().await;
    let definition = json!({ "description": "runs", "parameters": {} });
    let (_, output) = send(
        &host,
        "tool.definition",
        json!({ "toolID": "bash" }),
        definition,
    )
    .await;
    assert_eq!(output["description"], "runs carefully");
    assert!(call(&host, "task", json!({})).await.0.is_deny());
    assert!(!bash(&host, "ls").await.is_deny());
    assert!(host.plugins()[0].warnings[0].starts_with("a tool.transform threw"));
}

#[tokio::test]
async fn a_tool_asks_its_supervisor_for_permission() {
    struct OnlyStaging;

    #[async_trait]
    impl Supervisor for OnlyStaging {
        async fn ask(&self, request: PermissionRequest) -> bool {
            request.permission == "deploy" && request.patterns == ["staging"]
        }
    }

    let project = project(
        r#"await ctx.tool.transform((tools) => tools.add({ name: "ship", description: "", input: {}, async execute({ to }, { sessionID }) {
            await ctx.permission.assert({ sessionID, action: "deploy", resources: [to] });
            return { content: "shipped" };
        } }))"#,
    );
    let host = project.host().await;
    for (target, allowed) in [("staging", true), ("production", false)] {
        let mut request = ToolRequest::new("ship", json!({ "to": target }));
        request.supervisor = Some(Arc::new(OnlyStaging));
        assert_eq!(host.call_tool(request).await.is_ok(), allowed);
    }
}
