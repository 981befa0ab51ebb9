//! Trust and plugins in the worktrees that real git makes.

use std::fs;
use std::process::Command;

use hookhost_discovery::{Plan, Scope, SkipReason, TrustStore, Worktree};
use serde_json::json;

use crate::sandbox::{GLOBAL, Sandbox, ids};

const PLUGINS: &str = "project/.opencode/plugins";

fn git(sandbox: &Sandbox, folder: &str, args: &str) {
    let output = Command::new("git")
        .args(["-c", "user.name=t", "-c", "user.email=t@example.com"])
        .args(args.split(' '))
        .current_dir(sandbox.path(folder))
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// Commits what `project` has so far, and checks it out again in `linked`.
fn branch_off(sandbox: &Sandbox) -> TrustStore {
    for args in [
        "init",
        "add .",
        "commit --allow-empty -m first",
        "worktree add ../linked",
    ] {
        git(sandbox, "project", args);
    }
    TrustStore::new(&sandbox.environment)
}

fn trusted_plan(sandbox: &Sandbox, folder: &str) -> Plan {
    sandbox.discovery(folder).require_trust(true).run().unwrap()
}

fn untrusted(plan: &Plan) -> usize {
    let skipped = plan.skipped.iter();
    skipped
        .filter(|it| it.reason == SkipReason::Untrusted)
        .count()
}

#[test]
fn trust_follows_the_repository_and_so_does_revoking() {
    let sandbox = Sandbox::new();
    sandbox.touch("project/app", &["file"]);
    let store = branch_off(&sandbox);
    git(&sandbox, "project", "worktree add ../other");
    let trusted = |folder| store.is_trusted(sandbox.path(folder)).unwrap();
    assert!(!trusted("linked"));

    // As the first release wrote it.
    let stored =
        json!({ "version": 1, "folders": { sandbox.path("project").to_str().unwrap(): true } });
    sandbox.write("home/.local/share/hookhost/trust.json", stored.to_string());
    assert!(trusted("linked") && trusted("linked/app") && trusted("other"));

    assert!(store.revoke(sandbox.path("linked")).unwrap());
    assert!(!trusted("linked/app") && trusted("project") && trusted("other"));

    store.trust(sandbox.path("linked")).unwrap();
    store.trust(sandbox.path(".")).unwrap();
    store.revoke(sandbox.path("project")).unwrap();
    assert!(!trusted("project") && !trusted("linked") && !trusted("other"));
    store.trust(sandbox.path("project")).unwrap();
    assert!(trusted("linked") && trusted("other"));
}

#[test]
fn relative_links_and_bare_repositories_count() {
    let sandbox = Sandbox::new();
    let store = branch_off(&sandbox);
    sandbox.write(
        "linked/.git",
        "gitdir: ../project/.git/worktrees/linked\r\n",
    );
    sandbox.write(
        "project/.git/worktrees/linked/gitdir",
        "../../../../linked/.git\n",
    );
    store.trust(sandbox.path("project")).unwrap();
    assert!(store.is_trusted(sandbox.path("linked")).unwrap());

    git(&sandbox, ".", "clone --bare project bare.git");
    git(&sandbox, "bare.git", "worktree add ../topic");
    let topic = Worktree::at(sandbox.path("topic")).unwrap();
    assert_eq!(topic.main_checkout(), None);
    assert_eq!(
        Worktree::all_of(sandbox.path("bare.git")),
        std::slice::from_ref(&topic)
    );
    assert!(!store.is_trusted(topic.root()).unwrap());
    store.trust(topic.repository()).unwrap();
    assert!(store.is_trusted(topic.root()).unwrap());
}

#[test]
fn a_folder_that_only_claims_to_be_a_worktree_gains_nothing() {
    let sandbox = Sandbox::new();
    let store = branch_off(&sandbox);
    store.trust(sandbox.path("project")).unwrap();
    sandbox.touch(PLUGINS, &["private.ts"]);
    let path = |relative| sandbox.path(relative).display().to_string();

    sandbox.write(
        "repository/.git",
        format!("gitdir: {}", path("project/.git")),
    );
    sandbox.write("copy/.git", fs::read(sandbox.path("linked/.git")).unwrap());
    sandbox.link("link/.git", "../linked/.git");
    sandbox.link("folder-link/.git", "../project/.git");
    sandbox.write("own-record/.git", "gitdir: git/worktrees/x");
    sandbox.write("own-record/git/worktrees/x/gitdir", path("own-record/.git"));
    sandbox.write("own-record/git/worktrees/x/commondir", path("project/.git"));
    sandbox.write(
        "through/.git",
        "gitdir: ../project/.git/worktrees/../../../through/worktrees/x",
    );
    sandbox.write("through/worktrees/x/gitdir", path("through/.git"));

    for folder in [
        "repository",
        "copy",
        "link",
        "folder-link",
        "own-record",
        "through",
    ] {
        sandbox.touch(folder, &[".opencode/plugins/theirs.ts"]);
        let plan = trusted_plan(&sandbox, folder);
        assert_eq!((ids(&plan), untrusted(&plan)), (vec![], 1), "{folder}");
    }
}

#[test]
fn a_worktree_runs_its_own_versions_and_borrows_what_it_lacks() {
    let sandbox = Sandbox::new();
    sandbox.touch(PLUGINS, &["a.ts", "c.ts"]);
    sandbox.touch("project", &["guards/listed.ts", ".opencode/tools/both.ts"]);
    let config =
        json!({ "model": "m", "plugin": ["shared@1", "./guards/listed", "./guards/ignored.ts"] });
    sandbox.write("project/opencode.json", config.to_string());
    branch_off(&sandbox).trust(sandbox.path("project")).unwrap();
    sandbox.touch(PLUGINS, &["b.ts"]);
    sandbox.touch(
        "project",
        &[
            "guards/ignored.ts",
            ".opencode/package.json",
            ".opencode/tools/new.ts",
        ],
    );
    sandbox.list(
        "project/.opencode/opencode.json",
        json!(["extra", ["./plugins/c.ts", { "on": true }]]),
    );
    sandbox.list(
        "linked/opencode.json",
        json!(["shared@2", "./guards/listed", "./guards/ignored.ts"]),
    );

    let plan = trusted_plan(&sandbox, "linked");
    let sources = Vec::from_iter(plan.plugins.iter().map(|it| it.source.to_string()));
    let file = |relative| sandbox.file(relative).to_string();
    let expected = [
        "shared@2".into(),
        file("linked/guards/listed.ts"),
        file("project/guards/ignored.ts"),
        "extra".into(),
        file("linked/.opencode/plugins/a.ts"),
        file("project/.opencode/plugins/b.ts"),
        file("linked/.opencode/plugins/c.ts"),
    ];
    assert_eq!(sources, expected);
    assert_eq!(plan.plugins[6].options, Some(json!({ "on": true })));
    let tools = Vec::from_iter(plan.tools.iter().map(|it| it.path.clone()));
    assert_eq!(
        tools,
        [
            "linked/.opencode/tools/both.ts",
            "project/.opencode/tools/new.ts"
        ]
        .map(|it| sandbox.path(it))
    );
    assert_eq!(plan.install_dirs, [sandbox.path("project/.opencode")]);
    assert!(plan.config.get("model").is_none());
    assert!(plan.watch.contains(&sandbox.path(PLUGINS)));

    let for_tests = sandbox.discovery("linked").scope(Scope::NoGlobal).run();
    assert!(!ids(&for_tests.unwrap()).contains(&"b"));
}

#[test]
fn a_worktree_inside_its_main_checkout_runs_each_plugin_once() {
    let sandbox = Sandbox::new();
    sandbox.touch(PLUGINS, &["committed.ts"]);
    branch_off(&sandbox);
    git(&sandbox, "project", "worktree add .claude/worktrees/topic");
    sandbox.touch(PLUGINS, &["uncommitted.ts"]);
    let plan = sandbox
        .discovery("project/.claude/worktrees/topic")
        .run()
        .unwrap();
    assert_eq!(ids(&plan), ["committed", "uncommitted"]);
    let own = sandbox.file("project/.claude/worktrees/topic/.opencode/plugins/committed.ts");
    assert_eq!(plan.plugins[0].source, own);
}

#[test]
fn a_main_checkout_lends_nothing_unless_it_is_trusted_too() {
    let sandbox = Sandbox::new();
    sandbox.touch(PLUGINS, &["committed.ts"]);
    let store = branch_off(&sandbox);
    sandbox.touch(PLUGINS, &["uncommitted.ts"]);
    assert_eq!(untrusted(&trusted_plan(&sandbox, "linked")), 2);
    store.trust(sandbox.path("linked")).unwrap();
    let plan = trusted_plan(&sandbox, "linked");
    assert_eq!((ids(&plan), untrusted(&plan)), (vec!["committed"], 1));
}

#[test]
fn a_broken_config_in_the_main_checkout_is_reported_and_stops_nothing() {
    let sandbox = Sandbox::new();
    sandbox.list("project/opencode.json", json!(["guard"]));
    branch_off(&sandbox);
    sandbox.write("project/opencode.json", "<<<<<<< HEAD");
    let plan = sandbox.discovery("linked").run().unwrap();
    assert_eq!(ids(&plan), ["guard"]);
    assert!(matches!(
        plan.skipped[0].reason,
        SkipReason::BrokenConfig(_)
    ));
}

#[test]
fn wanting_trust_does_not_widen_the_scope() {
    let sandbox = Sandbox::new();
    sandbox.touch(GLOBAL, &["plugins/global.ts"]);
    sandbox.touch(PLUGINS, &["own.ts"]);
    let discovery = sandbox.discovery("project").scope(Scope::NoGlobal);
    let plan = discovery.require_trust(true).run().unwrap();
    assert_eq!((ids(&plan), untrusted(&plan)), (vec![], 1));
}
