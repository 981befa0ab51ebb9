//! Other people's programs, and the Node scripts that run hookhost against them.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::{Run, command, loopback_only};
use crate::workspace::{copy, root, target_dir};

/// Installs what `xtask/<task>/package.json` pins, and returns its `node_modules`.
pub(crate) fn install(task: &str, flags: &[&str]) -> Result<PathBuf> {
    let folder = target_dir()?.join(task);
    let manifest = root().join("xtask").join(task).join("package.json");
    copy(&manifest, &folder.join("package.json"))?;
    command("npm")
        .args(["install", "--no-audit", "--no-fund"])
        .args(flags)
        .current_dir(&folder)
        .run()?;
    Ok(folder.join("node_modules"))
}

/// `xtask/<task>/scenario.mjs` with a scratch home, no variables, and on Linux no network but loopback.
pub(crate) fn scenario(task: &str, home: &Path) -> Command {
    let mut node = loopback_only("node", home);
    node.arg(root().join("xtask").join(task).join("scenario.mjs"));
    node
}
