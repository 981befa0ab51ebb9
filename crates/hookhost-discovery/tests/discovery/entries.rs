use hookhost_discovery::{ErrorKind, SkipReason, Source};
use serde_json::json;
use url::Url;

use crate::sandbox::{GLOBAL, Sandbox, ids, skipped};

#[test]
fn paths_urls_and_folders_lead_to_files() {
    let sandbox = Sandbox::new();
    let names = [
        "a.mjs",
        "b.tsx",
        "c.js",
        "d.v1.js",
        "e/index.js",
        "e/index.ts",
        "f/lib.js",
    ];
    sandbox.touch("lib", &names);
    sandbox.write("lib/f/package.json", r#"{"main":"lib"}"#);
    // A named file is that file, whatever the manifest beside it says.
    sandbox.write("lib/package.json", r#"{"main":"c.js"}"#);
    let url = Url::from_file_path(sandbox.path("lib/c.js")).unwrap();
    let entries = json!([
        "../../lib/a.mjs",
        sandbox.path("lib/b.tsx"),
        url.as_str(),
        "./../../lib/d.v1",
        "../../lib/e/",
        "../../lib/f",
    ]);
    sandbox.list("project/.opencode/opencode.json", entries);

    let plan = sandbox.plan();
    let found: Vec<_> = plan.plugins.iter().map(|it| it.source.clone()).collect();
    let expected = [
        "a.mjs",
        "b.tsx",
        "c.js",
        "d.v1.js",
        "e/index.ts",
        "f/lib.js",
    ];
    assert_eq!(found, expected.map(|it| sandbox.file(&format!("lib/{it}"))));
    assert_eq!(ids(&plan), ["a", "b", "c", "d.v1", "e", "f"]);
    assert_eq!(plan.config["plugin"][2], url.as_str());
}

#[test]
fn inline_paths_start_at_the_working_directory() {
    let sandbox = Sandbox::new().var("OPENCODE_CONFIG_CONTENT", r#"{"plugin":["./a.ts"]}"#);
    sandbox.touch("project/app", &["a.ts"]);
    let plan = sandbox.discovery("project/app").run().unwrap();
    assert_eq!(plan.plugins[0].source, sandbox.file("project/app/a.ts"));
}

#[test]
fn everything_else_is_a_package_with_a_short_id() {
    let cases = [
        ("plain", "plain"),
        ("@scope/name@^1.2", "@scope/name"),
        ("npm:prefixed@1", "prefixed"),
        ("alias@npm:real@1", "alias"),
        ("named@https://example.com/x.tgz", "named"),
        ("https://user:key@example.com/tarball.tgz?key=1", "tarball"),
        ("git@example.com:team/first.git", "first"),
        ("git@example.com:team/second.git#v1", "second"),
        ("github:team/third", "third"),
        ("opencode-copilot-auth", "opencode-copilot-auth"),
    ];
    let sandbox = Sandbox::new();
    sandbox.list("project/opencode.json", json!(cases.map(|it| it.0)));
    let plan = sandbox.plan();
    assert_eq!(ids(&plan), cases.map(|it| it.1));
    for (plugin, (spec, _)) in plan.plugins.iter().zip(cases) {
        assert_eq!(plugin.source, Source::Package(spec.into()));
    }
}

#[test]
fn both_keys_give_options_and_lines() {
    let config = r#"{
        "plugins": ["c", { "package": "d", "options": { "n": 2 } }],
        "plugin": ["shadowed"],
        "plugin": [
            "a", // no options
            ["b", { "n": 1 }],
        ],
    }"#;
    let plan = Sandbox::new().load(config).unwrap();
    let found = plan
        .plugins
        .iter()
        .map(|it| json!([it.id, it.options, it.origin.line]));
    let expected = json!([["a", null, 5], ["b", {"n": 1}, 6], ["c", null, 2], ["d", {"n": 2}, 2]]);
    assert_eq!(found.collect::<serde_json::Value>(), expected);
    assert_eq!(skipped(&plan), ["shadowed"]);
}

#[test]
fn a_missing_file_stays_in_the_plan_with_its_problem() {
    let sandbox = Sandbox::new();
    sandbox.touch("project/empty", &["notes.md"]);
    let plan = sandbox
        .load(r#"{"plugin":["./gone.ts","./empty"]}"#)
        .unwrap();
    assert_eq!(ids(&plan), ["gone", "empty"]);
    for plugin in plan.plugins {
        assert_eq!(plugin.problem.unwrap().kind(), ErrorKind::NoEntry);
    }
}

#[test]
fn empty_entries_and_a_foreign_plugins_key_are_reported() {
    let plan = Sandbox::new().load(r#"{"plugin":["{env:UNSET}"],"plugins":{}}"#);
    let plan = plan.unwrap();
    assert_eq!((plan.plugins.len(), plan.skipped.len()), (0, 2));
}

#[test]
fn the_last_duplicate_wins_whole() {
    let sandbox = Sandbox::new();
    let global = json!([["a@1", { "old": true }], "b"]);
    sandbox.list(&format!("{GLOBAL}/opencode.json"), global);
    let plan = sandbox.load(r#"{"plugin":["a@2"]}"#).unwrap();
    assert_eq!(ids(&plan), ["b", "a"]);
    let winner = &plan.plugins[1];
    assert_eq!(
        (winner.source.to_string(), &winner.options),
        ("a@2".into(), &None)
    );
    assert_eq!(skipped(&plan), ["a@1"]);
    assert_eq!(
        plan.skipped[0].reason,
        SkipReason::Duplicate(winner.origin.clone())
    );
}

#[test]
fn one_real_file_loads_once_and_keeps_its_options() {
    let sandbox = Sandbox::new();
    sandbox.touch("project/.opencode/plugins", &["a.ts"]);
    sandbox.link("project/.opencode/plugins/b.ts", "a.ts");
    let plan = sandbox.load(r#"{"plugin":[["./.opencode/plugins/a",{"n":1}]]}"#);
    let plan = plan.unwrap();
    assert_eq!((plan.plugins.len(), plan.skipped.len()), (1, 2));
    assert_eq!(plan.plugins[0].options, Some(json!({ "n": 1 })));
}

#[test]
fn only_clashing_ids_are_qualified() {
    let sandbox = Sandbox::new();
    sandbox.touch(GLOBAL, &["plugins/guard.ts"]);
    sandbox.touch(
        "project/.opencode/plugins",
        &["a.js", "a.ts", "guard.ts", "index.ts"],
    );
    sandbox.touch("project", &["one/x.ts", "two/x.ts", "tidy/src/index.ts"]);
    let plan = sandbox.load(r#"{"plugin":["./one/x.ts","./two/x.ts","./tidy/src/index.ts"]}"#);
    assert_eq!(
        ids(&plan.unwrap()),
        [
            "one/x",
            "two/x",
            "tidy",
            "global:guard",
            "a.js",
            "a.ts",
            "project:guard",
            "index"
        ]
    );
}

#[test]
fn a_path_from_the_wrong_folder_is_excused_only_if_its_file_loads_anyway() {
    for (config, entry) in [
        (
            "project/.opencode/opencode.json",
            ".opencode/plugins/hint.js",
        ),
        (
            "project/.opencode/opencode.json",
            "./.opencode/plugins/hint",
        ),
        ("project/opencode.json", "./plugins/hint.js"),
        (
            "home/.config/opencode/opencode.json",
            ".opencode/plugins/hint.js",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.touch("project", &[".opencode/plugins/hint.js", "guards/hint.js"]);
        sandbox.list(config, json!([entry]));
        let plan = sandbox.plan();
        assert_eq!(ids(&plan), ["hint"]);
        let meant = sandbox.path("project/.opencode/plugins/hint.js");
        assert_eq!(plan.skipped[0].reason, SkipReason::Misplaced(meant));

        sandbox.list(
            "project/.opencode/opencode.json",
            json!(["./guards/hint.js"]),
        );
        assert!(sandbox.plan().plugins[0].problem.is_some());
    }
}
