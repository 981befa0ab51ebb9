//! A sender or an event that we do not know. All that can be done is to judge its command.

use hookhost::Object;
use serde_json::{Value, json};

use super::common;
use crate::agents::profile::{
    Conversation, Events, Likeness, Limits, Messages, Profile, Replies, Results, Tools,
};
use crate::agents::subjects::command_in;
use crate::agents::tools::Tool;
use crate::agents::{Answer, HookEvent, Moment};
use crate::json;

pub(in crate::agents) static PROFILE: Profile = Profile {
    name: "unknown",
    title: "this agent",
    settings: None,
    borrows_from: &[],
    events: Events {
        registered: &[],
        understood: &[],
        unheard: &[],
    },
    messages: Messages {
        recognise: |_| Likeness::Unlikely,
        implied_event: |_| None,
        opened_folder: |_| None,
        normalise,
    },
    tools: Tools {
        built_in: &[Tool::new(&["bash"], "bash")],
        mcp_name: |_| None,
    },
    results: Results {
        text_fields: &[],
        exit_status: |_| None,
        is_failure: |_| false,
        replaces_cleanly: |_| false,
    },
    replies: Replies {
        // Status 2 denies in nearly every agent.
        deny: |_, reason| Answer {
            error: Some(reason.to_owned()),
            ..Answer::of("decision", "block").with("reason", reason)
        },
        ask: |_, _| None,
        grant: |_| None,
        rewrite: |_, _| None,
        context: |_, _| None,
        replace: |_, _| None,
        shows_notices: |_| false,
        lines: common::one_line,
    },
    limits: Limits {
        context: None,
        replacement: None,
    },
    conversation: Conversation {
        provider: "unknown",
        context_at: &[],
        compaction: Err(UNKNOWN),
        go_on: Err(UNKNOWN),
        echoes_go_on: false,
        halt: Err(UNKNOWN),
        variables: Err(UNKNOWN),
        reply: Err(UNKNOWN),
        todos: Err(UNKNOWN),
        subagents: Err(UNKNOWN),
        asking_notification: None,
    },
};

const UNKNOWN: &str = "hookhost does not know its answers";

pub(in crate::agents) const COMMAND: HookEvent = HookEvent {
    sender: None,
    name: "",
    moment: Moment::ToolCall,
};

/// With one of these, the command has run already.
const RESULT_KEYS: [&str; 4] = ["tool_response", "tool_result", "tool_output", "toolResult"];

pub(in crate::agents) fn asks_to_run_a_command(message: &[u8]) -> bool {
    json::parse::<Value>(message, json::DEEPEST).is_ok_and(|message| {
        RESULT_KEYS.iter().all(|key| message.get(key).is_none()) && find_command(&message).is_some()
    })
}

fn find_command(value: &Value) -> Option<String> {
    let here = command_in(value).map(|(_, command)| command);
    here.or_else(|| value.as_object()?.values().find_map(find_command))
}

fn normalise(_: HookEvent, fields: &mut Object) {
    let message = Value::Object(std::mem::take(fields));
    let texts = ["session_id", "cwd"]
        .into_iter()
        .filter(|key| message[key].is_string());
    fields.extend(texts.map(|key| (key.to_owned(), message[key].clone())));
    fields.insert("tool_name".into(), "bash".into());
    fields.insert(
        "tool_input".into(),
        json!({ "command": find_command(&message) }),
    );
}
