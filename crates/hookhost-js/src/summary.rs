//! What a plugin turned out to have.

use std::collections::BTreeMap;
use std::sync::Arc;

use hookhost_runtime::InstanceId;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use crate::tools::ToolSummary;

/// What the `load` task of `js/adapter/load.js` reports.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Summary {
    pub(crate) entry_point: Option<String>,
    pub(crate) hooks: Vec<String>,
    pub(crate) tools: Vec<ToolSummary>,
    pub(crate) auth: Vec<Value>,
    pub(crate) providers: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) exports_nothing: bool,
    pub(crate) dead_hooks: Vec<String>,
    pub(crate) unserved: Vec<String>,
    pub(crate) removed_tools: Vec<String>,
    /// The hooks whose every registration was disposed of.
    pub(crate) idle: Vec<String>,
}

/// What each plugin has now, if it is of the dialect in which that changes after the load.
#[derive(Clone, Default)]
pub(crate) struct Summaries(Arc<Mutex<BTreeMap<InstanceId, Option<Arc<Summary>>>>>);

/// One plugin's place in the [`Summaries`], until this is dropped.
pub(crate) struct Latest(Summaries, InstanceId);

impl Summaries {
    pub(crate) fn track(&self, instance: InstanceId) -> Latest {
        self.0.lock().insert(instance, None);
        Latest(self.clone(), instance)
    }

    pub(crate) fn replace(&self, instance: InstanceId, summary: Summary) {
        if let Some(latest) = self.0.lock().get_mut(&instance) {
            *latest = Some(Arc::new(summary));
        }
    }
}

impl Latest {
    pub(crate) fn get(&self) -> Option<Arc<Summary>> {
        self.0.0.lock().get(&self.1)?.clone()
    }
}

impl Drop for Latest {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}
