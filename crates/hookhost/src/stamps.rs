//! A quick answer to "could a reload change anything?", from file metadata alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// File times come from a clock that can lag this much.
const CLOCK_TICK: Duration = Duration::from_millis(10);
/// The steps of one save or checkout follow each other faster than this.
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Stamp {
    modified: Option<SystemTime>,
    /// The kernel's own time of change, which `cp -p` and `mv` cannot set back.
    changed: Option<SystemTime>,
    len: u64,
    inode: u64,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let modified = metadata.modified().ok();
        #[cfg(unix)]
        let (inode, changed) = {
            use std::os::unix::fs::MetadataExt;
            let time = u64::try_from(metadata.ctime()).ok();
            let time = time.map(|seconds| Duration::new(seconds, metadata.ctime_nsec() as u32));
            (metadata.ino(), time.map(|it| SystemTime::UNIX_EPOCH + it))
        };
        #[cfg(not(unix))]
        let (inode, changed) = (0, modified);
        Some(Self {
            modified,
            changed,
            len: metadata.len(),
            inode,
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Stamps(BTreeMap<PathBuf, Option<Stamp>>);

impl Stamps {
    pub(crate) fn take(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let stamp = |path: &Path| (path.to_owned(), Stamp::of(path));
        Self(paths.into_iter().map(|it| stamp(it.as_ref())).collect())
    }

    /// Whether a stamp may be newer than what was read: it differs from `earlier`, or its file has
    /// been written since `read_since`.
    pub(crate) fn are_in_doubt(&self, earlier: &Self, read_since: SystemTime) -> bool {
        let while_reading = read_since - CLOCK_TICK..=SystemTime::now();
        let mut times = self.0.values().flatten().filter_map(|it| it.changed);
        times.any(|time| while_reading.contains(&time)) || self.differ_from(earlier)
    }

    /// Whether a file that both have stamped was touched in between. This reads nothing.
    pub(crate) fn differ_from(&self, earlier: &Self) -> bool {
        (self.0.iter()).any(|(path, stamp)| earlier.0.get(path).is_some_and(|it| it != stamp))
    }

    /// Whether some file has certainly been touched since.
    pub(crate) fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, stamp)| Stamp::of(path) != *stamp)
    }

    /// Waits for a pause in the writing of these files, but not for long.
    pub(crate) async fn settle(&self) {
        for _ in 0..5 {
            let now = Self::take(self.paths());
            tokio::time::sleep(PAUSE).await;
            if !now.have_changed() {
                return;
            }
        }
    }

    /// The paths that stay as they are for all of `time`.
    pub(crate) async fn still_for(mut self, time: Duration) -> BTreeSet<PathBuf> {
        let end = tokio::time::Instant::now() + time;
        while !self.0.is_empty() && tokio::time::Instant::now() < end {
            tokio::time::sleep(PAUSE / 4).await;
            self.0.retain(|path, stamp| Stamp::of(path) == *stamp);
        }
        self.0.into_keys().collect()
    }

    /// Keeps only these paths, of which any that has no stamp is left out.
    pub(crate) fn only<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let stamps = paths.into_iter().filter_map(|it| self.0.get_key_value(it));
        Self(stamps.map(|(it, at)| (it.clone(), at.clone())).collect())
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }
}
