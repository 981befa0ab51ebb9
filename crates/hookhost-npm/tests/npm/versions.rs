//! Which version is picked: dates and deprecations. Each expectation is what npm 11 picks.

use std::fs;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::world::{World, assert_says, imported, spec, warnings};

fn days_ago(days: u64) -> String {
    DateTime::<Utc>::from(SystemTime::now() - Duration::from_secs(days * 86_400)).to_rfc3339()
}

fn publish_at(world: &World, id: &str, time: &str, fields: Value) {
    world.publish(id, fields);
    let (name, version) = id.rsplit_once('@').unwrap();
    (world.registry).edit(name, |it| it["time"][version] = json!(time));
}

/// `p` and its dependency `@s/dep`, each with an old 1.0.0 and a 1.1.0 of two days ago.
fn world() -> World {
    let world = World::new();
    for (version, time) in [
        ("1.0.0", "2020-06-15T12:00:00.000Z"),
        ("1.1.0", &days_ago(2)),
    ] {
        publish_at(&world, &format!("@s/dep@{version}"), time, json!({}));
        let fields = json!({ "dependencies": { "@s/dep": "^1" } });
        publish_at(&world, &format!("p@{version}"), time, fields);
    }
    world
}

/// The versions of `p` and `@s/dep` after an update.
async fn picked(world: &World, text: &str, variables: &[(&str, &str)]) -> String {
    let store = world.store().env(variables.to_vec());
    let p = store.update(&spec(text)).await.unwrap().installed;
    let dep = imported(&p.directory, &["@s/dep"]);
    format!("{} {}", p.version, dep.rsplit('@').next().unwrap())
}

#[tokio::test]
async fn a_cutoff_holds_for_the_whole_tree() {
    let world = world();
    for (settings, expected) in [
        ("", "1.1.0 1.1.0"),
        ("min-release-age=7", "1.0.0 1.0.0"),
        ("min-release-age=1.5", "1.1.0 1.1.0"),
        ("min-release-age=0", "1.1.0 1.1.0"),
        ("before=2021-01-01", "1.0.0 1.0.0"),
        ("before=2020-06-15T12:00:00Z", "1.0.0 1.0.0"),
        ("before=\"2020-06-15T14:00+02:00\"", "1.0.0 1.0.0"),
        ("before=2021-01-01 10:30", "1.0.0 1.0.0"),
        ("before=Jan 2, 2021", "1.0.0 1.0.0"),
        ("before=2999-01-01\nmin-release-age=7", "1.1.0 1.1.0"),
        (
            "min-release-age=7\nmin-release-age-exclude=p",
            "1.1.0 1.0.0",
        ),
        (
            "min-release-age=7\nmin-release-age-exclude[]=@s/*\nmin-release-age-exclude[]=q",
            "1.0.0 1.1.0",
        ),
    ] {
        world.npmrc(settings);
        for text in ["p", "p@latest", "p@^1"] {
            assert_eq!(
                picked(&world, text, &[]).await,
                expected,
                "{text} with {settings}"
            );
        }
    }
}

#[tokio::test]
async fn a_later_source_overrules_either_kind_of_cutoff() {
    let world = world();
    world.npmrc("before=2021-01-01");
    assert_eq!(
        picked(&world, "p", &[("npm_config_min_release_age", "0")]).await,
        "1.1.0 1.1.0"
    );
    world.npmrc("min-release-age=1");
    assert_eq!(
        picked(&world, "p", &[("NPM_CONFIG_BEFORE", "2021-01-01")]).await,
        "1.0.0 1.0.0"
    );
}

#[tokio::test]
async fn what_is_too_new_or_no_date_is_refused() {
    let world = world();
    for (settings, text, says) in [
        ("min-release-age=7", "p@1.1.0", "`min-release-age`"),
        (
            "before=2020-06-15T11:59:59Z",
            "p",
            "newer than 2020-06-15 11:59 UTC",
        ),
        ("before=2019-01-01", "p@latest", "`before`"),
        ("before=2021-01-01", "p@^7", "no version of p matches ^7"),
        ("before=soon", "p", "`before` is not a date"),
        (
            "min-release-age=7d",
            "p",
            "`min-release-age` must be a number",
        ),
        ("min-release-age=1e300", "p", "too many days"),
    ] {
        world.npmrc(settings);
        assert_says(&world.failure(text).await, &[says]);
    }
}

#[tokio::test]
async fn a_cached_document_without_dates_lets_nothing_new_through() {
    let world = world();
    let installed = world.install("p").await.unwrap();
    world.npmrc("min-release-age=7\noffline=true");
    assert_says(&world.failure("p@^1").await, &["offline"]);
    // What is installed keeps its versions, and can be repaired.
    fs::remove_file(installed.directory.join("index.js")).unwrap();
    assert_eq!(world.install("p").await.unwrap(), installed);
    assert!(installed.directory.join("index.js").exists());
}

#[tokio::test]
async fn a_registry_without_dates_is_pointed_out() {
    let world = World::new();
    world.publish("undated@1.0.0", json!({}));
    world.npmrc("min-release-age=7");
    world.install("undated").await.unwrap();
    assert_says(&warnings("undated"), &["no dates"]);
}

#[tokio::test]
async fn a_projects_cutoff_is_its_own_but_spares_what_the_first_release_installed() {
    let world = world();
    let others = world.store().project(world.path("other"));
    let newest = others.install(&spec("p")).await.unwrap();
    world.write("project/.npmrc", "before=2021-01-01");
    assert_eq!(world.store().installed(&spec("p")), None);

    let records = world.path("cache/opencode/node_modules/.hookhost-v1/specs");
    let record = fs::read_dir(records)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let tree = newest.root.file_name().unwrap().to_str();
    let as_released = json!({ "name": "p", "version": "1.1.0", "tree": tree });
    fs::write(record, as_released.to_string()).unwrap();
    assert_eq!(world.store().installed(&spec("p")).as_ref(), Some(&newest));

    assert_eq!(picked(&world, "p", &[]).await, "1.0.0 1.0.0");
    assert_eq!(others.installed(&spec("p")), Some(newest));
}

#[tokio::test]
async fn deprecated_versions_are_avoided_unless_nothing_else_fits() {
    let world = World::new();
    world.publish("aged@1.0.0", json!({ "deprecated": "" }));
    world.publish("aged@1.1.0", json!({ "deprecated": "a bad build" }));
    world.publish("aged@2.0.0", json!({ "deprecated": "old" }));
    world.publish(
        "aged@2.1.0",
        json!({ "deprecated": "use\n\u{1b}[31mfresh" }),
    );
    for text in ["aged", "aged@*", "aged@^1"] {
        let update = world.store().update(&spec(text)).await.unwrap();
        assert_eq!(update.installed.version, "1.0.0", "{text}");
    }
    world.publish("p@1.0.0", json!({ "dependencies": { "aged": "1" } }));
    assert_eq!(
        imported(&world.install("p").await.unwrap().directory, &["aged"]),
        "aged@1.0.0"
    );
    assert_eq!(warnings("aged@"), "");

    for (text, version) in [
        ("aged@latest", "2.1.0"),
        ("aged@^2", "2.1.0"),
        ("aged@1.1.0", "1.1.0"),
    ] {
        let update = world.store().update(&spec(text)).await.unwrap();
        assert_eq!(update.installed.version, version, "{text}");
    }
    assert_says(
        &warnings("aged@"),
        &[
            "aged@2.1.0 is deprecated: use [31mfresh",
            "aged@1.1.0 is deprecated: a bad build",
        ],
    );
}

#[tokio::test]
async fn a_name_alone_takes_a_prerelease_if_that_is_the_latest() {
    let world = World::new();
    world.publish("young@1.0.0-beta.1", json!({}));
    world.publish("gone@1.0.0-beta.1", json!({ "deprecated": "yes" }));
    for name in ["young", "gone"] {
        assert_eq!(world.install(name).await.unwrap().version, "1.0.0-beta.1");
    }
}

#[tokio::test]
async fn an_update_moves_a_dependency_of_the_same_version() {
    let world = world();
    assert_eq!(picked(&world, "p", &[]).await, "1.1.0 1.1.0");
    world.publish("@s/dep@1.2.0", json!({}));
    assert_eq!(picked(&world, "p", &[]).await, "1.1.0 1.2.0");
}

#[tokio::test]
async fn a_peer_is_picked_like_any_dependency() {
    let world = world();
    world.publish("core@1.0.0", json!({ "deprecated": "yes" }));
    world.publish("core@2.0.0", json!({}));
    world.publish(
        "addon@1.0.0",
        json!({ "peerDependencies": { "core": "1" } }),
    );
    let addon = world.install("addon").await.unwrap();
    assert_eq!(imported(&addon.directory, &["core"]), "core@1.0.0");

    let fields = json!({ "peerDependencies": { "p": "^1.1" } });
    publish_at(&world, "eager@1.0.0", "2020-01-01T00:00:00Z", fields);
    world.npmrc("min-release-age=7");
    assert_says(
        &world.failure("eager").await,
        &["p that matches ^1.1 is newer"],
    );
}
