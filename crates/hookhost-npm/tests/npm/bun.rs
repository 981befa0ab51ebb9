//! The Bun installer, with the real Bun.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use hookhost_npm::{BunInstaller, Error, Store};
use serde_json::json;

use crate::registry::{Fault, tarball};
use crate::world::{World, assert_says, eventually, imported, manifest, spec};

fn with_bun(world: &World) -> Store {
    let bun = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tools/node_modules/.bin/bun");
    assert!(bun.exists(), "Bun is missing: run `cargo xtask test`");
    world
        .store()
        .installer(Arc::new(BunInstaller::new(bun)))
        .env([("PATH", std::env::var_os("PATH").unwrap())])
}

#[tokio::test]
async fn it_installs_and_updates_with_a_token_and_runs_no_scripts() {
    let world = World::new();
    let marker = world.path("ran");
    // Bun would run this package's scripts unasked.
    world.publish(
        "esbuild@1.0.0",
        json!({ "scripts": { "postinstall": format!("touch '{}'", marker.display()) } }),
    );
    world.publish("@s/p@1.0.0", json!({ "dependencies": { "esbuild": "1" } }));
    world.registry.require("Bearer secret");
    world.write(
        "project/.npmrc",
        format!(
            "{}:_authToken=secret",
            world.registry.url().trim_start_matches("http:")
        ),
    );

    let store = with_bun(&world);
    let installed = store.install(&spec("@s/p")).await.unwrap();
    assert_eq!(
        imported(&installed.directory, &["esbuild"]),
        "esbuild@1.0.0"
    );
    assert!(!marker.exists() && !installed.root.join(".npmrc").exists());

    world.publish("@s/p@2.0.0", json!({}));
    assert_eq!(
        store.update(&spec("@s/p")).await.unwrap().installed.version,
        "2.0.0"
    );
    let error = store
        .install(&spec("absent"))
        .await
        .unwrap_err()
        .to_string();
    assert_says(&error, &["absent", "404"]);
    assert!(!error.contains("secret"));
}

#[tokio::test]
async fn it_fills_a_config_folder_without_joining_the_workspace() {
    let world = World::new();
    world.publish("dep@1.0.0", json!({}));
    world.write(
        "project/package.json",
        r#"{"workspaces":["**",".opencode",".opencode/**"],"dependencies":{"absent":"1"}}"#,
    );
    world.write(
        "project/lib/package.json",
        manifest("lib@1.0.0", json!({ "dependencies": { "dep": "1" } })).to_string(),
    );
    let url = world.registry.serve(
        "packed.tgz",
        tarball(&manifest("packed@1.0.0", json!({})), &[]),
    );
    let folder =
        world.config_folder(json!({ "dependencies": { "lib": "file:../lib", "packed": url } }));
    assert!(with_bun(&world).install_folder(&folder).await.unwrap());
    assert_eq!(imported(&folder, &["lib", "dep"]), "dep@1.0.0");
    assert_eq!(imported(&folder, &["packed"]), "packed@1.0.0");
    assert!(!world.path("project/node_modules").exists());
}

#[tokio::test]
async fn it_installs_from_git() {
    let world = World::new();
    let repository = tempfile::tempdir().unwrap();
    fs::write(
        repository.path().join("package.json"),
        manifest("forked@1.2.3", json!({})).to_string(),
    )
    .unwrap();
    for arguments in [
        "init",
        "add .",
        "-c user.name=test -c user.email=test@example.com commit -m first",
    ] {
        let mut git = Command::new("git");
        git.args(arguments.split(' '))
            .current_dir(&repository)
            .env("HOME", world.path("home"));
        assert!(git.output().unwrap().status.success());
    }
    let address = spec(&format!("git+file://{}", repository.path().display()));
    let installed = with_bun(&world).install(&address).await.unwrap();
    assert_eq!(
        (installed.name.as_str(), installed.version.as_str()),
        ("forked", "1.2.3")
    );
    assert_eq!(world.store().installed(&address), Some(installed));
}

#[tokio::test]
async fn it_is_not_run_offline_and_is_stopped_at_the_deadline() {
    let world = World::new();
    world.registry.fail("p", Fault::Stall);
    let offline = with_bun(&world).offline(true).install(&spec("p")).await;
    assert!(matches!(offline, Err(Error::Offline { .. })));
    assert!(world.registry.requests().is_empty());

    let late = with_bun(&world)
        .timeout(Duration::from_secs(2))
        .install(&spec("p"))
        .await;
    assert!(matches!(late, Err(Error::Timeout { .. })));
    eventually(|| world.registry.abandoned() == world.registry.requests().len()).await;
}

#[tokio::test]
async fn a_missing_bun_is_explained() {
    let world = World::new();
    let store = world
        .store()
        .installer(Arc::new(BunInstaller::default()))
        .env([("PATH", world.path("empty"))]);
    assert_says(
        &store.install(&spec("p")).await.unwrap_err().to_string(),
        &["cannot run `bun`", "native installer"],
    );
}

#[tokio::test]
async fn it_is_told_how_old_a_version_must_be() {
    let world = World::new();
    for (version, time) in [
        ("1.0.0", "2020-01-01T00:00:00Z"),
        ("1.1.0", "2022-01-01T00:00:00Z"),
    ] {
        world.publish(&format!("p@{version}"), json!({}));
        (world.registry).edit("p", |it| it["time"][version] = json!(time));
    }
    world.npmrc("before=2021-01-01");
    let installed = with_bun(&world).install(&spec("p")).await.unwrap();
    assert_eq!(installed.version, "1.0.0");
}
