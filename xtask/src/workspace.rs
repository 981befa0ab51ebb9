//! Where things are in this workspace.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::{Run, cargo};

/// Asked at run time, because one target folder may serve several checkouts.
pub(crate) fn root() -> PathBuf {
    let manifest_dir = std::env::var_os("CARGO_MANIFEST_DIR");
    let mut root = PathBuf::from(manifest_dir.unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into()));
    root.pop();
    root
}

/// A program that `tools/package.json` pins. [`crate::setup::node_tools`] installs them.
pub(crate) fn tool(name: &str) -> PathBuf {
    root().join("tools/node_modules/.bin").join(name)
}

/// The output of `cargo metadata` with these further arguments.
pub(crate) fn metadata(args: &[&str]) -> Result<Value> {
    let json = cargo("metadata --format-version 1").args(args).read()?;
    Ok(serde_json::from_str(&json)?)
}

/// The metadata of each package that the workspace at `root` publishes.
pub(crate) fn published(root: &Path) -> Result<Vec<Value>> {
    let manifest = root.join("Cargo.toml");
    let mut metadata = metadata(&["--no-deps", "--manifest-path", &manifest.to_string_lossy()])?;
    let mut members: Vec<Value> = serde_json::from_value(metadata["packages"].take())?;
    members.retain(|it| it["publish"].is_null());
    Ok(members)
}

pub(crate) fn is_library(package: &Value) -> bool {
    let mut targets = package["targets"].as_array().into_iter().flatten();
    targets.any(|target| target["kind"][0] == "lib")
}

pub(crate) fn target_dir() -> Result<PathBuf> {
    let metadata = metadata(&["--no-deps"])?;
    let dir = metadata["target_directory"].as_str();
    Ok(dir.context("Cargo named no target folder")?.into())
}

/// Builds the `hookhost` command and returns its path. Every build selects the whole workspace:
/// any other selection has other features, and compiles the engine again.
pub(crate) fn build_hookhost(release: bool) -> Result<PathBuf> {
    cargo("build --locked --workspace --bin hookhost")
        .args(release.then_some("--release"))
        .run()?;
    let profile = if release { "release" } else { "debug" };
    Ok(target_dir()?.join(profile).join("hookhost"))
}

/// The `version` of `[workspace.package]`.
pub(crate) fn version() -> Result<String> {
    let manifest = read(&root().join("Cargo.toml"))?;
    let value = manifest
        .lines()
        .find_map(|it| it.strip_prefix("version = "));
    let value = value.context("Cargo.toml has no version")?;
    Ok(value.trim_matches('"').to_owned())
}

pub(crate) fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Copies a file, creating the folders on its way.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    let copied = to.parent().map_or(Ok(()), fs::create_dir_all);
    let copied = copied.and_then(|()| fs::copy(from, to));
    copied.with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))?;
    Ok(())
}

/// Every file under `dir`, sorted.
pub(crate) fn files_under(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).with_context(|| format!("cannot list {}", dir.display()))? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            files.extend(files_under(&entry.path())?);
        } else {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

pub(crate) fn copy_dir(from: &Path, to: &Path) -> Result<()> {
    for file in files_under(from)? {
        copy(&file, &to.join(file.strip_prefix(from)?))?;
    }
    Ok(())
}
