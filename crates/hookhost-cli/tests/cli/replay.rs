//! `hookhost replay`: what it answers.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::project::{GUARD, Project, bash, event, jsonl};

const REWRITER: &str = r#"export default () => ({
  "tool.execute.before"(input, output) { output.args.command += " --quiet" },
})"#;

const TOOLS: &str = r#"export default () => ({ tool: {
  greet: { description: "", args: {}, execute: async (args, context) => `hi ${args.name} in ${context.sessionID}` },
  fail: { description: "", args: {}, execute() { throw new Error("out of order") } },
  careful: { description: "", args: {}, async execute(_, context) {
    await context.ask({ permission: "edit", patterns: ["*"], always: [], metadata: {} })
    return "done"
  } },
} })"#;

#[test]
fn answers_each_kind_of_line() {
    let project = Project::new();
    project.plugin("guard", GUARD).plugin("tools", TOOLS);
    project.plugin(
        "theme",
        "export default () => ({ config(config) { config.theme = 'dark' } })",
    );
    let answers = project.replay(&[
        bash("ls"),
        bash("rm -rf /"),
        event("session.idle"),
        json!({ "hook": "config", "input": { "model": "m" }, "output": null }),
        json!({ "tool": "greet", "args": { "name": "x" }, "sessionID": "s1" }),
        json!({ "tool": "fail" }),
        json!({ "tool": "absent" }),
    ]);
    let hook = "tool.execute.before";
    let denied = json!({ "args": { "command": "rm -rf /" } });
    assert_eq!(
        answers,
        [
            json!({ "hook": hook, "decision": "none", "output": { "args": { "command": "ls" } } }),
            json!({ "hook": hook, "decision": "deny", "by": "guard", "reason": "too dangerous", "output": denied }),
            json!({ "hook": "event", "decision": "none" }),
            json!({ "hook": "config", "decision": "none", "output": { "model": "m", "theme": "dark" } }),
            json!({ "tool": "greet", "result": { "output": "hi x in s1", "title": "", "metadata": {} } }),
            json!({ "tool": "fail", "error": "out of order" }),
            json!({ "tool": "absent", "error": "no plugin offers a tool named `absent`" }),
        ]
    );
}

#[test]
fn a_tool_gets_a_permission_only_if_its_line_grants_it() {
    let project = Project::new();
    project.plugin("tools", TOOLS);
    let answers = project.replay(&[
        json!({ "tool": "careful" }),
        json!({ "tool": "careful", "grant": true }),
    ]);
    assert!(answers[0]["error"].is_string());
    assert_eq!(answers[1]["result"]["output"], "done");
}

#[test]
fn stdin_is_answered_line_by_line() {
    let project = Project::new();
    project.plugin("guard", GUARD);
    for name in ["-", "/dev/stdin"] {
        let mut replay = project.spawn(&["replay", name, "--json"]);
        assert_eq!(replay.ask(&bash("rm -rf x"))["decision"], "deny");
        assert_eq!(replay.ask(&bash("ls"))["decision"], "none");
        replay.stdin = None;
        replay.wait().exits(0);
    }
}

#[test]
fn an_event_settles_before_the_next_line() {
    let project = Project::new();
    let slow = r#"let heard = 0
    export default () => ({
      async event() { await new Promise((done) => setTimeout(done, 100)); heard++ },
      "chat.params"(_, output) { output.heard = heard },
    })"#;
    project.plugin("slow", slow);
    let answers = project.replay(&[event("a"), event("b"), json!({ "hook": "chat.params" })]);
    assert_eq!(answers[2]["output"]["heard"], 2);
}

#[test]
fn plugins_are_disposed_once() {
    let project = Project::new();
    project.plugin(
        "tidy",
        "export default () => ({ dispose() { console.log('bye') } })",
    );
    for lines in 0..3 {
        let run = project
            .pipe(
                &["replay", "-", "--json"],
                "{\"hook\":\"dispose\"}\n".repeat(lines),
            )
            .exits(0);
        assert_eq!(
            (run.json_lines().len(), run.stderr.matches("bye").count()),
            (lines, 1)
        );
    }
}

#[test]
fn payloads_pass_a_plugin_intact() {
    let project = Project::new();
    project.plugin(
        "echo",
        r#"export default () => ({ "chat.params"(input, output) { output.input = input } })"#,
    );
    let odd = json!({ "z": [0.1, -1e300, 1_798_218_852_873_u64, null, {}], "a": "\"é😀\\\n\u{0}\u{2028}", "": false });
    let answers = project
        .replay(&[json!({ "hook": "chat.params", "input": odd, "output": { "unknown": odd } })]);
    assert_eq!(
        answers[0]["output"].to_string(),
        json!({ "unknown": odd, "input": odd }).to_string()
    );
}

#[test]
fn a_person_sees_who_changed_and_who_blocked() {
    let project = Project::new();
    project
        .plugin("guard", GUARD)
        .plugin("rewriter", REWRITER)
        .plugin("tools", TOOLS);
    project.plugin("watcher", "export default () => ({ event() {} })");
    let session = jsonl(&[
        bash("rm -rf x"),
        event("session.idle"),
        json!({ "tool": "fail" }),
    ]);
    let run = project.pipe(&["replay", "-"], session).exits(0);
    insta::with_settings!({ filters => vec![(r" +[\d.]+ (µs|ms|s)\n", " [time]\n")] }, {
        insta::assert_snapshot!(run.stdout, @r#"
        1  tool.execute.before bash rm -rf x  deny [time]
             rewriter  tool.execute.before [time]
               changed output.args.command: "rm -rf x" → "rm -rf x --quiet"
             guard     shell.beforeExecute  deny [time]
             reason: too dangerous
        2  event session.idle [time]
             watcher [time]
        3  tool fail  error [time]
             error: out of order
        "#);
    });
}

#[test]
fn a_recording_is_a_private_test_of_what_happened() {
    let project = Project::new();
    project
        .plugin("guard", GUARD)
        .plugin("rewriter", REWRITER)
        .plugin("tools", TOOLS);
    let session = jsonl(&[
        bash("rm -rf x"),
        event("session.idle"),
        json!({ "hook": "config", "input": { "model": "m" } }),
        json!({ "tool": "careful", "grant": true }),
        json!({ "tool": "fail" }),
    ]);
    let file = ".opencode/tests/recorded.jsonl";
    project
        .pipe(&["replay", "-", "--record", file], session)
        .exits(0);
    let mode = project
        .dir
        .join(file)
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);
    project.run(&["test"]).exits(0).prints("5 passed");
    project
        .run(&["replay", file, "--record", file])
        .exits(2)
        .logs("into itself");

    project.plugin("rewriter", "export default () => ({})");
    project.run(&["test"]).exits(1).prints("4 passed, 1 failed");
}

#[test]
fn a_recording_survives_an_editor_and_being_moved_away() {
    let project = Project::new();
    project.write("s.jsonl", bash("unended").to_string());
    let mut replay = project.spawn(&["replay", "-", "--json", "--record", "s.jsonl"]);
    replay.ask(&bash("first"));
    std::fs::rename(project.dir.join("s.jsonl"), project.dir.join("old.jsonl")).unwrap();
    replay.ask(&bash("second"));
    for (file, lines) in [("old.jsonl", 2), ("s.jsonl", 1)] {
        assert_eq!(project.read(file).lines().count(), lines);
        project.run(&["test", file]).exits(0).prints("1 passed");
    }
}
