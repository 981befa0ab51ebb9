//! `hookhost install` and `update`, against a registry on loopback.

use rustix::process::Signal;
use serde_json::json;

use crate::project::{Project, Run, eventually, peer};
use crate::registry::{Fault, Registry, tarball};

const ON_UPDATE: &str = r#"export default () => ({
  install: { onUpdate: ({ name, from, to }) => console.log(`${name} went from ${from} to ${to}`) },
})"#;

fn publish(registry: &Registry, name: &str, version: &str) {
    let source = format!(
        "console.log('running {name} {version}'); export default () => ({{ event() {{}} }})"
    );
    let manifest =
        json!({ "name": name, "version": version, "type": "module", "main": "index.js" });
    registry.publish(manifest, &[("index.js", &source)]);
}

/// A project whose config lists `specs`, and a registry with `one` and `two` at 1.0.0.
fn project_with(specs: &[&str]) -> (Project, Registry) {
    let (project, registry) = (Project::new(), Registry::start());
    publish(&registry, "one", "1.0.0");
    publish(&registry, "two", "1.0.0");
    project.write(
        project.home.join(".npmrc"),
        format!("registry={}", registry.url()),
    );
    project.write("opencode.json", json!({ "plugin": specs }).to_string());
    (project, registry)
}

#[test]
fn installs_without_running_and_a_warm_start_makes_no_request() {
    let (project, registry) = project_with(&["one"]);
    project.write(
        ".opencode/package.json",
        r#"{"dependencies": {"two": "^1"}}"#,
    );
    let run = project
        .run(&["install"])
        .exits(0)
        .prints("✓ one")
        .prints("1.0.0")
        .logs("installing one");
    assert!(!run.stderr.contains("running") && project.has(".opencode/node_modules/two/index.js"));

    let requests = registry.requests().len();
    assert_eq!(
        project.run(&["list", "--json"]).exits(0).json()["plugins"][0]["version"],
        "1.0.0"
    );
    assert_eq!(
        project.run(&["install", "--json"]).exits(0).json()["packages"][0]["version"],
        "1.0.0"
    );
    project.run(&["check"]).exits(0).logs("running one 1.0.0");
    assert_eq!(registry.requests().len(), requests);
}

#[test]
fn one_failure_exits_1_and_the_rest_install() {
    let (project, _registry) = project_with(&["absent", "one"]);
    let packages = &project.run(&["install", "--json"]).exits(1).json()["packages"];
    assert!(packages[0]["error"].as_str().unwrap().contains("absent"));
    assert_eq!(packages[1]["version"], "1.0.0");
}

#[test]
fn offline_never_connects_and_names_what_is_missing() {
    let (project, registry) = project_with(&["one"]);
    for command in ["install", "check", "update"] {
        project
            .run(&[command, "--offline"])
            .exits(1)
            .prints("one")
            .prints("offline");
    }
    assert!(registry.requests().is_empty());
    project.run(&["install"]).exits(0);
    project.run(&["check", "--offline"]).exits(0);
}

#[test]
fn update_moves_to_the_newest_version_and_tells_the_plugins() {
    let (project, registry) = project_with(&["one", "two"]);
    project
        .plugin("watcher", ON_UPDATE)
        .run(&["install"])
        .exits(0);
    publish(&registry, "one", "1.1.0");
    publish(&registry, "two", "2.0.0");

    let run = project
        .run(&["update", "one"])
        .exits(0)
        .prints("1.0.0 → 1.1.0");
    assert_eq!(
        run.stderr.matches("one went from 1.0.0 to 1.1.0").count(),
        1,
        "{}",
        run.stderr
    );
    project
        .run(&["check"])
        .exits(0)
        .logs("running one 1.1.0")
        .logs("running two 1.0.0");

    let run = project
        .run(&["update", "--json"])
        .exits(0)
        .logs("two went from 1.0.0 to 2.0.0");
    assert!(!run.stderr.contains("one went"));
    assert_eq!(run.json()["packages"][1]["version"], "2.0.0");
    project.run(&["update", "three"]).exits(2).logs("three");
}

#[test]
fn bun_can_be_the_installer() {
    let (project, _registry) = project_with(&["one"]);
    let install = |path| {
        Run::of(
            project
                .command(&["install", "--installer", "bun"])
                .env("PATH", path),
            "",
        )
    };
    install(project.home.as_path()).exits(1).prints("bun");
    install(peer(".bin/bun").parent().unwrap())
        .exits(0)
        .prints("1.0.0");
    project
        .run(&["check", "--offline"])
        .exits(0)
        .logs("running one 1.0.0");
}

#[test]
fn a_signal_ends_a_stalled_install() {
    for command in ["install", "check"] {
        let (project, registry) = project_with(&["one"]);
        registry.fail("one", Fault::Stall);
        let install = project.spawn(&[command]);
        eventually("the first request", || !registry.requests().is_empty());
        install.signal(Signal::INT);
        install.wait().exits(130);
        registry.heal();
        project.run(&["check"]).exits(0);
    }
}

#[test]
fn credentials_in_an_address_are_used_and_never_shown() {
    let (project, registry) = (Project::new(), Registry::start());
    let manifest = json!({ "name": "one", "version": "1.0.0", "type": "module" });
    let files = [("index.js", "export default () => ({ event() {} })")];
    registry.serve("one.tgz", tarball(&manifest, &files));
    let base = registry.url().trim_end_matches('/');
    let [good, missing] = ["one", "a/one"]
        .map(|path| format!("{}/{path}.tgz", base.replace("://", "://user:hunter2@")));
    let git = "git+https://hunter2@localhost/two.git";
    let config = json!({ "plugin": [good, good, missing, git] });
    project.write("opencode.json", config.to_string());

    let request = r#"{"jsonrpc":"2.0","id":1,"method":"plugins"}"#;
    for command in ["list", "install", "check", "update", "serve"] {
        for args in [&[command][..], &[command, "--json"]] {
            let run = project.pipe(args, request).prints("://***@");
            assert!(!format!("{run:?}").contains("hunter2"), "{run:#?}");
        }
    }
    let plugins = &project.run(&["check", "--json"]).json()["plugins"];
    assert_eq!(plugins[0]["status"], "loaded");
    assert!(plugins[1]["error"].to_string().contains("no tarball"));
    assert!(registry.requests()[0].authorization.is_some());
}
