//! Writing a lock, and moving one of its plugins.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::join_all;
use hookhost_discovery::{Environment, Origin, Plan, SkipReason, Source};
use hookhost_npm::{Lockfile, PackageSpec, Pins, Store};

use super::{Lock, Place, places_for, project_places};
use crate::packages::{installation, source};
use crate::{Error, Installation};

/// Whose plugins to lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockScope {
    /// Those that the project's configs list.
    Project,
    /// Those of the user's global configs.
    Global,
}

/// What writing a lock did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Locking {
    /// The lock, unless there is none and nothing to put in one.
    pub file: Option<PathBuf>,
    /// Whether it was written. It is left as it was if anything failed.
    pub changed: bool,
    /// Each plugin, changed if the lock lacked it, or else the lock itself with its error.
    pub packages: Vec<Installation>,
}

impl Locking {
    /// Adds the plugins that the lock lacks, and drops those that no config lists any more.
    pub(crate) async fn run(
        scope: LockScope,
        plan: &Plan,
        environment: &Environment,
        store: &Store,
    ) -> Result<Self, Error> {
        let Some(place) = target(scope, plan, environment) else {
            return Ok(Self::default());
        };
        let belongs = |origin: &Origin| places_for(origin, plan, environment).contains(&place);
        // The plugins of a config that cannot be read would be taken for gone.
        for skipped in plan.skipped.iter().filter(|it| belongs(&it.origin)) {
            if let SkipReason::BrokenConfig(error) = &skipped.reason {
                return Err(error.clone().into());
            }
        }
        let mut specs = BTreeMap::<_, BTreeSet<_>>::new();
        for (spec, origin) in mentions(plan).filter(|(_, origin)| belongs(origin)) {
            let config = origin.file.iter().map(|it| place.name_of(it, environment));
            specs.entry(spec).or_default().extend(config);
        }
        if specs.is_empty() && !place.file.exists() {
            return Ok(Self::default());
        }
        let mut locking = Self {
            file: Some(place.file.clone()),
            ..Self::default()
        };
        if let Err(error) = locking.write(&place, specs, plan, store).await {
            let subject = place.file.display().to_string();
            (locking.packages).push(installation(subject, Err(error)));
        }
        Ok(locking)
    }

    async fn write(
        &mut self,
        place: &Place,
        specs: BTreeMap<&str, BTreeSet<String>>,
        plan: &Plan,
        store: &Store,
    ) -> Result<(), String> {
        let old = place.read_or_new()?;
        let mut new = old.clone();
        // The config of another folder of the project is not read from here.
        new.retain(|name| {
            let config = place.base.join(name);
            config.exists()
                && !plan
                    .places
                    .iter()
                    .any(|it| it.file.as_ref() == Some(&config))
        });
        let pinned = join_all(specs.keys().map(|spec| pin(spec, &old, store))).await;
        for ((text, configs), pinned) in specs.into_iter().zip(pinned) {
            let outcome = pinned.map(|(spec, pins)| {
                new.set(&spec, pins, configs);
                (old.pins(&spec).is_none(), new.version(&spec))
            });
            let subject = source(text).to_string();
            self.packages.push(installation(subject, outcome));
        }
        // A plugin that it lacked would stop loading.
        if self.packages.iter().all(|it| it.error.is_none()) {
            self.changed = new.write().map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}

impl Lock {
    /// Moves a plugin to its newest tree, once that is installed. It gives the version before,
    /// whether anything moved, and the version now.
    pub(crate) async fn update(
        &self,
        spec: &PackageSpec,
        store: &Store,
    ) -> Result<(Option<String>, bool, Option<String>), String> {
        let old = self.content.clone()?;
        let pins = (store.pin_newest(spec).await).map_err(|error| error.to_string())?;
        try_out(spec, &pins, &old, store).await?;
        let has_moved = old.pins(spec).as_ref() != Some(&pins);
        // Read again, since other plugins have moved meanwhile.
        let mut new = self.place.read_or_new()?;
        new.set(spec, pins, [self.config.clone()]);
        new.write().map_err(|error| error.to_string())?;
        Ok((old.version(spec), has_moved, new.version(spec)))
    }
}

impl Place {
    fn read_or_new(&self) -> Result<Lockfile, String> {
        Ok((self.read()?).unwrap_or_else(|| Lockfile::new(&self.file, self.command)))
    }
}

/// What `lock` has for a spec, or else a tree with the versions that are installed.
async fn pin(text: &str, lock: &Lockfile, store: &Store) -> Result<(PackageSpec, Pins), String> {
    let spec = (text.parse::<PackageSpec>()).map_err(|error| error.to_string())?;
    let pins = match lock.pins(&spec) {
        Some(pins) => pins,
        None => store.pin(&spec).await.map_err(|error| error.to_string())?,
    };
    try_out(&spec, &pins, lock, store).await?;
    Ok((spec, pins))
}

/// Installs a tree, so that none is written down that cannot be followed.
async fn try_out(
    spec: &PackageSpec,
    pins: &Pins,
    lock: &Lockfile,
    store: &Store,
) -> Result<(), String> {
    let mut lock = lock.clone();
    lock.set(spec, pins.clone(), []);
    let store = store.clone().following(Arc::new(lock));
    (store.install(spec).await.map(drop)).map_err(|error| error.to_string())
}

/// Each package that a config lists. One that yields to another here may load for someone else.
fn mentions(plan: &Plan) -> impl Iterator<Item = (&str, &Origin)> {
    let skipped = (plan.skipped.iter())
        .filter(|it| !matches!(it.reason, SkipReason::Ignored(_) | SkipReason::Replaced(_)))
        .map(|it| (&it.source, &it.origin));
    let all = (plan.plugins.iter().map(|it| (&it.source, &it.origin))).chain(skipped);
    all.filter_map(|(source, origin)| match source {
        Source::Package(spec) => Some((spec.as_str(), origin)),
        _ => None,
    })
}

/// Outside git, a project's lock is as far up as an earlier one, or a config with npm plugins.
fn target(scope: LockScope, plan: &Plan, environment: &Environment) -> Option<Place> {
    if scope == LockScope::Global {
        return Some(Place::of_user(environment));
    }
    let nearest = |(_, origin)| places_for(origin, plan, environment).into_iter().next();
    let nearest = Vec::from_iter(mentions(plan).filter_map(nearest));
    let mut places = project_places(&plan.directory, plan).into_iter();
    places.rfind(|place| place.file.exists() || nearest.contains(place))
}
