//! What a worker says that its plugin has, and how much of that the host believes.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hookhost_bus::HookPoint;
use hookhost_bus::script::normalise;
use hookhost_js::SourceFile;
use hookhost_js::apart::Summary;

use super::launch::Prepared;
use crate::wire::{Files, Offers};

/// Of handlers, of tools, and of each list of names or warnings.
const MOST_ITEMS: usize = 1024;
/// The host looks at each before every dispatch under an agent.
const MOST_FILES: usize = 4096;

pub(super) struct Facts {
    pub(super) summary: Arc<Summary>,
    pub(super) handlers: Vec<HookPoint>,
    pub(super) sources: Vec<SourceFile>,
    pub(super) imports: BTreeSet<PathBuf>,
    pub(super) is_stale: bool,
    read_since: SystemTime,
}

impl Default for Facts {
    fn default() -> Self {
        Self {
            summary: Arc::default(),
            handlers: Vec::new(),
            sources: Vec::new(),
            imports: BTreeSet::new(),
            is_stale: false,
            read_since: SystemTime::now(),
        }
    }
}

/// [`Offers`] that are within the limits.
pub(super) struct Vetted {
    pub(super) summary: Summary,
    handlers: Vec<HookPoint>,
}

impl Vetted {
    pub(super) fn new(Offers { summary, handlers }: Offers) -> Result<Self, String> {
        let names = [
            &handlers,
            &summary.hooks,
            &summary.providers,
            &summary.warnings,
            &summary.dead_hooks,
            &summary.unserved,
            &summary.removed_tools,
        ];
        let mut counts =
            (names.map(Vec::len).into_iter()).chain([summary.tools.len(), summary.auth.len()]);
        if counts.any(|count| count > MOST_ITEMS) {
            return Err(format!(
                "it has over {MOST_ITEMS} handlers, tools or warnings"
            ));
        }
        let handlers = handlers.iter().map(|name| name.parse::<HookPoint>());
        Ok(Self {
            handlers: (handlers.collect::<Result<_, _>>()).map_err(|it| it.to_string())?,
            summary,
        })
    }
}

impl Facts {
    /// A guard of the last process that `next` lacks.
    pub(super) fn missing_guard(&self, next: &Vetted) -> Option<HookPoint> {
        let count =
            |all: &[HookPoint], point: &HookPoint| all.iter().filter(|it| *it == point).count();
        let mut guards = self.handlers.iter().filter(|it| it.is_guard());
        (guards.find(|it| count(&next.handlers, it) < count(&self.handlers, it))).cloned()
    }

    /// Says whether that is a change.
    pub(super) fn set_offers(&mut self, Vetted { summary, handlers }: Vetted) -> bool {
        let is_news = *self.summary != summary || self.handlers != handlers;
        (self.summary, self.handlers) = (Arc::new(summary), handlers);
        is_news
    }

    /// Takes in [vetted](vet_files) files, and says whether there are new imports.
    pub(super) fn add_files(&mut self, Files { sources, imports }: Files) -> bool {
        if let Some(sources) = sources {
            self.sources = sources;
        }
        let known = self.imports.len();
        for path in imports {
            if self.imports.len() < MOST_FILES {
                self.imports.insert(path);
            }
        }
        self.imports.len() > known
    }

    /// Takes in what the worker `said` about its files. If it said nothing, any touch is a change.
    pub(super) fn refresh(&mut self, said: Option<bool>, launch: &Prepared) {
        let was_touched = |path: &PathBuf| {
            let time = |it: std::fs::Metadata| {
                let seconds = it.ctime().try_into().unwrap_or_default();
                SystemTime::UNIX_EPOCH + Duration::new(seconds, it.ctime_nsec() as u32)
            };
            !path.metadata().is_ok_and(|it| time(it) < self.read_since)
        };
        let mut files = (self.sources.iter().map(|it| &it.path)).chain([&launch.setup.path]);
        let has_moved = !(launch.entry.canonicalize()).is_ok_and(|it| it == launch.setup.path);
        self.is_stale = has_moved || said.unwrap_or_else(|| files.any(was_touched));
    }
}

/// Keeps the files that the plugin could have read itself. The host watches these, and lets an agent
/// mend them while the plugin is down.
pub(super) fn vet_files(mut files: Files, launch: &Prepared) -> Files {
    let is_credible = |path: &Path| {
        path.is_absolute()
            && !launch.own.iter().any(|own| path.starts_with(own))
            && launch.setup.confinement.reads(path)
    };
    files.imports.truncate(MOST_FILES);
    files.imports = files.imports.iter().map(|it| normalise(it)).collect();
    files.imports.retain(|it| is_credible(it));
    if let Some(sources) = &mut files.sources {
        sources.truncate(MOST_FILES);
        sources.retain(|it| normalise(&it.path) == it.path && is_credible(&it.path));
        // With a guard's digests alone, it would pass for that guard under a new name.
        sources.retain(|it| it.path != launch.setup.path);
        match &launch.source {
            Some(own) => sources.insert(0, own.clone()),
            None => sources.clear(),
        }
    }
    files
}

/// The host looks for these in `node_modules`, so none may lead out of there.
pub(super) fn vet_packages(mut names: Vec<String>) -> Vec<String> {
    let is_name = |name: &String| {
        name.len() <= 214
            && (Path::new(name).components()).all(|it| matches!(it, Component::Normal(_)))
    };
    names.retain(is_name);
    names.truncate(64);
    names
}
