//! Scratch folders in which trees are built before a rename makes them visible.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use crate::error::{At, Error};
use crate::files;

/// Our folder inside a `node_modules`, named for the version of its format.
pub(crate) const OWN_FOLDER: &str = ".hookhost-v1";

pub(crate) struct Staging {
    // Declared first, so that it is removed while the lock is still held.
    folder: TempDir,
    _lock: File,
}

impl Staging {
    /// Makes a scratch folder below `own_folder`. Every live one holds a shared lock, so whoever
    /// gets the exclusive lock knows that what is there was left by a killed process.
    pub(crate) fn create(own_folder: &Path) -> Result<Self, Error> {
        let area = own_folder.join("staging");
        let lock_path = own_folder.join("staging.lock");
        let lock = open_lock(&lock_path)?;
        if lock.try_lock().is_ok() {
            // What cannot be removed now is tried again next time.
            let _ = fs::remove_dir_all(&area);
            lock.unlock().at(&lock_path)?;
        }
        lock.lock_shared().at(&lock_path)?;
        fs::create_dir_all(&area).at(&area)?;
        let staging = Self {
            folder: TempDir::with_prefix_in("", &area).at(&area)?,
            _lock: lock,
        };
        fs::create_dir(staging.tree()).at(&area)?;
        Ok(staging)
    }

    /// The folder an installer fills.
    pub(crate) fn tree(&self) -> PathBuf {
        self.folder.path().join("tree")
    }

    /// A name that no other install has.
    pub(crate) fn name(&self) -> &std::ffi::OsStr {
        self.folder.path().file_name().unwrap_or_default()
    }

    /// A name for a temporary file, unique to `path`.
    pub(crate) fn scratch_for(&self, path: &Path) -> PathBuf {
        self.folder
            .path()
            .join(files::digest(path.as_os_str().as_encoded_bytes()))
    }

    /// Replaces the file at `path` in one step.
    pub(crate) fn write_json(
        &self,
        path: &Path,
        value: &impl serde::Serialize,
    ) -> Result<(), Error> {
        let scratch = self.scratch_for(path);
        let text = serde_json::to_vec_pretty(value).map_err(|error| Error::failed(&error))?;
        fs::write(&scratch, text).at(path)?;
        files::move_to(&scratch, path)
    }

    /// Removes `path` in one step, so that it is never seen half deleted.
    pub(crate) fn discard(&self, path: &Path) -> Result<(), Error> {
        match fs::rename(path, self.scratch_for(path)).at(path) {
            Err(error) if files::is_missing(&error) => Ok(()),
            result => result,
        }
    }
}

/// Waits for an exclusive lock, which the system releases if the process dies.
pub(crate) async fn lock(path: &Path) -> Result<File, Error> {
    let file = open_lock(path)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(25)).await,
            Err(TryLockError::Error(cause)) => return Err(cause).at(path),
        }
    }
}

fn open_lock(path: &Path) -> Result<File, Error> {
    files::create_parent(path)?;
    File::options()
        .create(true)
        .truncate(false)
        .read(true)
        .write(true)
        .open(path)
        .at(path)
}
