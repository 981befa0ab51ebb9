//! `hookhost check`.

use serde_json::json;

use crate::project::{GUARD, Project, bash, jsonl};

const BROKEN: &str = "type Unused = string\nthrow new Error('no key')";

#[test]
fn reports_hooks_and_tools_as_written() {
    let project = Project::new();
    let mixed = r#"export default () => ({
        shell: { beforeExecute() {} },
        "tool.execute.before"() {},
        tool: { greet: { description: "Greets", args: {}, execute: async () => "hi" } },
    })"#;
    project.plugin("mixed", mixed);
    let report = &project.run(&["check", "--json"]).exits(0).json()["plugins"][0];
    assert_eq!(
        (&report["id"], &report["status"]),
        (&json!("mixed"), &json!("loaded"))
    );
    assert_eq!(
        report["hooks"],
        json!(["shell.beforeExecute", "tool.execute.before", "tool"])
    );
    assert_eq!(
        (&report["tools"], &report["error"]),
        (&json!(["greet"]), &json!(null))
    );
    project
        .run(&["check"])
        .exits(0)
        .prints("✓ mixed")
        .prints("greet")
        .prints("1 loaded");
}

#[test]
fn a_failed_plugin_exits_1_with_its_line_and_the_rest_load() {
    let project = Project::new();
    project.plugin("broken", BROKEN).plugin("guard", GUARD);
    for args in [&["check", "--json"][..], &["check", "--json", "--strict"]] {
        let plugins = &project.run(args).exits(1).json()["plugins"];
        assert_eq!(
            (&plugins[0]["status"], &plugins[1]["status"]),
            (&json!("failed"), &json!("loaded"))
        );
        let error = plugins[0]["error"].as_str().unwrap();
        assert!(
            error.contains("no key") && error.contains("broken.ts:2"),
            "{error}"
        );
    }
    let run = project
        .run(&["check"])
        .exits(1)
        .prints("✗ broken")
        .prints("1 loaded, 1 failed");
    assert_eq!(
        [run.stdout, run.stderr].concat().matches("no key").count(),
        1
    );
}

#[test]
fn warnings_are_shown_and_are_no_failure() {
    let project = Project::new();
    project.plugin(
        "typo",
        "export default () => ({ shell: { beforExecute() {} } })",
    );
    project
        .run(&["check"])
        .exits(0)
        .prints("`shell.beforeExecute`")
        .prints("1 warning");
    project
        .run(&["check", "--json"])
        .exits(0)
        .prints("`shell.beforeExecute`");
}

#[test]
fn replay_goes_on_without_a_failed_plugin_unless_strict() {
    let project = Project::new();
    project.plugin("broken", BROKEN).plugin("guard", GUARD);
    let session = jsonl(&[bash("rm -rf x")]);
    let run = project
        .pipe(&["replay", "-", "--json"], &session)
        .exits(0)
        .logs("no key");
    assert_eq!(run.json()["by"], "guard");
    let run = project
        .pipe(&["replay", "-", "--strict"], &session)
        .exits(1)
        .logs("no key");
    assert_eq!(run.stdout, "");
}

#[test]
fn a_dual_plugin_runs_one_entry_point_and_what_is_unserved_is_shown() {
    let project = Project::new();
    let dual = r#"export default {
        id: "dual",
        server: async () => ({ "chat.params"() {} }),
        setup(ctx) { ctx.aisdk.hook("sdk", () => {}) },
    }"#;
    project.plugin("dual", dual);
    let classic = project.run(&["check"]).exits(0).prints("chat.params");
    assert!(!classic.stdout.contains("unserved"));
    let setup = project
        .run(&["check", "--prefer-setup"])
        .exits(0)
        .prints("unserved aisdk");
    assert!(!setup.stdout.contains("chat.params"));
}

#[test]
fn a_plugin_that_agents_leave_out_for_want_of_trust_is_said_to_be_off() {
    let project = Project::new();
    project.plugin("guard", GUARD).global_plugin("mine", GUARD);
    let off = |flags: &[&str]| {
        let report = project.run(&[&["check", "--json"], flags].concat()).json();
        [0, 1].map(|at| report["plugins"][at]["off"].is_string())
    };
    assert_eq!(off(&[]), [false, true]);
    assert_eq!(off(&["--agent", "codex"]), [false, true]);
    assert_eq!(off(&["--agent", "opencode"]), [false, false]);
    let run = project.run(&["check"]).exits(0);
    run.prints("`hookhost trust`")
        .prints("2 loaded, 1 off until trusted");

    project.run(&["trust"]).exits(0);
    assert_eq!(off(&[]), [false, false]);
    assert!(!project.run(&["check"]).stdout.contains("trust"));
}

#[test]
fn what_a_pinned_project_has_not_approved_is_pointed_out() {
    let project = Project::new();
    project.plugin("guard", GUARD);
    project.run(&["trust", "--pin"]).exits(0);
    let run = project.run(&["check"]).exits(0);
    assert!(![run.stdout, run.stderr].concat().contains("trust"));

    project
        .plugin("new", GUARD)
        .plugin("guard", "export default () => ({})");
    let run = project.run(&["check"]).exits(0).logs("guard.ts (edited)");
    run.prints("`hookhost trust --pin`")
        .prints("2 loaded, 1 off");
}

#[test]
fn an_error_whose_stack_was_read_on_its_way_has_the_line_as_written() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    std::thread::spawn(move || server.incoming().for_each(drop));
    let attempts = [
        format!("fetch('http://{address}')"),
        "Bun.file('none').text().catch((error) => { error.stack; return Promise.reject(error) })"
            .into(),
    ];
    for attempt in attempts {
        let project = Project::new();
        let source = format!(
            "type A = {{\n  a: 1\n}}\n\nexport default async () => {{\n  await {attempt}\n}}"
        );
        let run = project.plugin("p", &source).run(&["check", "--json"]);
        let error = run.exits(1).json()["plugins"][0]["error"].to_string();
        let place = project.dir.join(".opencode/plugins/p.ts:6:");
        assert!(error.contains(place.to_str().unwrap()), "{error}");
    }
}
