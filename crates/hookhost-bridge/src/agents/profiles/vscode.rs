//! The agent in VS Code. This follows its documentation and source: it has not been run.

use serde_json::Value;

use super::common;
use crate::agents::call::Call;
use crate::agents::message::rename;
use crate::agents::profile::{
    Conversation, Events, Likeness, Limits, Messages, Profile, Replies, Results, Tools,
};
use crate::agents::subjects::{Source, Subject};
use crate::agents::tools::{Reach, Tool};
use crate::agents::{Agent, Answer, HookEvent, Moment};

pub(super) static PROFILE: Profile = Profile {
    name: "vscode",
    title: "VS Code",
    settings: None,
    borrows_from: &[Agent::Copilot, Agent::ClaudeCode],
    events: Events {
        registered: &[
            ("SessionStart", Moment::SessionStart),
            ("UserPromptSubmit", Moment::Prompt),
            ("PreToolUse", Moment::ToolCall),
            ("PostToolUse", Moment::ToolResult),
            ("Stop", Moment::Stop),
            ("PreCompact", Moment::Compaction),
        ],
        understood: &[],
        unheard: &["SubagentStart", "SubagentStop"],
    },
    messages: Messages {
        recognise: |head| {
            Likeness::of(
                head.has("hookEventName"),
                head.has("timestamp") && !head.has("permission_mode"),
            )
        },
        implied_event: |head| head.text("hookEventName"),
        opened_folder: |_| None,
        normalise: |_, fields| rename(fields, &[("sessionId", "session_id")]),
    },
    tools: Tools {
        built_in: &[
            Tool::new(
                &[
                    "run_in_terminal",
                    "runTerminalCommand",
                    "runInTerminal",
                    "send_to_terminal",
                ],
                "bash",
            ),
            Tool::own(&["create_and_run_task"]).with_subjects(task_command),
            Tool::new(&["read_file", "readFile", "view_image"], "read"),
            Tool::own(&["read_notebook_cell_output", "copilot_getNotebookSummary"])
                .reaching(&[(Reach::Reads, "/filePath")]),
            Tool::new(&["create_file", "createFile"], "write"),
            Tool::new(&["replace_string_in_file"], "edit"),
            Tool::new(&["insert_edit_into_file"], "edit").renaming(&[("code", "newString")]),
            Tool::new(&["edit_notebook_file"], "edit").renaming(&[("newCode", "newString")]),
            Tool::new(&["editFiles", "edit_files"], "edit").reaching(&[(Reach::Edits, "/files")]),
            Tool::new(&["multi_replace_string_in_file"], "multiedit")
                .renaming(&[("replacements", "edits")]),
            Tool::new(&["apply_patch"], "apply_patch").renaming(&[("input", "patchText")]),
            Tool::new(&["grep_search"], "grep")
                .renaming(&[("query", "pattern"), ("includePattern", "include")]),
            Tool::new(&["file_search"], "glob").renaming(&[("query", "pattern")]),
            Tool::new(&["list_dir"], "list"),
            Tool::new(&["fetch_webpage"], "webfetch").reaching(&[(Reach::Opens, "/urls")]),
            Tool::own(&["open_simple_browser", "open_browser_page", "navigate_page"])
                .reaching(&[(Reach::Opens, "/url")]),
            Tool::new(&["runSubagent"], "task").renaming(&[("agentName", "subagent_type")]),
            Tool::new(&["manage_todo_list"], "todowrite"),
            // Its `command` is not for a shell.
            Tool::own(&["memory"]),
        ],
        mcp_name: |name| name.strip_prefix("mcp_").map(str::to_owned),
    },
    results: Results {
        text_fields: &[],
        exit_status: |_| None,
        failed_command: Moment::ToolResult,
        is_failure: |_| false,
        replaces_cleanly: |_| false,
    },
    replies: Replies {
        deny: |event, reason| match event.moment {
            Moment::Prompt => common::deny(event, reason)
                .with("continue", false)
                .with("stopReason", reason),
            _ => common::deny(event, reason),
        },
        ask: |event, reason| Some(common::decide(event, "ask", reason)),
        grant: |_| None,
        rewrite: |event, input| Some(Answer::specific(event, "updatedInput", input.clone())),
        context: common::context,
        replace: |_, _| None,
        shows_notices: |_| true,
        lines: common::one_line,
    },
    limits: Limits {
        context: None,
        replacement: None,
    },
    conversation: Conversation {
        provider: "github-copilot",
        context_at: &[
            Moment::SessionStart,
            Moment::Prompt,
            Moment::ToolCall,
            Moment::ToolResult,
        ],
        compaction: Ok(()),
        go_on: Ok(go_on),
        echoes_go_on: false,
        halt: Ok(common::halt),
        variables: Err("it is not known how they would affect its rules"),
        reply: Err("it does not give the reply at the end of a turn"),
        todos: Err("it tells hooks nothing of its todos"),
        subagents: Err("it does not say which calls are a subagent's"),
        asking_notification: None,
    },
};

pub(super) fn go_on(event: HookEvent, text: &str) -> Answer {
    Answer::specific(event, "decision", "block").and(Answer::specific(event, "reason", text))
}

/// A task's command and its arguments are one line for the shell.
fn task_command(call: &Call<'_>) -> Result<Vec<Subject>, String> {
    let task = &call.message.tool_input()["task"];
    let command = task["command"]
        .as_str()
        .ok_or("this task names no command")?;
    let arguments = task["args"].as_array().into_iter().flatten();
    let words = Vec::from_iter(
        [command]
            .into_iter()
            .chain(arguments.filter_map(Value::as_str)),
    );
    let subject = call.reached(Reach::Runs, &words.join(" "), "/task/command".into());
    // A rewritten line cannot be split up again.
    let whole_line = |subject| match words.len() {
        1 => subject,
        _ => Subject {
            source: Source::Argument,
            ..subject
        },
    };
    Ok(Vec::from_iter(subject.map(whole_line)))
}
