//! No variable drops a plugin unseen, and none overrules the administrator.

use hookhost_discovery::{OriginKind, Plan, SkipReason, TrustStore};
use serde_json::json;

use crate::sandbox::{GLOBAL, Sandbox, ids};

fn with_plugins_of_everyone() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.environment = (sandbox.environment.clone()).with_managed_dir(sandbox.path("etc"));
    sandbox.list("etc/opencode.json", json!(["admin@1"]));
    sandbox.list(
        &format!("{GLOBAL}/opencode.json"),
        json!(["user@1", ["tuned", { "strict": true }]]),
    );
    sandbox.touch(GLOBAL, &["plugins/scanned.ts"]);
    sandbox.list("project/opencode.json", json!(["team@1"]));
    let store = TrustStore::new(&sandbox.environment);
    store.trust(sandbox.path("project")).unwrap();
    sandbox
}

fn plan(sandbox: &Sandbox) -> Plan {
    sandbox
        .discovery("project")
        .require_trust(true)
        .run()
        .unwrap()
}

#[test]
fn whatever_a_variable_takes_away_is_reported_under_its_name() {
    let swaps = json!({ "plugin": ["admin@0", "user@0", "team@0", ["tuned", {}]] }).to_string();
    for (variable, value, lost) in [
        ("OPENCODE_PURE", "1", 4),
        ("OPENCODE_DISABLE_PROJECT_CONFIG", "true", 1),
        ("OPENCODE_CONFIG_CONTENT", &swaps, 3),
        ("OPENCODE_CONFIG", "/other/opencode.json", 2),
        ("OPENCODE_CONFIG_DIR", "/other", 3),
        ("XDG_CONFIG_HOME", "/other", 3),
        ("XDG_DATA_HOME", "/other", 1),
        ("OPENCODE_TEST_MANAGED_CONFIG_DIR", "/other", 0),
    ] {
        let sandbox = with_plugins_of_everyone();
        sandbox.write("other/opencode.json", &swaps);
        let before = plan(&sandbox);
        let value = value
            .strip_prefix('/')
            .map_or(value.into(), |it| sandbox.path(it));
        let after = plan(&sandbox.var(variable, value));

        let gone = before
            .plugins
            .iter()
            .filter(|it| !after.plugins.contains(it));
        for plugin in gone.clone() {
            assert_ne!(plugin.origin.kind, OriginKind::ManagedConfig, "{variable}");
            let skipped = after
                .skipped
                .iter()
                .find(|it| it.origin == plugin.origin && it.source == plugin.source);
            let reason = &skipped.unwrap().reason;
            assert_eq!(reason.variable(), Some(variable), "{}", plugin.id);
            assert!(reason.to_string().contains(variable));
        }
        assert_eq!(gone.count(), lost, "{variable}");
    }
}

#[test]
fn a_variable_that_takes_nothing_away_is_not_blamed() {
    let sandbox = with_plugins_of_everyone();
    sandbox.link("dotfiles", "home/.config");
    let same_folder = sandbox.path("dotfiles");
    let sandbox = (sandbox.var("XDG_CONFIG_HOME", same_folder))
        .var("OPENCODE_CONFIG_CONTENT", r#"{"plugin":["user@1"]}"#);
    assert!(
        plan(&sandbox)
            .skipped
            .iter()
            .all(|it| it.reason.variable().is_none())
    );

    sandbox.list("etc/opencode.json", json!(["team@1"]));
    let plan = plan(&sandbox.var("OPENCODE_DISABLE_PROJECT_CONFIG", "1"));
    assert!(ids(&plan).contains(&"team"));
    assert!(
        plan.skipped
            .iter()
            .all(|it| matches!(it.reason, SkipReason::Duplicate(_)))
    );
}

#[test]
fn the_config_folders_are_those_that_count() {
    let sandbox = with_plugins_of_everyone();
    let folders = |plan: Plan| Vec::from_iter(plan.config_folders.into_iter().map(|it| it.path));
    let all = [GLOBAL, "project/.opencode", "home/.opencode", "etc"].map(|it| sandbox.path(it));
    assert_eq!(folders(plan(&sandbox)), all);
    TrustStore::new(&sandbox.environment)
        .revoke(sandbox.path("project"))
        .unwrap();
    assert!(!folders(plan(&sandbox)).contains(&all[1]));
}

#[test]
fn our_own_settings_are_not_dropped_unseen_either() {
    for (variable, value, folder) in [
        ("XDG_CONFIG_HOME", "/nowhere", GLOBAL),
        ("OPENCODE_DISABLE_PROJECT_CONFIG", "1", "project/.opencode"),
    ] {
        let sandbox = Sandbox::new().var(variable, value);
        let file = format!("{folder}/hookhost.jsonc");
        sandbox.write(&file, "{}");
        let skipped = sandbox.plan().skipped.remove(0);
        assert_eq!(
            (skipped.source, skipped.reason.variable()),
            (sandbox.file(&file), Some(variable))
        );
    }
}
