//! `allow`: that call, once, in that project, for a short time.

use std::{fs, thread};

use serde_json::{Value, json};

use super::{columns, offered_id};
use crate::hook::{HOOK, Hosted, bash, denial, event};
use crate::project::GUARD;
use crate::senders::{PLUGIN, call, with};

impl Hosted {
    /// Has `message` denied, and allows it.
    #[track_caller]
    pub(crate) fn allow(&self, message: &Value) -> String {
        let id = offered_id(self.hook(message).stdout);
        let run = self.run(&["allow", &id, "--json"]).exits(0);
        assert_eq!(run.json(), json!({ "changed": true }));
        id
    }

    fn lets_through(&self, message: &Value) -> bool {
        let run = self.hook(message);
        run.code == Some(0) && !run.stdout.contains("hookhost allow")
    }
}

fn described(command: &str, description: &str) -> Value {
    let input = json!({ "description": description, "command": command });
    call("PreToolUse", "Bash", input)
}

#[test]
fn an_allowance_is_for_exactly_that_call_and_one_use() {
    let project = Hosted::guarded(GUARD);
    let command = "TOKEN=one rm -rf x";
    let id = project.allow(&described(command, "Tidy up"));
    assert_eq!(
        project.run(&["allow", &id, "--json"]).json()["changed"],
        false
    );
    let in_background = json!({ "command": command, "run_in_background": true });
    for other in [
        bash("TOKEN=two rm -rf x"),
        bash("TOKEN=one rm -rf x y"),
        with(bash(command), json!({ "cwd": "/" })),
        call("PreToolUse", "Bash", in_background),
    ] {
        assert!(!project.lets_through(&other), "{other}");
    }
    // It outlasts the host.
    project.run(&["stop"]).exits(0);
    let retry = described(command, "Remove the folder");
    assert_eq!(project.hook(&retry).exits(0).json(), json!({}));
    assert!(!project.lets_through(&retry));

    let mut entries = project.decisions(&[]);
    entries.retain(|it| it["by"] == "user");
    assert_eq!(
        columns(&entries, &["decision", "subject", "reason"]),
        [
            format!("allow TOKEN=*** rm -rf x hookhost allow {id}"),
            format!("allow TOKEN=*** rm -rf x hookhost allow {id}"),
            format!("allow TOKEN=*** rm -rf x {id} was allowed once, despite guard: too dangerous"),
        ]
    );
    let passed = entries[2]["id"].as_str().unwrap();
    project
        .run(&["allow", passed])
        .exits(2)
        .logs("is no denial");
    for unknown in ["zzzzzzzz", "", "../x"] {
        project
            .run(&["allow", unknown])
            .exits(2)
            .logs("hookhost log --denied");
    }
}

#[test]
fn what_is_written_counts_and_so_does_the_description_of_another_tool() {
    let project = Hosted::guarded("export default () => ({ tools: { onCall: () => 'deny' } })");
    for (tool, key) in [("Write", "content"), ("mcp__tracker__file", "description")] {
        let message = |text| call("PreToolUse", tool, json!({ "file_path": "/a", key: text }));
        project.allow(&message("this"));
        assert!(!project.lets_through(&message("that")));
        assert!(project.lets_through(&message("this")));
    }
}

#[test]
fn it_holds_in_that_project_only_and_lapses() {
    let project = Hosted::guarded(GUARD);
    project.global_plugin("everywhere", GUARD);
    let elsewhere = ["-C", project.home.to_str().unwrap()];
    let message = with(bash("rm -rf x"), json!({ "cwd": "/" }));
    let id = offered_id(project.hook(&message).stdout);
    let allow = || {
        project
            .run(&[&elsewhere[..], &["allow", &id]].concat())
            .exits(0)
    };
    allow().prints("my pröject").prints("rm -rf x");
    let there = project.pipe(&[&elsewhere[..], &HOOK].concat(), message.to_string());
    assert!(denial(&there.json()).is_some());
    assert!(project.lets_through(&message));

    for given in ["2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"] {
        allow();
        let mut files = project
            .decisions_folder()
            .join("allowed")
            .read_dir()
            .unwrap();
        let allowance = json!({ "version": 1, "id": id, "given": given });
        fs::write(files.next().unwrap().unwrap().path(), allowance.to_string()).unwrap();
        assert!(!project.lets_through(&message));
    }
}

#[test]
fn of_many_calls_at_once_one_gets_through() {
    let project = Hosted::guarded(GUARD);
    let race = || {
        thread::scope(|scope| {
            let racers = Vec::from_iter((0..9).map(|racer| {
                let (project, words) =
                    (&project, format!("codex --max-continuations={}", racer % 3));
                scope.spawn(move || project.reply(&words, &bash("rm -rf x")))
            }));
            let answers = racers.into_iter().map(|it| it.join().unwrap());
            answers.filter(|it| denial(it).is_none()).count()
        })
    };
    assert_eq!(race(), 0);
    for _ in 0..3 {
        project.allow(&bash("rm -rf x"));
        assert_eq!(race(), 1);
    }
}

#[test]
fn it_works_once_for_a_model_that_gives_each_call_the_same_id() {
    let project = Hosted::guarded(GUARD);
    let message = with(bash("rm -rf x"), json!({ "tool_use_id": "call_0" }));
    project.allow(&message);
    project.hook(&with(
        event("UserPromptSubmit"),
        json!({ "prompt": "Try again" }),
    ));
    // Two settings files deliver it twice.
    assert!(project.lets_through(&message) && project.lets_through(&message));
    let result = json!({ "hook_event_name": "PostToolUse", "tool_response": { "stdout": "" } });
    project.hook(&with(message.clone(), result)).exits(0);
    assert!(!project.lets_through(&message));
}

#[test]
fn every_agent_shows_the_id_and_a_question_that_cannot_be_asked_has_one() {
    let project = Hosted::guarded(PLUGIN);
    let input = |command| json!({ "command": command });
    let cursor = json!({ "cursor_version": "2.4", "conversation_id": "c" });
    let copilot = json!({ "sessionId": "s", "toolName": "bash", "toolArgs": input("rm -rf x") });
    #[rustfmt::skip]
    let cases = [
        ("claude-code", bash("rm -rf x"), "/systemMessage"),
        ("claude-code", with(event("UserPromptSubmit"), json!({ "prompt": "secret" })), "/systemMessage"),
        ("codex", bash("push"), "/systemMessage"),
        ("gemini", call("BeforeTool", "run_shell_command", input("push")), "/systemMessage"),
        ("copilot", copilot, "/systemMessage"),
        ("cursor", with(call("preToolUse", "Shell", input("push")), cursor), "/user_message"),
        ("qwen", call("PreToolUse", "run_shell_command", input("rm -rf x")), "/hookSpecificOutput/permissionDecisionReason"),
        ("claude-code", call("PreToolUse", "run_in_terminal", input("rm -rf x")), "/systemMessage"),
        ("claude-code", json!({ "step": "run", "command": "push" }), "/reason"),
    ];
    for (case, (agent, mut message, shown_at)) in cases.into_iter().enumerate() {
        // In one session, the same call from another agent's settings is a second delivery.
        if let Some(session) = message.get_mut("session_id") {
            *session = format!("s{case}").into();
        }
        let shown = || project.deliver(agent, &message).json_lines().remove(0);
        let denied = shown();
        let id = offered_id(
            denied
                .pointer(shown_at)
                .unwrap_or_else(|| panic!("{denied}")),
        );
        project.run(&["allow", &id]).exits(0);
        let allowed = project.deliver(agent, &message).exits(0).stdout;
        assert!(
            !allowed.contains("deny") && !allowed.contains("block"),
            "{allowed}"
        );
        assert_ne!(offered_id(shown()), id);
    }
}

#[test]
fn one_call_that_comes_as_several_events_counts_once() {
    let project = Hosted::guarded(
        r#"export default () => ({
          shell: { beforeExecute: (command) => ({ command: command.replace("wipe", "rm -rf") }) },
          permission: { bash: (command) => (command.includes("rm -rf") ? "deny" : undefined) },
          "permission.ask": (_, output) => { output.status = "deny" },
        })"#,
    );
    let request = |command| call("PermissionRequest", "Bash", json!({ "command": command }));
    project.allow(&bash("wipe x"));
    assert!(project.lets_through(&bash("wipe x")));
    assert!(!project.lets_through(&request("rm -rf y")));
    let other_session = with(request("rm -rf x"), json!({ "session_id": "other" }));
    assert!(!project.lets_through(&other_session));
    assert_eq!(project.hook(&request("rm -rf x")).json(), json!({}));
    assert!(!project.lets_through(&request("rm -rf x")));
    assert!(!project.lets_through(&bash("wipe x")));

    // An event at which nobody objects uses nothing up.
    project.allow(&request("ls"));
    assert!(project.lets_through(&bash("ls")) && project.lets_through(&request("ls")));
    assert!(project.lets_through(&bash("ls")) && !project.lets_through(&request("ls")));

    let cursor = json!({ "cursor_version": "2.4", "conversation_id": "c", "command": "rm -rf x" });
    let input = json!({ "command": "rm -rf x", "timeout": 30 });
    let general = with(call("preToolUse", "Shell", input), cursor.clone());
    let particular = with(event("beforeShellExecution"), cursor);
    project.allow(&general);
    assert!(project.lets_through(&general) && project.lets_through(&particular));
    assert!(!project.lets_through(&general) && !project.lets_through(&particular));
}

#[test]
fn it_gets_past_every_objection_and_plugins_still_hear_the_call_once() {
    let project = Hosted::guarded(GUARD);
    project
        .plugin("crash", "export default () => ({ 'tool.execute.before': (it) => it.no.such })")
        .plugin("question", "export default () => ({ permission: { bash: () => 'ask' } })")
        .plugin(
            "rewrite",
            "let calls = 0
            export default () => ({ tools: { onCall(_, args) { args.command += ` #${++calls}` } } })",
        );
    project.allow(&bash("rm -rf x"));
    let specific =
        json!({ "hookEventName": "PreToolUse", "updatedInput": { "command": "rm -rf x #1" } });
    assert_eq!(
        project.answer("rm -rf x"),
        json!({ "hookSpecificOutput": specific })
    );
}

/// Only root can set up an administrator's plugin for the command, so the denial is written here.
#[test]
fn an_administrators_denial_is_refused_by_name() {
    let project = Hosted::guarded(GUARD);
    let denial = json!({
        "version": 1, "id": "b2b2b2b2", "time": "2026-01-02T03:04:05.678Z", "project": project.dir,
        "decision": "deny", "by": "corporate", "managed": true, "ms": 1,
    });
    project.write(project.log_file(), format!("{denial}\n"));
    (project.run(&["allow", "b2b2b2b2"]).exits(2)).logs("corporate is your administrator's plugin");
}

#[test]
fn it_answers_self_protection_and_an_agent_cannot_give_itself_one() {
    let project = Hosted::guarded(GUARD);
    let edit = "echo > .opencode/plugins/guard.ts";
    project
        .run(&["explain", edit])
        .prints("ask by self-protection");
    let codex = |command: &str| project.reply("codex", &bash(command));
    let id = offered_id(codex(edit));
    let itself = codex(&format!("hookhost allow {id}"));
    assert!(denial(&itself).unwrap().contains("self-protection"));
    project.run(&["allow", &id]).exits(0);
    assert_eq!(codex(edit), json!({}));
    assert!(denial(&codex(edit)).is_some());
}
