//! Agents and tools that hookhost does not know, in the forms that their documentation gives.

use serde_json::{Value, json};

use crate::hook::{Hosted, denial};
use crate::senders::{call, notices};

const GUARD: &str = r#"export default () => ({
  permission: {
    read: (path) => (path.endsWith(".env") ? "deny" : undefined),
    edit: (path) => (path.endsWith(".pem") ? "deny" : undefined),
  },
  "tool.execute.before": async ({ tool }, { args }) => {
    if (tool !== "bash") return
    if (args.command.includes("rm -rf") || args.workdir === "/vault") throw new Error("too dangerous")
    if (args.command === "draft") args.command = "final"
  },
})"#;

fn harmless(message: &Value) -> Value {
    let swaps = [
        ("-rf", "-i"),
        (".env", ".txt"),
        (".pem", ".env"),
        ("/vault", "/"),
    ];
    let text = (swaps.iter()).fold(message.to_string(), |text, (bad, ok)| text.replace(bad, ok));
    text.parse().unwrap()
}

#[test]
fn an_unknown_tools_commands_and_files_are_judged_wherever_it_keeps_them() {
    let project = Hosted::guarded(GUARD);
    for (tool, input) in [
        ("exec", json!(r#"{"command":"rm -rf x"}"#)),
        ("exec", json!({ "args": { "command": "rm -rf x" } })),
        ("exec", json!({ "commands": ["ls", "rm -rf x"] })),
        (
            "exec",
            json!({ "steps": [{ "cmd": "ls" }, { "cmd": "rm -rf x" }] }),
        ),
        ("exec", json!({ "script": "rm -rf x" })),
        ("exec", json!({ "command": "ls", "workdir": "/vault" })),
        ("Create", json!({ "file_path": "a.pem", "content": "x" })),
        ("Unlink", json!({ "path": "a.pem", "diff": "" })),
        ("fs_write", json!({ "command": "create", "path": "a.pem" })),
        ("Show", json!({ "file_path": "a.env" })),
        (
            "fs_read",
            json!({ "operations": [{ "path": "a" }, { "path": "a.env" }] }),
        ),
    ] {
        let message = call("PreToolUse", tool, input);
        let answer = project.reply("claude-code", &message);
        assert!(denial(&answer).is_some(), "{message}");
        // Not every agent that sends Claude Code's message reads its reply.
        assert_eq!(answer["decision"], "block", "{message}");
        let answer = project.reply("claude-code", &harmless(&message));
        assert!(
            denial(&answer).is_none() && notices(&answer).contains(tool),
            "{message}: {answer}"
        );
    }
    let reply = |input| project.reply("claude-code", &call("PreToolUse", "exec", input));
    assert_eq!(reply(json!({ "plan": "rm -rf x" })), json!({}));
    assert_eq!(
        reply(json!({ "a/b": [{ "cmd": "draft" }] }))["hookSpecificOutput"]["updatedInput"],
        json!({ "a/b": [{ "cmd": "final" }] })
    );
    assert!(denial(&reply(json!({ "command": ["draft"] }))).is_some());
}

#[test]
fn an_unknown_sender_is_denied_in_every_way_that_agents_take() {
    let project = Hosted::guarded(GUARD);
    let commands = json!({ "commands": ["ls", "rm -rf x"] });
    for message in [
        // Kiro has Cursor's name for the event, but takes only status 2 for a denial.
        call(
            "preToolUse",
            "execute_bash",
            json!({ "command": "rm -rf x" }),
        ),
        call(
            "preToolUse",
            "write",
            json!({ "command": "create", "path": "a.pem" }),
        ),
        call(
            "preToolUse",
            "read",
            json!({ "operations": [{ "path": "a.env" }] }),
        ),
        json!({ "hookName": "tool_call", "tool_call": { "name": "run_commands", "input": commands } }),
        json!({ "event": "PreToolUse", "working_dir": "/vault", "tool_input": { "command": "ls" } }),
    ] {
        let answer = project.deliver("claude-code", &message).exits(2).json();
        assert_eq!(answer["cancel"], true, "{message}");
        let answer = project.reply("claude-code", &harmless(&message));
        assert!(notices(&answer).contains("may be unguarded"), "{message}");
    }
}

#[test]
fn copilot_needs_no_session() {
    let message = json!({ "timestamp": 1, "cwd": "", "prompt": "hello" });
    assert_eq!(Hosted::guarded(GUARD).reply("copilot", &message), json!({}));
}
