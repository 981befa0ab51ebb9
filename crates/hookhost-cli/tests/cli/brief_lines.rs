//! The short forms of a session: lists of commands and named folders. And slips in any form.

use serde_json::json;

use crate::project::{GUARD, Project, jsonl};

#[test]
fn each_listed_command_is_a_test_of_its_own() {
    let project = Project::new();
    let lines = [
        json!({ "bash": ["rm -rf a", "ls", "sudo rm -rf b"], "expect": "deny" }),
        json!({ "bash": "pwd", "expect": "none" }),
        json!({ "name": "why", "bash": ["rm -rf c"], "expect": { "reason": "safe" } }),
    ];
    project.plugin("guard", GUARD);
    let run = project.pipe(&["test", "-"], jsonl(&lines)).exits(1);
    run.prints(":1  ls\n")
        .prints(":3  why: rm -rf c\n")
        .prints("3 passed, 2 failed");
    let answers = project.replay(&lines[..1]);
    let decisions = Vec::from_iter(answers.iter().map(|it| &it["decision"]));
    assert_eq!(decisions, ["deny", "none", "deny"]);
}

#[test]
fn named_folders_stay_one_word_of_a_command_in_any_quotes() {
    let mut project = Project::new();
    project.home.push("it's \"$HOME\" `x`");
    std::fs::create_dir(&project.home).unwrap();
    let reader = r#"export default () => ({ shell: {
      beforeExecute: (_, { commands }) => ({ decision: "ask", reason: commands.find((it) => it.program === "cat").args.join("|") }),
    } })"#;
    project.plugin("reader", reader).write("src/a", "");
    let commands = [
        "cat {dir:home}/a {dir:project}",
        "cat '{dir:home}/a' \"{dir:project}\"",
        "cat \"{dir:home}/a\" '{dir:project}'",
        "echo \"$(cat {dir:home}/a {dir:project})\"",
    ];
    let lines =
        jsonl(&[json!({ "bash": commands, "expect": { "reason": "{dir:home}/a|{dir:project}" } })]);
    let run = project.pipe(&["test", "-C", "src", "-"], lines);
    run.exits(0).prints("4 passed");

    let output = json!({ "{dir:project}": ["{dir:home}", "{dir:path}"] });
    let answers = project.replay(&[json!({ "hook": "chat.params", "output": output })]);
    let filled = &answers[0]["output"][project.dir.to_str().unwrap()];
    assert_eq!(*filled, json!([project.home, "{dir:path}"]));
}

#[test]
fn a_slip_is_named_with_its_line_and_the_nearest_key() {
    for (line, fix) in [
        (r#"{"bahs":"ls","expect":"deny"}"#, "mean `bash`"),
        (r#"{"hok":"event"}"#, "mean `hook`"),
        (r#"{"bash":"ls","expcet":"deny"}"#, "mean `expect`"),
        (r#"{"bash":"ls","expect":"denied"}"#, r#""ask" or "deny""#),
        (r#"{"bash":[],"expect":"deny"}"#, "a list of commands"),
        (r#"{"bash":"ls","expect":{"reasn":"x"}}"#, "mean `reason`"),
        (r#"{"bash":"ls {dir:projct}"}"#, "mean `{dir:project}`"),
        (r#"{"tool":"t","arg":{}}"#, "mean `args`"),
        (r#"{"tool":"t","sessionId":"s"}"#, "mean `sessionID`"),
        (r#"{"tool":"t","reply":{}}"#, "mean `replies`"),
        (r#"{"replies":{"clinet":{}}}"#, "mean `client`"),
        (
            r#"{"replies":{"client":{"session.gte":{"data":1}}}}"#,
            "mean `session.get`",
        ),
        (
            r#"{"replies":{"client":{"session.get":{"dat":1}}}}"#,
            "mean `data`",
        ),
        (
            r#"{"replies":{"client":{"session.get":1}}}"#,
            r#"write {"data""#,
        ),
        (
            r#"{"replies":{"$":{"ls":{"exitcode":1}}}}"#,
            "mean `exitCode`",
        ),
        (r#"{"replies":{"$":{"ls":{"exitCode":256}}}}"#, "0…255"),
        (
            r#"{"bash":"ls","expect":{"client":{"tui.toast":{}}}}"#,
            "mean `tui.showToast`",
        ),
        (
            r#"{"bash":"ls","expect":{"client":{"tui.showToast":{"bdy":{}}}}}"#,
            "mean `body`",
        ),
    ] {
        let run = Project::new().pipe(&["test", "-"], format!("// first\n{line}"));
        run.exits(2).logs("stdin, line 2").logs(fix);
    }
}

#[test]
fn a_key_of_another_program_is_pointed_out_once() {
    let line = json!({ "hook": "chat.params", "note": "x", "expect": { "decision": "none" } });
    let run = Project::new().pipe(&["test", "-"], jsonl(&[line.clone(), line]));
    let run = run.exits(0).logs("line 1: the key `note` is ignored");
    assert_eq!(run.stderr.lines().count(), 1);
}
