//! A sender or an event that we do not know. All that can be done is to judge the commands and
//! files that it names.

use hookhost::Object;
use serde_json::{Value, json};

use super::common;
use crate::agents::message::rename;
use crate::agents::profile::{
    Conversation, Events, Likeness, Limits, Messages, Profile, Replies, Results, Tools,
};
use crate::agents::suspects::commands_in;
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
        failed_command: Moment::ToolResult,
        is_failure: |_| false,
        replaces_cleanly: |_| false,
    },
    replies: Replies {
        // Status 2 denies in nearly every agent. Cline reads only `cancel`.
        deny: |_, reason| Answer {
            error: Some(reason.to_owned()),
            ..Answer::of("decision", "block")
                .with("reason", reason)
                .with("cancel", true)
                .with("errorMessage", reason)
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

pub(in crate::agents) const TOOL_CALL: HookEvent = HookEvent {
    sender: None,
    name: "",
    moment: Moment::ToolCall,
};

/// With one of these, the tool has run already.
const RESULT_KEYS: [&str; 4] = ["tool_response", "tool_result", "tool_output", "toolResult"];

/// Whether a message holds a command to run, or names an event and a tool to call.
pub(in crate::agents) fn is_tool_call(message: &[u8]) -> bool {
    json::parse::<Value>(message, json::DEEPEST).is_ok_and(|message| {
        let is_named = message["hook_event_name"].is_string() && names_a_tool(&message);
        message.is_object()
            && RESULT_KEYS.iter().all(|key| message.get(key).is_none())
            && (is_named || !commands_in(&message).is_empty())
    })
}

fn names_a_tool(message: &Value) -> bool {
    message["tool_name"].is_string() && message.get("tool_input").is_some()
}

/// Its other fields may have any type, so only those that can be used are kept.
fn normalise(_: HookEvent, fields: &mut Object) {
    rename(fields, &[("working_dir", "cwd")]);
    let mut message = Value::Object(std::mem::take(fields));
    let texts = ["session_id", "cwd"]
        .into_iter()
        .filter(|key| message[key].is_string());
    fields.extend(texts.map(|key| (key.to_owned(), message[key].clone())));
    let commands = Vec::from_iter(commands_in(&message).into_iter().map(|it| it.text));
    // A file tool may call what it is to do its `command`.
    let is_file_tool = message["tool_input"].get("path").is_some();
    let (tool, input) = if names_a_tool(&message) && (commands.is_empty() || is_file_tool) {
        (message["tool_name"].take(), message["tool_input"].take())
    } else {
        ("bash".into(), json!({ "command": commands.join("\n") }))
    };
    fields.extend([("tool_name".into(), tool), ("tool_input".into(), input)]);
}
