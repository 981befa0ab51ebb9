//! A handler's mistake fails a test, unless the test expects it.

use serde_json::{Value, json};

use crate::project::{Project, Run, bash, event, jsonl};

/// Runs `line` with each expectation against a plugin that has `hooks`, and gives which passed.
fn passes(hooks: &str, line: &Value, expects: &[Value], flags: &[&str]) -> Vec<bool> {
    let lines = expects.iter().map(|expect| {
        let mut line = line.clone();
        line["expect"] = expect.clone();
        line
    });
    let report = test(
        hooks,
        &Vec::from_iter(lines),
        &[&["--json"], flags].concat(),
    )
    .json();
    let tests = report["files"][0]["tests"].as_array().unwrap();
    tests.iter().map(|it| it["passed"] == true).collect()
}

fn test(hooks: &str, lines: &[Value], flags: &[&str]) -> Run {
    Project::new()
        .plugin("secrets", &format!("export default () => ({{ {hooks} }})"))
        .pipe(&[&["test", "-"], flags].concat(), jsonl(lines))
}

#[test]
fn a_deny_by_mistake_passes_only_where_the_mistake_is_expected() {
    let timeout = ["--hook-timeout", "1s"];
    for (hooks, error, flags) in [
        (
            "shell: { beforeExecute: (c) => c.includs('x') }",
            "not a function",
            &[][..],
        ),
        (
            "shell: { async beforeExecute() { await 0; gone } }",
            "not defined",
            &[],
        ),
        (
            "'tool.execute.before'(_, o) { o.arg.command }",
            "of undefined",
            &[],
        ),
        (
            "permission: { bash: () => process.exit(2) }",
            "cannot exit",
            &[],
        ),
        ("permission: { bash: () => 'denied' }", "\"denied\"", &[]),
        (
            "shell: { beforeExecute: () => new Promise(() => {}) }",
            "timed out",
            &timeout,
        ),
    ] {
        let expects = [
            json!({ "decision": "deny" }),
            json!({ "decision": "deny", "error": null }),
            json!({ "decision": "deny", "error": "another" }),
            json!({ "reason": "secrets" }),
            json!({ "decision": "deny", "error": error }),
        ];
        let passed = passes(hooks, &bash("ls"), &expects, flags);
        assert_eq!(passed, [false, false, false, false, true], "{hooks}");
    }
}

#[test]
fn throwing_on_purpose_is_a_deny_like_any_other() {
    for hooks in [
        "'tool.execute.before'() { throw new Error('not here') }",
        "'tool.execute.before'() { throw 'not here' }",
        "shell: { async beforeExecute() { throw new (class Blocked extends Error {})('not here') } }",
    ] {
        let expects = [
            json!({ "decision": "deny" }),
            json!({ "error": "not here" }),
        ];
        assert_eq!(passes(hooks, &bash("ls"), &expects, &[]), [true, false]);
    }
}

#[test]
fn a_logged_failure_is_a_mistake_and_a_plugins_own_error_record_is_not() {
    let (line, none) = (event("session.idle"), json!({ "decision": "none" }));
    let expects = [none.clone(), json!({ "error": "boom" })];
    let throws = "event() { throw new Error('boom') }";
    assert_eq!(passes(throws, &line, &expects, &[]), [false, true]);
    let logs = "event() { console.error('boom') }";
    assert_eq!(passes(logs, &line, &expects, &[]), [true, false]);

    // Neither a line that only sets the scene nor the shutdown hides one.
    let checked = json!({ "bash": "ls", "expect": none });
    test(throws, &[line, checked.clone()], &[])
        .exits(1)
        .prints("1 passed, 1 failed");
    test("dispose() { null.x }", &[checked], &[])
        .exits(1)
        .prints("after the last line: secrets: dispose failed");
}

#[test]
fn a_reason_or_a_log_that_quotes_the_mistake_expects_it() {
    let typo = "shell: { beforeExecute: (c) => c.includs('x') }";
    let quotes = ["not a function", "failed"].map(|it| json!({ "reason": it }));
    assert_eq!(passes(typo, &bash("ls"), &quotes, &[]), [true, true]);
    let quotes = ["boom", "event failed"].map(|it| json!({ "logs": [it] }));
    let throws = "event() { throw new Error('boom') }";
    assert_eq!(passes(throws, &event("a"), &quotes, &[]), [true, true]);
}
