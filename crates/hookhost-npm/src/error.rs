use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Why an install failed. Each message is complete in itself and holds no credential.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store is offline and the cache lacks something.
    #[error(
        "cannot install {missing} while offline: not in the cache; run once with the network, and without `offline` in .npmrc"
    )]
    Offline {
        /// The packages that were asked for.
        missing: String,
    },
    /// The registry has no such package, version or tag.
    #[error("{0}")]
    NotFound(String),
    /// The package comes from git, which only [`BunInstaller`](crate::BunInstaller) can fetch.
    #[error("{0} comes from git, which needs the Bun installer (--installer bun)")]
    NeedsBun(String),
    /// The install did not finish in time.
    #[error("installing {subject} timed out after {limit:?}")]
    Timeout {
        /// The spec or folder being installed.
        subject: String,
        /// The limit that was reached.
        limit: Duration,
    },
    /// A `package.json` cannot be used.
    #[error("{}: {reason}", path.display())]
    Manifest {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where.
        reason: String,
    },
    /// A lock file cannot be read or followed.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    Lock {
        /// The file.
        path: PathBuf,
        /// What is wrong, and how to mend it.
        reason: String,
    },
    /// A setting from `.npmrc` or the environment cannot be used.
    #[error("the npm setting `{key}` {reason}; check .npmrc and the environment")]
    Setting {
        /// The setting's name.
        key: String,
        /// What is wrong with its value.
        reason: String,
    },
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system reported.
        cause: io::Error,
    },
    /// Any other failure: a registry that refuses or stalls, a bad checksum, `bun` failing.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// Whether trying again, or on another machine, would end the same way.
    pub(crate) fn is_lasting(&self) -> bool {
        matches!(self, Self::NotFound(_) | Self::NeedsBun(_))
    }

    /// Flattens a foreign error and its causes into one message.
    pub(crate) fn failed(error: &dyn std::error::Error) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self::Failed(message)
    }
}

/// Names the path in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io {
            path: path.to_owned(),
            cause,
        })
    }
}
