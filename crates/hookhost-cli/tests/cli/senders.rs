//! `hook` answers whoever sent the message, in that sender's form. The messages of Cursor and
//! VS Code are those of their documentation, and the others were recorded from the real agents.

use serde_json::{Value, json};

use crate::decisions::without_offer;
use crate::hook::{Hosted, bash, denial};
use crate::project::{Project, Run};

pub(crate) const PLUGIN: &str = r#"export default () => ({
  shell: { beforeExecute(command) {
    if (command.includes("rm -rf")) return { decision: "deny", reason: "too dangerous" }
    if (command === "push") return { decision: "ask", reason: "really?" }
    if (command === "draft") return { command: "final 日本語 🙂" }
  } },
  permission: { edit: (path) => (path.endsWith(".pem") ? "deny" : undefined) },
  tools: { onResult: (_, text) => text.replace("hunter2", "***") },
  "chat.message": async (_, { parts }) => { if (parts[0].text === "secret") throw new Error("not that") },
  command: { beforeExecute: (name, text) => (name === "deploy" ? "deny" : text === "a" ? { arguments: "b" } : undefined) },
})"#;

impl Hosted {
    pub(crate) fn guarded(source: &str) -> Self {
        let project = Self(Project::new());
        project.plugin("guard", source).run(&["trust"]).exits(0);
        project
    }

    /// Sends a message to `hook` with these words after it.
    pub(crate) fn deliver(&self, words: &str, message: &Value) -> Run {
        let args = Vec::from_iter(
            ["hook", "--deadline=80s"]
                .into_iter()
                .chain(words.split(' ')),
        );
        self.pipe(&args, message.to_string())
    }

    #[track_caller]
    pub(crate) fn reply(&self, words: &str, message: &Value) -> Value {
        self.deliver(words, message).exits(0).json()
    }
}

/// The fields of `base` and of `more`.
pub(crate) fn with(mut base: Value, more: Value) -> Value {
    (base.as_object_mut().unwrap()).extend(more.as_object().unwrap().clone());
    base
}

pub(crate) fn call(event: &str, tool: &str, input: Value) -> Value {
    json!({ "session_id": "s", "hook_event_name": event, "tool_name": tool, "tool_input": input })
}

/// But for the offer of an allowance, which comes with every denial.
pub(crate) fn notices(answer: &Value) -> &str {
    without_offer(answer["systemMessage"].as_str().unwrap_or_default())
}

fn cursor(event: &str, fields: Value) -> Value {
    let head = json!({ "hook_event_name": event, "cursor_version": "2.4", "conversation_id": "c", "cwd": "" });
    with(head, fields)
}

fn stamped(message: Value) -> Value {
    with(message, json!({ "timestamp": "2026-01-02T03:04:05.678Z" }))
}

#[test]
fn a_denial_has_the_senders_form_whatever_the_command_line_says() {
    let project = Hosted::guarded(PLUGIN);
    let input = json!({ "command": "rm -rf x" });
    let nested = "/hookSpecificOutput/permissionDecision";
    #[rustfmt::skip]
    let cases = [
        (bash("rm -rf x"), nested),
        (call("BeforeTool", "run_shell_command", input.clone()), "/decision"),
        (stamped(call("PreToolUse", "Bash", input.clone())), "/permissionDecision"),
        (json!({ "sessionId": "s", "timestamp": 1, "toolName": "bash", "toolArgs": input.to_string() }), "/permissionDecision"),
        (cursor("preToolUse", json!({ "tool_name": "Shell", "tool_input": input })), "/permission"),
        (cursor("beforeShellExecution", input.clone()), "/permission"),
        (call("PreToolUse", "run_in_terminal", input.clone()), nested),
        (json!({ "hookEventName": "PreToolUse", "sessionId": "s", "tool_name": "runTerminalCommand", "tool_input": input }), nested),
        (call("PreToolUse", "create_and_run_task", json!({ "task": { "command": "rm", "args": ["-rf", "x"] } })), nested),
        (call("PreSkillShellCommand", "Bash", input.clone()), nested),
    ];
    for (message, place) in cases {
        for agent in ["claude-code", "gemini", "copilot", "cursor"] {
            let answer = project.reply(agent, &message);
            assert_eq!(
                answer.pointer(place),
                Some(&json!("deny")),
                "{agent}: {message}"
            );
            assert!(
                answer.to_string().contains("too dangerous") && notices(&answer).is_empty(),
                "{answer}"
            );
            let harmless = message.to_string().replace("-rf", "-i").parse().unwrap();
            assert_eq!(
                project.reply(agent, &harmless),
                json!({}),
                "{agent}: {harmless}"
            );
        }
    }
}

#[test]
fn each_agents_file_tools_reach_the_guard() {
    let project = Hosted::guarded(PLUGIN);
    let patch = "*** Begin Patch\n*** Add File: a.pem\n+x\n*** End Patch\n";
    let edits = json!({ "replacements": [{ "filePath": "a.txt" }, { "filePath": "a.pem" }] });
    for message in [
        stamped(call(
            "PreToolUse",
            "Write",
            json!({ "path": "a.pem", "file_text": "x" }),
        )),
        stamped(call("PreToolUse", "Edit", patch.into())),
        json!({ "hookName": "permissionRequest", "sessionId": "s", "toolName": "edit", "toolInput": { "file_path": "a.pem" } }),
        cursor(
            "preToolUse",
            json!({ "tool_name": "Write", "tool_input": { "file_path": "a.pem" } }),
        ),
        cursor(
            "preToolUse",
            json!({ "tool_name": "Delete", "tool_input": { "file_path": "a.pem" } }),
        ),
        call("PreToolUse", "create_file", json!({ "filePath": "a.pem" })),
        call("PreToolUse", "multi_replace_string_in_file", edits),
        call(
            "PreToolUse",
            "editFiles",
            json!({ "files": ["a.txt", "a.pem"] }),
        ),
    ] {
        project
            .deliver("claude-code", &message)
            .exits(0)
            .prints(r#""deny""#);
        let harmless = message.to_string().replace("pem", "txt").parse().unwrap();
        assert_eq!(
            project.reply("claude-code", &harmless),
            json!({}),
            "{harmless}"
        );
    }
}

#[test]
fn copilot_takes_rewrites_and_shows_notices_as_progress() {
    let project = Hosted::guarded(PLUGIN);
    let draft = stamped(call("PreToolUse", "Bash", json!({ "command": "draft" })));
    assert_eq!(
        project.reply("copilot", &draft),
        json!({ "modifiedArgs": { "command": "final 日本語 🙂" } })
    );
    let result =
        json!({ "tool_result": { "result_type": "success", "text_result_for_llm": "hunter2" } });
    let result = stamped(with(
        call("PostToolUse", "Bash", json!({ "command": "ls" })),
        result,
    ));
    assert_eq!(
        project.reply("copilot", &result)["modifiedResult"]["textResultForLlm"],
        "***"
    );

    let unknown = stamped(call("PreToolUse", "novel", json!({ "command": "ls" })));
    let mut hook = project.command(&["hook", "copilot", "--deadline=80s"]);
    let lines = Run::of(hook.env("COPILOT_CLI", "1"), unknown.to_string())
        .exits(0)
        .json_lines();
    assert_eq!((lines.len(), &lines[0]["type"]), (2, &json!("progress")));
    assert!(lines[0]["message"].as_str().unwrap().contains("novel"));
}

#[test]
fn copilot_in_a_subfolder_runs_that_folders_plugins() {
    let project = Hosted::guarded("export default () => ({})");
    project
        .write(".git/HEAD", "")
        .write("app/.opencode/plugins/own.js", PLUGIN);
    let message = with(
        stamped(bash("rm -rf x")),
        json!({ "cwd": project.dir.join("app") }),
    );
    let mut hook = project.command(&["hook", "copilot", "--deadline=80s"]);
    hook.env("COPILOT_CLI", "1")
        .env("COPILOT_PROJECT_DIR", &project.dir);
    Run::of(&mut hook, message.to_string())
        .exits(0)
        .prints("too dangerous");
}

#[test]
fn cursor_gets_only_the_fields_of_its_schema_and_its_project_is_the_workspace() {
    let project = Hosted::guarded(PLUGIN);
    let reply = |event, fields| project.reply("cursor", &cursor(event, fields));
    let prompt = |text| reply("beforeSubmitPrompt", json!({ "prompt": text }));
    assert_eq!(prompt("hello"), json!({ "continue": true }));
    assert_eq!(prompt("secret")["continue"], false);
    let shell = |command| json!({ "tool_name": "Shell", "tool_input": { "command": command } });
    assert_eq!(reply("preToolUse", shell("push"))["permission"], "deny");
    assert_eq!(
        reply("preToolUse", shell("draft")),
        json!({ "updated_input": { "command": "final 日本語 🙂" } })
    );
    let output =
        json!({ "tool_name": "MCP:get", "tool_input": {}, "tool_output": r#"{"key":"hunter2"}"# });
    assert_eq!(
        reply("postToolUse", output),
        json!({ "updated_mcp_tool_output": { "key": "***" } })
    );

    // It shows no message beside a call that goes on, so the notice comes again with the result.
    let novel = json!({ "tool_name": "Novel", "tool_input": { "command": "ls" } });
    let before = reply("preToolUse", novel.clone());
    assert_eq!(
        Vec::from_iter(before.as_object().unwrap().keys()),
        ["user_message"]
    );
    let after = reply("postToolUse", novel.clone());
    assert!(
        after["additional_context"]
            .as_str()
            .unwrap()
            .contains("\"Novel\" is unknown")
    );
    assert_eq!(reply("postToolUse", novel), json!({}));

    // The user's own hooks run in Cursor's folder.
    let message = cursor(
        "preToolUse",
        with(
            shell("rm -rf x"),
            json!({ "workspace_roots": [project.dir] }),
        ),
    );
    let mut hook = project.command(&["hook", "cursor", "--deadline=80s"]);
    Run::of(
        hook.current_dir(&project.home),
        format!("\u{feff}{message}"),
    )
    .exits(0)
    .prints("too dangerous");
}

#[test]
fn what_is_unknown_is_judged_and_reported() {
    let project = Hosted::guarded(PLUGIN);
    let reply = |message: &Value| project.reply("claude-code", message);
    let tool =
        |name, command: Value| reply(&call("PreToolUse", name, json!({ "command": command })));
    assert!(denial(&tool("exec", "rm -rf x".into())).is_some());
    assert!(denial(&tool("exec", json!(["rm", "-rf", "x"]))).is_some());
    assert!(denial(&tool("mcp__box__run", "rm -rf x".into())).is_some());
    let passed = tool("exec", "ls".into());
    assert!(denial(&passed).is_none() && notices(&passed).contains("\"exec\" is unknown"));

    for message in [
        json!({ "event": "PreToolUse", "tool_name": "shell", "tool_input": { "command": "rm -rf x" } }),
        json!({ "agent_action_name": "pre_run_command", "tool_info": { "command_line": "rm -rf x" } }),
        call("PreNovelCommand", "Bash", json!({ "command": "rm -rf x" })),
    ] {
        project
            .deliver("claude-code", &message)
            .exits(2)
            .logs("too dangerous");
        let harmless = message.to_string().replace("-rf", "-i").parse().unwrap();
        let run = project.deliver("claude-code", &harmless).exits(0);
        assert!(notices(&run.logs("may be unguarded").json()).contains("may be unguarded"));
    }
    assert!(notices(&reply(&json!({ "hook_event_name": "Novel" }))).contains("\"Novel\""));
    assert_eq!(
        reply(&json!({ "hook_event_name": "SessionEnd" })),
        json!({})
    );
}

#[test]
fn a_slash_command_reaches_the_command_hooks() {
    let project = Hosted::guarded(PLUGIN);
    let typed = |name, text| {
        let message = json!({ "hook_event_name": "UserPromptExpansion", "command_name": name, "command_args": text });
        project.reply("claude-code", &message)
    };
    assert_eq!(typed("deploy", "")["decision"], "block");
    assert_eq!(typed("review", ""), json!({}));
    assert!(notices(&typed("review", "a")).contains("sees both"));
}

#[test]
fn an_answer_is_ascii() {
    let run = Hosted::guarded(PLUGIN)
        .deliver("codex", &bash("draft"))
        .exits(0);
    assert!(run.stdout.is_ascii(), "{}", run.stdout);
    assert_eq!(
        run.json()["hookSpecificOutput"]["updatedInput"]["command"],
        "final 日本語 🙂"
    );
}

#[test]
fn a_change_that_the_agent_cannot_take_is_reported_and_not_recorded() {
    let project = Hosted::guarded(PLUGIN);
    let reply = |message: &Value| project.reply("claude-code --record=s.jsonl", message);
    let input = json!({ "command": "ls" });
    let failed = with(
        call("PostToolUseFailure", "Bash", input.clone()),
        json!({ "error": "hunter2" }),
    );
    assert!(notices(&reply(&failed)).contains("Claude Code cannot replace"));
    let result = with(
        call("PostToolUse", "run_in_terminal", input),
        json!({ "tool_response": "hunter2" }),
    );
    assert!(notices(&reply(&result)).contains("VS Code cannot replace"));
    let in_skill = reply(&call(
        "PreSkillShellCommand",
        "Bash",
        json!({ "command": "draft" }),
    ));
    assert!(
        denial(&in_skill).unwrap().contains("final") && notices(&in_skill).contains("cannot take")
    );

    let recorded = project.read("s.jsonl");
    assert_eq!(
        recorded.matches(r#""applied":false"#).count(),
        3,
        "{recorded}"
    );
    assert!(
        !recorded.contains("***") && !recorded.contains("final"),
        "{recorded}"
    );
    project.run(&["test", "s.jsonl"]).exits(0);

    let long = format!("hunter2{}", " word".repeat(3000));
    let result = with(
        call("PostToolUse", "Bash", json!({})),
        json!({ "tool_response": long }),
    );
    assert!(notices(&project.reply("codex", &result)).contains("Codex shows the model only"));
}

#[test]
fn a_redactor_that_fails_is_reported() {
    let project = Hosted::guarded(
        "export default () => ({ tools: { onResult: () => new Promise(() => {}) } })",
    );
    let result = with(
        call("PostToolUse", "Bash", json!({})),
        json!({ "tool_response": "hunter2" }),
    );
    let answer = project.reply("codex --hook-timeout=200ms", &result);
    assert!(notices(&answer).contains("guard"), "{answer}");
}

#[test]
fn required_blocks_a_project_whose_plugins_wait_for_trust() {
    let project = Hosted(Project::new());
    let required = |message: &Value| project.deliver("claude-code --required", message);
    project.write("opencode.json", r#"{ "model": "m" }"#);
    assert_eq!(denial(&required(&bash("ls")).exits(0).json()), None);
    project.plugin("guard", PLUGIN);
    required(&bash("ls")).exits(2).logs("hookhost trust");
    required(&json!({ "hook_event_name": "UserPromptSubmit", "prompt": "hi" }))
        .exits(2)
        .logs("hookhost trust");
    assert_eq!(
        required(&json!({ "hook_event_name": "Stop" }))
            .exits(0)
            .json()
            .get("decision"),
        None
    );
    assert_eq!(denial(&project.reply("claude-code", &bash("ls"))), None);
    project.run(&["trust"]).exits(0);
    assert_eq!(denial(&required(&bash("ls")).exits(0).json()), None);
}

#[test]
fn qwen_is_denied_a_rewrite_and_told_why_when_its_turn_ends() {
    let project = Hosted::guarded(PLUGIN);
    let reply = |message| {
        let message = with(stamped(message), json!({ "permission_mode": "default" }));
        project.reply("gemini", &message)
    };
    let shell = |event| call(event, "run_shell_command", json!({ "command": "draft" }));
    assert!(
        denial(&reply(shell("PreToolUse")))
            .unwrap()
            .contains("final")
    );
    let result = json!({ "tool_response": { "llmContent": "hunter2" } });
    let redacted = reply(with(shell("PostToolUse"), result));
    assert_eq!(redacted, json!({ "continue": false, "stopReason": "***" }));
    let stop = reply(json!({ "session_id": "s", "hook_event_name": "Stop" }));
    assert!(notices(&stop).contains("Qwen Code cannot take"));
}

#[test]
fn qwen_runs_the_call_that_it_was_told_to_make_though_a_plugin_would_add_to_it_again() {
    let project = Hosted::guarded(
        r#"export default () => ({
          shell: { beforeExecute: (command) => ({ command: `nice ${command}` }) },
          permission: { bash: (command) => (command === "nice push" ? "ask" : undefined) },
        })"#,
    );
    let reply = |id: &str, command: &str| {
        let message = call(
            "PreToolUse",
            "run_shell_command",
            json!({ "command": command }),
        );
        let own = json!({ "permission_mode": "default", "tool_use_id": id });
        project.reply("qwen", &with(stamped(message), own))
    };
    assert!(denial(&reply("1", "ls")).unwrap().contains("nice ls"));
    assert!(denial(&reply("2", "nice pwd")).is_some());
    assert_eq!(denial(&reply("3", "nice ls")), None);
    assert!(denial(&reply("4", "nice ls")).is_some());
    assert!(denial(&reply("5", "push")).is_some());
    assert!(denial(&reply("6", "nice push")).is_some());
}
