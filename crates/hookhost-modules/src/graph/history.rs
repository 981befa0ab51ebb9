//! What each version of a local file was made from.
//!
//! A plugin whose next version fails to load must go on as it was, whatever is on disk by then. So
//! an import leads where it first led, and an engine that restarts is given what the last one read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use parking_lot::Mutex;

use super::{Fingerprint, Graph, Unit};
use crate::content::Content;
use crate::lookup::{Lookup, Target};
use crate::packages::{is_local, unit_of};
use crate::tsconfig::CompilerOptions;

/// A file in one version.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Edition {
    pub(crate) path: PathBuf,
    pub(crate) version: u32,
}

impl Edition {
    pub(crate) fn new(path: impl Into<PathBuf>, version: u32) -> Self {
        let path = path.into();
        Self { path, version }
    }
}

/// The content of a file. `is_repeat` says that this engine has read it before, and so is being
/// asked for news, as by `import("./data.json?" + Date.now())`.
///
/// The graph is not locked during I/O, since a thread that blocks there is left behind.
pub(crate) fn read(graph: &Mutex<Graph>, file: &Edition, is_repeat: bool) -> io::Result<Content> {
    let package = unit_of(&file.path);
    if package != file.path {
        if graph.lock().unit(package).fingerprint.is_none() {
            let (manifest, _) = Fingerprint::take(&package.join("package.json"));
            graph.lock().unit(package).fingerprint = Some(manifest);
        }
        return fs::read(&file.path).map(Content::new);
    }
    {
        let graph = graph.lock();
        let kept = graph.find(file).and_then(|unit| unit.content.as_ref());
        if let Some(kept) = kept.filter(|_| !is_repeat || graph.past.contains_key(file)) {
            return Ok(kept.clone());
        }
    }
    let (fingerprint, content) = Fingerprint::take(&file.path);
    let mut graph = graph.lock();
    let unit = graph.unit_at(file);
    unit.fingerprint.get_or_insert(fingerprint);
    content.inspect(|content| unit.content = Some(content.clone()))
}

impl Unit {
    fn linked_files(&self) -> impl Iterator<Item = Edition> {
        self.links.values().filter_map(|link| match link {
            (Target::File(path, _), version) => Some(Edition::new(path, *version)),
            (Target::Builtin(_), _) => None,
        })
    }
}

impl Graph {
    /// Where `lookup` has led before from that `version` of its importer, and to which version.
    pub(crate) fn link(&self, lookup: &Lookup, version: u32) -> Option<(Target, u32)> {
        let importer = self.find(&Edition::new(&lookup.importer, version))?;
        importer.links.get(lookup).cloned()
    }

    /// The options that a file was first compiled with.
    pub(crate) fn options(&mut self, file: &Edition, now: CompilerOptions) -> CompilerOptions {
        match is_local(&file.path) {
            true => self.unit_at(file).options.get_or_insert(now).clone(),
            false => now,
        }
    }

    /// Whether this version of a file is the current one, or is still kept.
    pub(crate) fn has(&self, file: &Edition) -> bool {
        self.find(file).is_some()
    }

    pub(crate) fn has_content(&self, file: &Edition) -> bool {
        self.find(file).is_some_and(|unit| unit.content.is_some())
    }

    pub(crate) fn has_past(&self) -> bool {
        !self.past.is_empty()
    }

    /// The version of a file that belongs with this version of a plugin.
    pub(crate) fn version_for(&self, entry: Edition, path: &Path) -> u32 {
        let mut used = self.past_of([entry]).into_iter();
        let own = used.find(|file| file.path == path);
        own.map_or_else(|| self.version(path), |file| file.version)
    }

    /// Forgets the replaced versions that none of these plugins uses.
    pub(crate) fn keep_only(&mut self, entries: impl IntoIterator<Item = Edition>) {
        let used = self.past_of(entries);
        self.past.retain(|file, _| used.contains(file));
    }

    /// Tells whether an import can still lead to a file, with these plugins running: it is in its
    /// current version, or in one that an import has led to before.
    pub(crate) fn importable(
        &self,
        entries: impl Iterator<Item = Edition>,
    ) -> impl Fn(&Edition) -> bool {
        let whole = |file: &Edition| Edition::new(unit_of(&file.path), file.version);
        let linked = self.units.values().chain(self.past.values());
        let linked = linked.flat_map(Unit::linked_files).chain(entries);
        let linked: HashSet<_> = linked.map(|file| whole(&file)).collect();
        move |file| self.version(&file.path) == file.version || linked.contains(&whole(file))
    }

    fn past_of(&self, entries: impl IntoIterator<Item = Edition>) -> HashSet<Edition> {
        let (mut pending, mut used) = (Vec::from_iter(entries), HashSet::new());
        while let Some(file) = pending.pop() {
            if let Some(unit) = self.past.get(&file)
                && used.insert(file)
            {
                pending.extend(unit.linked_files());
            }
        }
        used
    }

    fn find(&self, file: &Edition) -> Option<&Unit> {
        let current = self.units.get(unit_of(&file.path));
        let current = current.filter(|unit| unit.version == file.version);
        current.or_else(|| self.past.get(file))
    }

    /// A package has only its current version.
    pub(super) fn unit_at(&mut self, file: &Edition) -> &mut Unit {
        match is_local(&file.path) && self.version(&file.path) != file.version {
            true => self.past.entry(file.clone()).or_default(),
            false => self.unit(&file.path),
        }
    }
}
