//! What is known of each loaded plugin. It outlives the engine, so that a restart can load them again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deno_core::url::Url;
use hookhost_bus::HookPoint;
use hookhost_bus::script::ScriptHandler;

use crate::script::Summary;
use crate::{Module, SourceFile};

/// A plugin that causes this many restarts within [`STRIKE_MEMORY`] is set aside.
const STRIKES: usize = 3;
const STRIKE_MEMORY: Duration = Duration::from_secs(600);

/// One loaded version of a plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct InstanceId(pub(crate) u32);

impl InstanceId {
    pub(crate) fn handler(self, slot: usize) -> ScriptHandler {
        ScriptHandler(u64::from(self.0) << 32 | slot as u64)
    }

    pub(crate) fn of(handler: ScriptHandler) -> (Self, usize) {
        (Self((handler.0 >> 32) as u32), handler.0 as u32 as usize)
    }
}

pub(crate) struct Record {
    pub(crate) module: Module,
    /// Where each handler listens. A handler keeps its slot across restarts.
    pub(crate) slots: Vec<HookPoint>,
    /// What it has now, if it is of the dialect in which that changes after the load.
    pub(crate) summary: Option<Arc<Summary>>,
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
    strikes: Vec<Instant>,
}

#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) records: BTreeMap<InstanceId, Record>,
    last_id: u32,
}

impl Registry {
    pub(crate) fn add(&mut self, module: Module) -> InstanceId {
        self.last_id += 1;
        let record = Record {
            module,
            slots: Vec::new(),
            summary: None,
            entry: None,
            sources: Vec::new(),
            loaded: false,
            stale: false,
            outage: None,
            strikes: Vec::new(),
        };
        self.records.insert(InstanceId(self.last_id), record);
        InstanceId(self.last_id)
    }

    pub(crate) fn was_used(&self) -> bool {
        self.last_id > 0
    }

    pub(crate) fn name(&self, instance: Option<InstanceId>) -> Arc<str> {
        let record = instance.and_then(|instance| self.records.get(&instance));
        record.map_or_else(|| "a plugin".into(), |record| record.module.id.clone())
    }

    /// Notes that `culprit` forced a restart, and sets it aside if it keeps doing so.
    pub(crate) fn strike(&mut self, culprit: Option<InstanceId>, cause: &str) {
        let plugin = self.name(culprit);
        tracing::error!(plugin = &*plugin, "{cause}; restarting the engine");
        let Some(record) = culprit.and_then(|culprit| self.records.get_mut(&culprit)) else {
            return;
        };
        record
            .strikes
            .retain(|strike| strike.elapsed() < STRIKE_MEMORY);
        record.strikes.push(Instant::now());
        if record.strikes.len() >= STRIKES {
            record.set_aside(format!(
                "it forced {STRIKES} engine restarts (the last time, {cause})"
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
            plugin = &*self.module.id,
            "set aside: {reason}; what it guards is denied"
        );
        self.outage = Some(reason);
    }
}
