//! The store: warm starts, updates, links and sharing.

use std::fs;
use std::sync::{Arc, Mutex};

use hookhost_npm::Error;
use serde_json::json;

use crate::registry::Fault;
use crate::world::{World, assert_says, imported, manifest, spec};

#[tokio::test]
async fn a_warm_start_makes_no_request_and_an_update_does() {
    let world = World::new();
    world.publish("p@1.0.0", json!({}));
    assert_eq!(world.store().installed(&spec("p")), None);
    assert!(!world.path("cache").exists());
    let first = world.install("p").await.unwrap();

    world.publish("p@2.0.0", json!({}));
    let requests = world.registry.requests().len();
    assert_eq!(
        world.store().installed(&spec("p@latest")).as_ref(),
        Some(&first)
    );
    assert_eq!(world.install("p").await.unwrap(), first);
    assert_eq!(world.registry.requests().len(), requests);

    let update = world.store().update(&spec("p")).await.unwrap();
    assert_eq!(
        (
            update.previous.as_deref(),
            update.installed.version.as_str()
        ),
        (Some("1.0.0"), "2.0.0")
    );
    assert_eq!(
        world.install("p@1").await.unwrap(),
        first,
        "one tree per version"
    );

    world.registry.fail("p", Fault::Status(403));
    world.store().update(&spec("p")).await.unwrap_err();
    assert_eq!(world.store().installed(&spec("p")), Some(update.installed));
}

#[tokio::test]
async fn the_link_follows_our_installs_and_spares_what_is_not_ours() {
    let world = World::new();
    let theirs = manifest("taken@0.1.0", json!({})).to_string();
    world.write("cache/opencode/node_modules/taken/package.json", theirs);
    for id in ["taken@1.0.0", "@s/p@1.0.0", "@s/p@2.0.0"] {
        world.publish(id, json!({}));
        assert!(
            world
                .install(id)
                .await
                .unwrap()
                .root
                .starts_with(world.path("cache/opencode/node_modules/.hookhost-v1"))
        );
    }
    let cache = world.path("cache/opencode");
    assert_eq!(imported(&cache, &["taken"]), "taken@0.1.0");
    assert_eq!(imported(&cache, &["@s/p"]), "@s/p@2.0.0");
    let taken = world.install("taken@1.0.0").await.unwrap();
    assert_eq!(
        imported(&taken.directory, &["@s/p"]),
        "@s/p@2.0.0",
        "every tree sees the links"
    );

    fs::rename(world.path("cache"), world.path("moved")).unwrap();
    assert_eq!(
        imported(&world.path("moved/opencode"), &["@s/p"]),
        "@s/p@2.0.0"
    );
    assert!(
        hookhost_npm::Store::new(world.path("moved"))
            .installed(&spec("@s/p@1.0.0"))
            .is_some()
    );
}

#[tokio::test]
async fn offline_uses_what_was_downloaded_and_names_the_rest() {
    let world = World::new();
    world.publish("p@1.0.0", json!({}));
    world.publish("q@1.0.0", json!({}));
    world.publish("p@2.0.0", json!({}));
    let installed = world.install("p").await.unwrap();
    let requests = world.registry.requests().len();

    let offline = world.store().offline(true);
    assert_eq!(offline.install(&spec("p@^2")).await.unwrap(), installed);
    for missing in ["q", "p@1.0.0", &format!("{}x.tgz", world.registry.url())] {
        let error = offline.install(&spec(missing)).await.unwrap_err();
        assert!(matches!(error, Error::Offline { .. }), "{error}");
        assert_says(&error.to_string(), &[missing, "offline"]);
    }
    assert!(matches!(
        offline.update(&spec("p")).await,
        Err(Error::Offline { .. })
    ));
    let folder = world.config_folder(json!({ "dependencies": { "q": "1" } }));
    assert_says(
        &offline
            .install_folder(folder)
            .await
            .unwrap_err()
            .to_string(),
        &["q@1", "offline"],
    );
    assert_eq!(world.registry.requests().len(), requests);
}

#[tokio::test]
async fn a_damaged_tree_is_installed_again() {
    let world = World::new();
    world.publish("p@1.0.0", json!({}));
    let installed = world.install("p").await.unwrap();
    fs::remove_dir_all(&installed.directory).unwrap();
    assert_eq!(world.store().installed(&spec("p")), None);
    assert!(
        world
            .install("p")
            .await
            .unwrap()
            .directory
            .join("index.js")
            .is_file()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn many_installs_run_at_once() {
    let world = World::new();
    world.publish("shared@1.0.0", json!({}));
    let store = world.store();
    let mut tasks = Vec::new();
    for index in 0..6 {
        world.publish(
            &format!("p{index}@1.0.0"),
            json!({ "dependencies": { "shared": "1" } }),
        );
        for store in [store.clone(), store.clone(), world.store()] {
            tasks.push(tokio::spawn(async move {
                store.install(&spec(&format!("p{index}"))).await
            }));
        }
    }
    for task in tasks {
        assert_eq!(
            imported(&task.await.unwrap().unwrap().directory, &["shared"]),
            "shared@1.0.0"
        );
    }
    assert_eq!(
        fs::read_dir(world.path("cache/opencode/node_modules/.hookhost-v1/trees"))
            .unwrap()
            .count(),
        6
    );
}

#[tokio::test]
async fn progress_brackets_each_real_install() {
    let world = World::new();
    world.publish("dep@1.0.0", json!({}));
    world.publish("p@1.0.0", json!({ "dependencies": { "dep": "1" } }));
    let events = Arc::new(Mutex::new(Vec::new()));
    let sink = events.clone();
    let store = world
        .store()
        .on_progress(move |event| sink.lock().unwrap().push(format!("{event:?}")));
    for text in ["p", "p", "absent"] {
        let _ = store.install(&spec(text)).await;
    }
    assert_eq!(
        *events.lock().unwrap(),
        [
            r#"Started { subject: "p" }"#,
            r#"Fetched { subject: "p", done: 1, total: 2 }"#,
            r#"Fetched { subject: "p", done: 2, total: 2 }"#,
            r#"Finished { subject: "p", success: true }"#,
            r#"Started { subject: "absent" }"#,
            r#"Finished { subject: "absent", success: false }"#,
        ]
    );
}
