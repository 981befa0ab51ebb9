//! The cache's layout: one tree per resolved version, and a record per spec that points at one.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{At, Error};
use crate::files;
use crate::installer::INCOMPLETE;
use crate::inventory::{self, Inventory};
use crate::manifest::Manifest;
use crate::spec::{PackageSpec, Source, UNNAMED, is_package_name};
use crate::staging::{OWN_FOLDER, Staging};
use crate::tree::{self, Tree};

/// Marks a tree in which no file is a hard link.
const UNSHARED: &str = "unshared";

/// A package on disk, with everything it depends on.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Installed {
    /// The name it is imported by: the alias, if the spec gave one.
    pub name: String,
    /// The version in its `package.json`.
    pub version: String,
    /// The folder that holds its `package.json`.
    pub directory: PathBuf,
    /// The folder whose `node_modules` holds the package and its dependencies.
    pub root: PathBuf,
}

impl Installed {
    /// What its tree was published with. Earlier releases kept no such list.
    pub(crate) fn inventory(&self) -> Option<Inventory> {
        Inventory::read(&self.root.join(inventory::FILE_NAME))
    }

    pub(crate) fn node_modules(&self) -> PathBuf {
        self.root.join("node_modules")
    }

    pub(crate) fn lacks_an_optional_package(&self) -> bool {
        self.root.join(INCOMPLETE).exists()
    }

    /// Whether its files may be hard links, as earlier releases made them.
    pub(crate) fn may_be_shared(&self) -> bool {
        !self.root.join(UNSHARED).exists()
    }

    pub(crate) fn unshare(&self) -> Result<(), Error> {
        // Made first, so that a read-only cache is not walked at every start.
        let mark = files::scratch_beside(&self.root.join(UNSHARED))?;
        files::unshare(&self.node_modules())?;
        let marked = mark.persist(self.root.join(UNSHARED));
        marked.map(drop).map_err(|it| it.error).at(&self.root)
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    name: String,
    version: String,
    tree: String,
    /// Earlier releases paid no heed to `before` and `min-release-age`.
    #[serde(default)]
    heeds_dates: bool,
}

/// Which tree a staged one becomes.
pub(crate) enum Target {
    /// The one for its versions. The text tells apart equal versions from different sources.
    Own(String),
    /// One that is being built again.
    Repair(Installed),
}

#[derive(Debug, Clone)]
pub(crate) struct Trees {
    node_modules: PathBuf,
}

impl Trees {
    pub(crate) fn new(cache_root: &Path) -> Self {
        Self {
            node_modules: cache_root.join("opencode").join("node_modules"),
        }
    }

    pub(crate) fn own_folder(&self) -> PathBuf {
        self.node_modules.join(OWN_FOLDER)
    }

    /// The package that was last published under `key`, if it is still there.
    pub(crate) fn find(&self, key: &str) -> Option<Installed> {
        Some(self.locate(&self.record(key)?)).filter(is_present)
    }

    /// Like [`find`](Self::find), if it was published by a release that knew no dates.
    pub(crate) fn find_undated(&self, key: &str) -> Option<Installed> {
        self.find(key)
            .filter(|_| self.record(key).is_some_and(|it| !it.heeds_dates))
    }

    fn record(&self, key: &str) -> Option<Record> {
        serde_json::from_slice(&fs::read(self.record_path(key)).ok()?).ok()
    }

    /// Moves a staged tree into place and points `key` at it. It also tells whether the tree was
    /// missing or damaged.
    pub(crate) fn publish(
        &self,
        staging: &Staging,
        spec: &PackageSpec,
        key: &str,
        target: &Target,
    ) -> Result<(Installed, bool), Error> {
        let staged = staging.tree();
        let record = match target {
            Target::Own(origin) => describe(&staged, spec, origin)?,
            Target::Repair(Installed { root, .. }) => Record {
                tree: root.file_name().unwrap_or_default().display().to_string(),
                ..describe(&staged, spec, "")?
            },
        };
        let installed = self.locate(&record);
        let inventory = Inventory::take(&staged.join("node_modules"))?;
        inventory.write(&staged.join(inventory::FILE_NAME))?;
        fs::write(staged.join(UNSHARED), "").at(&staged)?;

        let (existed, listed) = (installed.root.exists(), installed.inventory());
        let expected = listed.as_ref().unwrap_or(&inventory);
        let was_whole = expected.matches(&installed.node_modules());
        if was_whole && listed.is_none() {
            inventory.write(&installed.root.join(inventory::FILE_NAME))?;
        } else if existed && !was_whole {
            staging.discard(&installed.root)?;
        }
        // If the tree is there already, it stays: another process may be running from it.
        if let Err(error) = files::move_to(&staged, &installed.root)
            && !is_present(&installed)
        {
            return Err(error);
        }
        staging.write_json(&self.record_path(key), &record)?;
        if let Err(error) = self.link(staging, &installed) {
            tracing::warn!(%error, "cannot link {} into the cache's node_modules", installed.name);
        }
        Ok((installed, !was_whole))
    }

    /// Points `node_modules/<name>` at the package, unless that name is someone else's.
    fn link(&self, staging: &Staging, installed: &Installed) -> Result<(), Error> {
        let link = self.node_modules.join(&installed.name);
        let is_ours =
            fs::read_link(&link).is_ok_and(|target| target.iter().any(|part| part == OWN_FOLDER));
        let in_linked_scope =
            installed.name.starts_with('@') && link.parent().is_some_and(Path::is_symlink);
        if in_linked_scope || (files::is_taken(&link) && !is_ours) {
            return Ok(());
        }
        let scratch = staging.scratch_for(&link);
        files::symlink(
            &files::relative_target(&installed.directory, &link),
            &scratch,
        )
        .at(&link)?;
        files::move_to(&scratch, &link)
    }

    fn record_path(&self, key: &str) -> PathBuf {
        self.own_folder().join("specs").join(format!("{key}.json"))
    }

    fn locate(&self, record: &Record) -> Installed {
        let root = self.own_folder().join("trees").join(&record.tree);
        Installed {
            name: record.name.clone(),
            version: record.version.clone(),
            directory: root.join("node_modules").join(&record.name),
            root,
        }
    }
}

fn is_present(installed: &Installed) -> bool {
    installed.directory.join("package.json").is_file()
}

/// Reads what was staged for `spec`, and gives a nameless package its own name.
fn describe(tree: &Path, spec: &PackageSpec, origin: &str) -> Result<Record, Error> {
    let node_modules = tree.join("node_modules");
    let staged = node_modules.join(spec.folder_name());
    let manifest = Manifest::read(&staged)?;
    let own_name = manifest
        .text("name")
        .filter(|name| is_package_name(name) && !files::is_taken(&node_modules.join(name)));
    let name = spec.name().or(own_name).unwrap_or(UNNAMED);
    let directory = node_modules.join(name);
    if directory != staged {
        files::move_to(&staged, &directory)?;
        // The links in `.bin` still go through the old name.
        files::link(&directory, &staged)?;
    }

    let mut identity = format!("{name}\n{}\n{origin}\n", manifest.version());
    match &spec.source {
        Source::Registry { package, .. } => identity += package,
        // Outside a registry, one version can stand for many contents, also in its dependencies.
        _ => {
            for file in files::files_below(&node_modules, &[])? {
                let relative = file.strip_prefix(&node_modules).unwrap_or(&file).display();
                identity += &format!("{relative} {}\n", files::digest(fs::read(&file).at(&file)?));
            }
        }
    }
    // So that an update which moves only a dependency gives another tree.
    for (place, node) in Tree::found_in(tree).0 {
        if place != tree::place_in(tree::ROOT, name) {
            identity += &format!("\n{place} {}", node.label(&place));
        }
    }
    let label = format!("{name}@{}", manifest.version());
    let label: String = label
        .chars()
        .take(100)
        .map(|c| {
            if c.is_ascii_alphanumeric() || "@-._".contains(c) {
                c
            } else {
                '+'
            }
        })
        .collect();
    Ok(Record {
        name: name.to_owned(),
        version: manifest.version().to_owned(),
        tree: format!("{label}-{}", files::digest(identity)),
        heeds_dates: true,
    })
}
