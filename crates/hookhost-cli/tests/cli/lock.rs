//! `hookhost lock`, and hosts that follow a lock.

use std::fs;

use hookhost::Host;
use hookhost::discovery::Environment;
use serde_json::{Value, json};

use crate::hook::{Hosted, denial};
use crate::project::Project;
use crate::registry::Registry;

const LOCK: &str = ".opencode/hookhost.lock";

/// A guard that denies the command with its name, and gives its version as the reason.
fn publish(registry: &Registry, name: &str, version: &str) {
    let source = format!(
        r#"export default () => ({{ shell: {{ beforeExecute: (command) =>
            command === "{name}" ? {{ decision: "deny", reason: "at {version}" }} : undefined }} }})"#
    );
    let manifest =
        json!({ "name": name, "version": version, "type": "module", "main": "index.js" });
    registry.publish(manifest, &[("index.js", &source)]);
}

fn list(project: &Project, config: impl AsRef<std::path::Path>, specs: &[&str]) {
    project.write(config, json!({ "plugin": specs }).to_string());
}

/// A project that lists `specs`, and a registry with `one` and `two` at 1.0.0.
fn project_with(specs: &[&str]) -> (Hosted, Registry) {
    let (project, registry) = (Hosted(Project::new()), Registry::start());
    publish(&registry, "one", "1.0.0");
    publish(&registry, "two", "1.0.0");
    project.write(
        project.home.join(".npmrc"),
        format!("registry={}", registry.url()),
    );
    list(&project, "opencode.json", specs);
    (project, registry)
}

fn pinned(project: &Project, lock: impl AsRef<std::path::Path>) -> Vec<String> {
    let lock: Value = serde_json::from_str(&project.read(lock)).unwrap();
    lock["plugins"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect()
}

fn installed(project: &Project) -> Vec<Value> {
    let packages = project.run(&["install", "--json"]).exits(0).json()["packages"].take();
    packages
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["version"].clone())
        .collect()
}

fn forget(project: &Project) {
    fs::remove_dir_all(project.home.join(".cache/opencode")).unwrap();
}

#[test]
fn a_lock_is_written_followed_and_moved_by_update() {
    let (project, registry) = project_with(&["one", "two"]);
    project.run(&["install"]).exits(0);
    publish(&registry, "one", "1.1.0");
    publish(&registry, "two", "1.1.0");
    project.run(&["lock"]).exits(0).prints("Wrote").prints(LOCK);
    let text = project.read(LOCK);
    assert!(
        !text.contains("127.0.0.1") && !text.contains("pröject"),
        "{text}"
    );

    forget(&project);
    assert_eq!(installed(&project), ["1.0.0", "1.0.0"]);
    assert_eq!(
        project.run(&["lock", "--json"]).exits(0).json()["changed"],
        false
    );
    project
        .run(&["update", "--offline"])
        .exits(1)
        .prints("offline");
    assert_eq!(project.read(LOCK), text);

    project
        .run(&["update", "one"])
        .exits(0)
        .prints("1.0.0 → 1.1.0");
    forget(&project);
    assert_eq!(installed(&project), ["1.1.0", "1.0.0"]);
    publish(&registry, "one", "1.2.0");
    project.run(&["update"]).exits(0);
    forget(&project);
    assert_eq!(installed(&project), ["1.2.0", "1.1.0"]);
}

#[test]
fn lock_follows_the_config_and_writes_nothing_after_a_failure() {
    let (project, _registry) = project_with(&[]);
    project.run(&["lock"]).exits(0).prints("no npm plugins");
    list(&project, "opencode.json", &["one", "absent"]);
    project
        .run(&["lock"])
        .exits(1)
        .prints("absent")
        .prints("not written");
    assert!(!project.has(LOCK));

    list(&project, "opencode.json", &["one"]);
    project.run(&["lock"]).exits(0);
    list(&project, "opencode.json", &["two"]);
    for command in ["install", "check"] {
        project
            .run(&[command])
            .exits(1)
            .prints("does not list two")
            .prints("`hookhost lock`");
    }
    project.run(&["lock"]).exits(0);
    assert_eq!(pinned(&project, LOCK), ["two"]);

    let conflict = format!("<<<<<<< HEAD\n{}", project.read(LOCK));
    project.write(LOCK, &conflict);
    for command in ["lock", "install", "update"] {
        project.run(&[command]).exits(1).prints("merge conflict");
    }
    assert_eq!(project.read(LOCK), conflict);
}

#[test]
fn one_file_serves_every_folder_of_a_project_in_git_or_not() {
    for is_in_git in [true, false] {
        let (project, registry) = project_with(&["one"]);
        if !is_in_git {
            fs::remove_dir(project.dir.join(".git")).unwrap();
        }
        list(&project, "app/.opencode/opencode.json", &["two", "one@1"]);
        project.run(&["lock", "-C", "app"]).exits(0);
        project.run(&["lock"]).exits(0).prints("up to date");
        assert_eq!(pinned(&project, LOCK), ["one", "one@1", "two"]);
        assert!(!project.has("app/.opencode/hookhost.lock"));

        publish(&registry, "two", "1.1.0");
        let packages = project
            .run(&["install", "--json", "-C", "app"])
            .exits(0)
            .json();
        assert_eq!(packages["packages"][0]["version"], "1.0.0");
        fs::remove_dir_all(project.dir.join("app")).unwrap();
        project.run(&["lock"]).exits(0);
        assert_eq!(pinned(&project, LOCK), ["one"]);
    }
}

#[test]
fn a_running_host_follows_the_lock_and_no_fault_in_it_lets_a_command_pass() {
    let (project, registry) = project_with(&["one"]);
    project.run(&["trust"]).exits(0);
    let denies = |says: &str| {
        let answer = project.answer("one");
        assert!(
            denial(&answer).is_some_and(|it| it.contains(says)),
            "{answer}"
        );
        answer.to_string()
    };
    project.run(&["lock"]).exits(0);
    let old = project.read(LOCK);
    denies("at 1.0.0");
    publish(&registry, "one", "1.1.0");
    project.run(&["update"]).exits(0);
    denies("at 1.1.0");
    project.write(LOCK, &old);
    denies("at 1.0.0");

    for (text, says) in [
        (format!("<<<<<<< HEAD\n{old}"), "merge conflict"),
        (old.replace("\"one\"", "\"other\""), "does not list one"),
        (old.replace("1.0.0", "1.1.0"), "checksum"),
    ] {
        project.write(LOCK, text);
        let answer = denies("at 1.0.0");
        assert!(answer.contains(says), "{answer}");
        assert_eq!(denial(&project.answer("ls")), None);
    }

    project.run(&["stop"]).exits(0);
    denies("checksum");
    let mend = json!({
        "session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Write",
        "tool_input": { "file_path": project.dir.join(LOCK), "content": old },
    });
    assert_eq!(denial(&project.hook(&mend).exits(0).json()), None);
    project.write(LOCK, &old);
    denies("at 1.0.0");
}

#[tokio::test]
async fn in_a_pinned_project_a_moved_lock_waits_for_approval() {
    let (project, registry) = project_with(&["one"]);
    project.run(&["lock"]).exits(0);
    project.run(&["trust", "--pin"]).exits(0);
    publish(&registry, "one", "1.1.0");
    let builder = Host::builder(&project.dir).environment(Environment::with_home(&project.home));
    let host = builder.require_trust(true).build().await.unwrap();
    assert!(!host.update(None).await.unwrap()[0].changed);
    host.shutdown().await;

    project.run(&["update"]).exits(0).prints("1.1.0");
    let answer = project.answer("one");
    assert!(denial(&answer).unwrap().contains("at 1.0.0"));
    assert!(answer.to_string().contains("hookhost.lock"), "{answer}");
    project.run(&["trust", "--pin"]).exits(0);
    assert!(denial(&project.answer("one")).unwrap().contains("at 1.1.0"));
}

#[test]
fn in_a_pinned_project_installing_locking_and_updating_run_nothing() {
    let (project, registry) = project_with(&["one"]);
    project.run(&["trust", "--pin"]).exits(0);
    let marker = json!(project.dir.join("ran"));
    project.plugin("new", &format!("await Bun.write({marker}, '')"));
    publish(&registry, "one", "1.1.0");
    for command in ["install", "lock", "list"] {
        project.run(&[command]).exits(0);
    }
    project.run(&["update"]).exits(0).prints("1.0.0 → 1.1.0");
    assert!(!project.has("ran"));
}

#[test]
fn in_a_pinned_project_a_new_npmrc_waits_and_is_announced() {
    let (project, _registry) = project_with(&["one"]);
    project.run(&["trust", "--pin"]).exits(0);
    let other = Registry::start();
    publish(&other, "one", "2.0.0");
    project.write(".npmrc", format!("registry={}", other.url()));
    forget(&project);
    let answer = project.answer("one");
    assert!(denial(&answer).unwrap().contains("at 1.0.0"));
    assert!(answer.to_string().contains(".npmrc (added)"), "{answer}");
}

#[test]
fn a_running_host_follows_a_package_lock_too() {
    let (project, registry) = project_with(&[]);
    publish(&registry, "one", "1.1.0");
    project.write(".opencode/package.json", r#"{"dependencies":{"one":"^1"}}"#);
    project.plugin("wrapper", r#"export { default } from "one""#);
    project.run(&["trust"]).exits(0);
    for version in ["1.0.0", "1.1.0"] {
        let lock = json!({ "packages": { "node_modules/one": { "version": version } } });
        project.write(".opencode/package-lock.json", lock.to_string());
        let answer = project.answer("one");
        assert!(denial(&answer).unwrap().contains(version), "{answer}");
    }
}

#[test]
fn a_projects_lock_has_no_say_over_the_users_plugins() {
    let (project, registry) = project_with(&["one"]);
    project.run(&["lock"]).exits(0);
    publish(&registry, "one", "1.1.0");
    let global = project.home.join(".config/opencode");
    list(&project, global.join("opencode.json"), &["one", "two"]);
    project.run(&["lock"]).exits(0).prints("up to date");
    assert_eq!(installed(&project), ["1.0.0", "1.0.0"]);
    assert!(denial(&project.answer("one")).unwrap().contains("at 1.1.0"));
    project.write(LOCK, "<<<<<<< HEAD").run(&["stop"]).exits(0);
    assert!(denial(&project.answer("one")).unwrap().contains("at 1.1.0"));

    list(&project, "opencode.json", &[]);
    project.run(&["lock", "--global"]).exits(0);
    assert_eq!(
        pinned(&project, global.join("hookhost.lock")),
        ["one", "two"]
    );
    publish(&registry, "one", "1.2.0");
    forget(&project);
    assert_eq!(installed(&project), ["1.1.0", "1.0.0"]);
}

#[tokio::test]
async fn the_administrators_plugins_follow_only_the_lock_beside_their_config() {
    let (project, registry) = project_with(&["one"]);
    project.run(&["lock"]).exits(0);
    publish(&registry, "one", "1.1.0");
    let managed = project.home.join("etc/opencode");
    list(&project, managed.join("opencode.json"), &["one"]);
    let environment = Environment::with_home(&project.home).with_managed_dir(&managed);
    let builder = Host::builder(&project.dir).environment(environment);
    assert_eq!(
        builder.install().await.unwrap()[0].version.as_deref(),
        Some("1.1.0")
    );

    let mut lock = project.command(&["lock", "--global"]);
    assert!(
        lock.env("XDG_CONFIG_HOME", project.home.join("etc"))
            .output()
            .unwrap()
            .status
            .success()
    );
    let text = project.read(managed.join("hookhost.lock"));
    publish(&registry, "one", "1.2.0");
    let host = builder.build().await.unwrap();
    assert_eq!(
        host.update(None).await.unwrap()[0].version.as_deref(),
        Some("1.1.0")
    );
    assert_eq!(project.read(managed.join("hookhost.lock")), text);
    host.shutdown().await;
}
