//! What is known of each loaded plugin. It outlives the engine, so that a restart can load them again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deno_core::url::Url;
use hookhost_bus::HookPoint;
use hookhost_modules::SourceFile;

use crate::config::Source;
use crate::ids::InstanceId;

/// A plugin that causes this many restarts within [`RESTART_WINDOW`] is set aside.
const MAX_RESTARTS: usize = 3;
const RESTART_WINDOW: Duration = Duration::from_secs(600);

/// Stands for a name when nobody knows whose code ran.
pub(crate) const UNKNOWN_PLUGIN: &str = "a plugin";

pub(crate) struct Record {
    pub(crate) source: Source,
    /// Where each handler listens. A handler keeps its slot across restarts.
    pub(crate) slots: Vec<HookPoint>,
    /// Names the version of its files that it runs, which a restart loads again.
    pub(crate) entry: Option<Url>,
    /// What it was loaded from, or failed to load from.
    pub(crate) sources: Vec<SourceFile>,
    /// Its first load has succeeded.
    pub(crate) loaded: bool,
    /// Its files have changed since.
    pub(crate) stale: bool,
    /// Why it no longer runs.
    pub(crate) outage: Option<String>,
    /// When it forced restarts.
    restarts: Vec<Instant>,
}

#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) records: BTreeMap<InstanceId, Record>,
    last_id: u32,
}

impl Registry {
    pub(crate) fn add(&mut self, source: Source) -> InstanceId {
        self.last_id += 1;
        let record = Record {
            source,
            slots: Vec::new(),
            entry: None,
            sources: Vec::new(),
            loaded: false,
            stale: false,
            outage: None,
            restarts: Vec::new(),
        };
        self.records.insert(InstanceId(self.last_id), record);
        InstanceId(self.last_id)
    }

    pub(crate) fn was_used(&self) -> bool {
        self.last_id > 0
    }

    pub(crate) fn name(&self, instance: Option<InstanceId>) -> Arc<str> {
        let record = instance.and_then(|instance| self.records.get(&instance));
        record.map_or_else(|| UNKNOWN_PLUGIN.into(), |record| record.source.id.clone())
    }

    /// Notes that `culprit` forced a restart, and sets it aside if it keeps doing so.
    pub(crate) fn count_restart(&mut self, culprit: Option<InstanceId>, cause: &str) {
        let plugin = self.name(culprit);
        tracing::error!(plugin = &*plugin, "{cause}; restarting the engine");
        let Some(record) = culprit.and_then(|culprit| self.records.get_mut(&culprit)) else {
            return;
        };
        record
            .restarts
            .retain(|restart| restart.elapsed() < RESTART_WINDOW);
        record.restarts.push(Instant::now());
        if record.restarts.len() >= MAX_RESTARTS {
            record.set_aside(format!(
                "it forced {MAX_RESTARTS} engine restarts (the last time, {cause})"
            ));
        }
    }

    /// The plugins that a new engine must load.
    pub(crate) fn running(&self) -> Vec<InstanceId> {
        let running = self
            .records
            .iter()
            .filter(|(_, record)| record.loaded && record.outage.is_none());
        running.map(|(instance, _)| *instance).collect()
    }
}

impl Record {
    pub(crate) fn set_aside(&mut self, reason: String) {
        tracing::error!(
            plugin = &*self.source.id,
            "set aside: {reason}; what it guards is denied"
        );
        self.outage = Some(reason);
    }
}
