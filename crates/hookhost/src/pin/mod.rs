//! Running only what was approved: `hookhost trust --pin`.
//!
//! [`survey`] finds all that a project's plugins are made of and copies it, and [`manifest`] lists
//! that copy. Discovery then plans from the copy, and [`drift`] tells what has changed since.

pub(crate) mod drift;
mod manifest;
mod survey;

use std::path::{Path, PathBuf};
use std::{fs, io};

use hookhost_discovery::{Pin, Plan, TrustStore, project_root};
use tempfile::TempDir;

use self::manifest::Manifest;
use crate::{Builder, imports};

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
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> PinError {
    move |cause| PinError::Io {
        path: path.to_owned(),
        cause,
    }
}

/// A file, a link or a package that is not as it was approved.
#[derive(Debug)]
pub struct Change {
    /// Its place in the project.
    pub path: PathBuf,
    /// Its approved copy, unless it is new.
    pub before: Option<PathBuf>,
    /// Its copy in the draft, unless it is gone.
    pub after: Option<PathBuf>,
}

impl Change {
    /// Its text before and after, unless it is a package or a binary file. A script always has
    /// one, so that no odd byte can hide an edit.
    pub fn texts(&self) -> Option<[String; 2]> {
        let text = |copy: &Option<PathBuf>| {
            let bytes = copy
                .as_ref()
                .map(fs::read)
                .transpose()
                .ok()?
                .unwrap_or_default();
            let is_text = imports::is_script(&self.path) || !bytes.contains(&0);
            is_text.then(|| String::from_utf8_lossy(&bytes).into_owned())
        };
        Some([text(&self.before)?, text(&self.after)?])
    }

    /// Whether it is a whole package in a `node_modules`.
    pub fn is_package(&self) -> bool {
        !imports::is_local(&self.path)
    }

    /// Whether it is a script that asks where its own file is, which will be in the copy.
    pub fn uses_own_path(&self) -> bool {
        imports::is_script(&self.path)
            && self
                .texts()
                .is_some_and(|[_, after]| imports::uses_own_path(&after))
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
}

/// The notice about the changes that wait for approval, if `plan` is of a pinned project that has some.
pub fn waiting(plan: &Plan) -> Option<String> {
    crate::notices::about_drift(&drift::Drift::of(plan), plan)
}

impl Builder {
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
        let manifest = survey::copy(self, &copy)?;
        manifest.write(&copy).map_err(at(&copy))?;
        Ok(Draft {
            approved: Manifest::read(&pin.copy).ok(),
            store,
            pin,
            scratch,
            manifest,
        })
    }
}

impl Draft {
    /// Whether there is no earlier approval to compare it with.
    pub fn is_first(&self) -> bool {
        self.approved.is_none()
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
