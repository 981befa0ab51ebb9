//! Evaluating an expression inside a plugin's factory.

use std::path::{Path, PathBuf};

use hookhost::Builder;
use serde_json::Value;

use crate::project::Project;

/// The awaited value of `expression`, which sees `context` and its keys.
pub(crate) async fn evaluate(project: &Project, builder: Builder, expression: &str) -> Value {
    let source = format!(
        "export default async (context) => {{
            const {{ $, client, project, directory, worktree, serverUrl }} = context;
            await Bun.write(directory + '/value.json', JSON.stringify(await ({expression})));
            return {{}};
        }}"
    );
    project.plugin("evaluate", &source);
    builder.strict(true).build().await.unwrap().shutdown().await;
    serde_json::from_slice(&std::fs::read(project.root.join("value.json")).unwrap()).unwrap()
}

/// A path in the pinned packages that tests compare with.
pub(crate) fn peer(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tools/node_modules")
        .join(path);
    assert!(
        path.exists(),
        "{} is missing: `cargo xtask test` installs it",
        path.display()
    );
    path
}
