//! Running only what was approved: `hookhost trust --pin`.
//!
//! [`survey`] finds all that a project's plugins are made of and copies it, and [`manifest`] lists
//! that copy. Discovery then plans from the copy, and [`drift`] tells what has changed since.

mod change;
pub(crate) mod drift;
mod manifest;
mod survey;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use hookhost_discovery::{Pin, Plan, Source, TrustStore, project_root};
use serde_json::Value;
use tempfile::TempDir;

pub use self::change::Change;
use self::manifest::Manifest;
use crate::packages::Packages;
use crate::{Builder, Installation};

/// Why a project could not be pinned.
#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum PinError {
    /// A config or the trust store cannot be used.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Discovery(#[from] hookhost_discovery::Error),
    /// A file cannot be read or written.
    #[error("cannot pin {}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// The copy would be too large.
    #[error("the plugins take in more than 200,000 files or 2 GiB, reaching {}", .0.display())]
    #[diagnostic(help("look for a link or a package that leads to a whole project"))]
    TooLarge(PathBuf),
    /// A local package would be installed with a dependency that is not in the copy.
    #[error("{} names {name} by a path that leads out of an approved copy", manifest.display())]
    #[diagnostic(help("write the shortest relative path there"))]
    LeadsOutside {
        /// The package's `package.json`.
        manifest: PathBuf,
        /// The dependency.
        name: String,
    },
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> PinError {
    move |cause| PinError::Io {
        path: path.to_owned(),
        cause,
    }
}

/// A copy of the project as it is now. It does not run until it is approved.
#[derive(Debug)]
pub struct Draft {
    store: TrustStore,
    pin: Pin,
    scratch: TempDir,
    manifest: Manifest,
    approved: Option<Manifest>,
    lacking: BTreeSet<PathBuf>,
    has_local_packages: bool,
}

/// The notice about the changes that wait for approval, if `plan` is of a pinned project that has some.
pub fn waiting(plan: &Plan) -> Option<String> {
    crate::notices::about_drift(&drift::Drift::of(plan), plan)
}

impl Builder {
    /// Installs the packages of every configured folder of the project, since nothing is installed
    /// into a copy.
    ///
    /// # Errors
    /// If a config is broken. A failed install is an item of the result.
    #[doc(hidden)]
    pub async fn install_for_pin(&self) -> Result<Vec<Installation>, PinError> {
        let mut installations = Vec::<Installation>::new();
        for mut plan in survey::plans(self)? {
            let is_new = |subject: String| installations.iter().all(|it| it.subject != subject);
            plan.plugins.retain(|it| is_new(it.source.to_string()));
            (plan.install_dirs).retain(|it| is_new(it.join("package.json").display().to_string()));
            installations.extend(self.packages_of(&plan).repair(&plan).await);
        }
        Ok(installations)
    }

    /// Copies the project's plugins with all that they need. This runs and installs nothing.
    ///
    /// # Errors
    /// If a config is broken, or a file cannot be copied.
    #[doc(hidden)]
    pub fn draft_pin(&self) -> Result<Draft, PinError> {
        let store = TrustStore::new(&self.environment);
        let pin = store.place_of_pin(&project_root(&self.directory)?);
        let scratch = TempDir::new_in(store.create_pins_folder()?).map_err(at(pin.folder()))?;
        let copy = scratch.path().join("new");
        let plans = survey::plans(self)?;
        let manifest = survey::copy(self, &plans, &copy)?;
        let (mut lacking, mut has_local_packages) = (BTreeSet::new(), false);
        for plan in &plans {
            let packages = self.packages_of(plan);
            has_local_packages |= plan.plugins.iter().any(|it| match &it.source {
                Source::Package(spec) => packages.local_path(spec).is_some(),
                _ => false,
            });
            let is_copied = |it: &&PathBuf| inside(&copy, it).exists();
            let folders = plan.install_dirs.iter().filter(is_copied);
            lacking.extend(
                folders
                    .filter(|it| packages.lacks_packages(it, plan))
                    .cloned(),
            );
        }
        manifest.write(&copy).map_err(at(&copy))?;
        Ok(Draft {
            approved: Manifest::read(&pin.copy).ok(),
            store,
            pin,
            scratch,
            manifest,
            lacking,
            has_local_packages,
        })
    }
}

impl Draft {
    /// Whether there is no earlier approval to compare it with.
    pub fn is_first(&self) -> bool {
        self.approved.is_none()
    }

    /// The config folders whose `package.json` asks for something that the copy lacks.
    pub fn folders_lacking_packages(&self) -> impl Iterator<Item = &Path> {
        self.lacking.iter().map(PathBuf::as_path)
    }

    /// Whether a running host may miss the changes. It follows local files, but not packages.
    pub fn needs_new_hosts(&self) -> bool {
        self.has_local_packages || self.changes().iter().any(Change::is_package)
    }

    /// The same for two drafts only if all their files are.
    pub fn id(&self) -> String {
        self.manifest.id()
    }

    /// What differs from the last approval, sorted.
    pub fn changes(&self) -> Vec<Change> {
        let (nothing, new) = (Manifest::default(), self.scratch.path().join("new"));
        let approved = self.approved.as_ref().unwrap_or(&nothing);
        let change = |path: &Path| Change {
            path: path.to_owned(),
            before: approved.get(path).map(|_| inside(&self.pin.copy, path)),
            after: self.manifest.get(path).map(|_| inside(&new, path)),
        };
        self.manifest.differences(approved).map(change).collect()
    }

    /// Makes this the copy that runs. Returns whether that changed anything.
    ///
    /// # Errors
    /// If the data folder cannot be written.
    pub fn approve(self) -> Result<bool, PinError> {
        let copy = &self.pin.copy;
        let [new, old] = ["new", "old"].map(|name| self.scratch.path().join(name));
        // Even an unchanged copy is replaced, which mends one that was damaged.
        let swap = || {
            fs::create_dir_all(self.pin.folder())?;
            if copy.exists() {
                fs::rename(copy, old)?;
            }
            fs::rename(new, copy)
        };
        let is_new = self.store.pin(&self.pin.project, swap)?;
        Ok(is_new || self.approved.as_ref() != Some(&self.manifest))
    }
}

/// Where a copy holds the file with this absolute path.
fn inside(copy: &Path, path: &Path) -> PathBuf {
    copy.iter().chain(path.iter().skip(1)).collect()
}

/// A package's `package.json`, or `null`.
fn manifest_of(package: &Path) -> Value {
    let file = Some(package.join("package.json")).filter(|it| it.is_file());
    let bytes = file.and_then(|it| fs::read(it).ok()).unwrap_or_default();
    serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))
        .unwrap_or_default()
}
