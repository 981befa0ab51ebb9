//! Rustdoc's JSON for every library of a workspace.
//!
//! Left to itself, `cargo-semver-checks` would compile the engine again for each crate and side.
//! This reuses what clippy has checked.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::process::{Run, cargo, command};
use crate::workspace;

/// The JSON is unstable. Cargo must not see the variable that allows it, since build scripts watch
/// that and would run again. Nor may it be asked for fewer crates, which would change features.
const RUSTDOC: &str = r#"#!/bin/sh
case " $* " in WANTED) ;; *" --crate-name "*) exit 0 ;; esac
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Z unstable-options --output-format json \
  --document-private-items --document-hidden-items --cap-lints allow
"#;

/// The version of rustdoc, which decides the form of the JSON.
pub(super) fn version() -> Result<String> {
    let text = command("rustdoc").arg("--version").read()?;
    Ok(text.replace(|it: char| !it.is_ascii_alphanumeric(), "-"))
}

/// Describes these packages of the workspace at `root` in `folder`, which appears whole or not at all.
pub(super) fn describe(root: &Path, packages: &[&str], folder: &Path) -> Result<()> {
    let rustdoc = folder.with_file_name("rustdoc");
    let pattern = |it: &&str| format!("*\" --crate-name {} \"*", it.replace('-', "_"));
    let wanted = Vec::from_iter(packages.iter().map(pattern)).join("|");
    fs::write(&rustdoc, RUSTDOC.replace("WANTED", &wanted))?;
    fs::set_permissions(&rustdoc, fs::Permissions::from_mode(0o755))?;

    let target = workspace::target_dir()?;
    cargo("doc --locked --workspace --lib --no-deps --manifest-path")
        .arg(root.join("Cargo.toml"))
        .arg("--target-dir")
        .arg(&target)
        .env("RUSTDOC", rustdoc)
        .run()?;

    // Both sides write the same files. Moving them away leaves none to be taken for the other's.
    let draft = tempfile::tempdir_in(&target)?;
    for package in packages {
        let made = file(&target.join("doc"), package);
        fs::rename(&made, file(draft.path(), package))
            .with_context(|| format!("rustdoc did not write {}", made.display()))?;
    }
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::rename(draft.keep(), folder)?)
}

pub(super) fn file(folder: &Path, package: &str) -> PathBuf {
    folder.join(format!("{}.json", package.replace('-', "_")))
}
