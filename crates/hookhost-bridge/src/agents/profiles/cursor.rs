//! Cursor, the editor and its command. This follows its documentation: it has not been run.

use hookhost::Object;
use serde_json::{Value, json};

use super::common::{self, EDIT, FILE, GREP};
use crate::agents::answer::NOTICES;
use crate::agents::message::{rename, unpack};
use crate::agents::profile::{
    Conversation, Events, Likeness, Limits, Messages, Profile, Replies, Results, Tools,
};
use crate::agents::result::Outcome;
use crate::agents::settings::{Coverage, Servers, Settings, Shape, Syntax, TimeUnit};
use crate::agents::tools::{Reach, Renames, Tool};
use crate::agents::{Agent, Answer, HookEvent, Moment};

pub(super) static PROFILE: Profile = Profile {
    name: "cursor",
    title: "Cursor",
    settings: Some(Settings {
        programs: &["cursor", "cursor-agent"],
        project_file: ".cursor/hooks.json",
        home: ".cursor",
        home_variable: None,
        global_file: "hooks.json",
        shape: Shape::Flat,
        timeout_key: "timeout",
        timeout_unit: TimeUnit::Seconds,
        longest_at_end: None,
        fail_closed_key: Some("failClosed"),
        blocks_on_any_failure: false,
        syntax: Syntax {
            comments: false,
            byte_order_mark: false,
            repeated_keys: true,
        },
        coverage: Coverage::Folder,
        layers: &[],
        off_variables: &[],
        review: |it| it.written.expect_flat_file(),
        consent: |_| None,
        trust_file: None,
        has_env_key: false,
        env_files: &[],
        project_variable: Some("CURSOR_PROJECT_DIR"),
        approval: None,
        servers: Servers {
            project_file: ".cursor/mcp.json",
            borrowed_file: None,
            global_file: "mcp.json",
            is_beside_home: false,
            fields: r#"{"type": "stdio"}"#,
            folder_placeholder: Some("${workspaceFolder}"),
            session_variable: None,
            session_key: None,
            approval: None,
        },
    }),
    borrows_from: &[Agent::ClaudeCode],
    events: Events {
        registered: &[
            ("sessionStart", Moment::SessionStart),
            ("beforeSubmitPrompt", Moment::Prompt),
            (TOOL_CALL, Moment::ToolCall),
            ("postToolUse", Moment::ToolResult),
            ("postToolUseFailure", Moment::ToolFailure),
            ("stop", Moment::Stop),
            ("preCompact", Moment::Compaction),
            ("sessionEnd", Moment::SessionEnd),
        ],
        understood: &[
            ("beforeShellExecution", Moment::ToolCall),
            ("beforeMCPExecution", Moment::ToolCall),
            ("beforeReadFile", Moment::ToolCall),
            ("beforeTabFileRead", Moment::ToolCall),
        ],
        unheard: &[
            "afterAgentResponse",
            "afterAgentThought",
            "afterFileEdit",
            "afterMCPExecution",
            "afterShellExecution",
            "afterTabFileEdit",
            "subagentStart",
            "subagentStop",
            "workspaceOpen",
        ],
    },
    messages: Messages {
        recognise: |head| Likeness::of(head.has("cursor_version"), head.has("workspace_roots")),
        implied_event: |_| None,
        opened_folder: |head| head.get::<Vec<_>>("workspace_roots")?.into_iter().next(),
        normalise,
    },
    tools: Tools {
        built_in: &[
            Tool::new(&["Shell"], "bash")
                .when(|input| input.get("cwd").is_some())
                .renaming(&[("cwd", "workdir")]),
            Tool::new(&["Shell"], "bash").renaming(&[("working_directory", "workdir")]),
            Tool::new(&["Read"], "read").when(has_path).renaming(PATH),
            Tool::new(&["Read"], "read").renaming(FILE),
            Tool::new(&["Write"], "write").when(has_path).renaming(PATH),
            Tool::new(&["Write"], "write").renaming(FILE),
            Tool::new(&["Edit", "StrReplace"], "edit")
                .when(has_path)
                .renaming(PATH),
            Tool::new(&["Edit", "StrReplace"], "edit").renaming(EDIT),
            Tool::own(&["Delete"])
                .reaching(&[(Reach::Edits, "/file_path"), (Reach::Edits, "/path")]),
            Tool::new(&["Grep"], "grep").when(has_path).renaming(GREP),
            Tool::new(&["Grep"], "grep").renaming(&[("glob", "include"), ("file_path", "path")]),
            Tool::new(&["Glob"], "glob"),
            Tool::new(&["WebFetch", "Fetch"], "webfetch"),
            Tool::new(&["WebSearch"], "websearch"),
            Tool::new(&["Task"], "task"),
        ],
        // It does not name the server.
        mcp_name: |name| name.strip_prefix("MCP:").map(str::to_owned),
    },
    results: Results {
        text_fields: &["/stdout", "/output"],
        exit_status: |it| it.response["exitCode"].as_i64(),
        failed_command: Moment::ToolFailure,
        is_failure: |_| false,
        replaces_cleanly: is_replaceable,
    },
    replies: Replies {
        deny,
        // It does not enforce a question, or not without a terminal.
        ask: |_, _| None,
        grant: |_| None,
        rewrite: |event, input| {
            (event.name == TOOL_CALL).then(|| Answer::of("updated_input", input.clone()))
        },
        context: |event, text| takes_context(event).then(|| Answer::of(CONTEXT, text)),
        replace: |outcome, text| {
            let response = outcome
                .response_with(text)
                .filter(|_| is_replaceable(outcome))?;
            Some(Answer::of("updated_mcp_tool_output", response))
        },
        shows_notices: takes_context,
        lines,
    },
    limits: Limits {
        context: None,
        replacement: None,
    },
    conversation: Conversation {
        provider: "cursor",
        context_at: &[Moment::SessionStart, Moment::ToolResult],
        compaction: Ok(()),
        go_on: Ok(|_, text| Answer::of("followup_message", text)),
        echoes_go_on: true,
        halt: Err("it has no answer that ends a turn"),
        variables: Err("it is not known how they would affect its rules"),
        reply: Err("it does not give the reply at the end of a turn"),
        todos: Err("it tells hooks nothing of its todos"),
        subagents: Err("it does not say which calls are a subagent's"),
        asking_notification: None,
    },
};

const TOOL_CALL: &str = "preToolUse";
const CONTEXT: &str = "additional_context";
const PATH: Renames = &[
    ("path", "filePath"),
    ("contents", "content"),
    EDIT[1],
    EDIT[2],
    EDIT[3],
];

fn has_path(input: &Value) -> bool {
    input.get("path").is_some() && input.get("file_path").is_none()
}

fn is_replaceable(outcome: &Outcome<'_>) -> bool {
    outcome.is_mcp && outcome.event.moment == Moment::ToolResult
}

fn takes_context(event: HookEvent) -> bool {
    matches!(event.moment, Moment::SessionStart | Moment::ToolResult)
}

fn normalise(event: HookEvent, fields: &mut Object) {
    let names = [
        ("conversation_id", "session_id"),
        ("tool_output", "tool_response"),
        ("error_message", "error"),
    ];
    rename(fields, &names);
    unpack(fields, "tool_input");
    unpack(fields, "tool_response");
    let text = |key| fields.get(key).and_then(Value::as_str);
    let (tool, input) = match event.name {
        "beforeShellExecution" => ("Shell".into(), Some(json!({ "command": text("command") }))),
        "beforeReadFile" | "beforeTabFileRead" => (
            "Read".into(),
            Some(json!({ "file_path": text("file_path") })),
        ),
        "beforeMCPExecution" => {
            let parts = [text("mcp_server_name"), text("tool_name")];
            let name = Vec::from_iter(parts.into_iter().flatten()).join("_");
            (format!("MCP:{name}"), None)
        }
        _ => return,
    };
    fields.insert("tool_name".into(), tool.into());
    fields.extend(input.map(|input| ("tool_input".into(), input)));
}

fn deny(event: HookEvent, reason: &str) -> Answer {
    match event.moment {
        Moment::Prompt => Answer::of("continue", false).with("user_message", reason),
        // Its command gives the model only the user's message.
        Moment::ToolCall => Answer::of("permission", "deny")
            .with("user_message", reason)
            .with("agent_message", reason),
        _ => (PROFILE.replies.context)(event, reason).unwrap_or_default(),
    }
}

/// A field outside an event's schema blocks. It shows `user_message` only with a denial, so at
/// other events the model is asked to pass the notices on.
fn lines(event: HookEvent, mut output: Object) -> Vec<Object> {
    let notices = output.shift_remove(NOTICES);
    let addition = match notices.as_ref().and_then(Value::as_str) {
        Some(text) if event.is_guarded() => Some(("user_message", text.to_owned())),
        Some(text) if takes_context(event) => Some((CONTEXT, format!("Tell the user:\n{text}"))),
        _ => None,
    };
    if let Some((key, text)) = addition {
        match output.entry(key).or_insert(Value::Null) {
            Value::String(earlier) => earlier.extend(["\n", &text]),
            slot => *slot = text.into(),
        }
    }
    if event.moment == Moment::Prompt {
        output.entry("continue").or_insert(true.into());
    }
    common::one_line(event, output)
}
