//! Errors are shown with their source line and their stack.

use serde_json::json;

use crate::project::{Project, bash, event, jsonl};

/// Its types move every line that the engine runs.
const HELPER: &str = "interface Unused {\r\n  a: string\r\n}\r\n\
    export function inspect(text: string): void {\r\n\
    \t(text as any).includs('x')\r\n\
    }";
const LINE: &str = "5 │ (text as any).includs('x')";

fn project(hooks: &str) -> Project {
    let project = Project::new();
    let source = format!(
        "import {{ inspect }} from './lib/helper.ts'\ntype Unused = 1\n\
         export default () => ({{ {hooks} }})"
    );
    project
        .plugin("guard", &source)
        .write(".opencode/plugins/lib/helper.ts", HELPER);
    project
}

#[track_caller]
fn assert_traced(shown: &str) {
    let frames = [
        "at inspect (.opencode/plugins/lib/helper.ts:5:",
        ".opencode/plugins/guard.ts:3:",
    ];
    for part in frames.into_iter().chain([LINE]) {
        assert_eq!(shown.matches(part).count(), 1, "{part} in:\n{shown}");
    }
}

#[test]
fn test_and_replay_trace_a_mistake_wherever_it_is_made() {
    let after = json!({ "hook": "tool.execute.after", "input": { "tool": "bash" }, "output": { "output": "" } });
    for (hooks, line) in [
        (
            "shell: { beforeExecute(it: string) { inspect(it) } }",
            bash("ls"),
        ),
        (
            "async 'tool.execute.before'() { await 0; inspect('') }",
            bash("ls"),
        ),
        ("'tool.execute.after'() { inspect('') }", after),
        (
            "config() { inspect('') }",
            json!({ "hook": "config", "input": {} }),
        ),
        ("event() { inspect('') }", event("a")),
        (
            "event() { Promise.resolve().then(() => { inspect('') }) }",
            event("a"),
        ),
        ("dispose() { inspect('') }", json!({ "hook": "dispose" })),
        (
            "tool: { t: { description: '', args: {}, execute() { inspect('') } } }",
            json!({ "tool": "t" }),
        ),
    ] {
        let project = project(hooks);
        assert_traced(
            &project
                .pipe(&["test", "-"], line.to_string())
                .exits(1)
                .stdout,
        );
        for args in [&["replay", "-"][..], &["replay", "-", "--json"]] {
            let run = project.pipe(args, line.to_string()).exits(0);
            assert_traced(&[run.stdout, run.stderr].concat());
        }
    }
}

#[test]
fn check_traces_a_plugin_that_does_not_load() {
    let project = project("a: inspect('')");
    let run = project.run(&["check"]).exits(1);
    assert_traced(&run.stdout);
    assert!(!run.stdout.contains("Skipped"), "{}", run.stdout);
    for (source, line) in [
        ("type A = 1\nexport const b = ;", "2 │ export const b = ;"),
        ("\nimport './gone.ts'", "2 │ import './gone.ts'"),
    ] {
        let run = project.plugin("guard", source).run(&["check"]);
        run.exits(1).prints(line);
    }
}

#[test]
fn a_word_of_a_reason_that_is_in_the_error_by_chance_does_not_expect_it() {
    let project = project("shell: { beforeExecute: () => forbidden }");
    let expecting = |reason| json!({ "bash": "ls", "expect": { "reason": reason } });
    let lines = ["forbidden", "plugins", "forbidden is not defined"].map(expecting);
    let run = project.pipe(&["test", "-"], jsonl(&lines));
    run.exits(1).prints("1 passed, 2 failed");
}

#[test]
fn a_throw_on_purpose_is_traced_where_it_is_a_surprise() {
    let refuse = "() {\nthrow new Error('no')\n}";
    let project = project(&format!(
        "'chat.params'{refuse}, 'tool.execute.before'{refuse}"
    ));
    let run = project.pipe(&["test", "-"], r#"{"bash":"ls","expect":"none"}"#);
    run.exits(1).prints("6 │ throw new Error('no')");
    let lines = jsonl(&[json!({ "hook": "chat.params" }), bash("ls")]);
    let run = project.pipe(&["replay", "-"], lines).prints("4 │ throw");
    assert!(!run.stdout.contains("6 │"), "{}", run.stdout);
}
