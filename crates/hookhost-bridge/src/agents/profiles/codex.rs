//! Codex.

use super::common;
use crate::agents::profile::{
    Events, Likeness, Limits, Messages, Profile, Replies, Results, Tools,
};
use crate::agents::settings::{HomeVariable, Settings, Shape, TimeUnit};
use crate::agents::tools::{Reach, Tool};
use crate::agents::{Answer, Moment};

pub(super) static PROFILE: Profile = Profile {
    name: "codex",
    title: "Codex",
    settings: Some(Settings {
        programs: &["codex"],
        project_file: ".codex/hooks.json",
        home: ".codex",
        home_variable: Some(HomeVariable::Folder("CODEX_HOME")),
        global_file: "hooks.json",
        shape: Shape::Grouped,
        timeout_key: "timeout",
        timeout_unit: TimeUnit::Seconds,
        allows_comments: false,
        // Its switch, `features.hooks`, is in `config.toml`.
        off_switches: &[],
        reads_root_from_subfolder: true,
        reads_main_checkout: true,
        project_variable: None,
        approval: Some("Codex skips new hooks until you approve them in /hooks."),
    }),
    borrows_from: &[],
    events: Events {
        registered: &[
            ("SessionStart", Moment::SessionStart),
            ("UserPromptSubmit", Moment::Prompt),
            ("PreToolUse", Moment::ToolCall),
            ("PermissionRequest", Moment::Permission),
            ("PostToolUse", Moment::ToolResult),
            ("Stop", Moment::Stop),
        ],
        understood: &[],
        unheard: &[
            "PostCompact",
            "PreCompact",
            "SessionEnd",
            "SubagentStart",
            "SubagentStop",
        ],
    },
    messages: Messages {
        recognise: |head| Likeness::of(head.has("turn_id"), !head.has("timestamp")),
        implied_event: |_| None,
        normalise: |_, _| {},
    },
    tools: Tools {
        built_in: &[
            Tool::new(&["Bash", "PowerShell"], "bash"),
            Tool::new(&["apply_patch"], "apply_patch").renaming(&[("command", "patchText")]),
            Tool::new(&["view_image"], "read").renaming(&[("path", "filePath")]),
            Tool::new(&["spawn_agent"], "task")
                .renaming(&[("message", "prompt"), ("agent_type", "subagent_type")]),
            Tool::new(&["request_user_input"], "question"),
            Tool::own(&["read_mcp_resource"]).reaching(&[(Reach::Opens, "/uri")]),
        ],
        mcp_name: common::mcp_name,
    },
    results: Results {
        text_fields: &[],
        exit_status: |_| None,
        is_failure: |it| {
            (it.text.strip_prefix("Exit code: ")).is_some_and(|status| !status.starts_with('0'))
        },
        replaces_cleanly: |_| false,
    },
    replies: Replies {
        deny: common::deny,
        // It would run the tool.
        ask: |_, _| None,
        grant: common::grant,
        // It takes a rewrite only with this word, and still asks for its own approval.
        rewrite: |event, input| {
            let allow = Answer::specific(event, "permissionDecision", "allow");
            Some(allow.and(Answer::specific(event, "updatedInput", input.clone())))
        },
        context: common::context,
        replace: common::replace_by_denying,
        shows_notices: |_| true,
        lines: common::one_line,
    },
    // Both are 2,500 tokens.
    limits: Limits {
        context: Some(10_000),
        replacement: Some(10_000),
    },
};
