//! Claude Code.

use super::common::{self, EDIT, FILE, GREP, NOTEBOOK, SKILL};
use crate::agents::profile::{
    Events, Likeness, Limits, Messages, Profile, Replies, Results, Tools,
};
use crate::agents::result::Outcome;
use crate::agents::settings::{HomeVariable, Settings, Shape, TimeUnit};
use crate::agents::tools::{Reach, Tool};
use crate::agents::{Answer, Moment};

pub(super) static PROFILE: Profile = Profile {
    name: "claude-code",
    title: "Claude Code",
    settings: Some(Settings {
        programs: &["claude"],
        project_file: ".claude/settings.json",
        home: ".claude",
        home_variable: Some(HomeVariable::Folder("CLAUDE_CONFIG_DIR")),
        global_file: "settings.json",
        shape: Shape::Grouped,
        timeout_key: "timeout",
        timeout_unit: TimeUnit::Seconds,
        allows_comments: false,
        off_switches: &[("/disableAllHooks", true)],
        reads_root_from_subfolder: false,
        reads_main_checkout: false,
        project_variable: Some("CLAUDE_PROJECT_DIR"),
        approval: None,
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
            ("PostToolUseFailure", Moment::ToolFailure),
            ("StopFailure", Moment::TurnFailure),
            ("UserPromptExpansion", Moment::SlashCommand),
            (SKILL_COMMAND, Moment::ToolCall),
        ],
        understood: &[],
        unheard: &[
            "ConfigChange",
            "CwdChanged",
            "Elicitation",
            "ElicitationResult",
            "FileChanged",
            "InstructionsLoaded",
            "MessageDisplay",
            "Notification",
            "PermissionDenied",
            "PostCompact",
            "PostToolBatch",
            "PreCompact",
            "SessionEnd",
            "Setup",
            "SubagentStart",
            "SubagentStop",
            "TaskCompleted",
            "TaskCreated",
            "TeammateIdle",
            "WorktreeCreate",
            "WorktreeRemove",
        ],
    },
    messages: Messages {
        recognise: |head| {
            let fits = !head.has("timestamp");
            Likeness::of(fits && head.has("prompt_id"), fits)
        },
        implied_event: |_| None,
        normalise: |_, _| {},
    },
    tools: Tools {
        built_in: &[
            Tool::new(&["Bash", "PowerShell"], "bash"),
            Tool::new(&["Monitor"], "bash").when(|input| input.get("command").is_some()),
            Tool::own(&["Monitor"]).reaching(&[(Reach::Opens, "/ws/url")]),
            Tool::new(&["Read"], "read").renaming(FILE),
            Tool::new(&["NotebookRead"], "read").renaming(NOTEBOOK),
            Tool::new(&["Write"], "write").renaming(FILE),
            Tool::new(&["Edit"], "edit").renaming(EDIT),
            Tool::new(&["MultiEdit"], "multiedit").renaming(EDIT),
            Tool::new(&["NotebookEdit"], "edit").renaming(NOTEBOOK),
            Tool::new(&["Glob"], "glob"),
            Tool::new(&["Grep"], "grep").renaming(GREP),
            Tool::new(&["LS"], "list"),
            Tool::new(&["WebFetch"], "webfetch"),
            Tool::new(&["WebSearch"], "websearch"),
            Tool::new(&["Agent", "Task"], "task"),
            Tool::new(&["Skill"], "skill").renaming(SKILL),
            Tool::new(&["TodoWrite"], "todowrite"),
            Tool::new(&["AskUserQuestion"], "question"),
            Tool::own(&["Artifact"]).reaching(&[
                (Reach::Reads, "/file_path"),
                (Reach::Reads, "/file_paths"),
                (Reach::Opens, "/url"),
            ]),
            Tool::own(&["Projects"]).reaching(&[(Reach::Reads, "/local_path")]),
            Tool::own(&["Workflow"]).reaching(&[(Reach::Reads, "/scriptPath")]),
            Tool::own(&["SendUserFile"]).reaching(&[(Reach::Reads, "/files")]),
            Tool::own(&["SendUserMessage"]).reaching(&[(Reach::Reads, "/attachments")]),
            Tool::own(&["DesignSync"]).reaching(&[(Reach::Reads, "/files/*/localPath")]),
            Tool::own(&["LSP"]).reaching(&[(Reach::Reads, "/filePath")]),
            Tool::own(&["ReadMcpResourceTool", "ReadMcpResource"])
                .reaching(&[(Reach::Opens, "/uri")]),
            // Its `command` is not for a shell.
            Tool::own(&["SlashCommand"]),
        ],
        mcp_name: common::mcp_name,
    },
    results: Results {
        text_fields: &["/stdout", "/file/content", "/result"],
        exit_status: |it| {
            if it.failed() {
                it.number_after("Exit code ")
            } else {
                Some(0)
            }
        },
        is_failure: |_| false,
        replaces_cleanly: |it| {
            it.event.moment == Moment::ToolResult && (it.field.is_some() || it.is_mcp)
        },
    },
    replies: Replies {
        deny: common::deny,
        ask: |event, reason| {
            (event.name != SKILL_COMMAND).then(|| common::decide(event, "ask", reason))
        },
        grant: common::grant,
        rewrite: |event, input| {
            (event.name != SKILL_COMMAND)
                .then(|| Answer::specific(event, "updatedInput", input.clone()))
        },
        context: common::context,
        replace,
        shows_notices: |event| event.moment != Moment::TurnFailure,
        lines: common::one_line,
    },
    limits: Limits {
        context: Some(10_000),
        replacement: None,
    },
};

/// A shell command in the text of a skill or a slash command. It can only be passed or denied.
const SKILL_COMMAND: &str = "PreSkillShellCommand";

/// It ignores a response that does not have the tool's own shape.
fn replace(outcome: &Outcome<'_>, text: &str) -> Option<Answer> {
    let key = match (outcome.event.moment, outcome.is_mcp) {
        (Moment::ToolResult, true) => "updatedMCPToolOutput",
        (Moment::ToolResult, false) => "updatedToolOutput",
        _ => return None,
    };
    Some(Answer::specific(
        outcome.event,
        key,
        outcome.response_with(text)?,
    ))
}
