//! Noticing a save.
//!
//! The files are few, so they are polled. That also works for folders that do not exist yet, and
//! in containers and on network drives.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::commands::test;

const INTERVAL: Duration = Duration::from_millis(100);
/// Other files in a folder may be a plugin's logs or state, which must not start another round.
const SCRIPTS: [&str; 8] = ["ts", "js", "tsx", "jsx", "mts", "mjs", "cts", "cjs"];

/// The time and size of each file that exists.
type Snapshot = BTreeMap<PathBuf, (SystemTime, u64)>;

/// The files and folders that a round depends on.
#[derive(Default)]
pub(super) struct Sources {
    pub(super) plugins: Vec<PathBuf>,
    pub(super) tests: Vec<PathBuf>,
}

impl Sources {
    pub(super) fn snapshot(&self) -> Snapshot {
        let mut files = [&self.plugins[..], &self.tests].concat();
        for folder in &self.tests {
            let _may_be_missing = test::collect(folder, &mut files);
        }
        let listings = self
            .plugins
            .iter()
            .filter_map(|folder| fs::read_dir(folder).ok());
        let children = listings.flatten().flatten().map(|entry| entry.path());
        let is_script = |path: &PathBuf| {
            path.extension()
                .is_some_and(|it| SCRIPTS.iter().any(|known| it == *known))
        };
        let stamp = |path: PathBuf| {
            let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
            Some((path, (metadata.modified().ok()?, metadata.len())))
        };
        files
            .into_iter()
            .chain(children.filter(is_script))
            .filter_map(stamp)
            .collect()
    }

    /// Waits for a file to differ from `known`. One saved since the round `began` counts at once.
    pub(super) async fn next_change(&self, known: &Snapshot, began: SystemTime) -> PathBuf {
        let round = began..=SystemTime::now();
        let mut changed = known
            .iter()
            .find(|(_, (time, _))| round.contains(time))
            .map(|(path, _)| path.clone());
        loop {
            // Sleeping after the change too lets an editor finish its several writes.
            tokio::time::sleep(INTERVAL).await;
            if let Some(path) = changed {
                return path;
            }
            let now = self.snapshot();
            changed = now
                .keys()
                .chain(known.keys())
                .find(|path| now.get(*path) != known.get(*path))
                .cloned();
        }
    }
}
