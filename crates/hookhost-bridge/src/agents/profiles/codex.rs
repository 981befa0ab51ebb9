//! Codex.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::common;
use crate::agents::call::Call;
use crate::agents::conversation::todos;
use crate::agents::profile::{
    Conversation, Events, Likeness, Limits, Messages, Profile, Replies, Reply, Results, Route,
    Subagents, Tools,
};
use crate::agents::settings::{
    Base, Coverage, HomeVariable, Kind, Lack, Layer, Objection, Review, Servers, Settings, Shape,
    Start, Strictness, Syntax, TimeUnit, switch,
};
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
        longest_at_end: Some(Duration::from_secs(3)),
        fail_closed_key: None,
        blocks_on_any_failure: false,
        syntax: Syntax {
            comments: false,
            byte_order_mark: false,
            repeated_keys: false,
        },
        coverage: Coverage::Repository,
        layers: &[
            Layer(Base::Machine(None), "/etc/codex/config.toml"),
            Layer(Base::User, "config.toml"),
            Layer(Base::Checkout, ".codex/config.toml"),
            Layer(Base::Folder, ".codex/config.toml"),
            Layer(Base::Machine(None), "/etc/codex/managed_config.toml"),
            Layer(Base::Machine(None), "/etc/codex/requirements.toml"),
        ],
        off_variables: &[],
        review,
        consent,
        trust_file: None,
        has_env_key: false,
        env_files: &[],
        project_variable: None,
        approval: Some("Codex skips new hooks until you approve them in /hooks."),
        servers: Servers {
            project_file: ".codex/config.toml",
            borrowed_file: None,
            global_file: "config.toml",
            is_beside_home: false,
            // It gives a server only the variables that are named, and a tool only a minute.
            fields: r#"{
                "startup_timeout_sec": 60,
                "tool_timeout_sec": 86400,
                "env_vars": ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
                    "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG_CONTENT"]
            }"#,
            folder_placeholder: None,
            session_variable: None,
            session_key: Some("threadId"),
            approval: None,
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
            ("SubagentStart", Moment::SubagentStart),
            ("SubagentStop", Moment::SubagentStop),
            ("SessionEnd", Moment::SessionEnd),
        ],
        understood: &[],
        unheard: &["PostCompact", "PreCompact"],
    },
    messages: Messages {
        recognise: |head| Likeness::of(head.has("turn_id"), !head.has("timestamp")),
        implied_event: |_| None,
        opened_folder: |_| None,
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
        failed_command: Moment::ToolResult,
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
    conversation: Conversation {
        provider: "openai",
        context_at: common::EVERY_STEP,
        compaction: Ok(()),
        go_on: Ok(common::go_on),
        echoes_go_on: false,
        halt: Err("it goes on with the turn whatever a hook says"),
        // An `export` would make the line too complex for its rules, and so lift their denials.
        variables: Ok(Route::Script(rule_for)),
        reply: Ok(Reply::Given),
        todos: Ok(todos::whole_list),
        subagents: Ok(Subagents::WithOwnPrompt),
        asking_notification: None,
    },
};

fn review(review: &Review<'_>) -> Vec<Objection> {
    const HOOKS: Strictness = Strictness {
        types: &["command", "mcp_tool", "prompt", "agent"],
        timeout: Kind::WholeNumber,
        group_needs_hooks: false,
    };
    let Review {
        written,
        ours,
        layers,
    } = *review;
    let mut found = Vec::from_iter(written.expect("/description", Kind::Text));
    let unknown = written
        .members("")
        .filter(|(key, _)| !["hooks", "description"].contains(key));
    found
        .extend(unknown.map(|(_, pointer)| written.voided_by(&pointer, "is unknown", "remove it")));
    let registered = PROFILE.events.registered.iter().map(|(name, _)| name);
    for event in registered.chain(PROFILE.events.unheard) {
        found.extend(written.expect_groups(event, &HOOKS));
    }

    found.extend(switch(layers, "/features/hooks", false));
    if layers
        .iter()
        .all(|it| it.value.pointer("/features/hooks").is_none())
    {
        found.extend(switch(layers, "/features/codex_hooks", false));
    }
    let managed = layers
        .iter()
        .filter(|it| it.file.ends_with("requirements.toml"));
    found.extend(switch(managed, "/allow_managed_hooks_only", true));
    // `/hooks` switches single hooks off, by the key `FILE:pre_tool_use:GROUP:INDEX`.
    let file = format!("{}:", written.file.display());
    let is_ours = |key: &str| {
        let place = key.strip_prefix(&file).map(|it| it.replace('_', ""));
        let key_of = |pointer: &str| pointer.replace("/hooks/", ":").replace('/', ":");
        place.is_some_and(|it| {
            ours.iter()
                .any(|our| key_of(our)[1..].eq_ignore_ascii_case(&it))
        })
    };
    for layer in layers.iter().filter(|it| it.base == Base::User) {
        let states = layer
            .members("/hooks/state")
            .filter(|(key, _)| is_ours(key));
        found.extend(states.filter_map(|(_, it)| switch([layer], &format!("{it}/enabled"), false)));
    }
    found
}

/// Looks for the command's programs in the user's and the project's files of rules.
fn rule_for(call: &Call<'_>, input: &Value) -> Option<String> {
    let commands = input["command"].as_str()?.split([';', '&', '|', '(', '\n']);
    let programs = commands.filter_map(|it| it.split_whitespace().next()?.rsplit('/').next());
    let programs = Vec::from_iter(programs.map(|it| it.trim_matches(['"', '\''])));
    let homes = call.cwd.ancestors().map(|folder| folder.join(".codex"));
    let homes = homes.chain(call.message.agent_home.clone());
    let files = homes.filter_map(|home| fs::read_dir(home.join("rules")).ok());
    files.flatten().flatten().find_map(|file| {
        let rules = fs::read_to_string(file.path()).ok()?;
        let mut words = rules
            .split(['"', '\''])
            .filter_map(|it| it.rsplit('/').next());
        let program = words.find(|word| !word.is_empty() && programs.contains(word))?;
        let file = file.path();
        Some(format!(
            "{} has a rule for `{program}`, which would no longer match",
            file.display()
        ))
    })
}

fn consent(start: &Start<'_>) -> Option<Lack> {
    let Review {
        written,
        ours,
        layers,
    } = *start.review;
    let user = layers.iter().find(|it| it.base == Base::User);
    let config = user.map_or(&Value::Null, |it| &it.value);
    let level = |folder: &&Path| config["projects"][folder.to_str()?]["trust_level"].as_str();
    if start.is_projects() && start.folders.iter().find_map(level) != Some("trusted") {
        return Some(Lack {
            fault: "Codex does not trust this project, and so skips its hooks",
            fix: "run `codex` here, trust the folder, and approve the hooks in /hooks",
        });
    }
    let is_approved = |pointer: &str| {
        let (group, index) = pointer
            .strip_prefix("/hooks/PreToolUse/")?
            .split_once("/hooks/")?;
        let key = format!("{}:pre_tool_use:{group}:{index}", written.file.display());
        let group = &written.value["hooks"]["PreToolUse"][group.parse::<usize>().ok()?];
        let digest = digest(group, written.value.pointer(pointer)?);
        Some(config["hooks"]["state"][key]["trusted_hash"] == digest)
    };
    let approvals = Vec::from_iter(ours.iter().filter_map(|it| is_approved(it)));
    approvals.contains(&false).then_some(Lack {
        fault: "Codex skips these hooks, as they are new or have changed since you approved them",
        fix: "run `codex` and approve them in /hooks",
    })
}

/// What Codex stores when the user approves a hook before tool calls.
fn digest(group: &Value, hook: &Value) -> String {
    let mut handler = json!({ "async": false, "timeout": 600 });
    for key in ["async", "command", "statusMessage", "timeout", "type"] {
        if let Some(value) = hook.get(key) {
            handler[key] = value.clone();
        }
    }
    let mut identity = json!({ "event_name": "pre_tool_use", "hooks": [handler] });
    if let Some(matcher) = group.get("matcher") {
        identity["matcher"] = matcher.clone();
    }
    identity.sort_all_objects();
    let bytes = Sha256::digest(identity.to_string()).into_iter();
    bytes.fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}"))
}
