//! Files that are edited or lost after an install.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hookhost_npm::{Check, Installed};
use serde_json::{Value, json};

use crate::world::{World, spec};

const OWN: &str = "cache/opencode/node_modules/.hookhost-v1";

/// `p` depends on `dep`. Each one's `index.js` holds its id.
fn world() -> World {
    let world = World::new();
    world.publish("dep@1.0.0", json!({}));
    world.publish("p@1.0.0", json!({ "dependencies": { "dep": "1" } }));
    world
}

/// A config folder that depends on `dep`.
fn folder(world: &World, name: &str) -> PathBuf {
    let manifest = json!({ "dependencies": { "dep": "1" } });
    world.write(&format!("{name}/package.json"), manifest.to_string());
    world.path(name)
}

fn dep(root: &Path) -> PathBuf {
    root.join("node_modules/dep/index.js")
}

fn read(file: &Path) -> String {
    fs::read_to_string(file).unwrap()
}

/// Writes through any link, and keeps the size.
fn edit(file: &Path) {
    fs::write(file, "edited!!!").unwrap();
    let later = SystemTime::now() + Duration::from_secs(60);
    fs::File::open(file).unwrap().set_modified(later).unwrap();
}

/// The folder of the one registry below `downloads/<kind>`.
fn downloads(world: &World, kind: &str) -> PathBuf {
    let mut registries = fs::read_dir(world.path(&format!("{OWN}/downloads/{kind}"))).unwrap();
    registries.next().unwrap().unwrap().path()
}

/// Installs `p` and the folders, and leaves them as the first release did: with no inventories,
/// and with hard links to downloads that lie beside the registry's documents.
async fn installed_with_links(world: &World, folders: &[&Path]) -> Installed {
    let installed = world.install("p").await.unwrap();
    for name in ["inventory-1.json", "unshared"] {
        fs::remove_file(installed.root.join(name)).unwrap();
    }
    for folder in folders {
        world.store().install_folder(folder).await.unwrap();
        let own = folder.join("node_modules/.hookhost-v1");
        let mut state: Value = serde_json::from_str(&read(&own.join("state.json"))).unwrap();
        state.as_object_mut().unwrap().remove("unshared").unwrap();
        fs::write(own.join("state.json"), state.to_string()).unwrap();
        fs::remove_file(own.join("inventory-1.json")).unwrap();
    }
    let (new, old) = (downloads(world, "packages"), downloads(world, "npm"));
    for package in ["p/1.0.0", "dep/1.0.0"] {
        fs::rename(new.join(package), old.join(package)).unwrap();
    }
    fs::remove_dir_all(new.parent().unwrap()).unwrap();
    for root in folders.iter().chain([&&*installed.root]) {
        fs::remove_file(dep(root)).unwrap();
        fs::hard_link(old.join("dep/1.0.0/index.js"), dep(root)).unwrap();
    }
    installed
}

#[tokio::test]
async fn an_edit_of_one_install_reaches_no_other() {
    let world = world();
    let [edited, earlier, later] = ["a", "b", "c"].map(|name| folder(&world, name));
    let plugin = world.install("p").await.unwrap();
    for folder in [&edited, &earlier] {
        world.store().install_folder(folder).await.unwrap();
    }
    edit(&dep(&edited));
    let offline = world.store().offline(true);
    offline.install_folder(&later).await.unwrap();
    for root in [&earlier, &later, &plugin.root] {
        assert_eq!(read(&dep(root)), "dep@1.0.0");
    }
    assert!(
        !offline
            .provide_folder(&edited, Check::EveryFile)
            .await
            .unwrap()
    );
    assert_eq!(read(&dep(&edited)), "edited!!!");
}

#[tokio::test]
async fn install_repairs_a_tree_offline_and_keeps_its_version() {
    let world = world();
    let installed = world.install("p").await.unwrap();
    world.publish("p@2.0.0", json!({}));
    world.install("p@2").await.unwrap();
    let requests = world.registry.requests().len();
    let lose = |file: &Path| fs::remove_file(file).unwrap();
    for damage in [lose, edit] {
        for file in [installed.directory.join("index.js"), dep(&installed.root)] {
            let (store, before) = (world.store(), read(&file));
            damage(&file);
            for (check, is_repaired) in [
                (Check::Presence, false),
                (Check::EveryFile, true),
                (Check::EveryFile, false),
            ] {
                let provided = store.provide(&spec("p"), check).await.unwrap();
                assert_eq!(provided, (installed.clone(), is_repaired));
            }
            assert_eq!(read(&file), before);
        }
    }
    assert_eq!(world.registry.requests().len(), requests);
}

#[tokio::test]
async fn a_damaged_download_is_fetched_again() {
    let world = world();
    let installed = world.install("p").await.unwrap();
    fs::remove_file(dep(&installed.root)).unwrap();
    fs::remove_file(downloads(&world, "packages").join("dep/1.0.0/index.js")).unwrap();
    let offline = world.store().offline(true);
    offline.install(&spec("p")).await.unwrap_err();
    assert_eq!(world.install("p").await.unwrap(), installed);
    assert_eq!(read(&dep(&installed.root)), "dep@1.0.0");
}

#[tokio::test]
async fn a_config_folder_that_lost_a_file_is_repaired() {
    let (world, check) = (world(), Check::EveryFile);
    let (store, folder) = (world.store(), folder(&world, "a"));
    store.install_folder(&folder).await.unwrap();
    fs::remove_file(dep(&folder)).unwrap();
    assert!(store.provide_folder(&folder, check).await.unwrap());
    assert!(!store.provide_folder(&folder, check).await.unwrap());
    assert_eq!(read(&dep(&folder)), "dep@1.0.0");
}

#[tokio::test]
async fn linked_installs_open_offline_and_are_parted_at_their_next_start() {
    let world = world();
    let [edited, started, offline_one, online_one] =
        ["a", "b", "c", "d"].map(|it| folder(&world, it));
    let plugin = installed_with_links(&world, &[&edited, &started]).await;
    let offline = world.store().offline(true);
    let provided = offline.provide(&spec("p"), Check::Presence).await.unwrap();
    assert_eq!(provided, (plugin.clone(), false));
    assert!(!offline.install_folder(&started).await.unwrap());
    assert!(offline.install_folder(&offline_one).await.unwrap());

    edit(&dep(&edited));
    offline.install_folder(&online_one).await.unwrap_err();
    world.store().install_folder(&online_one).await.unwrap();
    for root in [&plugin.root, &started, &offline_one, &online_one] {
        assert_eq!(read(&dep(root)), "dep@1.0.0");
    }
}

#[tokio::test]
async fn a_linked_tree_is_checked_against_a_new_copy() {
    let lose = |file: &Path| fs::remove_file(file).unwrap();
    for (damage, is_offline, is_repaired) in [
        ((|_| {}) as fn(&Path), true, false),
        (lose, true, true),
        (edit, false, true),
    ] {
        let world = world();
        let installed = installed_with_links(&world, &[]).await;
        damage(&dep(&installed.root));
        let store = world.store().offline(is_offline);
        let provided = store.provide(&spec("p"), Check::EveryFile).await.unwrap();
        assert_eq!(provided, (installed.clone(), is_repaired));
        assert_eq!(read(&dep(&installed.root)), "dep@1.0.0");
    }
}

#[tokio::test]
async fn a_linked_download_that_lost_the_same_file_is_no_repair() {
    let world = world();
    let installed = installed_with_links(&world, &[]).await;
    let offline = world.store().offline(true);
    offline.install(&spec("p")).await.unwrap();
    fs::remove_file(dep(&installed.root)).unwrap();
    fs::remove_file(downloads(&world, "npm").join("dep/1.0.0/index.js")).unwrap();
    offline.install(&spec("p")).await.unwrap_err();
    assert_eq!(world.install("p").await.unwrap(), installed);
    assert_eq!(read(&dep(&installed.root)), "dep@1.0.0");
}
