//! Which plugins are tested, and by which files.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use hookhost::Builder;
use hookhost::discovery::{Plan, Scope};
use miette::miette;

use super::Args;
use crate::app::App;
use crate::commands::subject;
use crate::terminal::short_path;

pub(crate) struct Suite {
    /// The host that the tests run on. A plugin that fails is reported with the file.
    pub(crate) builder: Builder,
    /// The files and folders that hold the tests, or would.
    pub(crate) roots: Vec<PathBuf>,
    pub(super) files: Vec<PathBuf>,
    /// The package that is tested although no argument names it.
    pub(super) package: Option<PathBuf>,
    has_named_plugins: bool,
}

impl Suite {
    pub(crate) fn find(app: &App, args: &Args) -> miette::Result<Self> {
        let scope = match args.global {
            true => Scope::All,
            false => Scope::NoGlobal,
        };
        let named = subject::existing(app, &args.plugins)?;
        let builder = app.builder()?.scope(scope).strict(false);
        let builder = builder.only_plugins(named.clone());
        let plan = builder.plan()?;
        let package = subject::own_package(&plan);
        let packages = named.iter().map(|it| subject::package_around(it, &plan));
        let packages = packages.chain([package.clone()]).flatten().collect();
        let roots = roots(args, &plan, &packages);
        let mut files = Vec::new();
        for root in &roots {
            if root.is_dir() {
                collect(root, &mut files)?;
            } else if !args.paths.is_empty() {
                files.push(root.clone());
            }
        }
        // Without tests, nothing says that the package is a plugin, and its code must not run.
        let package = package.filter(|_| !files.is_empty());
        Ok(Self {
            builder: builder.only_plugins(package.clone()),
            roots,
            files,
            package,
            has_named_plugins: !named.is_empty(),
        })
    }

    /// Whether the plugins are those that an agent would find here.
    pub(crate) fn is_of_project(&self) -> bool {
        !self.has_named_plugins && self.package.is_none()
    }
}

/// The paths given, or the tests of `packages` and of each `.opencode` folder of the project.
fn roots(args: &Args, plan: &Plan, packages: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    if !args.paths.is_empty() {
        let whole = |path: &PathBuf| match path.as_os_str() == "-" {
            true => path.clone(),
            false => plan.directory.join(path),
        };
        return args.paths.iter().map(whole).collect();
    }
    // `~/.opencode` is one of the user's global folders.
    let home = std::env::home_dir().filter(|_| !args.global);
    let folders =
        subject::upward(&plan.directory, plan).filter(|folder| Some(*folder) != home.as_deref());
    (folders.map(|folder| folder.join(".opencode/tests")))
        .chain(
            packages
                .iter()
                .flat_map(|it| ["test", "tests"].map(|name| it.join(name))),
        )
        .collect()
}

/// Adds the `.jsonl` files in and below `folder`, in order of name.
pub(crate) fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> miette::Result<()> {
    collect_unseen(folder, files, &mut HashSet::new())
}

/// Links are followed, and may lead to a folder that was `seen` already.
fn collect_unseen(
    folder: &Path,
    files: &mut Vec<PathBuf>,
    seen: &mut HashSet<PathBuf>,
) -> miette::Result<()> {
    if folder.canonicalize().is_ok_and(|real| !seen.insert(real)) {
        return Ok(());
    }
    let mut entries: Vec<_> = fs::read_dir(folder)
        .and_then(Iterator::collect)
        .map_err(|cause| miette!("cannot list {}: {cause}", short_path(folder)))?;
    // Editors keep their lock and swap files under names with a leading dot.
    entries.retain(|entry: &fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if path.is_dir() {
            collect_unseen(&path, files, seen)?;
        } else if path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("jsonl"))
        {
            files.push(path);
        }
    }
    Ok(())
}
