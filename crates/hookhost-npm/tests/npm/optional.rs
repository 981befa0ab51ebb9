//! Optional dependencies that fail.

use hookhost_npm::Check;
use serde_json::json;

use crate::registry::Fault;
use crate::world::{World, assert_says, find, imported, spec, warnings};

#[tokio::test]
async fn no_failure_of_an_optional_package_fails_the_install() {
    let world = World::new();
    world.npmrc("fetch-retries=0");
    let mut optional = json!({ "sound": "1", "untagged": "next", "unlisted": "latest" });
    world.publish("sound@1.0.0", json!({}));
    world.publish("untagged@1.0.0", json!({}));
    let faults = [
        Fault::Status(403),
        Fault::Status(500),
        Fault::Status(404),
        Fault::Truncate,
    ];
    for (index, fault) in faults.into_iter().enumerate() {
        let [document, tarball, above] =
            ["document", "tarball", "above"].map(|it| format!("{it}{index}"));
        world.publish(&format!("{document}@1.0.0"), json!({}));
        world.registry.fail(&document, fault.clone());
        let fields = json!({ "dependencies": { "only-for-failures": "1" } });
        let path = world.publish(&format!("{tarball}@1.0.0"), fields);
        world.registry.fail(&path, fault);
        world.publish(
            &format!("{above}@1.0.0"),
            json!({ "dependencies": { &tarball: "1" } }),
        );
        for name in [document, tarball, above] {
            optional[name] = json!("^1");
        }
    }
    world.publish("only-for-failures@1.0.0", json!({}));
    let path = world.publish("tampered@1.0.0", json!({}));
    world.registry.serve(&path, b"other bytes".to_vec());
    world.publish(
        "needs-git@1.0.0",
        json!({ "dependencies": { "x": "github:user/repo" } }),
    );
    world.registry.fail("remote.tgz", Fault::Status(403));
    optional["tampered"] = json!("1");
    optional["needs-git"] = json!("1");
    optional["remote"] = json!(format!("{}remote.tgz", world.registry.url()));
    world.publish(
        "tolerant@1.0.0",
        json!({ "optionalDependencies": optional }),
    );

    let folder = world.config_folder(json!({ "optionalDependencies": optional }));
    world.store().install_folder(&folder).await.unwrap();
    for start in [world.install("tolerant").await.unwrap().directory, folder] {
        let names = optional.as_object().unwrap().keys().map(String::as_str);
        let present = names
            .chain(["only-for-failures"])
            .filter(|it| find(&start, &[it]).is_some());
        assert_eq!(Vec::from_iter(present), ["sound"]);
    }
    assert_says(
        &warnings("tolerant does without"),
        &["document0", "tarball0", "403", "checksum"],
    );
}

#[tokio::test]
async fn one_that_stalls_leaves_the_install_time_to_finish() {
    let world = World::new();
    world.publish(
        "p@1.0.0",
        json!({ "optionalDependencies": { "silent": "1" } }),
    );
    world.registry.fail("silent", Fault::Stall);
    let store = world.store().timeout(std::time::Duration::from_secs(8));
    store.install(&spec("p")).await.unwrap();
}

#[tokio::test]
async fn one_that_is_also_required_or_a_peer_still_fails_it() {
    let world = World::new();
    let path = world.publish("dep@1.0.0", json!({}));
    world.publish("needy@1.0.0", json!({ "dependencies": { "dep": "1" } }));
    world.publish("peer@1.0.0", json!({ "peerDependencies": { "dep": "1" } }));
    let fields =
        json!({ "optionalDependencies": { "dep": "1" }, "dependencies": { "needy": "1" } });
    world.publish("p@1.0.0", fields);
    for path in ["dep", &path] {
        world.registry.fail(path, Fault::Status(403));
        for name in ["p", "peer"] {
            assert_says(&world.failure(name).await, &["403", path]);
        }
        world.registry.heal();
    }
}

#[tokio::test]
async fn install_tries_again_and_a_start_does_not() {
    let world = World::new();
    let path = world.publish("extra@1.0.0", json!({}));
    let fields = json!({ "optionalDependencies": { "extra": "1" } });
    world.publish("p@1.0.0", fields.clone());
    let (store, folder, p) = (world.store(), world.config_folder(fields), spec("p"));
    world.registry.fail(&path, Fault::Status(403));
    store.install(&p).await.unwrap();
    store.install_folder(&folder).await.unwrap();

    world.registry.heal();
    world.publish("p@2.0.0", json!({}));
    for (check, changes, extra) in [
        (Check::Presence, false, "missing"),
        (Check::EveryFile, true, "extra@1.0.0"),
        (Check::EveryFile, false, "extra@1.0.0"),
    ] {
        let (installed, changed) = store.provide(&p, check).await.unwrap();
        assert_eq!((changed, installed.version.as_str()), (changes, "1.0.0"));
        assert_eq!(imported(&installed.directory, &["extra"]), extra);
        assert_eq!(store.provide_folder(&folder, check).await.unwrap(), changes);
        assert_eq!(imported(&folder, &["extra"]), extra);
    }
}
