//! GitHub Copilot CLI. An event that is registered in camelCase comes with camelCase fields and no
//! name, and one in PascalCase comes with Claude Code's fields and tool names. Replies are the same.
//!
//! VS Code reads the same file, and some of its messages look the same. So where it takes another
//! reply, both are given.

use std::path::PathBuf;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use hookhost::Object;
use serde_json::{Value, json};

use super::common::{self, GREP, SKILL};
use super::vscode;
use crate::agents::answer::NOTICES;
use crate::agents::envelope::Head;
use crate::agents::message::{rename, unpack};
use crate::agents::profile::{
    Conversation, Events, Likeness, Limits, Messages, Profile, Replies, Reply, Results, Route,
    Subagents, Tools,
};
use crate::agents::result::Outcome;
use crate::agents::settings::{
    Base, Coverage, HomeVariable, Lack, Layer, Objection, Review, Servers, Settings, Shape, Start,
    Syntax, TimeUnit, switch,
};
use crate::agents::tools::{Reach, Renames, Tool};
use crate::agents::{Agent, Answer, HookEvent, Moment};

const CONFIG: &str = "config.json";

pub(super) static PROFILE: Profile = Profile {
    name: "copilot",
    title: "Copilot CLI",
    settings: Some(Settings {
        programs: &["copilot"],
        project_file: ".github/hooks/hookhost.json",
        home: ".copilot",
        home_variable: Some(HomeVariable::Folder("COPILOT_HOME")),
        global_file: "hooks/hookhost.json",
        shape: Shape::Flat,
        // Unlike `timeoutSec`, VS Code reads this too.
        timeout_key: "timeout",
        timeout_unit: TimeUnit::Seconds,
        longest_at_end: None,
        fail_closed_key: None,
        blocks_on_any_failure: false,
        syntax: Syntax {
            comments: false,
            byte_order_mark: false,
            repeated_keys: true,
        },
        coverage: Coverage::Checkout,
        layers: &[
            Layer(Base::Checkout, ".claude/settings.json"),
            Layer(Base::Checkout, ".claude/settings.local.json"),
            Layer(Base::Checkout, ".github/copilot/settings.json"),
            Layer(Base::Checkout, ".github/copilot/settings.local.json"),
        ],
        off_variables: &[],
        review,
        consent,
        trust_file: Some(CONFIG),
        has_env_key: false,
        env_files: &[],
        project_variable: Some("COPILOT_PROJECT_DIR"),
        approval: Some(
            "Copilot CLI runs a project's own hooks only once you trust the folder there.",
        ),
        servers: Servers {
            project_file: ".github/mcp.json",
            borrowed_file: Some(".mcp.json"),
            global_file: "mcp-config.json",
            is_beside_home: false,
            fields: r#"{"type": "stdio", "tools": ["*"], "timeout": 86400000}"#,
            folder_placeholder: None,
            session_variable: None,
            session_key: None,
            approval: None,
        },
    }),
    borrows_from: &[Agent::ClaudeCode],
    events: Events {
        registered: &[
            ("SessionStart", Moment::SessionStart),
            ("UserPromptSubmit", Moment::Prompt),
            ("PreToolUse", Moment::ToolCall),
            ("PermissionRequest", Moment::Permission),
            ("PostToolUse", Moment::ToolResult),
            ("PostToolUseFailure", Moment::ToolFailure),
            ("Stop", Moment::Stop),
            ("ErrorOccurred", Moment::TurnFailure),
            ("Notification", Moment::Notification),
            ("PreCompact", Moment::Compaction),
            ("SessionEnd", Moment::SessionEnd),
        ],
        understood: &[],
        unheard: &["SubagentStart", "SubagentStop", "UserPromptTransformed"],
    },
    messages: Messages {
        recognise: |head| {
            let own_fields = [
                "toolName",
                "tool_result",
                "initial_prompt",
                "stop_reason",
                "transcriptPath",
            ];
            let is_stamped = head.has("timestamp");
            Likeness::of(
                is_stamped && head.has_any(&own_fields),
                is_stamped && !head.has_any(&["tool_use_id", "transcript_path", "hookEventName"]),
            )
        },
        implied_event,
        opened_folder,
        normalise,
    },
    tools: Tools {
        built_in: &[
            Tool::new(&["bash", "powershell", "Bash"], "bash"),
            Tool::own(&["write_bash", "write_powershell"]).reaching(&[(Reach::Runs, "/input")]),
            Tool::new(&["view", "Read"], "read").renaming(FILE),
            Tool::new(&["create", "Write"], "write").renaming(FILE),
            Tool::new(&["apply_patch"], "apply_patch").renaming(PATCH),
            Tool::new(&["Edit"], "apply_patch")
                .when(|input| input.is_string() || input["input"].is_string())
                .renaming(PATCH),
            Tool::new(EDITOR, "read")
                .when(|input| input["command"] == "view")
                .renaming(FILE),
            Tool::new(EDITOR, "write")
                .when(|input| input["command"] == "create")
                .renaming(FILE),
            Tool::new(
                &["edit", "str_replace", "str_replace_editor", "Edit"],
                "edit",
            )
            .renaming(FILE),
            Tool::new(&["grep", "rg", "Grep"], "grep").renaming(GREP),
            Tool::new(&["glob", "Glob"], "glob"),
            Tool::new(&["web_fetch", "WebFetch"], "webfetch"),
            Tool::new(&["web_search", "WebSearch"], "websearch"),
            Tool::new(&["task", "Agent", "Task"], "task")
                .renaming(&[("agent_type", "subagent_type")]),
            Tool::new(&["skill", "Skill"], "skill").renaming(SKILL),
            Tool::new(&["update_todo", "TodoWrite"], "todowrite"),
            Tool::new(&["ask_user", "AskUserQuestion"], "question"),
            Tool::own(&["show_file"]).reaching(&[(Reach::Reads, "/path")]),
            Tool::own(&["lsp"]).reaching(&[(Reach::Reads, "/file")]),
        ],
        // A permission request says `<server>/<tool>`. A call says `<server>-<tool>`, and does not
        // tell which hyphen is the one between them.
        mcp_name: |name| {
            name.contains(['/', '-'])
                .then(|| name.replacen('/', "_", 1))
        },
    },
    results: Results {
        text_fields: &[],
        exit_status,
        failed_command: Moment::ToolResult,
        is_failure: |_| false,
        replaces_cleanly: |it| it.event.moment == Moment::ToolResult,
    },
    replies: Replies {
        deny,
        ask: |event, reason| Some(decide(event, "ask", reason)),
        grant: |_| Some(Answer::of("behavior", "allow")),
        rewrite: |_, input| Some(Answer::of("modifiedArgs", input.clone())),
        context: |event, text| Some(common::context(event, text)?.with("additionalContext", text)),
        replace: |outcome, text| {
            let text = common::never_blank(text);
            let result = json!({ "resultType": "success", "textResultForLlm": text });
            (outcome.event.moment == Moment::ToolResult)
                .then(|| Answer::of("modifiedResult", result))
        },
        shows_notices: |_| true,
        lines,
    },
    limits: Limits {
        context: Some(10_000),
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
        go_on: Ok(|event, text| common::go_on(event, text).and(vscode::go_on(event, text))),
        echoes_go_on: true,
        halt: Err("it goes on with the turn whatever a hook says"),
        // Its rules pass over an `export`, but it asks before a command reads a file of ours.
        variables: Ok(Route::Export),
        reply: Ok(Reply::InTranscript(last_reply)),
        todos: Err("it keeps its todos in a database"),
        subagents: Ok(Subagents::WithOwnPrompt),
        // Its permission event comes for every call, whether or not it then asks.
        asking_notification: Some("permission_prompt"),
    },
};

const EDITOR: &[&str] = &["str_replace_editor", "Edit"];
const FILE: Renames = &[
    ("path", "filePath"),
    ("file_text", "content"),
    ("old_str", "oldString"),
    ("new_str", "newString"),
];
const PATCH: Renames = &[("input", "patchText")];

/// The first of these fields that a camelCase message has tells its event.
const TELLTALES: [(&str, &str); 11] = [
    ("toolResult", "PostToolUse"),
    ("errorContext", "ErrorOccurred"),
    ("error", "PostToolUseFailure"),
    ("toolArgs", "PreToolUse"),
    ("transformedPrompt", "UserPromptTransformed"),
    ("prompt", "UserPromptSubmit"),
    ("source", "SessionStart"),
    ("agentName", "SubagentStop"),
    ("stopReason", "Stop"),
    ("trigger", "PreCompact"),
    ("reason", "SessionEnd"),
];

fn implied_event(head: &Head<'_>) -> Option<String> {
    if head
        .text("hookName")
        .is_some_and(|it| it == "permissionRequest")
    {
        return Some("PermissionRequest".into());
    }
    // Its earlier releases sent no session, but their time is a number too.
    let is_ours =
        head.has_any(&["sessionId", "toolArgs"]) || head.get::<u64>("timestamp").is_some();
    if head.has("hookEventName") || !is_ours {
        return None;
    }
    let (field, event) = TELLTALES.into_iter().find(|(field, _)| head.has(field))?;
    let is_turns_error = field == "error" && !head.has("toolName");
    Some(
        if is_turns_error {
            "ErrorOccurred"
        } else {
            event
        }
        .into(),
    )
}

/// Its variable names the git root, which would leave out the plugins of a subfolder that it was
/// started in. The model cannot move its `cwd`.
fn opened_folder(head: &Head<'_>) -> Option<PathBuf> {
    head.get("cwd").filter(|_| is_the_caller())
}

/// Whether it is what started this process, which a message alone cannot always tell.
fn is_the_caller() -> bool {
    std::env::var_os("COPILOT_CLI").is_some()
}

fn normalise(event: HookEvent, fields: &mut Object) {
    let names = [
        ("sessionId", "session_id"),
        ("transcriptPath", "transcript_path"),
        ("toolName", "tool_name"),
        ("toolArgs", "tool_input"),
        ("toolInput", "tool_input"),
        ("toolResult", "tool_result"),
    ];
    rename(fields, &names);
    unpack(fields, "tool_input");
    if let Some(Value::Object(mut result)) = fields.swap_remove("tool_result") {
        let text = ["textResultForLlm", "text_result_for_llm"].map(|key| result.swap_remove(key));
        fields.extend(
            text.into_iter()
                .flatten()
                .map(|text| ("tool_response".into(), text)),
        );
    }
    if let (Moment::Permission, Some(Value::Object(input))) =
        (event.moment, fields.get_mut("tool_input"))
    {
        rename(input, &[("file_path", "path")]);
    }
    if let Some(message) = fields
        .get("error")
        .and_then(|error| error.get("message"))
        .cloned()
    {
        fields.insert("error".into(), message);
    }
}

/// How many bytes at the end of a transcript are searched for the reply.
const TRANSCRIPT_TAIL: u64 = 1 << 20;

fn last_reply(transcript: &Path) -> Option<String> {
    let size = transcript.metadata().ok().filter(|it| it.is_file())?.len();
    let (mut file, mut tail) = (File::open(transcript).ok()?, Vec::new());
    file.seek(SeekFrom::Start(size.saturating_sub(TRANSCRIPT_TAIL)))
        .ok()?;
    file.read_to_end(&mut tail).ok()?;
    let lines = tail.rsplit(|byte| *byte == b'\n');
    let mut records = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let latest = records.find(|it| match it["type"].as_str() {
        Some("assistant.message" | "user.message") => true,
        Some("hook.end") => it["data"]["hookType"] == "agentStop",
        _ => false,
    })?;
    let is_closing =
        latest["type"] == "assistant.message" && latest["data"]["toolRequests"][0].is_null();
    let text = latest["data"]["content"].as_str().filter(|_| is_closing)?;
    Some(text.to_owned())
}

/// A command's output ends with `<shellId: 0 completed with exit code 3>`.
fn exit_status(outcome: &Outcome<'_>) -> Option<i64> {
    let (_, status) = outcome
        .text
        .trim_end()
        .strip_suffix('>')?
        .rsplit_once("with exit code ")?;
    status.parse().ok()
}

fn deny(event: HookEvent, reason: &str) -> Answer {
    match event.moment {
        Moment::ToolCall => decide(event, "deny", reason),
        Moment::Permission => Answer::of("behavior", "deny").with("message", reason),
        Moment::Prompt => common::deny(event, reason)
            .with("continue", false)
            .with("stopReason", reason),
        _ => Answer::default(),
    }
}

fn decide(event: HookEvent, decision: &str, reason: &str) -> Answer {
    Answer::of("permissionDecision", decision)
        .with("permissionDecisionReason", reason)
        .and(common::decide(event, decision, reason))
}

/// It shows no `systemMessage`, but takes lines of progress out of stdout and shows those. For any
/// other sender they would void the reply.
fn lines(_: HookEvent, output: Object) -> Vec<Object> {
    let notices = output.get(NOTICES).filter(|_| is_the_caller());
    let progress = notices.map(|text| {
        Answer::of("type", "progress")
            .with("message", text.clone())
            .output
    });
    progress.into_iter().chain([output]).collect()
}

fn review(review: &Review<'_>) -> Vec<Objection> {
    let mut found = review.written.expect_flat_file();
    found.extend(switch([review.written], "/disableAllHooks", true));
    found.extend(switch(review.layers, "/disableAllHooks", true));
    found
}

fn consent(start: &Start<'_>) -> Option<Lack> {
    let config = (start.read)(&start.home.join(CONFIG)).unwrap_or_default();
    let folders = config["trustedFolders"].as_array().into_iter().flatten();
    let is_trusted = start.variable("COPILOT_ALLOW_ALL") == Some("true")
        || (folders.filter_map(|it| it.as_str())).any(|it| start.is_in(it.as_ref()));
    (start.is_projects() && !is_trusted).then_some(Lack {
        fault: "Copilot CLI does not trust this folder, and so skips the project's hooks",
        fix: "run `copilot` here and trust the folder",
    })
}
