//! Plugins that `check` and `test` load in place of the project's.

use std::fs;
use std::path::{Path, PathBuf};

use hookhost::discovery::{Plan, SkipReason};
use miette::miette;

use crate::app::App;
use crate::terminal::short_path;

/// The real paths of the plugins that the command line names.
pub(super) fn existing(app: &App, paths: &[PathBuf]) -> miette::Result<Vec<PathBuf>> {
    let real = |path: &PathBuf| {
        app.directory.join(path).canonicalize().map_err(|cause| {
            let help = "name a plugin's file, or the folder of its package.json";
            miette!(help = help, "cannot open {}: {cause}", short_path(path))
        })
    };
    paths.iter().map(real).collect()
}

/// The folders from `path` upward, to the root of the checkout that the plan is for.
pub(super) fn upward<'a>(path: &'a Path, plan: &Plan) -> impl Iterator<Item = &'a Path> {
    let root = plan.worktree.as_ref().filter(|it| path.starts_with(it));
    (path.ancestors()).take_while(move |folder| root.is_none_or(|it| folder.starts_with(it)))
}

/// The folder of the npm package that `path` is part of. What is in `.opencode` is part of none.
pub(super) fn package_around(path: &Path, plan: &Plan) -> Option<PathBuf> {
    let home = std::env::home_dir();
    upward(path, plan)
        .take_while(|folder| Some(*folder) != home.as_deref())
        .take_while(|folder| !folder.iter().any(|name| name == ".opencode"))
        .find(|folder| folder.join("package.json").is_file())
        .map(Path::to_owned)
}

/// The package around the working directory, if there are no plugins and it may be one itself.
pub(super) fn own_package(plan: &Plan) -> Option<PathBuf> {
    let is_turned_off = plan.skipped.iter().any(|it| {
        it.reason.variable().is_some() || matches!(it.reason, SkipReason::SwitchedOff(_))
    });
    if !plan.plugins.is_empty() || !plan.tools.is_empty() || is_turned_off {
        return None;
    }
    // An application whose last plugin was deleted must not be started in its place.
    package_around(&plan.directory, plan).filter(|folder| {
        let manifest = fs::read_to_string(folder.join("package.json"));
        !folder.join(".opencode").exists() || manifest.is_ok_and(|it| it.contains("opencode"))
    })
}
