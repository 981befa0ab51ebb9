//! What each plugin guarded when it last loaded, so that a new host knows what it must not let pass.
//!
//! There is one record for each config file or folder that names guards. Projects share the
//! records of the user's own, and a broken config, whose plugins are unknown, still finds its one.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hookhost_discovery::{Environment, Gap, Origin, Plan, SkipReason, Source};
use serde::{Deserialize, Serialize};

use super::judge::{Judge, Trouble};
use super::roster::{Identity, Slot};
use super::stand_in::{EVERY_CALL, StandIn};
use super::version::{Duty, short_hash};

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
    digest: Option<String>,
}

/// The records of one plan's places.
pub(crate) struct Memory(Vec<Place>);

struct Place {
    origin: Origin,
    record: PathBuf,
    /// `None` if the record is damaged.
    guards: Option<Guards>,
}

impl Memory {
    pub(crate) fn read(environment: &Environment, plan: &Plan) -> Self {
        let place = |origin: &Origin| {
            // Inline config has no file.
            let path = origin.file.as_ref().unwrap_or(&plan.directory);
            let name = short_hash(path.as_os_str().as_encoded_bytes());
            let record = (environment.state_dir()).join(format!("hookhost/guards/{name}.json"));
            let guards = read(&record)
                .inspect_err(|cause| tracing::warn!("cannot read {}: {cause}", record.display()));
            Place {
                origin: origin.clone(),
                guards: guards.ok(),
                record,
            }
        };
        Self(plan.places.iter().map(place).collect())
    }

    /// Each remembered guard, in the state from which a new host starts it.
    pub(crate) fn guards(&self) -> Vec<Slot> {
        let slots = self.0.iter().flat_map(|place| {
            place.guards.iter().flatten().map(|(name, guard)| Slot {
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
        let guards_of = |origin: &Origin| {
            let place = self.0.iter().find(|it| it.origin.file == origin.file);
            place.map(|place| place.guards.as_ref())
        };
        let plugins = slots.iter().filter_map(|slot| match &slot.judge {
            Judge::Nobody(trouble) if guards_of(&slot.who.origin) == Some(None) => {
                Some(StandIn::of_unknown(&slot.who, trouble))
            }
            _ => None,
        });
        let configs = plan.skipped.iter().filter_map(|it| {
            let (SkipReason::BrokenConfig(error), Source::File(path)) = (&it.reason, &it.source)
            else {
                return None;
            };
            let is_unknown = match guards_of(&it.origin) {
                Some(None) => true,
                Some(Some(known)) if !known.is_empty() => false,
                _ => plan.gaps.contains(&Gap::Unread(error.clone())),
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

    /// Brings the records up to date with `slots`.
    pub(crate) fn write(self, plan: &Plan, slots: &[Slot]) {
        for place in self.0 {
            let is_here = |origin: &Origin| origin.file == place.origin.file;
            let here = slots.iter().filter(|slot| is_here(&slot.who.origin));
            let is_unread = (plan.skipped.iter())
                .any(|it| is_here(&it.origin) && matches!(it.reason, SkipReason::BrokenConfig(_)));
            // A damaged record keeps all that fails there suspect, so it stays until all load.
            let all_load = here.clone().all(|slot| slot.judge.trouble().is_none());
            if is_unread || (place.guards.is_none() && !all_load) {
                continue;
            }
            // Another project may load what is outranked in this one.
            let mut guards = place.guards.clone().unwrap_or_default();
            guards.retain(|name, guard| {
                let who = place.identify(name, guard);
                let is_away = |slot: &Slot| slot.who.is(&who) && is_gone(slot);
                who.is_outranked(plan) || here.clone().any(is_away)
            });
            // One that is gone is not written anew, since another host may have let it go.
            for slot in here.filter(|slot| !is_gone(slot)) {
                match slot.judge.duty().filter(|duty| !duty.is_nothing()) {
                    Some(duty) => guards.insert(slot.who.name(), Guard::new(&slot.who, duty)),
                    None => guards.remove(&slot.who.name()),
                };
            }
            if place.guards.as_ref() != Some(&guards)
                && let Err(cause) = write(&place.record, guards)
            {
                let record = place.record.display();
                tracing::warn!("cannot remember guards in {record}: {cause}");
            }
        }
    }
}

fn is_gone(slot: &Slot) -> bool {
    matches!(slot.judge.trouble(), Some(Trouble::Gone))
}

impl Place {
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
        let files = duty.files.iter();
        Self {
            id: who.id.clone(),
            hooks: duty.guards.iter().map(ToString::to_string).collect(),
            results: duty.checks_results,
            files: files.map(|it| it.to_string_lossy().into_owned()).collect(),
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
            digest: self.digest.clone(),
        }
    }
}

fn read(file: &Path) -> io::Result<Guards> {
    let record: Record = match std::fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Guards::new()),
        bytes => serde_json::from_slice(&bytes?)?,
    };
    match record.version {
        VERSION => Ok(record.plugins),
        other => Err(io::Error::other(format!(
            "it has format {other}, not {VERSION}"
        ))),
    }
}

/// Swaps the file whole, since other hosts read it.
fn write(file: &Path, plugins: Guards) -> io::Result<()> {
    if plugins.is_empty() {
        return std::fs::remove_file(file);
    }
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
