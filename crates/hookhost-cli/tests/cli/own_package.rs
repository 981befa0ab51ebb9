//! `check` and `test` in a plugin's own npm package.

use serde_json::{Value, json};

use crate::project::{GUARD, Project};

const TEST: &str = r#"{"bash":"shred a","expect":{"decision":"deny","by":"@acme/guard"}}"#;

/// A package with a dependency of its own, whose manifest has these fields.
fn package(mut manifest: Value) -> Project {
    let project = Project::new();
    let plugin = r#"import { banned } from "rules"
    export default () => ({ shell: { beforeExecute: (command) => command.includes(banned) ? "deny" : undefined } })"#;
    manifest["name"] = "@acme/guard".into();
    manifest["dependencies"] = json!({ "rules": "1" });
    project
        .write("package.json", format!("\u{feff}{manifest}"))
        .write("lib/plugin.js", plugin)
        .write("node_modules/rules/index.js", "exports.banned = 'shred'");
    project
}

#[test]
fn a_package_is_checked_and_tested_under_its_own_name() {
    for (manifest, tests) in [
        (json!({ "main": "lib/plugin.js" }), "test"),
        (
            json!({ "exports": { ".": { "import": "./lib/plugin.js" } } }),
            "tests",
        ),
    ] {
        let project = package(manifest);
        project.write(format!("{tests}/a.jsonl"), TEST);
        project.global_plugin("mine", GUARD);
        let report = project.run(&["check", ".", "--json"]).exits(0).json();
        assert_eq!(report["plugins"].as_array().unwrap().len(), 1);
        assert_eq!(report["plugins"][0]["id"], "@acme/guard");
        assert_eq!(report["plugins"][0]["hooks"][0], "shell.beforeExecute");
        project.run(&["test"]).exits(0).prints("1 passed");
        project.run(&["test", "-C", "lib"]).exits(0);
        assert!(!project.has(".opencode"));
    }
}

#[test]
fn a_package_that_is_not_built_says_so_and_its_source_can_be_named() {
    let project = package(json!({ "main": "dist/plugin.js" }));
    project.write("test/a.jsonl", r#"{"bash":"shred a","expect":"deny"}"#);
    for args in [&["check", "."][..], &["test"]] {
        project.run(args).exits(1).prints("dist/plugin.js");
    }
    project.run(&["check", "lib/plugin.js"]).exits(0);
    project.run(&["test", "--plugin", "lib/plugin.js"]).exits(0);
    project
        .run(&["check", "lib/gone.js"])
        .exits(2)
        .logs("lib/gone.js");
}

#[test]
fn a_package_that_may_be_no_plugin_is_not_run() {
    let project = package(json!({ "main": "lib/plugin.js" }));
    project.write(
        "lib/plugin.js",
        "import fs from 'fs'; fs.writeFileSync('started', '')",
    );
    project.run(&["check"]).prints("`hookhost check .`");
    project.run(&["test"]).logs("no tests");
    project.write(".opencode/tests/a.jsonl", TEST);
    project.run(&["test"]).exits(1);
    assert!(!project.has("started"));
    project.run(&["test", "--plugin", "."]);
    assert!(project.has("started"));
}

#[test]
fn a_named_plugin_of_the_project_loads_alone_with_its_options() {
    let project = Project::new();
    let config = r#"{ "plugin": [["./a.ts", { "word": "hello" }]] }"#;
    project
        .plugin("broken", "throw 1")
        .write("opencode.json", config)
        .write(
            "a.ts",
            "export default (_, it) => (console.log(it.word), {})",
        )
        .write(
            ".opencode/tools/t.ts",
            "export default { execute: () => '' }",
        );
    let run = project.run(&["check", "a.ts", ".opencode/tools/t.ts"]);
    run.exits(0)
        .logs("hello")
        .prints("tool:t")
        .prints("2 loaded");
}
