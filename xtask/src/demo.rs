//! Replays `examples/demo/session.jsonl` through the plugins beside it.

use std::path::Path;

use anyhow::Result;

use crate::process::{Run, isolated};
use crate::{Args, setup, workspace};

pub(crate) fn run(args: Args) -> Result<()> {
    args.finish()?;
    setup::build_packages()?;
    show(&workspace::build_hookhost(false)?)
}

/// Runs the demo on a copy with a scratch home, so that the user's own plugins stay out of it.
pub(crate) fn show(hookhost: &Path) -> Result<()> {
    let home = tempfile::Builder::new().prefix("hookhost-").tempdir()?;
    let project = home.path().join("demo");
    workspace::copy_dir(&workspace::root().join("examples/demo"), &project)?;
    // Makes it a project's root, where the search for configs ends.
    std::fs::create_dir(project.join(".git"))?;

    for args in [&["list"][..], &["--strict", "replay", "session.jsonl"]] {
        eprintln!();
        let kept = ["NO_COLOR", "TERM"].map(|name| Some((name, std::env::var_os(name)?)));
        isolated(hookhost, home.path())
            .envs(kept.into_iter().flatten())
            .current_dir(&project)
            .args(args)
            .run()?;
    }
    Ok(())
}
