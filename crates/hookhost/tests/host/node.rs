//! The shortcuts through Node's API. Each script in `node/` runs under real Node and as a plugin, on the
//! same files and the same seeded input, and must give the same.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::project::{Project, read};

/// Compares the rows that `script` gives for the folder that `prepare` fills, and returns them.
async fn same_as_node(script: &str, prepare: fn(&Path)) -> Vec<Value> {
    let project = Project::new();
    let folder = project.home.join("files");
    fs::create_dir(&folder).unwrap();
    prepare(&folder);
    let script = format!(
        "{}/tests/host/node/{script}.mjs",
        env!("CARGO_MANIFEST_DIR")
    );
    let (import, rows) = (
        format!("import rows from {};", json!(script)),
        format!("JSON.stringify(await rows({}))", json!(folder)),
    );

    let node = Command::new("node")
        .args(["--input-type=module", "--eval"])
        .arg(format!("{import} console.log({rows})"))
        .output()
        .expect("`cargo xtask test` installs Node");
    assert!(node.status.success(), "{node:?}");
    let expected: Vec<Value> = serde_json::from_slice(&node.stdout).unwrap();

    let tool = format!("{{ description: '', args: {{}}, execute: async () => {rows} }}");
    let plugin = format!("{import} export default () => ({{ tool: {{ rows: {tool} }} }})");
    let host = project.plugin("rows", &plugin).host().await;
    let found: Vec<Value> = serde_json::from_value(read(&host, "rows").await).unwrap();
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(&expected) {
        assert_eq!(found, expected);
    }
    found
}

#[tokio::test]
async fn paths_are_as_in_node() {
    assert!(same_as_node("paths", |_| {}).await.len() > 1000);
}

#[tokio::test]
async fn files_are_as_in_node_and_as_by_the_long_way() {
    let rows = same_as_node("files", |folder| {
        fs::create_dir_all(folder.join("dir/dir")).unwrap();
        for file in ["file", "dir/file", "é 😀"] {
            fs::write(folder.join(file), file).unwrap();
        }
        let before_1970 = SystemTime::UNIX_EPOCH - Duration::from_secs(86_400);
        let old = File::create(folder.join("old")).unwrap();
        old.set_modified(before_1970).unwrap();
        for (link, target) in [("link", "dir/dir"), ("broken", "gone"), ("loop", "loop")] {
            symlink(target, folder.join(link)).unwrap();
        }
        UnixListener::bind(folder.join("socket")).unwrap();
    });
    let rows = Value::from(rows.await).to_string();
    for met in ["ENOENT", "ENOTDIR", "ELOOP", "isSocket", "isSymbolicLink"] {
        assert!(rows.contains(met), "no case met {met}");
    }
}

#[tokio::test]
async fn blocking_children_are_as_in_node() {
    let rows = same_as_node("children", |folder| {
        fs::create_dir(folder.join("bin")).unwrap();
        for (name, text) in [("greet", "#!/bin/sh\necho hello $1"), ("bare", "echo bare")] {
            let program = folder.join("bin").join(name);
            fs::write(&program, text).unwrap();
            fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();
        }
    });
    assert!(rows.await.len() > 40);
}

#[tokio::test]
async fn graphics_are_absent_as_in_node() {
    same_as_node("graphics", |_| {}).await;
}
