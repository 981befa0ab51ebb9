//! Who imported what, as it was when read, and the version that each file is loaded under.
//!
//! The graph's units are local files and whole packages. A package has changed when its
//! `package.json` has, so a refresh never visits the files in `node_modules`.
//!
//! It outlives the engine, and keeps what [earlier versions](history) were made from.

mod history;
mod transcript;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use deno_core::url::Url;
use serde::{Deserialize, Serialize};

pub(crate) use self::history::{Edition, read};
pub use self::transcript::Transcript;
use crate::ModuleError;
use crate::content::Content;
use crate::lookup::{Lookup, Target};
use crate::packages::{is_local, unit_of};
use crate::resolve::Resolver;
use crate::tsconfig::CompilerOptions;

/// A file written twice within this time may show the same time stamp.
const TIME_STAMP_RESOLUTION: Duration = Duration::from_secs(2);

/// A file outside `node_modules`, as it was when a plugin was loaded from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Its real path.
    pub path: PathBuf,
    /// A hash of its bytes.
    pub digest: u128,
    /// Whether it held nothing but white space.
    pub is_blank: bool,
}

impl SourceFile {
    /// The file at this real path as it is now, unless it is a package's or cannot be read.
    pub fn read(path: &Path) -> Option<Self> {
        let bytes = (is_local(path) && path.is_file()).then(|| fs::read(path).ok());
        let content = Content::new(bytes??);
        Some(Self {
            path: path.to_owned(),
            digest: content.digest,
            is_blank: content.is_blank(),
        })
    }
}

/// Who imported what, in which version. It outlives an engine.
#[derive(Default)]
pub struct Graph {
    units: HashMap<PathBuf, Unit>,
    /// The replaced versions of local files, for as long as a plugin runs on them.
    past: HashMap<Edition, Unit>,
    /// The URL under which each plugin was last started.
    pub(crate) started: HashMap<PathBuf, Url>,
    /// The files that came from a [`Transcript`], and need not exist.
    pub(crate) recalled: HashSet<PathBuf>,
    entries: HashSet<PathBuf>,
    failed_entries: HashSet<PathBuf>,
    /// Entries that need a new version although nothing changed.
    restarted_entries: Vec<PathBuf>,
}

/// What one version of a file or package was made from.
#[derive(Default)]
struct Unit {
    version: u32,
    fingerprint: Option<Fingerprint>,
    /// What was last read, if it is a local file.
    content: Option<Content>,
    /// What each of its imports has led to, if it is a local file.
    links: HashMap<Lookup, (Target, u32)>,
    options: Option<CompilerOptions>,
    imports: HashSet<PathBuf>,
    /// Lookups to repeat on a refresh, with the target that each found.
    lookups: HashMap<Lookup, Option<Target>>,
    missing_packages: BTreeSet<String>,
}

struct Fingerprint {
    file: PathBuf,
    /// `None` if the file could not be read.
    digest: Option<u128>,
    is_blank: bool,
    stamp: Option<Stamp>,
}

/// Metadata that changes whenever the content does, which spares reading it.
#[derive(PartialEq)]
struct Stamp {
    length: u64,
    changed: SystemTime,
}

impl Stamp {
    /// `None` if the file is too recent for its metadata to be trusted.
    fn of(file: &Path) -> Option<Self> {
        let metadata = fs::metadata(file).ok()?;
        // Tools such as `cp -p` set the time of modification; the time of change is the kernel's.
        #[cfg(unix)]
        let changed = SystemTime::UNIX_EPOCH
            + Duration::from_secs(
                std::os::unix::fs::MetadataExt::ctime(&metadata)
                    .try_into()
                    .ok()?,
            );
        #[cfg(not(unix))]
        let changed = metadata.modified().ok()?;
        (changed.elapsed().ok()? > TIME_STAMP_RESOLUTION).then_some(Self {
            length: metadata.len(),
            changed,
        })
    }
}

impl Fingerprint {
    fn take(file: &Path) -> (Self, io::Result<Content>) {
        let stamp = Stamp::of(file);
        let content = fs::read(file).map(Content::new);
        let digest = content.as_ref().ok().map(|content| content.digest);
        (
            Self {
                file: file.to_owned(),
                digest,
                is_blank: content.as_ref().is_ok_and(Content::is_blank),
                stamp,
            },
            content,
        )
    }

    fn is_current(&mut self) -> bool {
        if self.stamp.is_some() && self.stamp == Stamp::of(&self.file) {
            return true;
        }
        let (now, _) = Self::take(&self.file);
        self.stamp = now.stamp;
        self.digest == now.digest
    }
}

impl Unit {
    fn is_current(&mut self, path: &Path, resolver: &Resolver) -> bool {
        self.fingerprint
            .as_mut()
            .is_none_or(Fingerprint::is_current)
            && self
                .options
                .as_ref()
                .is_none_or(|options| *options == resolver.compiler_options(path))
            && self
                .lookups
                .iter()
                .all(|(lookup, found)| resolver.resolve(lookup).ok() == *found)
    }
}

impl Graph {
    pub(crate) fn version(&self, path: &Path) -> u32 {
        self.units.get(unit_of(path)).map_or(0, |unit| unit.version)
    }

    pub(crate) fn version_of(&self, target: &Target) -> u32 {
        match target {
            Target::File(path, _) => self.version(path),
            Target::Builtin(_) => 0,
        }
    }

    pub(crate) fn add_entry(&mut self, path: &Path) {
        self.unit(path);
        self.entries.insert(unit_of(path).to_owned());
    }

    pub(crate) fn mark_failed(&mut self, entry: &Path) {
        self.failed_entries.insert(unit_of(entry).to_owned());
    }

    pub(crate) fn mark_restarted(&mut self, entry: &Path) {
        self.restarted_entries.push(unit_of(entry).to_owned());
    }

    /// Notes what `lookup` has found for that `version` of its importer, and gives the version of it.
    pub(crate) fn record_lookup(
        &mut self,
        lookup: Lookup,
        version: u32,
        outcome: &Result<Target, ModuleError>,
    ) -> u32 {
        let found = outcome.as_ref().map_or(0, |target| self.version_of(target));
        let unit = self.unit_at(&Edition::new(&lookup.importer, version));
        match outcome {
            Ok(Target::Builtin(_)) => return found,
            Ok(target @ Target::File(path, _)) => {
                unit.imports.insert(unit_of(path).to_owned());
                if is_local(&lookup.importer) {
                    unit.links.insert(lookup.clone(), (target.clone(), found));
                }
            }
            Err(ModuleError::PackageNotFound { package, .. }) => {
                unit.missing_packages.insert(package.clone());
            }
            Err(_) => {}
        }
        if outcome.is_err() || is_local(&lookup.importer) || unit.lookups.contains_key(&lookup) {
            unit.lookups.insert(lookup, outcome.as_ref().ok().cloned());
        }
        found
    }

    pub(crate) fn missing_packages(&self, entry: &Path) -> Vec<String> {
        let used = self.used_by([unit_of(entry)]);
        let missing: BTreeSet<_> = used
            .iter()
            .filter_map(|path| self.units.get(*path))
            .flat_map(|unit| &unit.missing_packages)
            .collect();
        missing.into_iter().cloned().collect()
    }

    /// The local files that were read for `entry`, its own first.
    pub(crate) fn sources(&self, entry: &Path) -> Vec<SourceFile> {
        let mut used = Vec::from_iter(self.used_by([unit_of(entry)]));
        used.sort_by_key(|path| (*path != entry, *path));
        let source = |path: &Path| {
            let read = self.units.get(path)?.fingerprint.as_ref()?;
            is_local(path).then_some(SourceFile {
                path: path.to_owned(),
                digest: read.digest?,
                is_blank: read.is_blank,
            })
        };
        used.into_iter().filter_map(source).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.units.len()
    }

    pub(crate) fn local_files(&self) -> Vec<PathBuf> {
        let lookups = self.units.values().flat_map(|unit| &unit.lookups);
        let missing = lookups
            .filter(|(lookup, found)| found.is_none() && lookup.specifier.starts_with('.'))
            .map(|(lookup, _)| lookup.importer.with_file_name(&lookup.specifier));
        let files = self.units.keys().cloned().chain(missing);
        let files: BTreeSet<_> = files.filter(|path| is_local(path)).collect();
        files.into_iter().collect()
    }

    /// Starts a new version of all that is out of date.
    pub(crate) fn refresh(&mut self, resolver: &Resolver) {
        let mut stale = self.take_failed();
        stale.append(&mut self.restarted_entries);
        stale.extend(
            self.units.iter_mut().filter_map(|(path, unit)| {
                (!unit.is_current(path, resolver)).then(|| path.clone())
            }),
        );
        if stale.is_empty() {
            return;
        }

        let mut importers: HashMap<&Path, Vec<&Path>> = HashMap::new();
        for (path, unit) in &self.units {
            for import in &unit.imports {
                importers.entry(import).or_default().push(path);
            }
        }
        let mut renewed = reachable(stale.iter().map(PathBuf::as_path), |path| {
            importers.get(path).cloned().unwrap_or_default()
        });
        // A plugin's timers stop with its old version, so its own helpers must run again too.
        let entries = self.entries.iter().map(PathBuf::as_path);
        let (replaced, kept): (Vec<_>, Vec<_>) = entries.partition(|entry| renewed.contains(entry));
        let (used, shared) = (self.used_by(replaced), self.used_by(kept));
        renewed.extend(used.difference(&shared).filter(|path| is_local(path)));
        let renewed: HashSet<_> = renewed.into_iter().map(Path::to_owned).collect();
        for path in &renewed {
            let unit = self.units.entry(path.clone()).or_default();
            let old = std::mem::take(unit);
            unit.version = old.version + 1;
            if old.content.is_some() {
                self.past.insert(Edition::new(path, old.version), old);
            }
        }
    }

    /// The engine remembers that a module threw. Which one is unknown here, but it is among those
    /// that no working plugin uses.
    fn take_failed(&mut self) -> Vec<PathBuf> {
        let failed = std::mem::take(&mut self.failed_entries);
        if failed.is_empty() {
            return Vec::new();
        }
        let working = self.used_by(self.entries.difference(&failed).map(PathBuf::as_path));
        let suspects = self.used_by(failed.iter().map(PathBuf::as_path));
        suspects
            .difference(&working)
            .map(|path| path.to_path_buf())
            .collect()
    }

    pub(crate) fn used_by<'a>(
        &'a self,
        roots: impl IntoIterator<Item = &'a Path>,
    ) -> HashSet<&'a Path> {
        reachable(roots, |path| {
            self.units
                .get(path)
                .into_iter()
                .flat_map(|unit| &unit.imports)
                .map(PathBuf::as_path)
                .collect()
        })
    }

    fn unit(&mut self, path: &Path) -> &mut Unit {
        self.units.entry(unit_of(path).to_owned()).or_default()
    }
}

pub(crate) fn reachable<'a, T: Eq + Hash + ?Sized>(
    roots: impl IntoIterator<Item = &'a T>,
    next: impl Fn(&T) -> Vec<&'a T>,
) -> HashSet<&'a T> {
    let mut seen = HashSet::new();
    let mut pending: Vec<_> = roots.into_iter().collect();
    while let Some(node) = pending.pop() {
        if seen.insert(node) {
            pending.extend(next(node));
        }
    }
    seen
}
