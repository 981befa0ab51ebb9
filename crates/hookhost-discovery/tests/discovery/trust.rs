use std::fs;
use std::os::unix::fs::PermissionsExt;

use hookhost_discovery::{Scope, SkipReason, TrustStore};

use crate::sandbox::{GLOBAL, Sandbox, ids, skipped};

fn setup() -> (Sandbox, TrustStore) {
    let sandbox = Sandbox::new();
    sandbox.touch(".", &["project/app/file", "project-2/file"]);
    let store = TrustStore::new(&sandbox.environment);
    (sandbox, store)
}

#[test]
fn an_untrusted_project_is_reported_and_not_evaluated() {
    let sandbox = Sandbox::new();
    sandbox.write(
        &format!("{GLOBAL}/opencode.json"),
        r#"{"plugin":["guard@1"]}"#,
    );
    sandbox.write("home/secret", "hunter2");
    let config = r#"{"model":"m","plugin":["guard@2","{file:~\/secret}"]}"#;
    sandbox.write("project/opencode.json", config);
    sandbox.write("project/opencode.jsonc", "broken");
    sandbox.touch(
        "project/.opencode",
        &["plugins/a.ts", "tools/b.ts", "package.json"],
    );

    let plan = sandbox
        .discovery("project")
        .scope(Scope::GlobalOnly)
        .run()
        .unwrap();
    assert_eq!(ids(&plan), ["guard"]);
    assert_eq!(plan.plugins[0].source.to_string(), "guard@1");
    assert_eq!(
        skipped(&plan),
        [
            "guard@2",
            "secret}",
            "opencode.jsonc",
            "a.ts",
            "b.ts",
            "package.json"
        ]
    );
    assert!(
        plan.skipped
            .iter()
            .all(|it| it.reason == SkipReason::Untrusted)
    );
    assert!(plan.tools.is_empty() && plan.install_dirs.is_empty());
    assert!(plan.config.get("model").is_none());
}

#[test]
fn a_project_without_plugins_does_not_ask_for_trust() {
    let sandbox = Sandbox::new();
    sandbox.write("project/opencode.json", r#"{"model":"{file:gone}"}"#);
    sandbox.touch("project/.opencode", &["package.json"]);
    let plan = sandbox.discovery("project").scope(Scope::GlobalOnly).run();
    assert_eq!(plan.unwrap().skipped, []);
}

#[test]
fn trust_follows_the_real_path_and_covers_subfolders() {
    let (sandbox, store) = setup();
    sandbox.link("alias", "project");
    let trusted = |folder| store.is_trusted(sandbox.path(folder)).unwrap();
    assert!(!trusted("project"));
    assert!(store.trust(sandbox.path("alias")).unwrap());
    assert!(!store.trust(sandbox.path("project")).unwrap());
    assert!(trusted("project") && trusted("project/app") && trusted("alias"));

    sandbox.link("project/out", "../project-2");
    assert!(!trusted("project-2") && !trusted("project/out") && !trusted("."));
}

#[test]
fn a_trusted_subfolder_does_not_vouch_for_its_checkout() {
    let (sandbox, store) = setup();
    let app = sandbox.path("project/app");
    store.trust(&app).unwrap();
    assert_eq!(store.scope(&app).unwrap(), Scope::GlobalOnly);
    store
        .trust(hookhost_discovery::project_root(&app).unwrap())
        .unwrap();
    assert_eq!(store.scope(&app).unwrap(), Scope::All);
}

#[test]
fn revoking_works_under_a_trusted_parent_and_after_deletion() {
    let (sandbox, store) = setup();
    let trusted = |folder| store.is_trusted(sandbox.path(folder)).unwrap();
    store.trust(sandbox.path(".")).unwrap();
    store.trust(sandbox.path("project/app")).unwrap();
    assert!(store.revoke(sandbox.path("project")).unwrap());
    assert!(!store.revoke(sandbox.path("project")).unwrap());
    assert!(!trusted("project") && !trusted("project/app") && trusted("project-2"));

    fs::remove_dir_all(sandbox.path("project-2")).unwrap();
    assert!(store.revoke(sandbox.path("project-2")).unwrap());
    sandbox.touch("project-2", &["file"]);
    assert!(!trusted("project-2"));
}

#[test]
fn concurrent_writers_lose_nothing_and_the_store_is_private() {
    let (sandbox, store) = setup();
    let folders: Vec<_> = (0..16).map(|n| sandbox.path(&format!("p{n}"))).collect();
    std::thread::scope(|scope| {
        for folder in &folders {
            fs::create_dir(folder).unwrap();
            scope.spawn(|| store.trust(&*folder).unwrap());
        }
    });
    assert!(folders.iter().all(|it| store.is_trusted(it).unwrap()));
    for path in [store.path(), store.path().parent().unwrap()] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn a_damaged_or_newer_store_is_neither_believed_nor_overwritten() {
    let (sandbox, store) = setup();
    let project = sandbox.path("project");
    store.trust(&project).unwrap();
    for (content, fix) in [("{", "delete it"), (r#"{"version":2}"#, "upgrade")] {
        fs::write(store.path(), content).unwrap();
        assert!(store.is_trusted(&project).unwrap_err().fix().contains(fix));
        assert!(store.trust(&project).is_err());
        assert_eq!(fs::read_to_string(store.path()).unwrap(), content);
    }
}
