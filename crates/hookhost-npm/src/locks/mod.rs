//! Lock files, and what an install is told by one.

mod lockfile;
mod package_lock;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::lockfile::{Lockfile, Pins};
pub(crate) use self::package_lock::PackageLock;
use crate::error::{At, Error};
use crate::files;
use crate::tree::Tree;

/// The versions that were chosen before. By default there are none.
#[derive(Debug, Clone, Default)]
pub(crate) struct Guide {
    pub(crate) tree: Arc<Tree>,
    /// The tree is installed as it is. Otherwise its versions are kept where they still fit.
    pub(crate) is_exact: bool,
    /// The lock file that it is from.
    file: PathBuf,
    /// The command that makes that file agree with the packages.
    command: String,
}

impl Guide {
    /// Keeps the versions that are installed in `folder`.
    pub(crate) fn like(folder: &Path) -> Self {
        Self {
            tree: Arc::new(Tree::found_in(folder)),
            ..Self::default()
        }
    }

    /// `problem` is a sentence that the advice to run a command can follow.
    pub(crate) fn error(&self, problem: &str) -> Error {
        Error::Lock {
            path: self.file.clone(),
            reason: format!("{problem} run `{}`", self.command),
        }
    }
}

/// The text of a lock file, if there is one. `command` makes it whole again.
fn read(path: &Path, command: &str) -> Result<Option<String>, Error> {
    let bytes = match std::fs::read(path).at(path) {
        Err(error) if files::is_missing(&error) && !path.is_symlink() => return Ok(None),
        bytes => bytes?,
    };
    let text = String::from_utf8_lossy(&bytes);
    match text.lines().position(|line| line.starts_with("<<<<<<<")) {
        None => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
        Some(index) => Err(Error::Lock {
            path: path.to_owned(),
            reason: format!(
                "line {} starts a merge conflict; keep either side, then run `{command}`",
                index + 1
            ),
        }),
    }
}

fn parse<T: serde::de::DeserializeOwned>(
    path: &Path,
    text: &str,
    command: &str,
) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| damaged(path, &error.to_string(), command))
}

fn damaged(path: &Path, cause: &str, command: &str) -> Error {
    Error::Lock {
        path: path.to_owned(),
        reason: format!("it is damaged ({cause}); restore it, or delete it and run `{command}`"),
    }
}
