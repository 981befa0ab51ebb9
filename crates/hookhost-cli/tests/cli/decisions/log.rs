//! What is logged, how it is shown, and what the file survives.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::thread;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{columns, offered_id};
use crate::hook::{HOOK, Hosted, bash, denial, event};
use crate::project::{GUARD, Project, Run};
use crate::senders::{PLUGIN, call, with};

fn append(project: &Project, bytes: impl AsRef<[u8]>) {
    let file = File::options().append(true).open(project.log_file());
    file.unwrap().write_all(bytes.as_ref()).unwrap();
}

#[test]
fn each_call_is_logged_with_who_decided_and_why() {
    let project = Hosted::guarded(PLUGIN);
    project.run(&["log"]).exits(0).logs("No decisions");
    project.hook(&event("SessionStart")).exits(0);
    let id = offered_id(project.answer("rm -rf x"));
    project.answer("ls");
    project.answer("push");
    let gemini = call(
        "BeforeTool",
        "run_shell_command",
        json!({ "command": "push" }),
    );
    project.reply("gemini", &with(gemini, json!({ "session_id": "g" })));
    let fetch = json!({ "url": "https://example.com/a", "prompt": "Sum it up" });
    project
        .hook(&call("PreToolUse", "WebFetch", fetch))
        .exits(0);
    project.hook(&call("PreToolUse", "Read", json!({ "file_path": "/a/b" })));

    let entries = project.decisions(&[]);
    let keys = [
        "agent", "session", "tool", "subject", "decision", "by", "reason", "cause",
    ];
    assert_eq!(
        columns(&entries, &keys),
        [
            "claude-code s bash rm -rf x deny guard too dangerous policy",
            "claude-code s bash ls allow - - -",
            "claude-code s bash push ask guard really? policy",
            "gemini g bash push deny guard really? policy",
            "claude-code s webfetch https://example.com/a allow - - -",
            "claude-code s read /a/b allow - - -",
        ]
    );
    assert_eq!(entries[0]["id"], id);
    assert!(entries[0]["ms"].as_f64().unwrap() > 0.0);
    assert!(entries[0].get("key").is_none());
    let time = humantime::parse_rfc3339(entries[0]["time"].as_str().unwrap());
    assert!(time.unwrap().elapsed().unwrap().as_secs() < 3600);

    let count = |flags: &[&str]| project.decisions(flags).len();
    assert_eq!(count(&["--denied"]), 2);
    assert_eq!(count(&["--denied", "--session", "s"]), 1);
    assert_eq!(count(&["--since", "1d"]), 6);
    assert_eq!(count(&["--since", "1000years"]), 6);
    assert_eq!(count(&["--since", "2020-01-31"]), 6);
    assert_eq!(count(&["--since", "1ms"]), 0);
    project
        .run(&["log", "--since", "soon"])
        .exits(2)
        .logs("such as 30m");
    (project.run(&["log", "--denied"]).exits(0))
        .prints("claude-code, session s")
        .prints(&id)
        .prints("bash  rm -rf x\n      guard: too dangerous");

    let elsewhere = project.home.to_str().unwrap();
    assert_eq!(count(&["-C", elsewhere]), 0);
    assert_eq!(count(&["-C", elsewhere, "--all"]), 6);
}

#[test]
fn a_crash_and_a_failure_to_ask_are_told_from_a_policy() {
    let typo = "export default () => ({ permission: { bash: (c) => c.includs('x') } })";
    let project = Hosted::guarded(typo);
    project.answer("ls");
    project.run(&["trust", "--revoke"]).exits(0);
    project
        .deliver("claude-code --required", &bash("pwd"))
        .exits(2);
    project
        .deliver("claude-code --no-such-flag", &bash("pwd"))
        .exits(2);
    project.pipe(&["hook", "codex"], "{").exits(2);
    project
        .deliver("claude-code --no-such-flag", &event("Stop"))
        .exits(0);

    let entries = project.decisions(&["--denied"]);
    assert_eq!(
        columns(&entries, &["agent", "subject", "by", "cause"]),
        [
            "claude-code ls guard crash",
            "claude-code pwd hookhost failure",
            "claude-code - hookhost failure",
            "codex - hookhost failure",
        ]
    );
    (project.run(&["log"]))
        .prints("guard crashed")
        .prints("hookhost could not ask the plugins: this project has plugins but is not trusted");
    let failure = entries[1]["id"].as_str().unwrap();
    project
        .run(&["allow", failure])
        .exits(2)
        .logs("could not be asked");
}

#[test]
fn a_reason_is_shown_in_paragraphs_and_names_its_plugin_once() {
    let project = Hosted::guarded(
        r"export default () => ({ tools: { onCall() { throw Error('guard: No.\n\nRule: a\nb') } } })",
    );
    project.answer("ls");
    (project.run(&["log"])).prints("ls\n      guard: No.\n        Rule: a\\nb\n");
    (project.run(&["explain", "ls"])).prints("deny by guard: No.\n  Rule: a\\nb\n");
}

#[test]
fn the_list_of_denials_points_to_questions_that_may_have_reached_nobody() {
    let project = Hosted::guarded(PLUGIN);
    project.answer("push");
    let run = project.run(&["log", "--denied"]).exits(0);
    assert_eq!(run.logs("also asked about 1 call").stdout, "");
}

#[test]
fn a_slow_guard_is_noted() {
    let slow = "export default () => ({ permission: { bash: () => Bun.sleep(300) } })";
    let project = Hosted::guarded(slow);
    project.answer("ls");
    let line: Value = project.read(project.log_file()).parse().unwrap();
    assert!(line["slow"]["guard"].as_f64().unwrap() >= 290.0, "{line}");
}

#[test]
fn doctors_message_is_judged_but_leaves_no_trace() {
    let project = Hosted::guarded(GUARD);
    let marker = || {
        let hosts = project.home.join(".local/state/hookhost/hosts");
        let place = hosts.read_dir().unwrap().next().unwrap().unwrap();
        place.path().join("claude-code.called")
    };
    let probe = with(
        bash("rm -rf x"),
        json!({ "session_id": "hookhost-doctor-1" }),
    );
    assert!(denial(&project.hook(&probe).json()).is_some());
    assert!(!marker().exists() && !project.log_file().exists());
    project.hook(&event("SessionStart")).exits(0);
    assert!(marker().exists());
}

#[test]
fn follow_shows_new_decisions_also_once_the_log_is_set_aside() {
    let project = Hosted::guarded(GUARD);
    let mut follower = project.spawn(&["log", "--follow", "--json"]);
    for command in ["first", "second", "third"] {
        project.answer(command);
        assert_eq!(
            follower.line().parse::<Value>().unwrap()["subject"],
            command
        );
        append(&project, " ".repeat((8 << 20) - 4096) + "\n");
    }
    follower.signal(Signal::INT);
    assert_eq!(follower.wait().exits(130).stdout, "");
}

#[test]
fn many_writers_lose_nothing_while_the_log_is_set_aside_and_stays_private() {
    let project = Hosted::guarded(GUARD);
    project.answer("first");
    append(&project, " ".repeat((8 << 20) - (512 << 10) - 4000) + "\n");
    thread::scope(|scope| {
        for writer in 0..4 {
            let project = &project;
            // Other flags give each a host of its own.
            let words = format!("claude-code --max-continuations={writer}");
            scope.spawn(move || {
                for call in 0..10 {
                    project.reply(&words, &bash(&format!("echo {writer} {call}")));
                }
            });
        }
    });
    let entries = project.decisions(&[]);
    for key in ["id", "subject"] {
        assert_eq!(BTreeSet::from_iter(columns(&entries, &[key])).len(), 41);
    }
    let folder = project.decisions_folder();
    assert_eq!(
        folder.metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    for name in ["log.jsonl", "log.old.jsonl"] {
        let file = folder.join(name).metadata().unwrap();
        assert_eq!(file.permissions().mode() & 0o777, 0o600);
        assert!(file.len() <= 8 << 20);
    }
}

#[test]
fn a_torn_line_or_a_later_format_harms_no_other() {
    let project = Hosted::guarded(GUARD);
    project.answer(r#"echo é {"version":"#);
    let line = fs::read(project.log_file()).unwrap();
    append(&project, "{\"version\":2,\"id\":[]}\n");
    // A kill can cut a line anywhere, inside a character too.
    for end in 0..line.len() {
        append(&project, [&line[..end], &line].concat());
    }
    append(&project, &line[..40]);
    let id = offered_id(project.answer("rm -rf x"));
    let run = project
        .run(&["log", "--json"])
        .exits(0)
        .logs("a later release logged 1 decision");
    assert_eq!(run.json_lines().len(), line.len() + 2);
    project.run(&["allow", &id]).exits(0);
}

#[test]
fn a_log_that_cannot_be_written_changes_no_verdict() {
    let project = Hosted::guarded(GUARD);
    let (folder, file) = (project.decisions_folder(), project.log_file());
    let judges = || {
        let answer = project.answer("rm -rf x");
        assert_eq!(denial(&answer), Some("too dangerous (guard)"));
        assert!(!answer.to_string().contains("hookhost allow"), "{answer}");
        assert_eq!(project.answer("ls"), json!({}));
    };
    project.write(&folder, "in the folder's place");
    judges();
    fs::remove_file(&folder).unwrap();
    fs::create_dir(&folder).unwrap();
    symlink("/dev/full", &file).unwrap();
    judges();
    fs::remove_file(&file).unwrap();
    Run::of(project.program("mkfifo").arg(&file), "").exits(0);
    judges();
    project.run(&["log"]).exits(2).logs("no regular file");

    fs::remove_file(&file).unwrap();
    project.answer("ls");
    assert_eq!(project.decisions(&[]).len(), 1);
    assert_eq!(project.log().matches("cannot log decisions").count(), 1);
}

#[test]
fn a_limit_on_the_size_of_files_changes_no_verdict() {
    let project = Hosted::guarded(GUARD);
    project.write(project.log_file(), "\n".repeat(4 << 20));
    let mut limited = project.program("sh");
    limited.args(["-c", r#"ulimit -f 2048; exec "$@""#, "sh"]);
    limited.arg(env!("CARGO_BIN_EXE_hookhost")).args(HOOK);
    let mut answer = |command| {
        Run::of(&mut limited, bash(command).to_string())
            .exits(0)
            .json()
    };
    assert_eq!(answer("ls"), json!({}));
    assert_eq!(denial(&answer("rm -rf x")), Some("too dangerous (guard)"));
    assert!(project.decisions(&[]).is_empty());
}

#[test]
fn with_no_log_guards_judge_and_nothing_is_kept() {
    let project = Hosted::guarded(GUARD);
    let message = bash("rm -rf x");
    let answer = project.reply("claude-code --no-log", &message);
    assert_eq!(denial(&answer), Some("too dangerous (guard)"));
    assert!(!answer.to_string().contains("hookhost allow"), "{answer}");
    let broken = ["hook", "claude-code", "--no-log", "--typo"];
    project.pipe(&broken, message.to_string()).exits(2);
    let mut forwarder = project.spawn(&["serve", "--nested-only", "--remember-guards", "--no-log"]);
    let params = crate::project::bash("rm -rf x");
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "dispatch", "params": params });
    assert_eq!(forwarder.ask(&request)["result"]["reason"], "too dangerous");
    assert!(!project.log_file().exists());

    project.answer("ls");
    assert_eq!(project.decisions(&[]).len(), 1);
}

#[test]
fn characters_that_steer_a_terminal_are_shown_escaped() {
    let quoting = "export default () => ({ tools: { onCall(_, it) { throw Error(it.command) } } })";
    let project = Hosted::guarded(quoting);
    let odd = "a\u{1b}[2J\r\n\u{9b}\u{7f}\u{202e}\u{200f}\u{2028}\u{e0041}b";
    let message = with(bash(odd), json!({ "session_id": odd }));
    let id = offered_id(project.hook(&message).json());
    for args in [
        &["log"][..],
        &["log", "--json"],
        &["allow", &id],
        &["explain", odd],
    ] {
        let shown = project.run(args).exits(0).stdout;
        let is_safe = |it: char| matches!(it, '\n' | ' '..='~' | 'ö' | 'µ');
        assert!(shown.chars().all(is_safe), "{shown:?}");
    }
    project.run(&["log"]).prints(r"a\u{1b}[2J\r\n");
    assert_eq!(project.decisions(&[])[0]["subject"], odd);
}
