use crate::sandbox::{GLOBAL, Sandbox, ids, skipped};

const PLUGINS: &str = "project/.opencode/plugins";

#[test]
fn files_load_alphabetically_ignoring_case() {
    let sandbox = Sandbox::new();
    sandbox.touch(PLUGINS, &["C.ts", "b.js", "_x.ts", "A.ts", "10.ts", "2.ts"]);
    assert_eq!(ids(&sandbox.plan()), ["10", "2", "_x", "A", "b", "C"]);
}

#[test]
fn what_does_not_load_is_reported() {
    let sandbox = Sandbox::new();
    let refused = [
        ".hidden.ts",
        "a.d.ts",
        "b.test.ts",
        "c.mjs",
        "d.JS",
        "e.ts.bak",
    ];
    sandbox.touch(PLUGINS, &refused);
    sandbox.touch(PLUGINS, &["f/index.js", "g.ts/x", "test.ts", "latest.ts"]);
    sandbox.touch(
        PLUGINS,
        &[".gitkeep", "node_modules/x/index.js", "package.json"],
    );
    sandbox.link(&format!("{PLUGINS}/h.ts"), "nowhere");
    let plan = sandbox.plan();
    assert_eq!(ids(&plan), ["latest", "test"]);
    assert_eq!(
        skipped(&plan),
        [&refused[..], &["f", "g.ts", "h.ts"]].concat()
    );
}

#[test]
fn helpers_and_the_forwarder_are_not_reported() {
    let sandbox = Sandbox::new();
    let others = [".hookhost.js", "li/index.ts", "rules/b.ts", "util/index.ts"];
    sandbox.touch(PLUGINS, &others);
    for (name, text) in [
        ("guard.ts", "import './lib/a.ts'; require(\"./util\")"),
        ("lib/a.ts", "export * from '../rules/b.ts'"),
    ] {
        sandbox.write(&format!("{PLUGINS}/{name}"), text);
    }
    assert_eq!(skipped(&sandbox.plan()), ["li"]);
}

#[test]
fn what_a_config_lists_is_not_reported_as_skipped() {
    let sandbox = Sandbox::new();
    sandbox.touch(PLUGINS, &["a.mjs", "b/index.ts"]);
    let config = r#"{"plugin":["./.opencode/plugins/a.mjs","./.opencode/plugins/b"]}"#;
    let plan = sandbox.load(config).unwrap();
    assert_eq!(ids(&plan), ["a", "b"]);
    assert_eq!(plan.skipped, []);
}

#[test]
fn a_linked_folder_is_followed_once() {
    let sandbox = Sandbox::new();
    sandbox.touch("shared", &["a.ts", "package.json"]);
    sandbox.link(PLUGINS, sandbox.path("shared"));
    sandbox.link("project/.opencode/plugin", "plugins");
    let plan = sandbox.plan();
    assert_eq!((ids(&plan), plan.install_dirs.len()), (vec!["a"], 1));
}

#[test]
fn tools_and_manifests_are_found() {
    let sandbox = Sandbox::new();
    sandbox.touch(GLOBAL, &["tool/a.ts", "package.json"]);
    sandbox.touch(
        "project/.opencode",
        &["tools/a.ts", "tools/a.test.ts", "plugins/package.json"],
    );
    sandbox.link("project/.opencode/tools/b.ts", "a.ts");
    sandbox.touch("project", &["package.json"]);
    let plan = sandbox.plan();
    let tools: Vec<_> = plan.tools.iter().map(|it| &it.id).collect();
    assert_eq!(tools, ["tool:a", "tool:b"]);
    assert_eq!(skipped(&plan), ["a.test.ts", "a.ts"]);
    assert_eq!(
        plan.install_dirs,
        [GLOBAL, PLUGINS].map(|it| sandbox.path(it))
    );
}
