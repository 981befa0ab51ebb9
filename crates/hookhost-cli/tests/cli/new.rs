//! `hookhost new`.

use crate::project::{GUARD, Project};

#[test]
fn the_generated_tests_pass_and_can_fail() {
    let project = Project::new();
    project
        .run(&["new", "first"])
        .exits(0)
        .prints("created .opencode/plugins/first.ts");
    project
        .run(&["test", "--offline"])
        .exits(0)
        .prints("2 passed");

    let source = project.read(".opencode/plugins/first.ts");
    project.plugin("first", &source.replace("\"deny\"", "\"ask\""));
    project.run(&["test"]).exits(1);

    project.plugin("first", &source).plugin("another", GUARD);
    project
        .run(&["new", "second", "-C", ".opencode/plugins"])
        .exits(0)
        .prints("kept");
    project.run(&["test"]).exits(0).prints("4 passed");
}

#[test]
fn nothing_is_overwritten() {
    for taken in ["plugins/mine.ts", "plugins/mine.js", "tests/mine.jsonl"] {
        let project = Project::new();
        let taken = format!(".opencode/{taken}");
        project
            .write(&taken, "mine")
            .run(&["new", "mine"])
            .exits(2)
            .logs(&taken);
        assert_eq!(project.read(&taken), "mine");
        assert!(!project.has(".opencode/hookhost.d.ts"));
    }
    let project = Project::new();
    let report = project
        .write(".opencode/tsconfig.json", "mine")
        .run(&["new", "x", "--json"])
        .exits(0)
        .json();
    assert_eq!(
        report["kept"],
        serde_json::json!([project.dir.join(".opencode/tsconfig.json")])
    );
    assert_eq!(project.read(".opencode/tsconfig.json"), "mine");
}

#[test]
fn a_failure_leaves_no_half_of_a_plugin() {
    let project = Project::new();
    project
        .write(".opencode/tests", "a file")
        .run(&["new", "x"])
        .exits(2)
        .logs("cannot create");
    assert!(!project.has(".opencode/plugins/x.ts"));
}

#[test]
fn bad_names_are_refused() {
    let project = Project::new();
    for name in [
        "",
        "../up",
        "a/b",
        "/root",
        ".hidden",
        "x.test",
        "x.ts",
        "a b",
        "-x",
        &"x".repeat(300),
    ] {
        project.run(&["new", "--", name]).exits(2).logs("letters");
    }
    assert!(!project.has(".opencode"));
}

#[test]
fn from_a_subfolder_it_joins_the_projects_plugins() {
    let project = Project::new();
    project
        .write("src/deep/a.txt", "")
        .write(".opencode/plugins/lib/a.ts", "");
    for (name, folder) in [("one", "src/deep"), ("two", ".opencode/plugins/lib")] {
        project.run(&["new", name, "-C", folder]).exits(0);
        assert!(project.has(format!(".opencode/plugins/{name}.ts")));
    }
}
