//! `hookhost list`.

use serde_json::json;

use crate::project::{GUARD, Project};

#[test]
fn lists_in_load_order_and_runs_and_installs_nothing() {
    let project = Project::new();
    let marker = r#"require("node:fs").writeFileSync("ran", "")"#;
    project
        .plugin("local", marker)
        .global_plugin("mine", marker)
        .plugin("local.test", marker);
    project.write("opencode.json", "{\n\"plugin\": [\"some-package@^1\"]}");

    let listing = project.run(&["list", "--json"]).exits(0).json();
    let column = |key: &str| {
        json!(
            listing["plugins"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| &it[key])
                .collect::<Vec<_>>()
        )
    };
    let (global, local) = (
        project.home.join(".config/opencode/plugins"),
        project.dir.join(".opencode/plugins"),
    );
    assert_eq!(column("id"), json!(["some-package", "mine", "local"]));
    assert_eq!(
        column("source"),
        json!([
            "some-package@^1",
            global.join("mine.ts"),
            local.join("local.ts")
        ])
    );
    assert!(
        column("origin")[0]
            .as_str()
            .unwrap()
            .ends_with("opencode.json:2")
    );
    assert_eq!(
        listing["skipped"][0]["source"],
        json!(local.join("local.test.ts"))
    );
    assert!(
        listing["skipped"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("test")
    );

    let run = project
        .run(&["list"])
        .exits(0)
        .prints("project config opencode.json:2");
    run.prints("not installed")
        .prints("~/.config/opencode/plugins/mine.ts")
        .prints("local.test.ts");
    assert!(!project.has("ran") && !project.home.join(".cache").exists());
}

#[test]
fn an_empty_project_says_how_to_start() {
    let project = Project::new();
    project.run(&["list"]).exits(0).prints("hookhost new");
    let listing = project.run(&["list", "--json"]).exits(0).json();
    assert_eq!(
        (&listing["plugins"], &listing["skipped"]),
        (&json!([]), &json!([]))
    );
}

#[test]
fn shows_tool_files_and_entries_that_lead_nowhere() {
    let project = Project::new();
    project
        .write("opencode.json", r#"{"plugin": ["./gone.ts"]}"#)
        .write(".opencode/tools/greet.ts", "");
    project
        .run(&["list"])
        .exits(0)
        .prints("no such file")
        .prints(".opencode/tools/greet.ts");
}

#[test]
fn a_file_name_cannot_steer_the_terminal() {
    let project = Project::new();
    project.plugin("a\u{1b}[2J", GUARD);
    assert!(
        !project
            .run(&["list"])
            .exits(0)
            .prints(r"a\u{1b}[2J")
            .stdout
            .contains('\u{1b}')
    );
}
