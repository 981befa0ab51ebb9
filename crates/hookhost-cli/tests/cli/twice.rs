//! A message that comes by two hooks is heard once, and an action that is taken twice is heard twice.

use std::thread;

use serde_json::{Value, json};

use crate::hook::{Hosted, bash, denial};
use crate::senders::{call, notices, with};

const EARS: &str = r#"import { appendFileSync } from "node:fs"
const hear = (what) => void appendFileSync("heard", `${process.pid} ${what}\n`)
export default () => ({
  shell: { async beforeExecute(command) {
    hear(command)
    await new Promise((resolve) => setTimeout(resolve, 30))
    return command === "rm" ? "deny" : command.startsWith("ls") ? { command: `${command} -a` } : undefined
  } },
  "chat.message": async () => hear("prompt"),
})"#;

fn heard(project: &Hosted) -> Vec<String> {
    let lines = project.read("heard");
    (lines
        .lines()
        .map(|line| line.split_once(' ').unwrap().1.into()))
    .collect()
}

fn identified(command: &str, id: &str) -> Value {
    with(bash(command), json!({ "tool_use_id": id }))
}

#[test]
fn the_id_tells_a_second_delivery_from_a_second_call() {
    let project = Hosted::guarded(EARS);
    for (command, id) in [("rm", "1"), ("rm", "1"), ("rm", "2"), ("pwd", "2")] {
        let answer = project.reply("claude-code", &identified(command, id));
        assert_eq!(denial(&answer).is_some(), command == "rm");
    }
    for _without_an_id in 0..2 {
        project.reply("claude-code", &bash("cat"));
    }
    assert_eq!(heard(&project), ["rm", "rm", "pwd", "cat", "cat"]);

    project.plugin("guard", &EARS.replace(r#""rm""#, r#""pwd" || false"#));
    assert!(denial(&project.reply("claude-code", &identified("pwd", "2"))).is_some());
}

#[test]
fn hooks_with_different_flags_meet_at_one_host_for_the_whole_session() {
    let project = Hosted::guarded(EARS);
    let mut told = 0;
    for id in 0..6 {
        let (project, message) = (&project, &identified("rm", &id.to_string()));
        let answers = thread::scope(|scope| {
            let words = ["codex", "codex --hook-timeout=70s", "codex --required"];
            let hooks = words.map(|words| scope.spawn(move || project.reply(words, message)));
            hooks.map(|hook| hook.join().unwrap())
        });
        assert!(
            answers.iter().all(|answer| denial(answer).is_some()),
            "{answers:?}"
        );
        told += usize::from(
            answers
                .iter()
                .any(|it| notices(it).contains("set up twice")),
        );
    }
    let lines = project.read("heard");
    assert_eq!(lines, lines.split_inclusive('\n').next().unwrap().repeat(6));
    assert_eq!(told, 1);
}

#[test]
fn a_later_hook_in_another_form_does_not_rewrite_the_rewrite() {
    let project = Hosted::guarded(EARS);
    let own = |time: u64| json!({ "sessionId": "s", "timestamp": time, "toolName": "bash", "toolArgs": { "command": "ls" } });
    let borrowed = call("PreToolUse", "Bash", json!({ "command": "ls -a" }));
    let borrowed = with(borrowed, json!({ "timestamp": "1970-01-01T00:00:01.500Z" }));
    for (words, message) in [
        ("copilot", own(1500)),
        ("claude-code --offline", borrowed),
        ("copilot", own(1501)),
    ] {
        assert_eq!(
            project.reply(words, &message)["modifiedArgs"],
            json!({ "command": "ls -a" })
        );
    }
    assert_eq!(heard(&project), ["ls", "ls"]);
}

#[test]
fn without_an_id_the_turn_or_the_settings_tell() {
    let project = Hosted::guarded(EARS);
    let prompt = |turn| json!({ "session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": "go", "turn_id": turn });
    let at_once = |words: [&str; 2], message: &Value| {
        let project = &project;
        thread::scope(|scope| {
            drop(words.map(|words| scope.spawn(move || project.reply(words, message))))
        });
    };
    at_once(["codex"; 2], &prompt("1"));
    at_once(["codex"; 2], &prompt("2"));
    let shell = with(
        call("preToolUse", "Shell", json!({ "command": "pwd" })),
        json!({ "cursor_version": "2" }),
    );
    for _twice in 0..2 {
        at_once(["cursor", "claude-code"], &shell);
    }
    assert_eq!(heard(&project), ["prompt", "prompt", "pwd", "pwd"]);
}
