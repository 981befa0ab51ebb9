//! Pinned projects, and where their approved copies are.

use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{Standing, TrustStore};
use crate::checkouts::Checkouts;
use crate::stored::create_private_folder;
use crate::{Error, files};

/// The approved copy of a project's plugins, from which they run.
///
/// It holds each file under its whole absolute path, so relative paths between files stay right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    /// The folder that was pinned.
    pub project: PathBuf,
    /// The root of the copy. A new approval replaces it in place.
    pub copy: PathBuf,
    /// In a linked worktree that has no pin of its own, and runs the main checkout's.
    pub(crate) borrower: Option<Checkouts>,
}

impl Pin {
    /// The pin of `project` among `pins`, which need not exist.
    pub(super) fn of(project: &Path, pins: &Path) -> Self {
        let digest = Sha256::digest(project.as_os_str().as_encoded_bytes());
        let name = String::from_iter(digest[..16].iter().map(|it| format!("{it:02x}")));
        Self {
            project: project.to_owned(),
            copy: pins.join(name).join("copy"),
            borrower: None,
        }
    }

    /// The folder around the copy. It stays while one copy takes the place of another.
    pub fn folder(&self) -> &Path {
        self.copy.parent().unwrap_or(&self.copy)
    }

    /// Where the approved version of the file at this absolute path is.
    pub fn locate(&self, path: &Path) -> PathBuf {
        // A `..` must not lead out of the copy.
        let path = files::resolve(Path::new("/"), path);
        if path.starts_with(&self.copy) {
            return path;
        }
        let approved = self.approved_as(&path);
        self.copy.iter().chain(approved.iter().skip(1)).collect()
    }

    /// The path in the project that a path in the copy stands for. Any other stays as it is.
    pub fn original(&self, path: &Path) -> PathBuf {
        Path::new("/").join(path.strip_prefix(&self.copy).unwrap_or(path))
    }

    /// Whether the user has approved the project without this file of an earlier copy.
    pub fn has_dropped(&self, file: &Path) -> bool {
        // In this order, since there is no copy for a moment while one replaces another.
        file.starts_with(&self.copy) && self.copy.exists() && !file.exists()
    }

    /// The file that an approved config's `{file:…}` reads: the copy of one of the project's, and
    /// any other, such as a key in the user's home, as it is now.
    pub(crate) fn input(&self, path: &Path) -> PathBuf {
        let (original, approved) = (self.original(path), self.locate(path));
        match original.starts_with(&self.project) || approved.exists() {
            true => approved,
            false => original,
        }
    }

    /// The path under which this file was approved.
    pub fn approved_as(&self, path: &Path) -> PathBuf {
        let twins = self.borrower.as_ref().and_then(|it| it.twins(path));
        twins.map_or_else(|| path.to_owned(), |[_, main]| main)
    }

    /// The file that would run here in place of an approved one, if there were no pin.
    pub fn successor_of(&self, approved: &Path) -> PathBuf {
        match self.borrower.as_ref().and_then(|it| it.twins(approved)) {
            Some([own, _]) if own.symlink_metadata().is_ok() => own,
            _ => approved.to_owned(),
        }
    }
}

/// For the `hookhost` crate, which makes the copies, and its command.
#[doc(hidden)]
impl TrustStore {
    /// How far `folder` is trusted, and its pin if it is pinned.
    pub fn standing(&self, folder: &Path) -> Result<(Standing, Option<Pin>), Error> {
        Ok(
            match self.load()?.on(&files::real_dir(folder)?, &self.pins()) {
                Some((Standing::Pinned, project)) => {
                    (Standing::Pinned, Some(self.place_of_pin(project)))
                }
                other => (other.map_or(Standing::Refused, |it| it.0), None),
            },
        )
    }

    /// The pin that holds in `directory`, whose project is `root`. A project that loses its `.git`
    /// becomes part of the one around it, and stays pinned.
    pub(crate) fn pin_for(&self, directory: &Path, root: &Path) -> Result<Option<Pin>, Error> {
        match self.standing(root)?.1 {
            None if directory != root => Ok(self.standing(directory)?.1),
            pin => Ok(pin),
        }
    }

    /// Every decision, by folder.
    pub fn list(&self) -> Result<Vec<(PathBuf, Standing)>, Error> {
        let entry = |(folder, trusted): (PathBuf, bool)| {
            let standing = Standing::of(&folder, trusted, &self.pins());
            (folder, standing)
        };
        Ok(self.load()?.folders.into_iter().map(entry).collect())
    }

    /// Where the pin of the project with this real path is, or would be.
    pub fn place_of_pin(&self, project: &Path) -> Pin {
        Pin::of(project, &self.pins())
    }

    /// The folder of all pins, private to the user.
    pub fn create_pins_folder(&self) -> Result<PathBuf, Error> {
        let pins = self.pins();
        create_private_folder(&pins).map_err(|cause| Error::io(&pins, &cause))?;
        Ok(pins)
    }

    /// Pins `project`, whose copy `put_in_place` provides while no other process changes the store.
    /// Returns whether the store changed.
    pub fn pin(
        &self,
        project: &Path,
        put_in_place: impl FnOnce() -> io::Result<()>,
    ) -> Result<bool, Error> {
        self.update(|decisions| {
            put_in_place()?;
            decisions.folders.insert(project.to_owned(), false);
            Ok(Vec::new())
        })
    }
}
