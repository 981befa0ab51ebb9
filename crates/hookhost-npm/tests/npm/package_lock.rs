//! A `package-lock.json` beside a config folder's `package.json`, written by the real npm.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::registry::Registry;
use crate::world::{World, assert_says, imported, manifest, warnings};

const LOCK: &str = "project/.opencode/package-lock.json";

fn npm(world: &World, folder: &Path, args: &[&str]) {
    let output = Command::new("npm")
        .args(["install", "--no-audit", "--no-fund", "--no-update-notifier"])
        .args(args)
        .current_dir(folder)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", world.path("home"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn dependencies() -> Value {
    json!({ "a": "^1", "shared": "^1", "other-name": "npm:shared@^1" })
}

/// A folder that npm has locked, after which every package got a newer version.
fn locked(args: &[&str]) -> (World, PathBuf) {
    let world = World::new();
    for id in ["shared@1.0.0", "shared@2.0.0", "peer@1.0.0"] {
        world.publish(id, json!({}));
    }
    world.publish("foreign@1.0.0", json!({ "os": ["aix"] }));
    let fields = json!({
        "dependencies": { "shared": "^2", "inside": "1" },
        "bundleDependencies": ["inside"],
        "optionalDependencies": { "foreign": "1" },
        "peerDependencies": { "peer": "^1" },
        "bin": "index.js",
    });
    let inside = manifest("inside@1.0.0", json!({})).to_string();
    let files = [
        ("index.js", ""),
        ("node_modules/inside/package.json", &inside),
    ];
    world.registry.publish(manifest("a@1.0.0", fields), &files);
    let folder = world.config_folder(json!({ "dependencies": dependencies() }));
    npm(&world, &folder, args);
    for id in ["a@1.1.0", "shared@1.1.0", "shared@2.1.0", "peer@1.1.0"] {
        world.publish(id, json!({}));
    }
    (world, folder)
}

#[track_caller]
fn assert_follows_lock(folder: &Path) {
    for (chain, expected) in [
        (&["a"][..], "a@1.0.0"),
        (&["shared"], "shared@1.0.0"),
        (&["other-name"], "shared@1.0.0"),
        (&["a", "shared"], "shared@2.0.0"),
        (&["a", "peer"], "peer@1.0.0"),
        (&["a", "inside"], "inside@1.0.0"),
        (&["a", "foreign"], "missing"),
    ] {
        assert_eq!(imported(folder, chain), expected);
    }
}

fn edit_lock(world: &World, change: impl FnOnce(&mut Value)) {
    let mut lock = serde_json::from_slice(&fs::read(world.path(LOCK)).unwrap()).unwrap();
    change(&mut lock);
    world.write(LOCK, lock.to_string());
}

fn out_of_step(world: &World) -> String {
    warnings(&format!("{} is out of step", world.path(LOCK).display()))
}

#[tokio::test]
async fn every_version_of_the_format_is_followed_and_left_as_it_is() {
    for version in [
        "--lockfile-version=1",
        "--lockfile-version=2",
        "--lockfile-version=3",
    ] {
        let (world, folder) = locked(&["--package-lock-only", version]);
        let text = fs::read_to_string(world.path(LOCK)).unwrap();
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        world.write(LOCK, &saved);
        assert!(world.store().install_folder(&folder).await.unwrap());
        assert_follows_lock(&folder);
        assert!(folder.join("node_modules/.bin/a").exists());
        assert!(!world.store().install_folder(&folder).await.unwrap());
        assert_eq!(fs::read_to_string(world.path(LOCK)).unwrap(), saved);
        assert_eq!(out_of_step(&world), "");
    }
}

#[tokio::test]
async fn what_npm_installed_stays_until_the_lock_changes() {
    let (world, folder) = locked(&[]);
    let old = fs::read(world.path(LOCK)).unwrap();
    assert!(!world.store().install_folder(&folder).await.unwrap());

    let elsewhere = world.path("elsewhere");
    world.write(
        "elsewhere/package.json",
        fs::read(folder.join("package.json")).unwrap(),
    );
    npm(&world, &elsewhere, &["--package-lock-only"]);
    world.write(LOCK, fs::read(elsewhere.join("package-lock.json")).unwrap());
    assert!(world.store().install_folder(&folder).await.unwrap());
    assert_eq!(imported(&folder, &["a"]), "a@1.1.0");

    world.write(LOCK, old);
    assert!(world.store().install_folder(&folder).await.unwrap());
    assert_follows_lock(&folder);
}

#[tokio::test]
async fn one_that_is_out_of_step_is_said_to_be_and_kept_where_it_fits() {
    let (world, folder) = locked(&["--package-lock-only"]);
    world.publish("added@1.0.0", json!({ "dependencies": { "peer": "1" } }));
    let mut wanted = dependencies();
    wanted["added"] = json!("1");
    world.config_folder(json!({ "dependencies": wanted }));
    world.store().install_folder(&folder).await.unwrap();
    assert_follows_lock(&folder);
    assert_eq!(imported(&folder, &["added", "peer"]), "peer@1.0.0");
    assert_says(&out_of_step(&world), &["lacks added@1", "npm install"]);

    world.publish("extra@1.0.0", json!({}));
    let optional = json!({ "extra": "1" });
    world
        .config_folder(json!({ "dependencies": dependencies(), "optionalDependencies": optional }));
    world.store().install_folder(&folder).await.unwrap();
    assert_eq!(imported(&folder, &["extra"]), "extra@1.0.0");

    world.config_folder(json!({ "dependencies": { "a": "^1.1", "peer": "1" } }));
    world.store().install_folder(&folder).await.unwrap();
    assert_eq!(imported(&folder, &["a"]), "a@1.1.0");
    assert_eq!(imported(&folder, &["peer"]), "peer@1.0.0");
    assert_says(
        &out_of_step(&world),
        &["has a@1.0.0, which does not match a@^1.1"],
    );

    world
        .config_folder(json!({ "dependencies": { "a": "1" }, "overrides": { "shared": "2.1.0" } }));
    world.store().install_folder(&folder).await.unwrap();
    assert_eq!(imported(&folder, &["a", "shared"]), "shared@2.1.0");
}

#[tokio::test]
async fn a_wrong_checksum_or_a_broken_lock_stops_the_install() {
    let (world, folder) = locked(&["--package-lock-only"]);
    let failure = async || {
        world
            .store()
            .install_folder(&folder)
            .await
            .unwrap_err()
            .to_string()
    };
    world.republish("peer@1.0.0");
    assert_says(
        &failure().await,
        &["package-lock.json", "peer@1.0.0", "checksum"],
    );
    world.config_folder(json!({ "dependencies": { "peer": "1", "shared": "2" } }));
    assert_says(&failure().await, &["peer@1.0.0", "checksum"]);

    for (text, says) in [
        ("{\n<<<<<<< HEAD\n", "line 2 starts a merge conflict"),
        ("", "damaged"),
    ] {
        world.write(LOCK, text);
        assert_says(
            &failure().await,
            &["package-lock.json", says, "npm install"],
        );
    }
    assert_eq!(imported(&folder, &["peer"]), "missing");
    world.npmrc("package-lock=false");
    world.store().install_folder(&folder).await.unwrap();
    let file = folder.join("node_modules/peer/index.js");
    assert_eq!(fs::read_to_string(file).unwrap(), "replaced");
}

#[tokio::test]
async fn its_addresses_are_npms_and_reach_no_other_install() {
    let (world, folder) = locked(&["--package-lock-only"]);
    // A request for the public registry would end at the mock.
    world.npmrc(&format!("https-proxy={}", world.registry.url()));
    let foreign = Registry::start();
    let path = foreign.publish(
        manifest("peer@1.0.0", json!({})),
        &[("index.js", "foreign")],
    );
    edit_lock(&world, |lock| {
        let packages = &mut lock["packages"];
        let public = format!(
            "{}/a/-/a-1.0.0.tgz",
            deno_npmrc::NPM_DEFAULT_REGISTRY.trim_end_matches('/')
        );
        packages["node_modules/a"]["resolved"] = json!(public);
        packages["node_modules/shared"]["resolved"].take();
        packages["node_modules/peer"] =
            json!({ "version": "1.0.0", "resolved": format!("{}{path}", foreign.url()) });
        packages["node_modules/../../escaped"] = packages["node_modules/peer"].clone();
        packages["node_modules/a"]["optionalDependencies"]["../../escaped"] = json!("1");
    });
    world.store().install_folder(&folder).await.unwrap();
    assert_follows_lock(&folder);
    let read = |package: &Path| fs::read_to_string(package.join("index.js")).unwrap();
    assert_eq!(read(&folder.join("node_modules/peer")), "foreign");
    assert_eq!(foreign.requests().len(), 1);
    assert_eq!(
        read(&world.install("peer@1.0.0").await.unwrap().directory),
        "peer@1.0.0"
    );
}

#[tokio::test]
async fn a_linked_folder_is_copied_beside_the_locked_packages() {
    let world = World::new();
    world.publish("dep@1.0.0", json!({}));
    world.write(
        "project/lib/package.json",
        manifest("lib@1.0.0", json!({})).to_string(),
    );
    let folder =
        world.config_folder(json!({ "dependencies": { "lib": "file:../lib", "dep": "1" } }));
    npm(&world, &folder, &["--package-lock-only"]);
    world.publish("dep@1.1.0", json!({}));
    world.store().install_folder(&folder).await.unwrap();
    assert_eq!(imported(&folder, &["lib"]), "lib@1.0.0");
    assert_eq!(imported(&folder, &["dep"]), "dep@1.0.0");
    assert_eq!(out_of_step(&world), "");
}
