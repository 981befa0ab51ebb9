//! `session.hook`.

use hookhost::Host;
use serde_json::{Value, json};

use super::{project, seen, send};

fn history() -> Value {
    let user = json!({ "id": "m1", "sessionID": "s", "role": "user", "agent": "plan", "model": { "providerID": "v", "modelID": "m" } });
    let state = json!({ "status": "completed", "input": { "filePath": "a" }, "output": "long" });
    let tool = json!({ "type": "tool", "tool": "read", "callID": "c", "state": state });
    json!([
        { "info": user, "parts": [{ "id": "p1", "type": "text", "text": "hi" }] },
        { "info": { "id": "m2", "role": "assistant" }, "parts": [{ "type": "step-start" }, tool, { "type": "step-finish" }] },
    ])
}

/// The three flat hooks of one request to a model. Gives the messages, the system and the parameters.
async fn request(host: &Host) -> [Value; 3] {
    let input = json!({ "sessionID": "s", "agent": "plan" });
    let hooks = [
        (
            "experimental.chat.messages.transform",
            json!({}),
            json!({ "messages": history() }),
        ),
        (
            "experimental.chat.system.transform",
            input.clone(),
            json!({ "system": ["base"] }),
        ),
        (
            "chat.params",
            input,
            json!({ "temperature": 1, "options": {} }),
        ),
    ];
    let mut outputs = Vec::new();
    for (hook, input, output) in hooks {
        let (verdict, output) = send(host, hook, input, output).await;
        assert!(!verdict.is_deny(), "{verdict:?}");
        outputs.push(output);
    }
    outputs.try_into().unwrap()
}

#[tokio::test]
async fn a_prompt_is_edited() {
    let project = project(
        r#"await ctx.session.hook("prompt", (it) => { see(it); it.prompt.text += "!"; it.prompt.files = [{ uri: "file:///b" }] })"#,
    );
    let host = project.host().await;
    let hidden = json!({ "type": "text", "text": "hidden", "synthetic": true });
    let parts = json!([{ "id": "p", "type": "text", "text": "hi" }, hidden, { "type": "file", "url": "file:///a", "filename": "a" }]);
    let output = json!({ "message": { "id": "m" }, "parts": parts });
    let (_, output) = send(&host, "chat.message", json!({ "sessionID": "s" }), output).await;
    let prompt = json!({ "text": "hi", "files": [{ "uri": "file:///a", "name": "a" }] });
    assert_eq!(
        seen(&host).await,
        json!([{ "sessionID": "s", "messageID": "m", "prompt": prompt, "delivery": "steer" }])
    );
    let parts = output["parts"].as_array().unwrap();
    assert_eq!(
        parts[..2],
        [json!({ "id": "p", "type": "text", "text": "hi!" }), hidden]
    );
    assert_eq!((parts.len(), &parts[2]["url"]), (3, &json!("file:///b")));
}

#[tokio::test]
async fn one_run_of_a_context_hook_reaches_three_flat_hooks() {
    let project = project(
        r#"await ctx.session.hook("context", (it) => {
            see([it.agent, it.model, it.messages]);
            it.system.unshift({ type: "text", text: "first" });
            it.system.push({ type: "text", text: "last" });
            it.messages[0] = { ...it.messages[0], content: it.messages[0].content.map((part) => ({ ...part, text: "hello" })) };
            it.messages[2].content[0].result.value = "short";
            it.messages.push({ role: "user", content: [{ type: "text", text: "added" }] });
            Object.assign(it.options, { maxTokens: 9, effort: "low" });
        })"#,
    );
    let host = project.host().await;
    let [messages, system, parameters] = request(&host).await;
    let shown = json!([
        { "id": "m1", "role": "user", "content": [{ "type": "text", "text": "hi" }] },
        { "id": "m2", "role": "assistant", "content": [{ "type": "tool-call", "id": "c", "name": "read", "input": { "path": "a" } }] },
        { "role": "tool", "content": [{ "type": "tool-result", "id": "c", "name": "read", "result": { "type": "text", "value": "long" } }] },
    ]);
    assert_eq!(
        seen(&host).await,
        json!([["plan", { "id": "m", "providerID": "v" }, shown]])
    );

    let mut expected = history();
    expected[0]["parts"][0]["text"] = "hello".into();
    expected[1]["parts"][1]["state"]["output"] = "short".into();
    let messages = messages["messages"].as_array().unwrap();
    assert_eq!(messages[..2], expected.as_array().unwrap()[..]);
    assert_eq!(messages[2]["parts"][0]["text"], "added");
    assert_eq!(system["system"], json!(["first", "base", "last"]));
    assert_eq!(
        parameters,
        json!({ "temperature": 1, "maxOutputTokens": 9, "options": { "effort": "low" } })
    );
}

#[tokio::test]
async fn a_context_hook_can_rewrite_the_system_text() {
    let project = project(
        r#"await ctx.session.hook("context", (it) => {
            it.system[0].text = `${it.system[0].text.toUpperCase()} ${it.messages.length}`;
            delete it.tools.p_seen;
        })"#,
    );
    let host = project.host().await;
    let [messages, system, _] = request(&host).await;
    assert_eq!(
        (&messages["messages"], &system["system"]),
        (&history(), &json!(["BASE 3"]))
    );
    assert_eq!(
        host.plugins()[0].unserved,
        ["session.context: changing `tools`"]
    );
}

#[tokio::test]
async fn headers_go_to_the_chosen_provider_only() {
    let project = project(
        r#"await ctx.session.hook("model.request", (it) => { it.headers.kind = it.kind }, { providerID: "v" })"#,
    );
    let host = project.host().await;
    let cases = [
        ("v", "build", json!({ "kind": "primary" })),
        ("v", "title", json!({ "kind": "title" })),
        ("w", "build", json!({})),
    ];
    for (provider, agent, headers) in cases {
        let input = json!({ "sessionID": "s", "agent": agent, "model": { "id": "m", "providerID": provider } });
        assert_eq!(
            send(&host, "chat.headers", input, json!({ "headers": {} }))
                .await
                .1["headers"],
            headers
        );
    }
}

#[tokio::test]
async fn a_compaction_hook_adds_context() {
    let project = project(
        r#"await ctx.session.hook("compaction", (it) => { it.system.push({ type: "text", text: it.sessionID }) })"#,
    );
    let (input, output) = (
        json!({ "sessionID": "s" }),
        json!({ "context": ["earlier"] }),
    );
    let (_, output) = send(
        &project.host().await,
        "experimental.session.compacting",
        input,
        output,
    )
    .await;
    assert_eq!(output["context"], json!(["earlier", "s"]));
}
