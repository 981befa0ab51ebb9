//! `disable` and `enable`.

use serde_json::json;

use super::columns;
use crate::hook::{Hosted, bash, denial, event};
use crate::project::{GUARD, Project};
use crate::senders::notices;

#[track_caller]
fn changed(project: &Project, command: &str, name: &str) -> bool {
    project.run(&[command, name, "--json"]).exits(0).json()["changed"] == true
}

#[test]
fn a_switch_counts_at_once_and_is_logged_and_shown_everywhere() {
    let project = Hosted::guarded(GUARD);
    assert!(denial(&project.answer("rm -rf x")).is_some());
    assert!(changed(&project, "disable", "guard") && !changed(&project, "disable", "guard"));

    let answer = project.answer("rm -rf x");
    assert_eq!(denial(&answer), None);
    assert!(notices(&answer).contains("guard is disabled"), "{answer}");
    project
        .hook(&event("SessionStart"))
        .prints("hookhost enable guard");
    for command in ["list", "check"] {
        project.run(&[command]).exits(0).prints("you disabled it");
    }
    project.run(&["replay", "-"]).logs("you disabled it");
    project
        .run(&["explain", "rm -rf x"])
        .logs("guard is disabled");
    // A new host remembers the guard, and must not take it for gone.
    project.run(&["stop"]).exits(0);
    assert_eq!(denial(&project.answer("rm -rf x")), None);
    let files = project.dir.join(".opencode").read_dir().unwrap();
    assert_eq!(files.count(), 1);

    assert!(changed(&project, "enable", "guard") && !changed(&project, "enable", "guard"));
    assert_eq!(
        denial(&project.answer("rm -rf x")),
        Some("too dangerous (guard)")
    );
    let mut entries = project.decisions(&[]);
    entries.retain(|it| it["by"] == "user");
    assert_eq!(
        columns(&entries, &["decision", "subject"]),
        ["disable guard", "enable guard"]
    );
}

#[test]
fn a_broken_guard_can_be_disabled_and_denies_again_once_enabled() {
    let project = Hosted::guarded(GUARD);
    project.answer("ls");
    project.run(&["stop"]).exits(0);
    project.plugin("guard", "export default (");
    assert!(denial(&project.answer("ls")).is_some());
    assert!(changed(&project, "disable", "guard"));
    assert_eq!(denial(&project.answer("ls")), None);
    project.run(&["stop"]).exits(0);
    assert!(changed(&project, "enable", "guard"));
    assert!(denial(&project.answer("ls")).is_some());
}

#[test]
fn a_namesake_in_another_project_is_left_alone() {
    let project = Hosted::guarded(GUARD);
    let other = project.home.join("other");
    project.write(other.join(".opencode/plugins/guard.ts"), GUARD);
    let there =
        |args: &[&str]| project.run(&[&["--json", "-C", other.to_str().unwrap()], args].concat());
    assert!(changed(&project, "disable", "guard"));
    assert_eq!(there(&["list"]).json()["plugins"][0]["id"], "guard");
    assert_eq!(
        there(&["enable", "guard"]).json(),
        json!({ "changed": false })
    );
    assert_eq!(there(&["log"]).stdout, "");

    project.global_plugin("shared", GUARD);
    project
        .run(&["disable", "shared"])
        .exits(0)
        .prints("in every project");
    there(&["list"]).prints("hookhost enable shared");
    there(&["log"]).prints("hookhost disable shared");

    std::fs::remove_file(project.dir.join(".opencode/plugins/guard.ts")).unwrap();
    assert!(changed(&project, "enable", "guard"));
    for command in ["disable", "enable"] {
        project
            .run(&[command, "gaurd"])
            .exits(2)
            .logs("the plugins here are shared");
    }
}

#[test]
fn a_damaged_list_disables_nothing_and_says_so() {
    let project = Hosted::guarded(GUARD);
    assert!(changed(&project, "disable", "guard"));
    project.write(
        project.home.join(".local/share/hookhost/disabled.json"),
        "{",
    );
    let answer = project.hook(&bash("rm -rf x")).prints("is damaged").json();
    assert_eq!(denial(&answer), Some("too dangerous (guard)"));
    assert_eq!(denial(&project.answer("ls")), None);
    project
        .run(&["disable", "guard"])
        .exits(2)
        .logs("repair it or delete it");
}

#[test]
fn a_switch_reaches_the_approved_copy_and_leaves_it_whole() {
    let project = Hosted(Project::new());
    let config = json!({ "plugin": ["./lib/guard.ts"] }).to_string();
    project
        .write("opencode.json", config)
        .write("lib/guard.ts", GUARD);
    assert!(changed(&project, "disable", "guard"));
    project.run(&["trust", "--pin"]).exits(0);
    assert_eq!(denial(&project.answer("rm -rf x")), None);
    assert!(changed(&project, "enable", "guard"));
    assert_eq!(
        denial(&project.answer("rm -rf x")),
        Some("too dangerous (guard)")
    );
    assert!(changed(&project, "disable", "guard"));
    assert_eq!(denial(&project.answer("rm -rf x")), None);
}
