//! What ends up in a tree.

use std::fs;

use hookhost_npm::Error;
use serde_json::json;

use crate::registry::tarball;
use crate::world::{World, assert_says, find, imported, manifest};

#[tokio::test]
async fn ranges_tags_scopes_and_aliases_pick_their_versions() {
    let world = World::new();
    for id in ["@s/p@1.0.0", "@s/p@1.4.0", "@s/p@3.0.0-rc.1", "@s/p@2.0.0"] {
        world.publish(id, json!({}));
    }
    world.registry.edit("@s/p", |packument| {
        packument["dist-tags"]["next"] = json!("3.0.0-rc.1")
    });
    for (spec, name, version) in [
        ("@s/p", "@s/p", "2.0.0"),
        ("@s/p@^1", "@s/p", "1.4.0"),
        ("@s/p@1.0.0", "@s/p", "1.0.0"),
        ("@s/p@next", "@s/p", "3.0.0-rc.1"),
        ("old@npm:@s/p@<1.2", "old", "1.0.0"),
    ] {
        let installed = world.install(spec).await.unwrap();
        assert_eq!(
            (installed.name.as_str(), installed.version.as_str()),
            (name, version)
        );
        assert_eq!(
            installed.directory,
            installed.root.join("node_modules").join(name)
        );
        assert_eq!(
            fs::read_to_string(installed.directory.join("index.js")).unwrap(),
            format!("@s/p@{version}")
        );
    }
}

#[tokio::test]
async fn dependencies_are_hoisted_and_conflicts_nested() {
    let world = World::new();
    for id in ["shared@1.0.0", "shared@2.0.0", "deep@1.0.0"] {
        world.publish(id, json!({}));
    }
    world.publish(
        "a@1.0.0",
        json!({ "dependencies": { "shared": "2", "deep": "1", "shared-cjs": "npm:shared@1" } }),
    );
    world.publish("p@1.0.0", json!({ "dependencies": { "a": "1", "shared": "1" }, "devDependencies": { "absent": "1" } }));
    let p = world.install("p").await.unwrap().directory;
    assert_eq!(imported(&p, &["shared"]), "shared@1.0.0");
    assert_eq!(imported(&p, &["a", "shared"]), "shared@2.0.0");
    assert_eq!(imported(&p, &["a", "shared-cjs"]), "shared@1.0.0");
    assert_eq!(
        imported(&p, &["deep"]),
        "deep@1.0.0",
        "undeclared, but hoisted"
    );
}

#[tokio::test]
async fn a_cycle_through_two_versions_ends() {
    let world = World::new();
    world.publish("a@1.0.0", json!({ "dependencies": { "b": "1" } }));
    world.publish("b@1.0.0", json!({ "dependencies": { "a": "2" } }));
    world.publish("a@2.0.0", json!({ "dependencies": { "b": "2" } }));
    world.publish("b@2.0.0", json!({ "dependencies": { "a": "1" } }));
    let a = world.install("a@1").await.unwrap().directory;
    let chain = ["b", "a"].repeat(8);
    for (length, expected) in
        (1..=chain.len()).zip(["b@1.0.0", "a@2.0.0", "b@2.0.0", "a@1.0.0"].repeat(4))
    {
        assert_eq!(imported(&a, &chain[..length]), expected);
    }
}

#[tokio::test]
async fn peers_are_installed_shared_and_allowed_to_conflict() {
    let world = World::new();
    for id in ["core@1.0.0", "core@2.0.0", "sdk@1.0.0", "extra@1.0.0"] {
        world.publish(id, json!({}));
    }
    world.publish(
        "picky@1.0.0",
        json!({ "peerDependencies": { "core": "^9" } }),
    );
    world.publish(
        "addon@1.0.0",
        json!({ "peerDependencies": { "core": "2" } }),
    );
    world.publish(
        "inner@1.0.0",
        json!({ "dependencies": { "core": "2", "addon": "1" } }),
    );
    world.publish(
        "p@1.0.0",
        json!({
            "dependencies": { "core": "1", "picky": "1", "inner": "1" },
            "peerDependencies": { "sdk": "workspace:*", "extra": "*", "unpublished": "^1" },
            "peerDependenciesMeta": { "extra": { "optional": true } },
        }),
    );
    let p = world.install("p").await.unwrap().directory;
    assert_eq!(imported(&p, &["sdk"]), "sdk@1.0.0");
    assert_eq!(imported(&p, &["extra"]), "missing");
    assert_eq!(imported(&p, &["picky", "core"]), "core@1.0.0");
    assert_eq!(imported(&p, &["inner", "core"]), "core@2.0.0");
    assert_eq!(
        find(&p, &["inner", "addon", "core"]),
        find(&p, &["inner", "core"])
    );
}

#[tokio::test]
async fn optional_packages_are_left_out_when_foreign_or_missing() {
    let world = World::new();
    let (ours, theirs) = if cfg!(target_env = "musl") {
        ("musl", "glibc")
    } else {
        ("glibc", "musl")
    };
    world.publish("here@1.0.0", json!({ "os": ["!aix"], "libc": [ours] }));
    world.publish("other-libc@1.0.0", json!({ "libc": [theirs] }));
    let other_os = world.publish("other-os@1.0.0", json!({ "os": ["aix"] }));
    world.publish("other-cpu@1.0.0", json!({ "cpu": ["mips"] }));
    world.publish("too-old@1.0.0", json!({}));
    world.publish(
        "needs-absent@1.0.0",
        json!({ "dependencies": { "absent": "^3" } }),
    );
    let optional = json!({
        "here": "1", "other-libc": "1", "other-os": "1", "other-cpu": "1", "too-old": "2.0.0",
        "absent": "1.2.3", "needs-absent": "1", "from-git": "github:user/repo",
    });
    world.publish("p@1.0.0", json!({ "optionalDependencies": optional }));
    let p = world.install("p").await.unwrap().directory;
    let present: Vec<_> = optional
        .as_object()
        .unwrap()
        .keys()
        .filter(|name| find(&p, &[name]).is_some())
        .collect();
    assert_eq!(present, ["here"]);
    assert!(
        !world
            .registry
            .requests()
            .iter()
            .any(|request| request.target.ends_with(&other_os))
    );
}

#[tokio::test]
async fn tarballs_install_from_urls_files_and_dependencies() {
    let world = World::new();
    world.publish("dep@1.0.0", json!({}));
    let bytes = tarball(
        &manifest(
            "@s/packed@0.1.0-pre",
            json!({ "dependencies": { "dep": "1" } }),
        ),
        &[],
    );
    let url = world.registry.serve("files/packed.tgz", bytes.clone());
    world.write("project/vendor/packed.tgz", bytes);
    for (spec, name) in [
        (url.as_str(), "@s/packed"),
        (&format!("named@{url}"), "named"),
        ("local@file:vendor/packed.tgz", "local"),
    ] {
        let installed = world.install(spec).await.unwrap();
        assert_eq!(
            (installed.name.as_str(), installed.version.as_str()),
            (name, "0.1.0-pre")
        );
        assert_eq!(imported(&installed.directory, &["dep"]), "dep@1.0.0");
    }
    world.publish("p@1.0.0", json!({ "dependencies": { "remote": url } }));
    assert_eq!(
        imported(&world.install("p").await.unwrap().directory, &["remote"]),
        "@s/packed@0.1.0-pre"
    );
    assert!(
        !world
            .registry
            .requests()
            .iter()
            .any(|request| request.target.contains("_local"))
    );
}

#[tokio::test]
async fn a_repacked_tarball_is_installed_again() {
    let world = World::new();
    for content in ["first", "the second"] {
        world.write(
            "project/p.tgz",
            tarball(&manifest("p@1.0.0", json!({})), &[("index.js", content)]),
        );
        let installed = world.install("p@file:p.tgz").await.unwrap();
        assert_eq!(
            fs::read_to_string(installed.directory.join("index.js")).unwrap(),
            content
        );
    }
}

#[tokio::test]
async fn bundled_dependencies_come_from_their_parent() {
    let world = World::new();
    let fields = json!({ "dependencies": { "inside": "1" }, "bundleDependencies": ["inside"] });
    let inside = manifest("inside@1.0.0", json!({})).to_string();
    world.registry.publish(
        manifest("p@1.0.0", fields),
        &[("node_modules/inside/package.json", &inside)],
    );
    assert_eq!(
        imported(&world.install("p").await.unwrap().directory, &["inside"]),
        "inside@1.0.0"
    );
}

#[cfg(unix)]
#[tokio::test]
async fn executables_run_and_scripts_do_not() {
    let world = World::new();
    let marker = world.path("ran");
    let script = format!("touch '{}'", marker.display());
    let fields = json!({
        "bin": { "hello": "./bin/hello", "../../escaped": "bin/hello", "outside": "../../../x" },
        "scripts": { "preinstall": script, "install": script, "postinstall": script },
    });
    world.registry.publish(
        manifest("p@1.0.0", fields),
        &[("bin/hello", "#!/bin/sh\necho hi")],
    );
    let root = world.install("p").await.unwrap().root;
    let output = std::process::Command::new(root.join("node_modules/.bin/hello"))
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"hi\n");
    assert!(!root.join("escaped").exists() && !root.join("node_modules/.bin/outside").is_symlink());
    assert!(!marker.exists());
}

#[tokio::test]
async fn git_is_referred_to_bun() {
    let world = World::new();
    world.publish(
        "p@1.0.0",
        json!({ "dependencies": { "forked": "user/repo" } }),
    );
    world.publish(
        "q@1.0.0",
        json!({ "dependencies": { "forked": "github:user/repo" } }),
    );
    for spec in ["github:user/repo", "p", "q"] {
        let error = world.install(spec).await.unwrap_err();
        assert!(matches!(error, Error::NeedsBun(_)), "{error}");
        assert_says(&error.to_string(), &["user/repo", "--installer bun"]);
    }
}
