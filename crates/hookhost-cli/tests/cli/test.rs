//! `hookhost test`.

use serde_json::{Value, json};

use crate::project::{GUARD, Project, Run, bash, event, jsonl};

const PLUGIN: &str = r#"export default (ctx) => ({
  session: { async onComplete() { await new Promise((done) => setTimeout(done, 20)); console.debug("turn over") } },
  tools: { onCall(tool, params) { ctx.client.app.log(`saw ${params.command}`); params.tags = ["a", "b"] } },
  tool: {
    greet: { description: "", args: {}, execute: async () => "one\ntwo\nthree" },
    fail: { description: "", args: {}, execute() { throw new Error("out of order") } },
  },
})"#;

fn expecting(mut line: Value, expect: Value) -> Value {
    line["expect"] = expect;
    line
}

fn test(lines: &[Value], flags: &[&str]) -> Run {
    let project = Project::new();
    project.plugin("guard", GUARD).plugin("plugin", PLUGIN);
    project
        .write(".opencode/tests/a.jsonl", jsonl(lines))
        .run(&[&["test"], flags].concat())
}

#[test]
fn each_key_can_pass_and_can_miss() {
    let (greet, fail) = (json!({ "tool": "greet" }), json!({ "tool": "fail" }));
    let cases = [
        (bash("rm -rf x"), "decision", json!("deny"), json!("allow")),
        (bash("rm -rf x"), "by", json!("guard"), json!("gu")),
        (
            bash("rm -rf x"),
            "reason",
            json!("dangerous"),
            json!("safe"),
        ),
        (bash("ls"), "reason", json!(null), json!("")),
        (
            bash("ls"),
            "output",
            json!({ "args": { "command": "ls" } }),
            json!({ "args": { "command": "l" } }),
        ),
        (
            bash("ls"),
            "output",
            json!({ "args": { "tags": ["a", "b"] } }),
            json!({ "args": { "tags": ["a"] } }),
        ),
        (
            bash("ls"),
            "output",
            json!({ "args": { "gone": null } }),
            json!({ "args": { "tags": null } }),
        ),
        (bash("pwd"), "logs", json!(["saw pwd"]), json!(["saw ls"])),
        (event("session.idle"), "logs", json!("turn over"), json!([])),
        (event("other"), "logs", json!([]), json!("turn over")),
        (
            greet.clone(),
            "result",
            json!("one\ntwo\nthree"),
            json!("one"),
        ),
        (greet, "error", json!(null), json!("any")),
        (fail, "error", json!("order"), json!("chaos")),
    ];
    let lines = cases.iter().flat_map(|(line, key, right, wrong)| {
        [right, wrong].map(|value| expecting(line.clone(), json!({ *key: value })))
    });
    let report = test(&lines.collect::<Vec<_>>(), &["--json"])
        .exits(1)
        .json();
    for (index, test) in report["files"][0]["tests"]
        .as_array()
        .unwrap()
        .iter()
        .enumerate()
    {
        assert_eq!(test["passed"], index % 2 == 0, "{test}");
    }
    assert_eq!(
        (&report["passed"], &report["failed"]),
        (&json!(cases.len()), &json!(cases.len()))
    );
}

#[test]
fn a_miss_shows_its_line_and_a_diff() {
    let lines = [
        expecting(bash("ls"), json!({ "decision": "none" })),
        expecting(bash("rm -rf x"), json!({ "decision": "allow" })),
        json!({ "name": "counts", "tool": "greet", "expect": { "result": "one\n2\nthree" } }),
        json!({ "tool": "fail", "expect": { "logs": [] } }),
    ];
    insta::assert_snapshot!(test(&lines, &[]).exits(1).stdout, @r#"
    ✗ .opencode/tests/a.jsonl  4 tests
      ✗ .opencode/tests/a.jsonl:2  tool.execute.before bash rm -rf x
          decision
            - expected  "allow"
            + actual    "deny"
          by: guard
          reason: too dangerous
          logs: saw rm -rf x
      ✗ .opencode/tests/a.jsonl:3  counts
          result.output
                        one
            - expected  2
            + actual    two
                        three
      ✗ .opencode/tests/a.jsonl:4  tool fail
          error
            - expected  (nothing)
            + actual    "out of order"

    1 passed, 3 failed
    "#);
}

#[test]
fn a_miss_comes_with_the_warning_that_explains_it() {
    let project = Project::new();
    project.run(&["new", "typo"]).exits(0);
    let source = project.read(".opencode/plugins/typo.ts");
    project.plugin("typo", &source.replace("beforeExecute", "beforExecute"));
    project
        .run(&["test"])
        .exits(1)
        .prints("the nearest is `shell.beforeExecute`");
}

#[test]
fn an_expect_that_could_check_nothing_is_an_error() {
    for (expect, cause) in [
        (json!({ "decison": "deny" }), "unknown key `decison`"),
        (json!({ "result": "x" }), "unknown key `result`"),
        (json!({ "decision": "denied" }), "`expect.decision`"),
        (json!({ "logs": [1] }), "`expect.logs`"),
        (json!({}), "must be an object"),
        (json!("deny"), "must be an object"),
    ] {
        test(&[bash("ls"), expecting(bash("ls"), expect)], &[])
            .exits(2)
            .logs("a.jsonl, line 2")
            .logs(cause);
    }
    test(&[json!({ "tool": "greet", "expected": {} })], &[])
        .exits(2)
        .logs("did you mean `expect`");
}

#[test]
fn no_tests_or_a_failed_plugin_is_no_pass() {
    let project = Project::new();
    project.run(&["test"]).exits(1).logs("no tests");
    project.run(&["test", "missing.jsonl"]).exits(2);
    test(&[bash("ls")], &[])
        .exits(1)
        .prints("nothing was tested");

    project.write(
        ".opencode/tests/a.jsonl",
        jsonl(&[expecting(bash("ls"), json!({ "decision": "none" }))]),
    );
    project.run(&["test"]).exits(0);
    project
        .plugin("broken", "throw new Error('no key')")
        .run(&["test"])
        .exits(1)
        .prints("no key");
}

#[test]
fn lines_share_state_and_files_do_not() {
    let project = Project::new();
    let counter = r#"let own = 0
    export default () => ({ "chat.params"(_, output) { output.n = [++own, (globalThis.shared = (globalThis.shared ?? 0) + 1)] } })"#;
    let line = json!({ "hook": "chat.params" });
    let session = jsonl(&[
        line.clone(),
        expecting(line, json!({ "output": { "n": [2, 2] } })),
    ]);
    project
        .plugin("counter", counter)
        .write(".opencode/tests/a.jsonl", &session);
    project
        .write(".opencode/tests/more/b.jsonl", &session)
        .write("src/c.jsonl", &session);
    project
        .run(&["test", "-C", "src"])
        .exits(0)
        .prints("2 passed");
    project
        .run(&["test", "src/c.jsonl"])
        .exits(0)
        .prints("1 passed");
}

#[test]
fn global_plugins_join_only_on_request() {
    let project = Project::new();
    project.global_plugin("mine", GUARD);
    project.write(
        ".opencode/tests/a.jsonl",
        jsonl(&[expecting(bash("rm -rf x"), json!({ "decision": "none" }))]),
    );
    project.run(&["test"]).exits(0);
    project
        .run(&["test", "--global"])
        .exits(1)
        .prints("by: mine");
}

#[test]
fn tests_come_from_linked_folders_and_from_stdin() {
    let project = Project::new();
    let mut line = bash("ls");
    line["expect"] = json!({ "decision": "none" });
    project.write("shared/a.jsonl", line.to_string());
    project.write(".opencode/tests/b.jsonl", line.to_string());
    for (link, target) in [("shared", "../../shared"), ("circle", ".")] {
        std::os::unix::fs::symlink(target, project.dir.join(".opencode/tests").join(link)).unwrap();
    }
    project.run(&["test"]).exits(0).prints("2 passed");
    for stdin in ["-", "/dev/stdin"] {
        let run = project.pipe(&["test", stdin], line.to_string());
        run.exits(0).prints("1 passed");
    }
}

#[test]
fn a_slip_in_a_key_of_ours_is_not_passed_over() {
    for (line, cause) in [
        (
            r#"{"tool":"t","Expected":{"result":"x"}}"#,
            "did you mean `expect`",
        ),
        (r#"{"tool":"t","grant":"true"}"#, "true or false"),
    ] {
        Project::new()
            .pipe(&["test", "-"], line)
            .exits(2)
            .logs(cause);
    }
}
