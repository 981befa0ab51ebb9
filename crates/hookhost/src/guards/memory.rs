//! What each plugin guarded when it last loaded, so that a new host knows what it must not let pass.
//!
//! There is one record for each config file or folder that names guards. Projects share the
//! records of the user's own, and a broken config, whose plugins are unknown, still finds its one.
//! Records name a pinned project's own files, not their copies, so they outlast the pin's start and end.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hookhost_discovery::{Environment, Gap, Origin, Pin, Plan, SkipReason, Source};
use serde::{Deserialize, Serialize};

use super::judge::{Judge, Trouble};
use super::roster::{Identity, Slot};
use super::stand_in::{EVERY_CALL, StandIn};
use super::version::{Duty, Version, short_hash};

const VERSION: u32 = 1;

/// By path or package name.
type Guards = BTreeMap<String, Guard>;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    plugins: Guards,
}

/// Every release reads `id` and `hooks`. The other fields may be absent.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Guard {
    id: String,
    hooks: Vec<String>,
    #[serde(default)]
    results: bool,
    #[serde(default)]
    files: Vec<String>,
    #[serde(default)]
    configs: Vec<String>,
    #[serde(default)]
    digest: Option<String>,
}

/// The records of one plan's places.
pub(crate) struct Memory(Vec<Place>);

struct Place {
    origin: Origin,
    record: PathBuf,
    stored: Stored,
}

#[derive(PartialEq)]
enum Stored {
    Nothing,
    Damaged,
    /// For a config this may be empty, which says that it lists no guard.
    Guards(Guards),
}

impl Memory {
    pub(crate) fn read(environment: &Environment, plan: &Plan) -> Self {
        let place = |origin: &Origin| {
            // Inline config has no file.
            let path = origin.file.as_ref().unwrap_or(&plan.directory);
            let pin = pin_of(origin, plan);
            let name = short_hash(plan.original(path).as_os_str().as_encoded_bytes());
            let record = (environment.state_dir()).join(format!("hookhost/guards/{name}.json"));
            let stored = read(&record).unwrap_or_else(|cause| {
                tracing::warn!("cannot read {}: {cause}", record.display());
                Stored::Damaged
            });
            Place {
                origin: origin.clone(),
                stored: stored.moved(pin, Pin::locate),
                record,
            }
        };
        Self(plan.places.iter().map(place).collect())
    }

    /// Each remembered guard, in the state from which a new host starts it.
    pub(crate) fn guards(&self) -> Vec<Slot> {
        let slots = self.0.iter().flat_map(|place| {
            place.guards().map(|(name, guard)| Slot {
                who: place.identify(name, guard),
                package: None,
                judge: Judge::StandIn(guard.duty(), Trouble::Gone),
            })
        });
        slots.collect()
    }

    /// Stand-ins for what may have been a guard: a plugin or config that fails and whose record is
    /// damaged, and a config that no plan can do without and of which there is no record.
    pub(crate) fn unknowns(&self, plan: &Plan, slots: &[Slot]) -> Vec<StandIn> {
        let stored_for = |origin: &Origin| {
            let place = self.0.iter().find(|it| it.origin.file == origin.file);
            place.map(|place| &place.stored)
        };
        let plugins = slots.iter().filter_map(|slot| match &slot.judge {
            Judge::Nobody(trouble) if stored_for(&slot.who.origin) == Some(&Stored::Damaged) => {
                Some(StandIn::of_unknown(&slot.who, trouble))
            }
            _ => None,
        });
        let configs = plan.skipped.iter().filter_map(|it| {
            let (SkipReason::BrokenConfig(error), Source::File(path)) = (&it.reason, &it.source)
            else {
                return None;
            };
            let is_unknown = match stored_for(&it.origin) {
                Some(Stored::Damaged) => true,
                Some(Stored::Guards(_)) => false,
                Some(Stored::Nothing) | None => plan.gaps.contains(&Gap::Unread(error.clone())),
            };
            let who = Identity {
                id: path.file_name()?.to_string_lossy().into_owned(),
                source: it.source.clone(),
                origin: it.origin.clone(),
            };
            let trouble = Trouble::Hidden(it.reason.to_string(), path.clone());
            is_unknown.then(|| StandIn::of_unknown(&who, &trouble))
        });
        plugins.chain(configs).collect()
    }

    /// Brings the records up to date with `slots`. A host that `skips_setup` learns nothing of what
    /// such a plugin guards, and leaves its record as other hosts wrote it.
    pub(crate) fn write(self, plan: &Plan, slots: &[Slot], skips_setup: bool) {
        for place in self.0 {
            let is_here = |origin: &Origin| origin.file == place.origin.file;
            let here = slots.iter().filter(|slot| is_here(&slot.who.origin));
            let is_unread = (plan.skipped.iter())
                .any(|it| is_here(&it.origin) && matches!(it.reason, SkipReason::BrokenConfig(_)));
            // A damaged record keeps all that fails there suspect, so it stays until all load.
            let all_load = here.clone().all(|slot| slot.judge.trouble().is_none());
            if is_unread || (place.stored == Stored::Damaged && !all_load) {
                continue;
            }
            let guards = place.brought_up_to_date(plan, here, skips_setup);
            let is_config =
                (place.origin.file.as_ref()).is_some_and(|it| plan.last_good.is_filled(it));
            let stored = match guards.is_empty() && !is_config {
                true => Stored::Nothing,
                false => Stored::Guards(guards),
            };
            let pin = pin_of(&place.origin, plan);
            if stored != place.stored
                && let Err(cause) = write(&place.record, stored.moved(pin, Pin::original))
            {
                let record = place.record.display();
                tracing::warn!("cannot remember guards in {record}: {cause}");
            }
        }
    }
}

fn pin_of<'a>(origin: &Origin, plan: &'a Plan) -> Option<&'a Pin> {
    plan.pin.as_ref().filter(|_| origin.is_project())
}

impl Stored {
    /// With each path taken into the copy of `pin`, or out of it.
    fn moved(self, pin: Option<&Pin>, way: fn(&Pin, &Path) -> PathBuf) -> Self {
        let (pin, guards) = match (pin, self) {
            (Some(pin), Self::Guards(guards)) => (pin, guards),
            (_, unmoved) => return unmoved,
        };
        let moved = |name: &String| match Path::new(name) {
            path if path.is_absolute() => way(pin, path).to_string_lossy().into_owned(),
            _package => name.clone(),
        };
        let entry = |(name, guard): (String, Guard)| {
            let guard = Guard {
                files: guard.files.iter().map(moved).collect(),
                configs: guard.configs.iter().map(moved).collect(),
                ..guard
            };
            (moved(&name), guard)
        };
        Self::Guards(guards.into_iter().map(entry).collect())
    }
}

impl Place {
    fn guards(&self) -> impl Iterator<Item = (&String, &Guard)> {
        let guards = match &self.stored {
            Stored::Guards(guards) => Some(guards),
            Stored::Nothing | Stored::Damaged => None,
        };
        guards.into_iter().flatten()
    }

    fn brought_up_to_date<'a>(
        &self,
        plan: &Plan,
        slots: impl Iterator<Item = &'a Slot> + Clone,
        skips_setup: bool,
    ) -> Guards {
        // Another project may load what is outranked in this one, and `enable` what is switched off.
        let kept = self.guards().filter(|(name, guard)| {
            let who = self.identify(name, guard);
            // OpenCode runs a guard that waits for approval here.
            let waits = pin_of(&self.origin, plan).is_some_and(|pin| {
                Path::new(name).is_absolute() && pin.original(Path::new(name)).is_file()
            });
            waits
                || who.is_switched_off(plan)
                || who.is_outranked(plan)
                || slots.clone().any(|slot| slot.who.is(&who))
        });
        let mut guards = Guards::from_iter(kept.map(|(name, it)| (name.clone(), it.clone())));
        // One that is gone is not written anew, since another host may have let it go.
        for slot in slots.filter(|it| !matches!(it.judge.trouble(), Some(Trouble::Gone))) {
            if skips_setup && slot.judge.version().is_some_and(Version::has_setup) {
                continue;
            }
            let mut guard = Guard::new(&slot.who, slot.judge.duty().unwrap_or_default());
            if let Some(earlier) = guards.remove(&slot.who.name()) {
                guard.widen(&earlier);
            }
            if !guard.duty().is_nothing() {
                guards.insert(slot.who.name(), guard);
            }
        }
        guards
    }

    fn identify(&self, name: &str, guard: &Guard) -> Identity {
        Identity {
            id: guard.id.clone(),
            source: match Path::new(name).is_absolute() {
                true => Source::File(name.into()),
                false => Source::Package(name.into()),
            },
            origin: self.origin.clone(),
        }
    }
}

impl Guard {
    fn new(who: &Identity, duty: Duty) -> Self {
        let texts = |paths: &[PathBuf]| {
            Vec::from_iter(paths.iter().map(|it| it.to_string_lossy().into_owned()))
        };
        Self {
            id: who.id.clone(),
            hooks: duty.guards.iter().map(ToString::to_string).collect(),
            results: duty.checks_results,
            files: texts(&duty.files),
            configs: texts(&duty.configs),
            digest: duty.digest,
        }
    }

    fn duty(&self) -> Duty {
        // Another release may know hooks that this one does not.
        let point = |name: &String| name.parse().unwrap_or(EVERY_CALL);
        Duty {
            guards: self.hooks.iter().map(point).collect(),
            checks_results: self.results,
            files: self.files.iter().map(PathBuf::from).collect(),
            configs: self.configs.iter().map(PathBuf::from).collect(),
            digest: self.digest.clone(),
        }
    }

    /// Adds what the same code guarded earlier. It may choose its hooks by the project that it is
    /// in, and projects share this record.
    fn widen(&mut self, earlier: &Self) {
        if self.digest.is_some() && self.digest == earlier.digest {
            let more = Vec::from_iter(
                self.hooks
                    .drain(..)
                    .filter(|it| !earlier.hooks.contains(it)),
            );
            self.hooks = [&earlier.hooks[..], &more].concat();
            self.results |= earlier.results;
        }
    }
}

fn read(file: &Path) -> io::Result<Stored> {
    let record: Record = match std::fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Stored::Nothing),
        bytes => serde_json::from_slice(&bytes?)?,
    };
    match record.version {
        VERSION => Ok(Stored::Guards(record.plugins)),
        other => Err(io::Error::other(format!(
            "it has format {other}, not {VERSION}"
        ))),
    }
}

/// Swaps the file whole, since other hosts read it.
fn write(file: &Path, stored: Stored) -> io::Result<()> {
    let Stored::Guards(plugins) = stored else {
        return std::fs::remove_file(file);
    };
    let record = Record {
        version: VERSION,
        plugins,
    };
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&serde_json::to_vec(&record)?)?;
    draft.persist(file)?;
    Ok(())
}
