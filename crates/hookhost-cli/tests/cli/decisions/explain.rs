//! `explain`.

use serde_json::json;

use super::columns;
use crate::hook::{Hosted, bash, denial};
use crate::project::{GUARD, Project};

#[test]
fn it_shows_the_commands_and_every_guards_answer() {
    let project = Project::new();
    project
        .run(&["explain", "ls"])
        .exits(0)
        .prints("No guard objects");
    project
        .plugin("a-question", "export default () => ({ tools: { onCall: () => ({ decision: 'ask', reason: 'sure?' }) } })")
        .plugin("guard", GUARD)
        .plugin("quiet", "export default () => ({ permission: { bash() {} } })")
        .plugin("typo", "export default () => ({ permission: { bash: (it) => it.includs('x') } })");
    let command = "cd /tmp && sudo rm -rf 'a b'; eval \"$x\"";
    let run = project.run(&["explain", command, "--json"]).exits(0);
    let shown = run.logs("until you run `hookhost trust`").json();
    assert_eq!(
        columns(std::slice::from_ref(&shown), &["decision", "by", "reason"]),
        ["deny guard too dangerous"]
    );
    assert_eq!(
        columns(
            shown["steps"].as_array().unwrap(),
            &["plugin", "hook", "decision", "cause"]
        ),
        [
            "a-question tools.onCall ask policy",
            "guard shell.beforeExecute deny policy",
            "quiet permission.bash none -",
            "typo permission.bash deny crash",
        ]
    );
    assert_eq!(shown["script"]["complete"], false);
    assert_eq!(
        shown["script"]["commands"][1]["writes"],
        json!(["/tmp/a b"])
    );
    (project.run(&["explain", command]).exits(0))
        .prints("  rm -rf \"a b\"\n    via     sudo\n    in      /tmp\n    writes  /tmp/a b")
        .prints("cannot be listed")
        .prints("it crashed")
        .prints("deny by guard: too dangerous");
}

#[test]
fn it_runs_nothing_logs_nothing_and_uses_up_no_allowance() {
    let project = Hosted::guarded(GUARD);
    let command = "touch made $(touch substituted); rm -rf x";
    project.allow(&bash(command));
    let before = project.decisions(&[]);
    let run = project.run(&["explain", "--json", command]).exits(0);
    assert_eq!(
        (&run.json()["decision"], &*run.stderr),
        (&json!("deny"), "")
    );
    project
        .run(&["explain", "touch made"])
        .exits(0)
        .prints("No guard objects");
    assert!(!project.has("made") && !project.has("substituted"));
    assert_eq!(project.decisions(&[]), before);
    assert_eq!(denial(&project.answer(command)), None);
}
