//! What each plugin guarded when it last loaded, so that breaking a guard does not open its gate.
//!
//! There is one record for each config file or folder that names guards. Projects share the
//! records of the user's own, and a broken config, whose plugins are unknown, still finds its one.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hookhost_bus::{HookKind, HookPoint, Plugin};
use hookhost_discovery::{Environment, Origin, Plan, SkipReason, Source};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::core::Slot;

const VERSION: u32 = 1;
/// What is denied for a guard whose own hooks are unknown.
const EVERY_CALL: HookPoint = HookPoint::Flat(HookKind::ToolCall);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    version: u32,
    /// By path or package name.
    plugins: BTreeMap<String, Guard>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Guard {
    id: String,
    hooks: Vec<String>,
}

/// Notes what the loaded plugins guard, and returns a denying stand-in for each guard that failed.
pub(crate) fn stand_ins(environment: &Environment, plan: &Plan, slots: &[Slot]) -> Vec<Plugin> {
    // Inline config has no file.
    let place = |origin: &Origin| origin.file.as_ref().unwrap_or(&plan.directory).clone();
    // A place that names no plugin any more has a record to clear.
    let mut places: BTreeMap<PathBuf, Vec<&Slot>> =
        (plan.watch.iter().map(|path| (path.clone(), Vec::new()))).collect();
    for slot in slots {
        places.entry(place(&slot.origin)).or_default().push(slot);
    }

    let mut stand_ins = Vec::new();
    for (path, slots) in places {
        let file = record_file(environment, &path);
        let mut skipped = plan.skipped.iter().filter(|it| place(&it.origin) == path);
        let is_complete = skipped
            .clone()
            .all(|it| matches!(it.reason, SkipReason::Ignored(_)));
        let dangling = skipped.clone().filter(
            |it| matches!(&it.source, Source::File(link) if link.is_symlink() && !link.exists()),
        );
        let broken = skipped.find(|it| matches!(it.reason, SkipReason::BrokenConfig(_)));
        let failed = slots
            .iter()
            .filter_map(|slot| Some((slot, slot.error.as_ref()?)));

        let stored = read(&file);
        if let Err(cause) = &stored {
            tracing::warn!("cannot read {}: {cause}", file.display());
            // Any of these may have been a guard. The record stays as it is until all load again.
            let count = stand_ins.len();
            stand_ins.extend(
                failed
                    .clone()
                    .map(|(slot, why)| stand_in(&slot.id, [EVERY_CALL], why)),
            );
            stand_ins.extend(broken.map(|it| stand_in("a plugin", [EVERY_CALL], &it.reason)));
            if stand_ins.len() > count {
                continue;
            }
        }
        let stored = stored.ok();
        let mut record = stored.clone().unwrap_or_default();
        for (slot, why) in failed {
            let guard = record.plugins.get(&name(slot));
            stand_ins.extend(guard.map(|guard| stand_in(&slot.id, guard.points(), why)));
        }
        if let Some(broken) = broken {
            let guards = record.plugins.values();
            stand_ins.extend(guards.map(|it| stand_in(&it.id, it.points(), &broken.reason)));
        }

        // A link whose target has gone is a broken plugin, or config, and not a removed one.
        for link in dangling.clone() {
            let lost = record.plugins.iter().filter(|(known, _)| {
                link.source == Source::File(path.clone()) || **known == link.source.to_string()
            });
            stand_ins.extend(lost.map(|(_, it)| stand_in(&it.id, it.points(), &link.reason)));
        }

        if is_complete && dangling.count() == 0 {
            record
                .plugins
                .retain(|known, _| slots.iter().any(|slot| name(slot) == *known));
        }
        record.note(&slots);
        if stored.is_none_or(|stored| stored.plugins != record.plugins)
            && let Err(cause) = write(&file, record)
        {
            tracing::warn!("cannot remember guards in {}: {cause}", file.display());
        }
    }
    stand_ins
}

impl Record {
    fn note(&mut self, slots: &[&Slot]) {
        for slot in slots {
            let Some((_, script)) = &slot.running else {
                continue;
            };
            let plugin = script.plugin();
            let guards = plugin.hooks().filter(|point| point.is_guard());
            let (id, hooks) = (
                slot.id.clone(),
                Vec::from_iter(guards.map(ToString::to_string)),
            );
            match hooks.is_empty() {
                true => self.plugins.remove(&name(slot)),
                false => self.plugins.insert(name(slot), Guard { id, hooks }),
            };
        }
    }
}

impl Guard {
    fn points(&self) -> impl Iterator<Item = HookPoint> {
        // Another release may know hooks that this one does not.
        (self.hooks.iter()).map(|name| name.parse().unwrap_or(EVERY_CALL))
    }
}

/// A package keeps its name when a new version range breaks it.
fn name(slot: &Slot) -> String {
    match &slot.source {
        Source::Package(_) => slot.id.clone(),
        other => other.to_string(),
    }
}

fn stand_in(
    id: &str,
    points: impl IntoIterator<Item = HookPoint>,
    cause: &dyn std::fmt::Display,
) -> Plugin {
    let reason = format!(
        "{id} guards this and failed to load, so it is denied until the plugin is fixed or \
         removed: {cause}"
    );
    let deny = |plugin: Plugin, point| plugin.denying(point, &reason);
    points.into_iter().fold(Plugin::new(id), deny)
}

fn record_file(environment: &Environment, place: &Path) -> PathBuf {
    let digest = Sha256::digest(place.as_os_str().as_encoded_bytes());
    let name: String = digest[..16]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    environment
        .state_dir()
        .join(format!("hookhost/guards/{name}.json"))
}

fn read(file: &Path) -> io::Result<Record> {
    let record: Record = match std::fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Record::default()),
        bytes => serde_json::from_slice(&bytes?)?,
    };
    match record.version {
        VERSION => Ok(record),
        other => Err(io::Error::other(format!(
            "it has format {other}, not {VERSION}"
        ))),
    }
}

/// Swaps the file whole, since other hosts read it.
fn write(file: &Path, mut record: Record) -> io::Result<()> {
    if record.plugins.is_empty() {
        return std::fs::remove_file(file);
    }
    record.version = VERSION;
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&serde_json::to_vec(&record)?)?;
    draft.persist(file)?;
    Ok(())
}
