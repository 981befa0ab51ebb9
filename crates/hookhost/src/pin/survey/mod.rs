//! Finding and copying all that a project's plugins are made of, without running any of it.
//!
//! A file is read once, and those bytes are copied, hashed and searched for imports. So whatever
//! happens to the project meanwhile, the copy is what the user is shown.

mod needs;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use hookhost_discovery::{Plan, Source};

use super::manifest::{Manifest, digest, digest_of_link};
use super::{PinError, at, inside};
use crate::Builder;
use crate::config_folder::{self, PACKAGES};
use crate::imports::is_script;
use crate::links::{follow_links, real_path};
use crate::packages::Packages;

const INSTALLER_FOLDER: &str = ".hookhost-v1";
const MAX_FILES: usize = 200_000;
const MAX_BYTES: u64 = 2 << 30;

/// How much of a folder is wanted. A file is wanted whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Extent {
    Nothing,
    /// The scripts and JSON files in it, at any depth.
    Modules,
    /// All but its dot files.
    Visible,
    /// All of it, and the packages that it depends on.
    Package,
}

struct Survey<'a> {
    copy: &'a Path,
    roots: Vec<PathBuf>,
    pending: Vec<(PathBuf, Extent)>,
    seen: BTreeSet<(PathBuf, Extent)>,
    digests: BTreeMap<PathBuf, String>,
    bytes: u64,
}

/// The plan for the builder's folder, and then those for the project's other configured folders.
pub(super) fn plans(options: &Builder) -> Result<Vec<Plan>, PinError> {
    let plan_in = |folder| {
        let discovery = options.discovery_in(folder);
        discovery.require_trust(false).keep_disabled().run()
    };
    let plan = plan_in(options.directory.clone())?;
    let others = plan.worktree.iter().flat_map(|it| configured_folders(it));
    // A broken config elsewhere, as in a test's fixture, is left out and so waits.
    let others = Vec::from_iter(others.filter(|it| *it != plan.directory).flat_map(plan_in));
    Ok([plan].into_iter().chain(others).collect())
}

/// Fills the folder `copy` with what these [`plans`] need, and lists what is in it.
pub(super) fn copy(options: &Builder, plans: &[Plan], copy: &Path) -> Result<Manifest, PinError> {
    let first = &plans[0];
    let root = first.worktree.as_ref().unwrap_or(&first.directory);
    let mut survey = Survey {
        copy,
        roots: Vec::from_iter([root].into_iter().chain(&first.main_checkout).cloned()),
        pending: Vec::new(),
        seen: BTreeSet::new(),
        digests: BTreeMap::new(),
        bytes: 0,
    };
    for plan in plans {
        survey.want_plan(plan, &options.packages_of(plan))?;
    }
    while let Some((path, extent)) = survey.pending.pop() {
        survey.take(&path, extent)?;
    }
    Ok(Manifest::new(survey.digests))
}

/// The folders of a checkout that have plugins of their own, for an agent that is started there.
fn configured_folders(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.filter_entry(|it| {
        let is_folder = it.file_type().is_some_and(|it| it.is_dir());
        is_folder && it.file_name() != PACKAGES && !it.path().join(".git").exists()
    });
    let names = || {
        config_folder::CONFIGS
            .into_iter()
            .chain([config_folder::NAME])
    };
    let folders = walk.build().flatten().map(ignore::DirEntry::into_path);
    folders.filter(move |folder| names().any(|name| folder.join(name).exists()))
}

impl Survey<'_> {
    fn want(&mut self, path: impl Into<PathBuf>, extent: Extent) {
        self.pending.push((path.into(), extent));
    }

    fn holds(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root))
    }

    fn want_plan(&mut self, plan: &Plan, packages: &dyn Packages) -> Result<(), PinError> {
        let places = plan.places.iter().filter(|it| it.is_project());
        for place in places.filter_map(|it| it.file.as_ref()) {
            self.want(place, Extent::Visible);
            if let Some(folder) = place
                .parent()
                .filter(|it| it.ends_with(config_folder::NAME))
            {
                let files = config_folder::OTHER_FILES.map(|name| folder.join(name));
                self.pending.extend(files.map(|it| (it, Extent::Nothing)));
                self.want(folder.join(PACKAGES), Extent::Package);
            }
        }
        // The files that configs read, and the manifests that lead to listed plugins.
        for file in &plan.watch {
            if self.holds(file) && !file.iter().any(|part| part == ".git") {
                self.want(file, Extent::Nothing);
            }
        }
        let root = self.roots[0].clone();
        for plugin in plan.plugins.iter().filter(|it| it.origin.is_project()) {
            match &plugin.source {
                Source::File(path) => self.want(path, Extent::Nothing),
                Source::Package(spec) => {
                    self.want(root.join(".npmrc"), Extent::Nothing);
                    if let Some(path) = packages.local_path(spec) {
                        self.want_local_package(root.join(path), packages)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Copies what is at `path`, with the links on the way there.
    fn take(&mut self, path: &Path, extent: Extent) -> Result<(), PinError> {
        let mut links = Vec::new();
        let real = follow_links(path, &mut |link| links.push(link.to_owned()));
        let is_wanted = |it: &PathBuf| it.is_file() || it.is_dir() && extent != Extent::Nothing;
        if real.as_ref().is_some_and(|it| it.exists()) || path.is_symlink() {
            links.iter().try_for_each(|it| self.copy_link(it))?;
        }
        let Some(real) = real.filter(is_wanted) else {
            return Ok(());
        };
        if real.is_file() {
            return self.copy_file(&real);
        }
        if !self.seen.insert((real.clone(), extent)) {
            return Ok(());
        }
        for entry in real.read_dir().map_err(at(&real))? {
            let path = entry.map_err(at(&real))?.path();
            let name = path.file_name().unwrap_or_default();
            let is_hidden = name.as_encoded_bytes().starts_with(b".");
            let is_module = is_script(&path) || path.extension().is_some_and(|it| it == "json");
            match extent {
                // Beside its records, the installer may keep packages there.
                Extent::Package if name == INSTALLER_FOLDER => self.want(path.join("tree"), extent),
                Extent::Package if name != ".git" => self.want(path, extent),
                Extent::Visible if name == PACKAGES => self.want(path, Extent::Package),
                _ if is_hidden || name == PACKAGES => {}
                Extent::Modules if !is_module && !path.is_dir() => {}
                _ => self.want(path, extent),
            }
        }
        if extent == Extent::Package {
            self.want_dependencies(&real);
        }
        Ok(())
    }

    /// In the copy, a link leads to the copy of its target.
    fn copy_link(&mut self, link: &Path) -> Result<(), PinError> {
        let (Ok(written), Some(target)) = (link.read_link(), real_path(link)) else {
            return Ok(());
        };
        if (self
            .digests
            .insert(link.to_owned(), digest_of_link(&written)))
        .is_some()
        {
            return Ok(());
        }
        let up = link.iter().skip(2).map(|_| Component::ParentDir);
        let way = PathBuf::from_iter(up.chain(target.components().skip(1)));
        symlink(&way, &self.make_room(link)?).map_err(at(link))
    }

    fn copy_file(&mut self, file: &Path) -> Result<(), PinError> {
        if self.digests.contains_key(file) {
            return Ok(());
        }
        let metadata = file.metadata().map_err(at(file))?;
        self.bytes += metadata.len();
        if self.bytes > MAX_BYTES || self.digests.len() >= MAX_FILES {
            return Err(PinError::TooLarge(file.to_owned()));
        }
        let (bytes, place) = (fs::read(file).map_err(at(file))?, self.make_room(file)?);
        let written = fs::write(&place, &bytes);
        (written.and_then(|()| fs::set_permissions(&place, metadata.permissions())))
            .map_err(at(&place))?;
        self.digests.insert(file.to_owned(), digest(&bytes));
        self.want_needs_of(file, &bytes);
        Ok(())
    }

    fn make_room(&self, path: &Path) -> Result<PathBuf, PinError> {
        let place = inside(self.copy, path);
        fs::create_dir_all(place.parent().unwrap_or(self.copy)).map_err(at(&place))?;
        Ok(place)
    }
}

#[cfg(not(unix))]
fn symlink(_: &Path, _: &Path) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
