//! Which `hookhost.lock` a plugin follows: that of whoever lists it, and nobody else's.

mod write;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookhost_discovery::{Environment, Origin, OriginKind, Plan, Source};
use hookhost_npm::Lockfile;

pub use self::write::{LockScope, Locking};

/// Where a lock is, or would be.
#[derive(Clone, PartialEq)]
pub(crate) struct Place {
    pub(crate) file: PathBuf,
    /// The folder from which the lock names configs.
    base: PathBuf,
    /// What writes it.
    command: &'static str,
}

/// The lock that one plugin follows.
pub(crate) struct Lock {
    pub(crate) place: Place,
    pub(crate) content: Result<Arc<Lockfile>, String>,
    /// The config that lists the plugin, as the lock names it.
    config: String,
    /// Whether `update` may move it. The administrator's stays, and so does a pin's approved copy.
    pub(crate) is_movable: bool,
}

/// The locks of a plan's plugins.
#[derive(Default)]
pub(crate) struct Locks {
    by_spec: HashMap<String, Lock>,
    /// Every file that is one, or would be if it existed.
    pub(crate) files: Vec<PathBuf>,
}

impl Locks {
    pub(crate) fn read(plan: &Plan, environment: &Environment) -> Self {
        let (mut locks, mut contents) = (Self::default(), HashMap::new());
        for plugin in &plan.plugins {
            let (Source::Package(spec), Some(config)) = (&plugin.source, &plugin.origin.file)
            else {
                continue;
            };
            for place in places_for(&plugin.origin, plan, environment) {
                locks.files.push(place.file.clone());
                let content = (contents.entry(place.file.clone()))
                    .or_insert_with(|| place.read().map(|it| it.map(Arc::new)).transpose());
                let Some(content) = content.clone() else {
                    continue;
                };
                let is_approved = plan.pin.is_some() && plugin.origin.is_project();
                let is_managed = plugin.origin.kind == OriginKind::ManagedConfig
                    && place != Place::of_user(environment);
                let lock = Lock {
                    content,
                    config: place.name_of(config, environment),
                    is_movable: !is_approved && !is_managed,
                    place,
                };
                locks.by_spec.insert(spec.clone(), lock);
            }
        }
        locks
    }

    pub(crate) fn of(&self, spec: &str) -> Option<&Lock> {
        self.by_spec.get(spec)
    }
}

impl Place {
    fn of_user(environment: &Environment) -> Self {
        Self::global(&environment.config_dir().join("opencode"))
    }

    fn global(folder: &Path) -> Self {
        Self {
            file: folder.join(Lockfile::NAME),
            base: folder.to_owned(),
            command: "hookhost lock --global",
        }
    }

    fn read(&self) -> Result<Option<Lockfile>, String> {
        Lockfile::read(&self.file, self.command).map_err(|error| error.to_string())
    }

    /// A name for a config that is the same on every machine.
    fn name_of(&self, config: &Path, environment: &Environment) -> String {
        let from_home = || Some(Path::new("~").join(config.strip_prefix(environment.home()).ok()?));
        let relative = config.strip_prefix(&self.base).ok().map(Path::to_owned);
        let name = relative.or_else(from_home);
        name.as_deref().unwrap_or(config).display().to_string()
    }
}

/// Where the lock for a config may be. The last that exists counts.
fn places_for(origin: &Origin, plan: &Plan, environment: &Environment) -> Vec<Place> {
    let Some(folder) = origin.file.as_deref().and_then(Path::parent) else {
        return Vec::new();
    };
    match origin.kind {
        OriginKind::ManagedConfig => vec![Place::global(folder)],
        OriginKind::GlobalConfig => vec![Place::of_user(environment)],
        // The `.opencode` beside it is the user's own.
        OriginKind::ProjectConfig if folder == environment.home() => {
            vec![Place::of_user(environment)]
        }
        OriginKind::ProjectConfig => project_places(folder, plan),
        _ => Vec::new(),
    }
}

/// The project's `.opencode` folders at and above `folder`, nearest first. A git checkout has one
/// lock, at its root. The folders of a project that is not trusted are not in the plan.
fn project_places(folder: &Path, plan: &Plan) -> Vec<Place> {
    let folders = plan.config_folders.iter().filter(|it| {
        matches!(
            it.kind,
            OriginKind::ProjectConfig | OriginKind::CustomConfig
        ) && it.path.ends_with(".opencode")
    });
    let mut places = Vec::from_iter(folders.filter_map(|it| {
        let base = it.path.parent().filter(|base| folder.starts_with(base))?;
        Some(Place {
            file: it.path.join(Lockfile::NAME),
            base: base.to_owned(),
            command: "hookhost lock",
        })
    }));
    match plan.worktree {
        Some(_) => Vec::from_iter(places.pop()),
        None => places,
    }
}
