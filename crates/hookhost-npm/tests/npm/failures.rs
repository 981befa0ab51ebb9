//! Bad registries, bad packages and installs that are cut short.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use hookhost_npm::{Error, Installer, Job};
use serde_json::json;

use crate::registry::{Fault, tarball};
use crate::world::{World, assert_says, eventually, imported, manifest, spec, store_in};

#[tokio::test]
async fn what_the_registry_lacks_is_named() {
    let world = World::new();
    world.publish("p@1.0.0", json!({ "dependencies": { "gone": "^2.1" } }));
    assert_says(
        &world.failure("absent").await,
        &["absent was not found", world.registry.url()],
    );
    assert_says(&world.failure("absent@^4").await, &["absent was not found"]);
    assert_says(
        &world.failure("p@^7").await,
        &["no version of p matches ^7"],
    );
    assert_says(&world.failure("p@beta").await, &["no tag `beta`"]);
    assert_says(&world.failure("p").await, &["gone was not found"]);
}

#[tokio::test]
async fn a_failing_registry_is_retried_then_reported() {
    let world = World::new();
    let path = world.publish("p@1.0.0", json!({}));
    for (path, fault, says) in [
        ("p", Fault::Status(500), "500"),
        ("p", Fault::Status(304), "304"),
        ("p", Fault::Redirect("/p".into()), "too many redirects"),
        (&path, Fault::Truncate, &path),
        (&path, Fault::Status(404), &path),
    ] {
        world.registry.fail(path, fault);
        assert_says(&world.failure("p").await, &[says]);
        world.registry.heal();
    }
    world.registry.fail(&path, Fault::StatusOnce(503));
    world.install("p").await.unwrap();

    world
        .registry
        .serve("portal", b"<html>Sign in</html>".to_vec());
    assert_says(&world.failure("portal").await, &["portal"]);
}

#[tokio::test]
async fn a_stall_or_a_drip_ends_and_holds_up_nobody() {
    let world = World::new();
    world.publish("fine@1.0.0", json!({}));
    let faults = [
        ("silent", Fault::Stall),
        ("dripping", Fault::Drip(1)),
        ("endless", Fault::Drip(8192)),
    ];
    for (name, fault) in faults.clone() {
        world.registry.fail(name, fault);
    }
    let hasty = world.store().timeout(Duration::from_secs(2));
    for error in futures::future::join_all(
        faults.map(|(name, _)| async { hasty.install(&spec(name)).await }),
    )
    .await
    {
        assert_says(&error.unwrap_err().to_string(), &["timed out"]);
    }

    let (store, silent, fine) = (world.store(), spec("silent"), spec("fine"));
    tokio::select! {
        outcome = store.install(&silent) => panic!("{outcome:?}"),
        outcome = store.install(&fine) => outcome.unwrap(),
    };
}

#[tokio::test]
async fn dropping_an_install_closes_its_connections() {
    let world = World::new();
    world.registry.fail("p", Fault::Stall);
    tokio::select! {
        outcome = world.install("p") => panic!("{outcome:?}"),
        () = eventually(|| !world.registry.requests().is_empty()) => {}
    }
    eventually(|| world.registry.abandoned() == 1).await;
    assert_eq!(staged(&world), 0);
}

#[tokio::test]
async fn a_wrong_checksum_is_refused() {
    let world = World::new();
    let path = world.publish("p@1.0.0", json!({}));
    world.registry.serve(
        &path,
        tarball(&manifest("p@1.0.0", json!({})), &[("index.js", "tampered")]),
    );
    assert_says(&world.failure("p").await, &["checksum", "p@1.0.0"]);
}

#[tokio::test]
async fn nothing_from_a_registry_leaves_its_folder() {
    let world = World::new();
    let up = "../".repeat(8);
    world.registry.publish(
        manifest("in-tar@1.0.0", json!({})),
        &[(&format!("{up}escaped"), "x")],
    );
    assert_says(&world.failure("in-tar").await, &["not in output directory"]);

    world.publish("dep@1.0.0", json!({}));
    world.publish(
        "in-alias@1.0.0",
        json!({ "dependencies": { format!("{up}escaped"): "npm:dep@1" } }),
    );
    assert_says(&world.failure("in-alias").await, &["invalid name"]);

    world.publish(
        "in-target@1.0.0",
        json!({ "dependencies": { "x": "npm:../../../../../../escaped@1" } }),
    );
    assert_says(&world.failure("in-target").await, &["not found"]);

    world.publish("in-name@1.0.0", json!({}));
    world.registry.edit("in-name", |packument| {
        packument["name"] = json!("../../../../../../escaped")
    });
    world.failure("in-name").await;

    world.write("project/junk.tgz", "not a tarball");
    assert_says(
        &world.failure("file:junk.tgz").await,
        &["cannot unpack", "junk.tgz"],
    );
    assert!(
        !world
            .registry
            .requests()
            .iter()
            .any(|request| request.target.contains("escaped"))
    );
    assert!(
        world
            .path("cache/opencode/node_modules")
            .ancestors()
            .take(4)
            .all(|folder| !folder.join("escaped").exists())
    );
}

/// Claims success after doing nothing.
#[derive(Debug)]
struct Idle;

#[async_trait::async_trait]
impl Installer for Idle {
    async fn install(&self, job: &Job) -> Result<(), Error> {
        assert_says(&job.package_json(), &[r#""dependencies":{"p":"npm:q@^1"}"#]);
        assert!(job.folder().is_dir() && !job.offline());
        Ok(())
    }
}

#[tokio::test]
async fn an_installer_is_not_taken_at_its_word() {
    let world = World::new();
    let error = world
        .store()
        .installer(Arc::new(Idle))
        .install(&spec("p@npm:q@^1"))
        .await
        .unwrap_err();
    assert_says(&error.to_string(), &["has no package.json"]);
}

const CHILD_ROOT: &str = "HOOKHOST_TEST_ROOT";

/// Runs the test named `test` again in a process of its own, after the shell commands in `setup`.
fn spawn(world: &World, test: &str, setup: &str) -> Child {
    Command::new("sh")
        .args([
            "-c",
            &format!("{setup} exec \"$0\" --exact --nocapture failures::{test}"),
        ])
        .arg(std::env::current_exe().unwrap())
        .env(CHILD_ROOT, world.path(""))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// In a process made by [`spawn`], installs `p` and the config folder, and returns true.
async fn act_as_child() -> bool {
    let Some(root) = std::env::var_os(CHILD_ROOT) else {
        return false;
    };
    let (root, p) = (Path::new(&root), spec("p"));
    let store = store_in(root);
    let (package, folder) = tokio::join!(
        store.install(&p),
        store.install_folder(root.join("project/.opencode"))
    );
    package.unwrap();
    folder.unwrap();
    true
}

/// Publishes `p` with a large dependency, and returns that one's tarball path.
fn publish_for_child(world: &World) -> String {
    world.publish("p@1.0.0", json!({ "dependencies": { "big": "1" }, "deprecated": "yes", "scripts": { "install": "x" } }));
    world.config_folder(json!({ "dependencies": { "p": "1" } }));
    world.registry.publish(
        manifest("big@1.0.0", json!({})),
        &[("data", &"x".repeat(1 << 20))],
    )
}

async fn assert_recovers(world: &World) {
    assert_eq!(world.store().installed(&spec("p")), None);
    assert!(!world.path("project/.opencode/node_modules/p").exists());
    let installed = world.install("p").await.unwrap();
    assert_eq!(
        fs::metadata(installed.root.join("node_modules/big/data"))
            .unwrap()
            .len(),
        1 << 20
    );
    assert!(
        world
            .store()
            .install_folder(world.path("project/.opencode"))
            .await
            .unwrap()
    );
    assert_eq!(staged(world), 0);
}

fn staged(world: &World) -> usize {
    fs::read_dir(world.path("cache/opencode/node_modules/.hookhost-v1/staging"))
        .unwrap()
        .count()
}

#[tokio::test]
async fn a_killed_install_leaves_nothing_that_looks_complete() {
    if act_as_child().await {
        return;
    }
    let world = World::new();
    let big = publish_for_child(&world);
    world.registry.fail(&big, Fault::Stall);
    let mut child = spawn(
        &world,
        "a_killed_install_leaves_nothing_that_looks_complete",
        "",
    );
    eventually(|| {
        world
            .registry
            .requests()
            .iter()
            .any(|request| request.target.ends_with(&big))
    })
    .await;
    child.kill().unwrap();
    child.wait().unwrap();
    world.registry.heal();
    assert_recovers(&world).await;
}

#[tokio::test]
async fn a_write_that_fails_leaves_nothing_that_looks_complete() {
    if act_as_child().await {
        return;
    }
    let world = World::new();
    publish_for_child(&world);
    // A limit on file size makes writes fail halfway, as a full disk does.
    let child = spawn(
        &world,
        "a_write_that_fails_leaves_nothing_that_looks_complete",
        "trap '' XFSZ; ulimit -f 64;",
    );
    assert_says(
        &String::from_utf8_lossy(&child.wait_with_output().unwrap().stderr),
        &["big@1.0.0", "File too large"],
    );
    assert_recovers(&world).await;
}

#[tokio::test]
async fn processes_install_side_by_side_in_silence() {
    if act_as_child().await {
        return;
    }
    let world = World::new();
    publish_for_child(&world);
    for child in [(); 4].map(|()| spawn(&world, "processes_install_side_by_side_in_silence", "")) {
        let output = child.wait_with_output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        assert!(output.status.success());
    }
    assert_eq!(
        imported(
            &world.store().installed(&spec("p")).unwrap().directory,
            &["big"]
        ),
        "big@1.0.0"
    );
    assert_eq!(
        imported(&world.path("project/.opencode"), &["p", "big"]),
        "big@1.0.0"
    );
}
