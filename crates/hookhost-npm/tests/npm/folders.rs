//! A config folder's `package.json`.

use std::fs;

use serde_json::json;

use crate::registry::{Fault, tarball};
use crate::world::{World, assert_says, find, imported, manifest};

fn publish_basics(world: &World) {
    for id in ["shared@1.0.0", "shared@2.0.0", "dev@1.0.0"] {
        world.publish(id, json!({}));
    }
    world.publish(
        "@s/a@1.0.0",
        json!({ "dependencies": { "shared": "2" }, "bin": "index.js" }),
    );
}

/// Puts a package where OpenCode or npm would have.
fn plant(world: &World, id: &str) {
    let name = id.rsplit_once('@').unwrap().0;
    world.write(
        &format!("project/.opencode/node_modules/{name}/package.json"),
        manifest(id, json!({})).to_string(),
    );
}

#[tokio::test]
async fn it_installs_once_and_again_when_dependencies_change() {
    let world = World::new();
    publish_basics(&world);
    let store = world.store();
    world.write(
        "project/package.json",
        r#"{"workspaces":["**",".opencode"],"dependencies":{"absent":"1"}}"#,
    );
    let folder = world.config_folder(json!({ "dependencies": { "@s/a": "^1" }, "devDependencies": { "dev": "latest" }, "optionalDependencies": { "absent": "1" } }));
    let written = fs::read(folder.join("package.json")).unwrap();
    assert!(store.install_folder(&folder).await.unwrap());
    assert_eq!(imported(&folder, &["dev"]), "dev@1.0.0");
    assert_eq!(imported(&folder, &["shared"]), "shared@2.0.0");
    assert_eq!(
        fs::read_to_string(folder.join("node_modules/.bin/a")).unwrap(),
        "@s/a@1.0.0"
    );
    assert_eq!(fs::read(folder.join("package.json")).unwrap(), written);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    assert!(!world.path("project/node_modules").exists());

    let requests = world.registry.requests().len();
    world.config_folder(json!({ "name": "x", "optionalDependencies": { "absent": "1" }, "dependencies": { "dev": "latest", "@s/a": "^1" } }));
    assert!(!store.install_folder(&folder).await.unwrap());
    assert_eq!(world.registry.requests().len(), requests);

    fs::remove_dir_all(folder.join("node_modules/shared")).unwrap();
    assert!(store.install_folder(&folder).await.unwrap());

    world.config_folder(json!({ "dependencies": { "shared": "1" } }));
    assert!(store.install_folder(&folder).await.unwrap());
    assert_eq!(imported(&folder, &["shared"]), "shared@1.0.0");
    assert_eq!(imported(&folder, &["@s/a"]), "missing");
    assert!(!folder.join("node_modules/.bin/a").is_symlink());

    world.config_folder(json!({}));
    assert!(store.install_folder(&folder).await.unwrap());
    assert_eq!(imported(&folder, &["shared"]), "missing");
}

#[tokio::test]
async fn a_folder_that_needs_nothing_is_left_alone() {
    let world = World::new();
    assert!(
        !world
            .store()
            .install_folder(world.path("absent"))
            .await
            .unwrap()
    );
    let folder = world.config_folder(json!({ "type": "module" }));
    assert!(!world.store().install_folder(&folder).await.unwrap());
    assert!(!folder.join("node_modules").exists());

    plant(&world, "shared@1.0.0");
    world.config_folder(json!({ "dependencies": { "shared": "^1" } }));
    assert!(!world.store().install_folder(&folder).await.unwrap());
    assert_eq!(
        fs::read_dir(folder.join("node_modules")).unwrap().count(),
        1
    );
    assert!(world.registry.requests().is_empty());
}

#[tokio::test]
async fn what_others_installed_survives() {
    let world = World::new();
    publish_basics(&world);
    for id in ["shared@1.0.0", "@s/theirs@1.0.0", "dev@0.1.0"] {
        plant(&world, id);
    }
    let folder = world.config_folder(json!({ "dependencies": { "@s/a": "1", "dev": "1" } }));
    assert!(world.store().install_folder(&folder).await.unwrap());
    assert!(!world.store().install_folder(&folder).await.unwrap());
    assert_eq!(imported(&folder, &["@s/a", "shared"]), "shared@2.0.0");
    assert_eq!(imported(&folder, &["@s/theirs", "shared"]), "shared@1.0.0");
    assert_eq!(imported(&folder, &["dev"]), "dev@1.0.0");
    let aside = fs::read_dir(folder.join("node_modules/.hookhost-v1/displaced"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert!(aside.path().join("dev/package.json").is_file());

    world.config_folder(json!({}));
    assert!(world.store().install_folder(&folder).await.unwrap());
    assert!(!folder.join("node_modules/@s/a").is_symlink());
    assert_eq!(imported(&folder, &["@s/theirs", "shared"]), "shared@1.0.0");
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_to_the_projects_node_modules_is_not_written_through() {
    let world = World::new();
    publish_basics(&world);
    let folder = world.config_folder(json!({ "dependencies": { "dev": "1" } }));
    fs::create_dir(world.path("project/node_modules")).unwrap();
    std::os::unix::fs::symlink("../node_modules", folder.join("node_modules")).unwrap();
    assert_says(
        &world
            .store()
            .install_folder(&folder)
            .await
            .unwrap_err()
            .to_string(),
        &["is a link"],
    );
    assert_eq!(
        fs::read_dir(world.path("project/node_modules"))
            .unwrap()
            .count(),
        0
    );
}

#[tokio::test]
async fn a_failed_install_keeps_the_previous_one() {
    let world = World::new();
    publish_basics(&world);
    let folder = world.config_folder(json!({ "dependencies": { "shared": "1" } }));
    world.store().install_folder(&folder).await.unwrap();
    world.config_folder(json!({ "dependencies": { "shared": "2", "dev": "1" } }));
    world.registry.fail("dev/-/1.0.0.tgz", Fault::Status(403));
    world.store().install_folder(&folder).await.unwrap_err();
    assert_eq!(imported(&folder, &["shared"]), "shared@1.0.0");
    world.registry.heal();
    assert!(world.store().install_folder(&folder).await.unwrap());
}

#[tokio::test]
async fn file_dependencies_bring_their_own_and_follow_edits() {
    let world = World::new();
    publish_basics(&world);
    let lib = manifest(
        "lib@0.0.1",
        json!({ "dependencies": { "shared": "1", "sibling": "file:../sibling" } }),
    );
    world.write("project/lib/package.json", lib.to_string());
    world.write(
        "project/sibling/package.json",
        r#"{"dependencies":{"lib":"file:../lib"}}"#,
    );
    world.write(
        "project/.opencode/packed.tgz",
        tarball(&manifest("packed@1.0.0", json!({})), &[]),
    );
    let folder = world.config_folder(
        json!({ "dependencies": { "lib": "file:../lib", "packed": "./packed.tgz" } }),
    );
    for content in ["first", "the second"] {
        world.write("project/lib/index.js", content);
        assert!(world.store().install_folder(&folder).await.unwrap());
        assert!(!world.store().install_folder(&folder).await.unwrap());
        assert_eq!(
            fs::read_to_string(folder.join("node_modules/lib/index.js")).unwrap(),
            content
        );
    }
    assert_eq!(
        imported(&folder, &["lib", "sibling", "lib", "shared"]),
        "shared@1.0.0"
    );
    assert!(find(&folder, &["packed"]).is_some());
    assert!(!world.path("project/lib/node_modules").exists());
}

#[tokio::test]
async fn overrides_apply_even_to_a_folder_that_is_installed() {
    let world = World::new();
    publish_basics(&world);
    for (overrides, expected) in [
        (json!({}), "shared@2.0.0"),
        (json!({ "shared": "1.0.0" }), "shared@1.0.0"),
    ] {
        let folder =
            world.config_folder(json!({ "dependencies": { "@s/a": "1" }, "overrides": overrides }));
        world.store().install_folder(&folder).await.unwrap();
        assert_eq!(imported(&folder, &["@s/a", "shared"]), expected);
    }
}

#[tokio::test]
async fn an_untidy_file_installs_and_a_broken_one_is_explained() {
    let world = World::new();
    publish_basics(&world);
    let install = async |text: &str| {
        world.write("project/.opencode/package.json", text);
        world
            .store()
            .install_folder(world.path("project/.opencode"))
            .await
    };
    for (text, says) in [
        ("{\n\"dependencies\": {", "line 2"),
        ("[]", "not a JSON object"),
        (&"[".repeat(100_000), "not a JSON object"),
        (r#"{"dependencies":["dev"]}"#, "must be an object"),
        (r#"{"dependencies":{"dev":1}}"#, "must be a string"),
        (r#"{"dependencies":{"../dev":"1"}}"#, "../dev"),
        (r#"{"dependencies":{"dev":"workspace:*"}}"#, "workspace:*"),
    ] {
        assert_says(
            &install(text).await.unwrap_err().to_string(),
            &["package.json", says],
        );
    }
    assert!(
        install("\u{feff}{\r\n// tools\r\n\"dependencies\": {\"dev\": \"\",},\r\n}")
            .await
            .unwrap()
    );
}
