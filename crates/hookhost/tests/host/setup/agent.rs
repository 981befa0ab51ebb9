//! Calls that need an agent.

use std::sync::{Arc, Mutex};

use hookhost::async_trait;
use hookhost::context::{Client, Reply, Request};
use serde_json::{Value, json};

use super::{project, seen};

struct Agent(Arc<Mutex<Vec<Value>>>);

#[async_trait]
impl Client for Agent {
    async fn send(&self, request: Request) -> Reply {
        let Request {
            operation,
            path,
            query,
            body,
            ..
        } = request;
        self.0
            .lock()
            .unwrap()
            .push(json!([operation, path, query, body]));
        match operation.as_str() {
            "session.get" => Reply::ok(json!({ "id": "a/b", "directory": "/d" })),
            "v2.generate.text" => Reply::ok(json!({ "data": { "text": "said" } })),
            "v2.skill.list" => Reply::error(500, "Broken", "no skills today"),
            _ => Reply::ok(Value::Null),
        }
    }
}

#[tokio::test]
async fn calls_reach_the_embedders_client() {
    let project = project(
        r#"see(await ctx.session.get({ sessionID: "a/b" }));
        await ctx.session.prompt({ sessionID: "s", text: "go", resume: false });
        see(await ctx.generate.text({ prompt: "say" }));
        await ctx.vcs.branch.list({ limit: 2 });
        await ctx.skill.list().catch((error) => see(error.message));
        await ctx.session.remove({ sessionID: ".." }).catch((error) => see(error.name));"#,
    );
    let requests = Arc::default();
    let host = project
        .builder()
        .client(Agent(Arc::clone(&requests)))
        .build()
        .await
        .unwrap();
    let session = json!({ "id": "a/b", "location": { "directory": "/d" } });
    assert_eq!(
        seen(&host).await,
        json!([session, { "text": "said" }, "no skills today", "TypeError"])
    );
    let expected = json!([
        ["session.get", "/session/a%2Fb", [], null],
        ["session.promptAsync", "/session/s/prompt_async", [], { "parts": [{ "type": "text", "text": "go" }], "noReply": true }],
        ["v2.generate.text", "/api/experimental/generate/text", [], { "prompt": "say" }],
        ["v2.vcs.branch.list", "/api/vcs/branch", [["limit", "2"]], null],
        ["v2.skill.list", "/api/skill", [], null],
    ]);
    assert_eq!(json!(*requests.lock().unwrap()), expected);
}

#[tokio::test]
async fn without_an_agent_catalogues_are_empty_and_actions_fail() {
    let project = project(
        r#"for (const domain of ["agent", "command", "mcp", "model", "session", "skill"]) see((await ctx[domain].list()).data.length);
        await ctx.session.prompt({ sessionID: "s", text: "go" }).catch((error) => see(/needs an agent/.test(error.message)))"#,
    );
    assert_eq!(
        seen(&project.host().await).await,
        json!([0, 0, 0, 0, 0, 0, true])
    );
}
