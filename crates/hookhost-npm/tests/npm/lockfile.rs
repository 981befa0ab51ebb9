//! `hookhost.lock`: what is written, and how it is followed.

use std::fs;
use std::sync::Arc;

use hookhost_npm::{BunInstaller, Error, Lockfile, Store};
use serde_json::{Value, json};

use crate::registry::{Fault, tarball};
use crate::world::{World, assert_says, imported, manifest, spec, warnings};

const LOCK: &str = "project/.opencode/hookhost.lock";
const COMMAND: &str = "hookhost lock";

fn publish(world: &World) {
    for id in ["shared@1.0.0", "shared@2.0.0", "here@1.0.0"] {
        world.publish(id, json!({}));
    }
    world.publish("foreign@1.0.0", json!({ "os": ["aix"], "cpu": ["ppc64"] }));
    world.publish("@s/a@1.0.0", json!({ "dependencies": { "shared": "2" } }));
    let fields = json!({
        "dependencies": { "@s/a": "1", "shared": "1", "alias": "npm:shared@2" },
        "optionalDependencies": { "here": "1", "foreign": "1" },
    });
    world.publish("p@1.0.0", fields);
}

fn world() -> World {
    let world = World::new();
    publish(&world);
    world
}

/// Writes a lock for one spec, and returns its text.
async fn lock(world: &World, text: &str) -> String {
    let mut lock = Lockfile::new(&world.path(LOCK), COMMAND);
    let pins = world.store().pin(&spec(text)).await.unwrap();
    lock.set(&spec(text), pins, ["opencode.json".to_owned()]);
    lock.write().unwrap();
    fs::read_to_string(world.path(LOCK)).unwrap()
}

fn following(world: &World) -> Result<Store, Error> {
    let lock = Lockfile::read(&world.path(LOCK), COMMAND)?.unwrap();
    Ok(world.store().following(Arc::new(lock)))
}

async fn failure(world: &World, text: &str) -> String {
    let outcome = async { following(world)?.install(&spec(text)).await };
    outcome.await.unwrap_err().to_string()
}

fn forget(world: &World) {
    fs::remove_dir_all(world.path("cache")).unwrap();
}

#[tokio::test]
async fn the_format_is_fixed_and_the_same_from_any_registry() {
    let text = lock(&world(), "p@^1").await;
    assert_eq!(lock(&world(), "p@^1").await, text);
    assert!(text.ends_with("}\n") && text.lines().all(|line| line.len() < 130));

    let mut lock: Value = serde_json::from_str(&text).unwrap();
    for package in lock["plugins"]["p@^1"]["packages"]
        .as_object_mut()
        .unwrap()
        .values_mut()
    {
        let integrity = package
            .as_object_mut()
            .unwrap()
            .remove("integrity")
            .unwrap();
        assert!(integrity.as_str().unwrap().starts_with("sha512-"));
    }
    let packages = json!({
        "node_modules/@s/a": { "version": "1.0.0", "requires": ["shared"] },
        "node_modules/@s/a/node_modules/shared": { "version": "2.0.0" },
        "node_modules/alias": { "name": "shared", "version": "2.0.0" },
        "node_modules/foreign": { "version": "1.0.0", "os": ["aix"], "cpu": ["ppc64"] },
        "node_modules/here": { "version": "1.0.0" },
        "node_modules/p": {
            "version": "1.0.0",
            "requires": ["@s/a", "alias", "shared"],
            "optional": ["foreign", "here"],
        },
        "node_modules/shared": { "version": "1.0.0" },
    });
    let plugin = json!({ "listedIn": ["opencode.json"], "packages": packages });
    assert_eq!(
        lock,
        json!({ "lockVersion": 1, "plugins": { "p@^1": plugin } })
    );
}

#[tokio::test]
async fn another_machine_gets_the_same_tree_whatever_is_newer() {
    let text = lock(&world(), "p").await;
    let world = world();
    for id in ["p@1.1.0", "shared@1.1.0", "shared@2.1.0", "here@1.1.0"] {
        world.publish(id, json!({}));
    }
    world.write(LOCK, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let unlocked = world.install("p").await.unwrap();

    let store = following(&world).unwrap();
    assert_eq!(store.installed(&spec("p")), None);
    let store = store.installer(Arc::new(BunInstaller::new("no-such-program")));
    let p = store.install(&spec("p")).await.unwrap();
    for (chain, expected) in [
        (&[][..], "p@1.0.0"),
        (&["shared"], "shared@1.0.0"),
        (&["@s/a", "shared"], "shared@2.0.0"),
        (&["alias"], "shared@2.0.0"),
        (&["here"], "here@1.0.0"),
        (&["foreign"], "missing"),
    ] {
        assert_eq!(imported(&p.directory, chain), expected);
    }
    let requests = world.registry.requests();
    assert!(!requests.iter().any(|it| it.target.contains("foreign")));
    assert_eq!(world.store().installed(&spec("p")), Some(unlocked));

    fs::remove_file(p.root.join("node_modules/shared/index.js")).unwrap();
    assert_eq!(store.install(&spec("p")).await.unwrap(), p);
    assert!(p.root.join("node_modules/shared/index.js").exists());
    assert_eq!(world.registry.requests().len(), requests.len());
    assert!(
        !Lockfile::read(&world.path(LOCK), COMMAND)
            .unwrap()
            .unwrap()
            .write()
            .unwrap()
    );
}

#[tokio::test]
async fn it_pins_what_is_installed_and_needs_no_second_download() {
    let world = world();
    world.install("p").await.unwrap();
    let text = lock(&world, "p").await;
    world.publish("shared@1.1.0", json!({}));
    world.publish("p@2.0.0", json!({}));
    assert_eq!(lock(&world, "p").await, text);
    let offline = following(&world).unwrap().offline(true);
    assert_eq!(offline.install(&spec("p")).await.unwrap().version, "1.0.0");

    let mut lock = Lockfile::new(&world.path(LOCK), COMMAND);
    lock.set(
        &spec("p"),
        world.store().pin_newest(&spec("p")).await.unwrap(),
        [],
    );
    assert_eq!(lock.version(&spec("p")).unwrap(), "2.0.0");
}

#[tokio::test]
async fn other_files_under_a_pinned_version_are_refused_even_from_the_cache() {
    for id in ["shared@1.0.0", "here@1.0.0"] {
        let world = world();
        lock(&world, "p").await;
        world.republish(id);
        for _cached in [false, true] {
            assert_says(
                &failure(&world, "p").await,
                &["hookhost.lock", id, "checksum", "hookhost update p"],
            );
            world.install(id).await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_lock_that_cannot_be_followed_names_the_fix() {
    let world = world();
    let text = lock(&world, "p@^1").await;
    following(&world)
        .unwrap()
        .install(&spec("p@^1"))
        .await
        .unwrap();
    world.publish("shared@1.1.0", json!({}));
    assert_says(
        &failure(&world, "p@1").await,
        &["does not list p@1", "`hookhost lock`"],
    );

    let with = |place: &str, field: &str, value: Value| {
        let mut lock: Value = serde_json::from_str(&text).unwrap();
        lock["plugins"]["p@^1"]["packages"][format!("node_modules/{place}")][field] = value;
        lock.to_string()
    };
    for (text, says) in [
        (
            text.replacen("{\n", "{\n<<<<<<< HEAD\n", 1),
            &["line 2", "merge conflict", "`hookhost lock`"][..],
        ),
        (String::new(), &["damaged", "`hookhost lock`"]),
        (text[..text.len() / 2].to_owned(), &["damaged", "line"]),
        (
            r#"{"lockVersion":2,"plugins":[]}"#.to_owned(),
            &["format 2", "upgrade"],
        ),
        (
            with("shared", "integrity", Value::Null),
            &["shared has no checksum"],
        ),
        (
            with("shared", "integrity", json!("sha512-")),
            &["checksum is malformed"],
        ),
        (
            with("shared", "version", json!("1.1.0")),
            &["shared@1.1.0", "checksum"],
        ),
        (
            with("shared", "version", json!("1.7.0")),
            &["does not have shared@1.7.0", "update p"],
        ),
        (
            with("p", "version", json!("2.0.0")),
            &["does not match", "update p"],
        ),
        (with("p", "name", json!("shared")), &["does not match"]),
        (
            with("p", "requires", json!(["absent"])),
            &["lacks absent", "update p"],
        ),
        (
            with("p", "requires", json!(["../shared"])),
            &["lacks ../shared"],
        ),
        (
            with("shared", "sameAs", json!("../../..")),
            &["linked to no package"],
        ),
        (
            with("shared", "from", json!("folder")),
            &["where shared@1.0.0 comes from"],
        ),
    ] {
        world.write(LOCK, text);
        let error = failure(&world, "p@^1").await;
        assert_says(&error, says);
        assert_says(&error, &["hookhost.lock"]);
    }
}

#[tokio::test]
async fn tarballs_and_folders_are_pinned_without_their_addresses() {
    let world = world();
    let packed = |id: &str, fields: Value| tarball(&manifest(id, fields), &[]);
    let inner = (world.registry).serve("inner.tgz", packed("inner@1.0.0", json!({})));
    let fields = json!({ "dependencies": { "inner": inner, "shared": "1" } });
    world.write("project/vendor/packed.tgz", packed("packed@1.0.0", fields));
    let mut fields = json!({ "dependencies": { "packed": "file:../vendor/packed.tgz" } });
    let write_lib = |fields: &Value| {
        world.write(
            "project/lib/package.json",
            manifest("lib@1.0.0", fields.clone()).to_string(),
        );
    };
    write_lib(&fields);
    let text = lock(&world, "lib@file:lib").await;
    assert!(
        !text.contains("127.0.0.1") && !text.contains("vendor"),
        "{text}"
    );

    forget(&world);
    world.publish("shared@1.1.0", json!({}));
    let lib = following(&world)
        .unwrap()
        .install(&spec("lib@file:lib"))
        .await
        .unwrap();
    assert_eq!(
        imported(&lib.directory, &["packed", "inner"]),
        "inner@1.0.0"
    );
    assert_eq!(
        imported(&lib.directory, &["packed", "shared"]),
        "shared@1.0.0"
    );

    fields["dependencies"]["here"] = json!("1");
    write_lib(&fields);
    assert_says(
        &failure(&world, "lib@file:lib").await,
        &["lacks here@1", "update lib"],
    );

    let address = inner.replace("://", "://me:hunter2@");
    assert!(!lock(&world, &address).await.contains("hunter2"));
    let installed = following(&world).unwrap().install(&spec(&address)).await;
    assert_eq!(installed.unwrap().name, "inner");
    forget(&world);
    (world.registry).serve("inner.tgz", packed("inner@1.0.0", json!({ "other": 1 })));
    let error = failure(&world, &address).await;
    assert!(
        error.contains("checksum") && !error.contains("hunter2"),
        "{error}"
    );
}

#[tokio::test]
async fn a_cycle_through_two_versions_can_be_pinned() {
    let world = World::new();
    for (id, name, range) in [
        ("a@1.0.0", "b", "1"),
        ("b@1.0.0", "a", "2"),
        ("a@2.0.0", "b", "2"),
        ("b@2.0.0", "a", "1"),
    ] {
        world.publish(id, json!({ "dependencies": { name: range } }));
    }
    assert!(lock(&world, "a@1").await.contains("sameAs"));
    let a = following(&world)
        .unwrap()
        .install(&spec("a@1"))
        .await
        .unwrap();
    assert_eq!(imported(&a.directory, &["b", "a"].repeat(7)), "a@2.0.0");
}

#[tokio::test]
async fn a_registry_that_lists_no_strong_checksum_gives_the_same_lock() {
    let (text, world) = (lock(&world(), "p").await, world());
    let unlist = |name: &str, shasum: Value| {
        world.registry.edit(name, |packument| {
            let dist = &mut packument["versions"]["1.0.0"]["dist"];
            *dist = json!({ "tarball": dist["tarball"], "shasum": shasum });
        });
    };
    unlist("foreign", Value::Null);
    assert_eq!(lock(&world, "p").await, text);
    unlist("here", json!("0".repeat(40)));
    let error = world.store().pin(&spec("p")).await.unwrap_err();
    assert_says(&error.to_string(), &["here@1.0.0", "checksum"]);
}

#[tokio::test]
async fn an_optional_package_may_fail_an_install_but_is_not_dropped_from_a_lock_by_chance() {
    let world = world();
    world.registry.fail("foreign", Fault::Status(403));
    let error = world.store().pin(&spec("p")).await.unwrap_err();
    assert_says(&error.to_string(), &["foreign is optional", "403"]);

    world.registry.heal();
    lock(&world, "p").await;
    world.registry.fail("here", Fault::Status(403));
    let store = following(&world).unwrap();
    for expected in ["missing", "here@1.0.0"] {
        let p = store.install(&spec("p")).await.unwrap();
        assert_eq!(imported(&p.directory, &["here"]), expected);
        world.registry.heal();
    }

    world.publish(
        "q@1.0.0",
        json!({ "optionalDependencies": { "never-published": "1" } }),
    );
    lock(&world, "q").await;
    assert_says(&warnings("never-published"), &["the lock does without"]);
}

#[tokio::test]
async fn a_pinned_version_that_is_deprecated_later_gets_a_word() {
    let world = World::new();
    world.publish("retired@1.0.0", json!({}));
    lock(&world, "retired").await;
    (world.registry).edit("retired", |it| {
        it["versions"]["1.0.0"]["deprecated"] = json!("no more")
    });
    following(&world)
        .unwrap()
        .install(&spec("retired"))
        .await
        .unwrap();
    assert_says(&warnings("retired@1.0.0"), &["deprecated: no more"]);
}
