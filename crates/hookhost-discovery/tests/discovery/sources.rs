use std::fs;

use hookhost_discovery::{Environment, OriginKind, SkipReason};
use serde_json::json;

use crate::sandbox::{GLOBAL, Sandbox, ids, skipped};

#[test]
fn every_source_loads_in_order() {
    let sandbox = Sandbox::new();
    let [named, custom, managed] = ["named.json", "custom", "etc"].map(|it| sandbox.path(it));
    let mut sandbox = sandbox
        .var("OPENCODE_CONFIG", named)
        .var("OPENCODE_CONFIG_DIR", custom)
        .var("OPENCODE_CONFIG_CONTENT", r#"{"plugin":["inline"]}"#);
    sandbox.environment = sandbox.environment.with_managed_dir(managed);

    use OriginKind::*;
    let places = [
        ("home/.config/opencode/opencode.json", GlobalConfig),
        ("named.json", CustomConfig),
        ("project/opencode.json", ProjectConfig),
        ("project/opencode.jsonc", ProjectConfig),
        ("project/app/opencode.json", ProjectConfig),
        ("home/.config/opencode/plugin", GlobalFolder),
        ("home/.config/opencode/plugins", GlobalFolder),
        ("project/app/.opencode/opencode.json", ProjectConfig),
        ("project/app/.opencode/plugins", ProjectFolder),
        ("project/.opencode/opencode.jsonc", ProjectConfig),
        ("project/.opencode/plugins", ProjectFolder),
        ("home/.opencode/opencode.json", GlobalConfig),
        ("home/.opencode/plugins", GlobalFolder),
        ("custom/opencode.json", CustomConfig),
        ("custom/plugins", CustomFolder),
        ("", InlineConfig),
        ("etc/opencode.json", ManagedConfig),
    ];
    for (number, (place, _)) in places.iter().enumerate() {
        if place.contains(".json") {
            sandbox.list(place, json!([format!("p{number}")]));
        } else if !place.is_empty() {
            sandbox.touch(place, &[&format!("p{number}.ts")]);
        }
    }
    for unread in ["opencode.json", "project/config.json", "custom/config.json"] {
        sandbox.list(unread, json!(["unread"]));
    }

    let plan = sandbox.discovery("project/app").run().unwrap();
    let origins = plan.plugins.iter().map(|it| &it.origin);
    let found: Vec<_> = origins.map(|it| (it.file.clone(), it.kind)).collect();
    let expected = places.map(|(it, kind)| ((!it.is_empty()).then(|| sandbox.path(it)), kind));
    assert_eq!(found, expected);
    assert_eq!(plan.worktree, Some(sandbox.path("project")));
    assert_eq!(plan.skipped, []);
}

#[test]
fn outside_git_the_walk_goes_on_and_the_home_folder_stays_the_users() {
    let sandbox = Sandbox::new();
    sandbox.list("home/work/opencode.json", json!(["parent"]));
    sandbox.touch("home/.opencode/plugins", &["mine.ts"]);
    sandbox.touch("home/work/app", &["file"]);
    let plan = sandbox.discovery("home/work/app").run().unwrap();
    assert_eq!(ids(&plan), ["parent", "mine"]);
    assert!(!plan.plugins[1].origin.is_project());
    assert_eq!((plan.worktree, plan.skipped), (None, vec![]));
}

#[test]
fn a_linked_worktree_ends_the_walk() {
    let sandbox = Sandbox::new();
    sandbox.list("project/opencode.json", json!(["outer"]));
    sandbox.write("project/linked/.git", "gitdir: ../.git/worktrees/linked");
    let plan = sandbox.discovery("project/linked").run().unwrap();
    assert_eq!(plan.plugins, []);
}

#[test]
fn only_the_last_global_list_counts() {
    let sandbox = Sandbox::new();
    sandbox.list(&format!("{GLOBAL}/config.json"), json!(["old"]));
    sandbox.list(&format!("{GLOBAL}/opencode.json"), json!(["new"]));
    sandbox.write(&format!("{GLOBAL}/opencode.jsonc"), r#"{"model":"m"}"#);
    let plan = sandbox.load(r#"{"plugin":[]}"#).unwrap();
    assert_eq!(ids(&plan), ["new"]);
    let winner = sandbox.path(GLOBAL).join("opencode.json");
    assert_eq!(plan.skipped[0].reason, SkipReason::Replaced(winner));
}

#[test]
fn a_broken_global_config_is_reported_and_the_rest_loads() {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("{GLOBAL}/opencode.json"), "{\n  oops");
    let plan = sandbox.load(r#"{"plugin":["a"]}"#).unwrap();
    assert_eq!(ids(&plan), ["a"]);
    assert!(matches!(
        plan.skipped[0].reason,
        SkipReason::BrokenConfig(_)
    ));
    assert!(
        plan.skipped[0]
            .reason
            .to_string()
            .contains("opencode.json:2:3")
    );
}

#[test]
fn configs_that_were_meant_but_are_not_there_are_reported() {
    let sandbox = Sandbox::new().var("OPENCODE_CONFIG", "gone.json");
    sandbox.link("project/opencode.json", "nowhere");
    assert_eq!(skipped(&sandbox.plan()), ["gone.json", "opencode.json"]);
}

#[test]
fn switches_turn_sources_off_aloud() {
    for (switch, left) in [
        ("OPENCODE_DISABLE_PROJECT_CONFIG", &["global"][..]),
        ("OPENCODE_PURE", &[]),
    ] {
        let sandbox = Sandbox::new().var(switch, "TRUE");
        sandbox.list(&format!("{GLOBAL}/opencode.json"), json!(["global"]));
        sandbox.touch("project/.opencode/plugins", &["scanned.ts"]);
        let plan = sandbox.load(r#"{"plugin":["listed"]}"#).unwrap();
        assert_eq!(ids(&plan), left);
        assert_eq!(plan.skipped.len(), 3 - left.len());
        assert!(
            plan.skipped
                .iter()
                .all(|it| it.reason == SkipReason::Disabled(switch))
        );
        assert_eq!(sandbox.var(switch, "0").plan().plugins.len(), 3);
    }
}

#[test]
fn xdg_folders_move_unless_relative() {
    let environment = Environment::with_home("/home/u")
        .with_var("XDG_CACHE_HOME", "/cache")
        .with_var("XDG_DATA_HOME", "data")
        .with_var("XDG_STATE_HOME", "");
    assert_eq!(environment.cache_dir(), *"/cache");
    assert_eq!(environment.data_dir(), *"/home/u/.local/share");
    assert_eq!(environment.state_dir(), *"/home/u/.local/state");

    let sandbox = Sandbox::new();
    sandbox.touch(GLOBAL, &["plugins/default.ts"]);
    sandbox.touch("xdg/opencode", &["plugins/moved.ts"]);
    let xdg = sandbox.path("xdg");
    assert_eq!(ids(&sandbox.var("XDG_CONFIG_HOME", xdg).plan()), ["moved"]);
}

#[test]
fn settings_merge_and_the_file_is_left_alone() {
    let sandbox = Sandbox::new();
    let global = json!({ "agent": { "a": { "x": 1, "y": [1] } }, "instructions": ["g", "both"] });
    sandbox.write(&format!("{GLOBAL}/opencode.json"), global.to_string());
    let project = json!({
        "agent": { "a": { "y": [2] } },
        "instructions": ["both", "p"],
        "plugin": ["a@1", ["b", { "on": true }]],
    });
    let expected = json!({
        "agent": { "a": { "x": 1, "y": [2] } },
        "instructions": ["g", "both", "p"],
        "plugin": project["plugin"],
        "command": {},
        "mode": {},
    });
    assert_eq!(sandbox.load(project.to_string()).unwrap().config, expected);
    let on_disk = fs::read_to_string(sandbox.path("project/opencode.json"));
    assert_eq!(on_disk.unwrap(), project.to_string());
}

#[test]
fn all_that_could_alter_the_plan_is_watched() {
    let sandbox = Sandbox::new();
    sandbox.write("project/token", "t");
    let plan = sandbox.load(r#"{"a":"{file:token}","plugin":["./later"]}"#);
    let watch = plan.unwrap().watch;
    for path in [
        "home/.config/opencode/plugins",
        "project/.opencode/package.json",
        "project/.opencode/tools",
        "project/later.ts",
        "project/opencode.jsonc",
        "project/token",
    ] {
        assert!(watch.contains(&sandbox.path(path)), "{path}");
    }
    assert!(!watch.contains(&sandbox.path("project/.git")));
}
