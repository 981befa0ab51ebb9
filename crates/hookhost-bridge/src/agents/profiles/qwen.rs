//! Qwen Code. It has Claude Code's events and most of Gemini CLI's tools.

use super::common::{self, EDIT, FILE, GREP, NOTEBOOK, SKILL};
use crate::agents::conversation::todos;
use crate::agents::profile::{
    Conversation, Events, Likeness, Limits, Messages, Profile, Replies, Reply, Results, Subagents,
    Tools,
};
use crate::agents::settings::{
    Base, Coverage, HomeVariable, Lack, Layer, Servers, Settings, Shape, Start, Syntax,
    TRUSTED_FOLDERS, TimeUnit, switch,
};
use crate::agents::tools::{Reach, Tool};
use crate::agents::{Answer, Moment};

pub(super) static PROFILE: Profile = Profile {
    name: "qwen",
    title: "Qwen Code",
    settings: Some(Settings {
        programs: &["qwen"],
        project_file: ".qwen/settings.json",
        home: ".qwen",
        home_variable: Some(HomeVariable::Folder("QWEN_HOME")),
        global_file: "settings.json",
        shape: Shape::Grouped,
        timeout_key: "timeout",
        // It now takes seconds, but from 1,000 up still milliseconds, which earlier releases need.
        timeout_unit: TimeUnit::Milliseconds,
        longest_at_end: None,
        fail_closed_key: None,
        blocks_on_any_failure: false,
        syntax: Syntax {
            comments: true,
            byte_order_mark: true,
            repeated_keys: true,
        },
        coverage: Coverage::Folder,
        layers: &[
            Layer(
                Base::Machine(Some("QWEN_CODE_SYSTEM_DEFAULTS_PATH")),
                if cfg!(target_os = "macos") {
                    "/Library/Application Support/QwenCode/system-defaults.json"
                } else {
                    "/etc/qwen-code/system-defaults.json"
                },
            ),
            Layer(Base::User, "settings.json"),
            Layer(Base::Folder, ".qwen/settings.json"),
            Layer(
                Base::Machine(Some("QWEN_CODE_SYSTEM_SETTINGS_PATH")),
                if cfg!(target_os = "macos") {
                    "/Library/Application Support/QwenCode/settings.json"
                } else {
                    "/etc/qwen-code/settings.json"
                },
            ),
        ],
        off_variables: &["QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"],
        review: |review| Vec::from_iter(switch(review.layers, "/disableAllHooks", true)),
        consent,
        trust_file: Some(TRUSTED_FOLDERS),
        has_env_key: true,
        env_files: &[".qwen/.env", ".env"],
        project_variable: Some("QWEN_PROJECT_DIR"),
        approval: None,
        servers: Servers {
            project_file: ".qwen/settings.json",
            borrowed_file: None,
            global_file: "settings.json",
            is_beside_home: false,
            fields: r#"{"timeout": 86400000}"#,
            folder_placeholder: None,
            session_variable: None,
            session_key: None,
            approval: None,
        },
    }),
    borrows_from: &[],
    events: Events {
        registered: &[
            ("SessionStart", Moment::SessionStart),
            ("UserPromptSubmit", Moment::Prompt),
            ("UserPromptExpansion", Moment::SlashCommand),
            ("PreToolUse", Moment::ToolCall),
            ("PermissionRequest", Moment::Permission),
            ("PostToolUse", Moment::ToolResult),
            ("PostToolUseFailure", Moment::ToolFailure),
            ("Stop", Moment::Stop),
            ("StopFailure", Moment::TurnFailure),
            ("SubagentStart", Moment::SubagentStart),
            ("SubagentStop", Moment::SubagentStop),
            ("SessionEnd", Moment::SessionEnd),
        ],
        understood: &[],
        unheard: &[
            "InstructionsLoaded",
            "MessageDisplay",
            "Notification",
            "PermissionDenied",
            "PostCompact",
            "PostToolBatch",
            "PreCompact",
            "SessionDelete",
            "TodoCompleted",
            "TodoCreated",
        ],
    },
    messages: Messages {
        recognise: |head| {
            let is_stamped = head.has("timestamp");
            // Its tools are in snake case. Should Claude Code ever add a timestamp, its calls stay its own.
            let tool = head.text("tool_name").unwrap_or_default();
            let could_be_ours = !tool.starts_with(char::is_uppercase);
            Likeness::of(
                is_stamped && could_be_ours && head.has("permission_mode"),
                is_stamped,
            )
        },
        implied_event: |_| None,
        opened_folder: |_| None,
        normalise: |_, _| {},
    },
    tools: Tools {
        built_in: &[
            Tool::new(&["run_shell_command", "monitor"], "bash")
                .renaming(&[("directory", "workdir")]),
            Tool::new(&["read_file", "display_image", "zoom_image"], "read").renaming(FILE),
            Tool::new(&["write_file"], "write").renaming(FILE),
            Tool::new(&["edit", "replace"], "edit").renaming(EDIT),
            Tool::new(&["notebook_edit"], "edit").renaming(NOTEBOOK),
            Tool::new(&["glob"], "glob"),
            Tool::new(&["grep_search", "search_file_content"], "grep").renaming(GREP),
            Tool::new(&["list_directory"], "list"),
            Tool::new(&["web_fetch"], "webfetch"),
            Tool::new(&["web_search"], "websearch"),
            Tool::new(&["agent", "task"], "task"),
            Tool::new(&["skill"], "skill").renaming(SKILL),
            Tool::new(&["todo_write"], "todowrite"),
            Tool::new(&["ask_user_question"], "question"),
            Tool::own(&["artifact"]).reaching(&[(Reach::Reads, "/file_path")]),
            Tool::own(&["lsp"]).reaching(&[(Reach::Reads, "/filePath")]),
            Tool::own(&["workflow"]).reaching(&[(Reach::Reads, "/scriptPath")]),
            Tool::own(&["read_mcp_resource"]).reaching(&[(Reach::Opens, "/uri")]),
            Tool::own(MEDIA_TOOLS).reaching(&[(Reach::Reads, "/inputPath")]),
        ],
        mcp_name: common::mcp_name,
    },
    results: Results {
        text_fields: &["/llmContent"],
        exit_status: |it| it.number_after("Exit Code: "),
        failed_command: Moment::ToolFailure,
        is_failure: |it| it.response["error"].is_object(),
        replaces_cleanly: |_| false,
    },
    replies: Replies {
        deny: common::deny,
        ask: |event, reason| Some(common::decide(event, "ask", reason)),
        grant: common::grant,
        // Its manual offers `updatedInput`, but the tool runs as written.
        rewrite: |_, _| None,
        context: common::context,
        // This ends only the call, and the model reads the reason as its result.
        replace: |outcome, text| {
            let stop = Answer::of("continue", false).with("stopReason", common::never_blank(text));
            (outcome.event.moment == Moment::ToolResult).then_some(stop)
        },
        shows_notices: |event| event.moment == Moment::Stop,
        lines: common::one_line,
    },
    limits: Limits {
        context: None,
        replacement: None,
    },
    conversation: Conversation {
        provider: "alibaba",
        context_at: &[Moment::Prompt, Moment::ToolResult],
        compaction: Ok(()),
        go_on: Ok(common::go_on),
        echoes_go_on: true,
        halt: Err("it goes on with the turn whatever a hook says"),
        variables: Err("it runs a command as the model wrote it"),
        reply: Ok(Reply::Given),
        todos: Ok(todos::whole_list),
        subagents: Ok(Subagents::FromTask),
        asking_notification: None,
    },
};

const MEDIA_TOOLS: &[&str] = &[
    "omni_caption_audio",
    "omni_caption_image",
    "omni_clip_audio",
    "omni_clip_image",
    "omni_clip_video",
    "omni_convert_image",
    "omni_downsample_audio",
    "omni_downsample_image",
    "omni_downscale_video",
    "omni_extract_audio",
    "omni_extract_keyframes",
    "omni_ocr_image",
    "omni_transcribe_audio",
    "omni_understand_video_segments",
];

fn consent(start: &Start<'_>) -> Option<Lack> {
    let is_refused = start.own_setting("/security/folderTrust/enabled") == Some(&true.into())
        && start.listed_trust("QWEN_CODE_TRUSTED_FOLDERS_PATH") == Some(false);
    (is_refused && start.is_projects()).then_some(Lack {
        fault: "Qwen Code does not trust this folder, and so skips the project's hooks",
        fix: "run `qwen` here and trust the folder",
    })
}
