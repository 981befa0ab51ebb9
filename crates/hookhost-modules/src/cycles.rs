//! Keeps `require()` out of ES modules that are still being evaluated.
//!
//! QuickJS would link such a module again, run it twice and corrupt its own list of modules in
//! progress. Node refuses the same cycles. Each module tells `js/modules/runtime.js` when it starts
//! and ends; those in progress are the running ones and all that import them.

use std::collections::{HashMap, HashSet};

use crate::graph::reachable;

#[derive(Default)]
pub(crate) struct Cycles {
    /// The static importers of each module, by URL.
    importers: HashMap<String, HashSet<String>>,
    /// What the `require()` that is loading now must not reach.
    in_progress: HashSet<String>,
}

impl Cycles {
    pub(crate) fn record_import(&mut self, importer: &str, imported: &str) {
        self.importers
            .entry(imported.to_owned())
            .or_default()
            .insert(importer.to_owned());
    }

    /// Leaves in `unused` only the modules that nothing outside it imports, even indirectly.
    pub(crate) fn spare_the_imported(&self, unused: &mut HashSet<String>) {
        loop {
            let is_imported = |url: &&String| {
                let mut importers = self.importers.get(*url).into_iter().flatten();
                importers.any(|importer| !unused.contains(importer))
            };
            let imported = Vec::from_iter(unused.iter().filter(is_imported).cloned());
            if imported.is_empty() {
                return;
            }
            for url in imported {
                unused.remove(&url);
            }
        }
    }

    pub(crate) fn forget(&mut self, urls: &HashSet<String>) {
        self.importers.retain(|imported, importers| {
            importers.retain(|importer| !urls.contains(importer));
            !urls.contains(imported)
        });
    }

    pub(crate) fn begin_require(&mut self, running: &[String]) {
        let importers = |url: &str| {
            self.importers
                .get(url)
                .into_iter()
                .flatten()
                .map(String::as_str)
                .collect()
        };
        self.in_progress = reachable(running.iter().map(String::as_str), importers)
            .into_iter()
            .map(str::to_owned)
            .collect();
    }

    pub(crate) fn is_in_progress(&self, url: &str) -> bool {
        self.in_progress.contains(url)
    }
}
