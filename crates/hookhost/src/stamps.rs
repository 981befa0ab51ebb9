//! A quick answer to "could a reload change anything?", from file metadata alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// File times come from a clock that can lag this much.
const CLOCK_TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Stamp {
    modified: Option<SystemTime>,
    len: u64,
    /// The inode and its change time, which also tell of a rename or a restored modification time.
    identity: (u64, i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = (0, 0, 0);
        Some(Self {
            modified: metadata.modified().ok(),
            len: metadata.len(),
            identity,
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Stamps {
    files: BTreeMap<PathBuf, Option<Stamp>>,
    /// A file was written while it was being loaded, so its stamp may be newer than what was read.
    in_doubt: bool,
}

impl Stamps {
    /// Stamps files that were read at some time since `read_since`.
    pub(crate) fn take(paths: impl IntoIterator<Item = PathBuf>, read_since: SystemTime) -> Self {
        let files: BTreeMap<_, _> = paths
            .into_iter()
            .map(|path| (path.clone(), Stamp::of(&path)))
            .collect();
        let while_reading = read_since - CLOCK_TICK..=SystemTime::now();
        let mut times = files.values().filter_map(|stamp| stamp.as_ref()?.modified);
        let in_doubt = times.any(|modified| while_reading.contains(&modified));
        Self { files, in_doubt }
    }

    /// Whether some file has certainly been touched since.
    pub(crate) fn have_changed(&self) -> bool {
        self.files
            .iter()
            .any(|(path, stamp)| Stamp::of(path) != *stamp)
    }

    pub(crate) fn are_in_doubt(&self) -> bool {
        self.in_doubt
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }
}
