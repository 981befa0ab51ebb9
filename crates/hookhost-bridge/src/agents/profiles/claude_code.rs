//! Claude Code.

use super::common::{self, EDIT, FILE, GREP, NOTEBOOK, SKILL};
use crate::agents::conversation::todos;
use crate::agents::profile::{
    Conversation, Events, Likeness, Limits, Messages, Profile, Replies, Reply, Results, Route,
    Subagents, Tools,
};
use crate::agents::result::Outcome;
use crate::agents::settings::{
    Base, Coverage, Document, HomeVariable, Kind, Layer, Objection, Review, Servers, Settings,
    Shape, Strictness, Syntax, TimeUnit, is_on, switch,
};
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
        longest_at_end: None,
        fail_closed_key: None,
        blocks_on_any_failure: false,
        syntax: Syntax {
            comments: false,
            byte_order_mark: true,
            repeated_keys: true,
        },
        coverage: Coverage::Folder,
        layers: &[
            Layer(Base::User, "settings.json"),
            Layer(Base::Folder, ".claude/settings.json"),
            Layer(Base::Folder, ".claude/settings.local.json"),
            Layer(Base::Repository, ".claude/settings.local.json"),
            Layer(
                Base::Machine(None),
                if cfg!(target_os = "macos") {
                    "/Library/Application Support/ClaudeCode/managed-settings.json"
                } else {
                    "/etc/claude-code/managed-settings.json"
                },
            ),
            Layer(
                Base::Machine(None),
                if cfg!(target_os = "macos") {
                    "/Library/Application Support/ClaudeCode/managed-settings.d"
                } else {
                    "/etc/claude-code/managed-settings.d"
                },
            ),
        ],
        off_variables: OFF_VARIABLES,
        review,
        consent: |_| None,
        trust_file: None,
        has_env_key: true,
        env_files: &[],
        project_variable: Some("CLAUDE_PROJECT_DIR"),
        approval: None,
        servers: Servers {
            project_file: ".mcp.json",
            borrowed_file: None,
            global_file: ".claude.json",
            is_beside_home: true,
            fields: "{}",
            folder_placeholder: None,
            session_variable: Some("CLAUDE_CODE_SESSION_ID"),
            session_key: None,
            approval: Some("Claude Code asks once whether to use the server `hookhost`."),
        },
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
            ("SubagentStart", Moment::SubagentStart),
            ("SubagentStop", Moment::SubagentStop),
            ("SessionEnd", Moment::SessionEnd),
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
            "Setup",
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
        opened_folder: |_| None,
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
        failed_command: Moment::ToolFailure,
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
        shows_notices: |event| !matches!(event.moment, Moment::TurnFailure | Moment::SessionEnd),
        lines: common::one_line,
    },
    limits: Limits {
        context: Some(10_000),
        replacement: None,
    },
    conversation: Conversation {
        provider: "anthropic",
        context_at: common::EVERY_STEP,
        compaction: Ok(()),
        go_on: Ok(common::go_on),
        echoes_go_on: false,
        halt: Ok(common::halt),
        variables: Ok(Route::StartupFile("CLAUDE_ENV_FILE")),
        reply: Ok(Reply::Given),
        todos: Ok(todos::task_by_task),
        subagents: Ok(Subagents::FromTask),
        asking_notification: None,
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

const OFF_VARIABLES: &[&str] = &["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

/// A known setting of the wrong shape voids its whole file. These are the common ones.
const SHAPES: &[(Kind, &str)] = &[
    (
        Kind::Text,
        "$schema agent apiKeyHelper awsAuthRefresh awsCredentialExport language model outputStyle \
         plansDirectory statusLine/command",
    ),
    (
        Kind::Switch,
        "alwaysThinkingEnabled disableAllHooks enableAllProjectMcpServers includeCoAuthoredBy \
         includeGitInstructions respectGitignore sandbox/enabled spinnerTipsEnabled",
    ),
    (
        Kind::List,
        "availableModels companyAnnouncements disabledMcpjsonServers enabledMcpjsonServers \
         permissions/additionalDirectories permissions/allow permissions/ask permissions/deny",
    ),
    (
        Kind::Object,
        "enabledPlugins env fileSuggestion permissions sandbox statusLine worktree",
    ),
    (Kind::WholeNumber, "cleanupPeriodDays"),
    (
        Kind::OneOf(&["disable"]),
        "permissions/disableBypassPermissionsMode",
    ),
    (
        Kind::OneOf(&[
            "acceptEdits",
            "auto",
            "bypassPermissions",
            "default",
            "dontAsk",
            "manual",
            "plan",
        ]),
        "permissions/defaultMode",
    ),
];

fn review(review: &Review<'_>) -> Vec<Objection> {
    const HOOKS: Strictness = Strictness {
        types: &["command", "http", "mcp_tool", "prompt", "agent"],
        timeout: Kind::Number,
        group_needs_hooks: true,
    };
    let Review {
        written, layers, ..
    } = *review;
    let mut found = Vec::new();
    for (kind, keys) in SHAPES {
        found.extend(
            keys.split(' ')
                .filter_map(|key| written.expect(&format!("/{key}"), *kind)),
        );
    }
    // At other events it only drops the hook that is at fault.
    for event in ["PreToolUse", "PermissionRequest"] {
        found.extend(written.expect_groups(event, &HOOKS));
        if written.value.get(event).is_some() {
            let fix = "move it into `hooks`";
            found.push(written.voided_by(&format!("/{event}"), "is out of place", fix));
        }
    }

    let managed = layers
        .iter()
        .filter(|it| matches!(it.base, Base::Machine(_)));
    // Only the administrator can switch the administrator's hooks off.
    if matches!(written.base, Base::Machine(_)) {
        found.extend(switch(managed, "/disableAllHooks", true));
        return found;
    }
    // A project's shared file cannot turn on what the user has turned off.
    let unshared = layers.iter().filter(|it| !is_shared(it));
    found.extend(
        switch(layers, "/disableAllHooks", true)
            .or_else(|| switch(unshared, "/disableAllHooks", true)),
    );
    found.extend(switch(managed.clone(), "/allowManagedHooksOnly", true));
    for layer in managed.chain(layers.iter().filter(|it| it.base == Base::User)) {
        for (name, pointer) in layer.members("/env") {
            let value = layer.value["env"][name].to_string();
            if OFF_VARIABLES.contains(&name) && is_on(value.trim_matches('"')) {
                found.push(layer.switches_off(&pointer));
            }
        }
    }
    found
}

fn is_shared(layer: &Document) -> bool {
    layer.base == Base::Folder && layer.file.ends_with("settings.json")
}
