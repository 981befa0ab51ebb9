//! Sessions, prompts, permission requests, and messages that cannot be used.

use hookhost::hooks::{ChatMessage, Event, PermissionAsk};
use hookhost::{Decision, Plugin, Verdict};
use hookhost_bridge::Agent::{self, ClaudeCode, Codex, Gemini};
use serde_json::json;

use crate::fixture::{Fixture, Heard, specific};

#[tokio::test]
async fn a_sessions_steps_are_events() {
    let heard = Heard::default();
    let ears = heard.clone();
    let hear =
        move |event: &mut Event| ears.add(json!([event.name(), event.properties()["sessionID"]]));
    let fixture = Fixture::new(Plugin::new("p").on(hear)).await;
    for (agent, event, source, expected) in [
        (ClaudeCode, "SessionStart", "startup", "session.created"),
        (Gemini, "SessionStart", "resume", "session.created"),
        (Codex, "SessionStart", "compact", "session.compacted"),
        (Codex, "Stop", "", "session.idle"),
        (Gemini, "AfterAgent", "", "session.idle"),
        (ClaudeCode, "StopFailure", "", "session.error"),
    ] {
        assert_eq!(
            fixture
                .send(agent, event, json!({ "source": source }))
                .await,
            json!({})
        );
        let heard = heard.take();
        let mut events = heard.as_array().unwrap().iter();
        assert!(events.any(|it| *it == json!([expected, "s1"])), "{heard}");
    }
}

#[tokio::test]
async fn a_prompt_can_be_blocked_or_added_to() {
    let plugin = Plugin::new("p").on(|message: &mut ChatMessage| {
        match &*message.text() {
            "secret" => return Verdict::deny("no"),
            "add" => message.set_text("add\nbe brief"),
            "swap" => message.set_text("other"),
            _ => {}
        }
        Verdict::allow()
    });
    let fixture = Fixture::new(plugin).await;
    for (agent, event, word) in [
        (ClaudeCode, "UserPromptSubmit", "block"),
        (Codex, "UserPromptSubmit", "block"),
        (Gemini, "BeforeAgent", "deny"),
    ] {
        let send = async |prompt| {
            fixture
                .send(agent, event, json!({ "prompt": prompt }))
                .await
        };
        assert_eq!(send("hello").await, json!({}));
        assert_eq!(
            send("secret").await,
            json!({ "decision": word, "reason": "no (p)" })
        );
        assert_eq!(
            send("add").await,
            specific(event, json!({ "additionalContext": "be brief" }))
        );
        let swapped = send("swap").await;
        assert_eq!(swapped["hookSpecificOutput"]["additionalContext"], "other");
        assert!(
            swapped["systemMessage"]
                .as_str()
                .unwrap()
                .contains("sees both")
        );
    }
}

#[tokio::test]
async fn a_permission_is_granted_only_for_a_user_who_opted_in() {
    let plugin = Plugin::new("p").on(|ask: &mut PermissionAsk| {
        let is_key = ask.permission() == "edit" && ask.patterns().any(|it| it.ends_with("/key"));
        ask.set_status(if is_key {
            Decision::Deny
        } else {
            Decision::Allow
        });
    });
    let mut fixture = Fixture::new(plugin).await;
    let decision = |decision| specific("PermissionRequest", json!({ "decision": decision }));
    let ls = json!({ "tool_name": "Bash", "tool_input": { "command": "ls" } });
    let patch =
        json!({ "tool_name": "apply_patch", "tool_input": { "command": "*** Add File: key" } });

    assert_eq!(
        fixture
            .send(ClaudeCode, "PermissionRequest", ls.clone())
            .await,
        json!({})
    );
    let denied = decision(json!({ "behavior": "deny", "message": "denied by p (permission.ask)" }));
    assert_eq!(
        fixture.send(Codex, "PermissionRequest", patch).await,
        denied
    );
    fixture.bridge = fixture.bridge.allow_answers_prompts(true);
    let allowed = decision(json!({ "behavior": "allow" }));
    assert_eq!(
        fixture.send(ClaudeCode, "PermissionRequest", ls).await,
        allowed
    );
}

#[test]
fn a_failure_blocks_guarded_events_and_no_others() {
    for event in Agent::ALL.iter().flat_map(|agent| agent.events()) {
        let (answer, name) = (event.failure("it broke"), event.name());
        let output = json!(answer.output).to_string();
        let blocks = [r#""deny""#, r#""block""#, r#""continue":false"#]
            .iter()
            .any(|it| output.contains(it));
        let guards = [
            "UserPromptSubmit",
            "PreToolUse",
            "UserPromptExpansion",
            "PreSkillShellCommand",
            "BeforeAgent",
            "BeforeTool",
            "beforeSubmitPrompt",
            "preToolUse",
        ]
        .contains(&name);
        assert_eq!(blocks, guards || name == "PermissionRequest", "{name}");
        assert_eq!(answer.error.is_some(), guards, "{name}");
        assert!(output.contains("it broke"));
    }
}

#[test]
fn unusable_messages_are_errors_and_unknown_events_are_not() {
    for bad in [
        "",
        "[]",
        "{}",
        "{\"hook_event_name\":1}",
        "{\"hook_event_name\":\"BeforeTool\"}",
    ] {
        assert!(ClaudeCode.event_of(bad.as_bytes()).is_err(), "{bad}");
    }
    assert_eq!(
        Codex.event_of("\u{feff}{\"hook_event_name\":\"New\"}\r\n".as_bytes()),
        Ok(None)
    );
    for (rest, fault) in [
        (r#""tool_input":{}"#, "tool_name"),
        (r#""tool_name":"Bash""#, "tool_input"),
        (r#""tool_name":7"#, "expected a string"),
    ] {
        let message = format!(r#"{{"hook_event_name":"PreToolUse",{rest}}}"#).into_bytes();
        let error = Codex
            .event_of(&message)
            .unwrap()
            .unwrap()
            .parse(&message)
            .unwrap_err();
        assert!(error.to_string().contains(fault), "{error}");
    }
}
