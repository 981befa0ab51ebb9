//! Reloading when files change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use crate::Error;
use crate::core::Core;
use crate::reload::Occasion;
use crate::stamps::Stamps;

/// An editor's save is several writes and renames.
const DEBOUNCE: Duration = Duration::from_millis(50);

pub(crate) struct Watcher {
    files: RecommendedWatcher,
    folders: BTreeSet<PathBuf>,
    touched: Arc<Notify>,
    task: AbortHandle,
}

impl Watcher {
    pub(crate) fn start(core: Weak<Core>) -> Result<Self, Error> {
        let touched = Arc::new(Notify::new());
        let (signal, heard) = (touched.clone(), touched.clone());
        let files = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                signal.notify_one();
            }
        });
        let files = files.map_err(|error| Error::Watch(error.into()))?;
        let task = tokio::spawn(async move {
            loop {
                heard.notified().await;
                tokio::time::sleep(DEBOUNCE).await;
                let Some(core) = core.upgrade() else { return };
                core.reload_if_changed(Occasion::Change).await;
            }
        });
        Ok(Self {
            files,
            folders: BTreeSet::new(),
            touched,
            task: task.abort_handle(),
        })
    }

    /// Watches folders, not files, because editors replace files and many do not exist yet.
    pub(crate) fn follow(&mut self, stamps: &Stamps) {
        let nearest_folder = |path: &Path| {
            path.ancestors()
                .find(|path| path.is_dir())
                .map(Path::to_owned)
        };
        let folders: BTreeSet<PathBuf> = stamps.paths().filter_map(nearest_folder).collect();
        for gone in self.folders.difference(&folders) {
            // A folder that was deleted is unwatched already.
            let _ = self.files.unwatch(gone);
        }
        // A folder may have been deleted and made again, so known ones are renewed too.
        for folder in &folders {
            if let Err(error) = self.files.watch(folder, RecursiveMode::NonRecursive) {
                tracing::warn!("cannot watch {}: {error}", folder.display());
            }
        }
        self.folders = folders;
        // Catches what changed before these folders were watched.
        self.touched.notify_one();
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.task.abort();
    }
}
