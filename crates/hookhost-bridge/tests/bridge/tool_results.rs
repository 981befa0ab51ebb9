//! Results: what plugins read, and what the model reads after them.

use hookhost::hooks::{Event, ToolResult};
use hookhost::{Plugin, Verdict};
use hookhost_bridge::Agent::{self, ClaudeCode, Codex, Gemini};
use serde_json::{Value, json};

use crate::fixture::{Fixture, Heard, specific};

async fn result(
    fixture: &Fixture,
    agent: Agent,
    tool: &str,
    input: Value,
    response: Value,
) -> Value {
    let event = if agent == Gemini {
        "AfterTool"
    } else {
        "PostToolUse"
    };
    let message = json!({ "tool_name": tool, "tool_input": input, "tool_response": response });
    fixture.send(agent, event, message).await
}

#[tokio::test]
async fn a_new_text_replaces_the_result() {
    let redact = |result: &mut ToolResult| result.set_output(result.output().replace("key", "***"));
    let fixture = Fixture::new(Plugin::new("p").on(redact)).await;
    let claude = |key: &str, output| specific("PostToolUse", json!({ key: output }));
    #[rustfmt::skip]
    let cases = [
        (ClaudeCode, "Bash", json!({ "stdout": "a", "stderr": "key", "isImage": false }),
            claude("updatedToolOutput", json!({ "stdout": "a\n***", "stderr": "", "isImage": false }))),
        (ClaudeCode, "Read", json!({ "type": "text", "file": { "content": "key", "numLines": 1 } }),
            claude("updatedToolOutput", json!({ "type": "text", "file": { "content": "***", "numLines": 1 } }))),
        (ClaudeCode, "Glob", json!({ "filenames": ["key"] }),
            claude("updatedToolOutput", json!({ "filenames": ["***"] }))),
        (ClaudeCode, "mcp__s__t", json!({ "content": [{ "type": "text", "text": "ok" }], "structuredContent": { "a": "key" } }),
            claude("updatedMCPToolOutput", json!({ "content": [{ "type": "text", "text": "ok" }], "structuredContent": { "a": "***" } }))),
        (ClaudeCode, "mcp__s__t", json!([{ "type": "text", "text": "key" }, { "type": "image" }]),
            claude("updatedMCPToolOutput", json!([{ "type": "text", "text": "***" }, { "type": "image" }]))),
        (ClaudeCode, "Bash", json!({ "stdout": "clean", "stderr": "" }), json!({})),
        (Codex, "Bash", json!("a key"), json!({ "decision": "block", "reason": "a ***" })),
        (Gemini, "read_file", json!({ "llmContent": "key" }), json!({ "decision": "deny", "reason": "***" })),
    ];
    for (agent, tool, response, expected) in cases {
        assert_eq!(
            result(&fixture, agent, tool, json!({}), response).await,
            expected
        );
    }
}

#[tokio::test]
async fn added_text_is_context_and_a_denial_withholds() {
    let plugin = Plugin::new("p").on(|result: &mut ToolResult| {
        result.set_output(format!("{}\nnote", result.output()));
        result
            .output()
            .starts_with("secret")
            .then(|| Verdict::deny("hidden"))
    });
    let fixture = Fixture::new(plugin).await;
    let noted = specific("PostToolUse", json!({ "additionalContext": "note" }));
    assert_eq!(
        result(&fixture, Codex, "Bash", json!({}), json!("out")).await,
        noted
    );
    let written = json!({ "type": "create", "content": "x" });
    assert_eq!(
        result(&fixture, ClaudeCode, "Write", json!({}), written).await,
        noted
    );

    let answer = result(
        &fixture,
        ClaudeCode,
        "Bash",
        json!({}),
        json!({ "stdout": "secret" }),
    )
    .await;
    assert_eq!(
        answer["hookSpecificOutput"]["updatedToolOutput"],
        json!({ "stdout": "hidden (p)" })
    );
    let answer = result(&fixture, Codex, "Bash", json!({}), json!("secret")).await;
    assert_eq!(
        answer,
        json!({ "decision": "block", "reason": "hidden (p)" })
    );
}

#[tokio::test]
async fn a_failed_command_is_a_result_with_its_status() {
    let heard = Heard::default();
    let ears = heard.clone();
    let hear = move |result: &mut ToolResult| ears.add(json!([result.tool(), result.metadata()]));
    let fixture = Fixture::new(Plugin::new("p").on(hear)).await;
    for tool in ["Bash", "Read"] {
        let message = json!({ "tool_name": tool, "tool_input": {}, "error": "Exit code 3\noops" });
        fixture
            .send(ClaudeCode, "PostToolUseFailure", message)
            .await;
    }
    let response = json!({ "llmContent": "Output: (empty)\nExit Code: 4\nProcess Group PGID: 9" });
    result(&fixture, Gemini, "run_shell_command", json!({}), response).await;
    assert_eq!(
        heard.take(),
        json!([["bash", { "exit": 3 }], ["bash", { "exit": 4 }]])
    );
}

#[tokio::test]
async fn a_successful_edit_is_a_file_edited_event() {
    let heard = Heard::default();
    let ears = heard.clone();
    let hear = move |event: &mut Event| {
        if event.name().starts_with("file.") {
            ears.add(json!([event.name(), event.properties()["file"]]));
        }
    };
    let fixture = Fixture::new(Plugin::new("p").on(hear)).await;
    let file = json!({ "file_path": "a" });
    let patch = json!({ "command": "*** Begin Patch\n*** Add File: a\n*** Delete File: b" });
    let elsewhere =
        json!({ "llmContent": "ok", "returnDisplay": { "filePath": fixture.path("c") } });
    for (agent, tool, input, response, files) in [
        (ClaudeCode, "Edit", &file, json!({}), &["a"][..]),
        (ClaudeCode, "Read", &file, json!({}), &[]),
        (
            Codex,
            "apply_patch",
            &patch,
            json!("Exit code: 0\n"),
            &["a", "b"],
        ),
        (Codex, "apply_patch", &patch, json!("Exit code: 1\n"), &[]),
        (Gemini, "replace", &file, elsewhere, &["c"]),
        (
            Gemini,
            "replace",
            &file,
            json!({ "llmContent": "no", "error": {} }),
            &[],
        ),
    ] {
        result(&fixture, agent, tool, input.clone(), response).await;
        let events = files
            .iter()
            .map(|name| json!(["file.edited", fixture.path(name)]));
        assert_eq!(heard.take(), Value::from_iter(events), "{tool}");
    }
}

#[test]
fn half_an_emoji_does_not_spoil_a_message() {
    let message = br#"{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{},"tool_response":"a\ud83d"}"#;
    let event = ClaudeCode
        .events()
        .find(|event| event.name() == "PostToolUse")
        .unwrap();
    assert!(event.parse(message).is_ok());
}
