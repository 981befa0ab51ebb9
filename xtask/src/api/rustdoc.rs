//! Rustdoc's JSON for every library of a workspace.
//!
//! Left to itself, `cargo-semver-checks` would compile the engine again for each crate and side.
//! This reuses what clippy has checked.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::process::{Run, cargo};
use crate::workspace;

/// The JSON is unstable. Cargo must not see the variable that allows it, since build scripts watch
/// that and would run again.
const RUSTDOC: &str = r#"#!/bin/sh
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Z unstable-options --output-format json \
  --document-private-items --document-hidden-items --cap-lints allow
"#;

/// Describes the workspace at `root` in a folder `name` under `parent`, and gives that folder.
pub(super) fn describe(root: &Path, parent: &Path, name: &str) -> Result<PathBuf> {
    let rustdoc = parent.join("rustdoc");
    fs::write(&rustdoc, RUSTDOC)?;
    fs::set_permissions(&rustdoc, fs::Permissions::from_mode(0o755))?;

    let target = workspace::target_dir()?;
    cargo("doc --locked --workspace --lib --no-deps --manifest-path")
        .arg(root.join("Cargo.toml"))
        .arg("--target-dir")
        .arg(&target)
        .env("RUSTDOC", rustdoc)
        .run()?;

    // Both sides write the same files. Moving them away leaves none to be taken for the other's.
    let folder = parent.join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir(&folder)?;
    for entry in fs::read_dir(target.join("doc"))? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|it| it == "json") {
            fs::rename(entry.path(), folder.join(entry.file_name()))?;
        }
    }
    Ok(folder)
}

pub(super) fn file(folder: &Path, package: &str) -> PathBuf {
    folder.join(format!("{}.json", package.replace('-', "_")))
}
