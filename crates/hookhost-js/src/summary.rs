//! What a plugin turned out to have.

use std::collections::BTreeMap;
use std::sync::Arc;

use hookhost_bus::tools::ToolSpec;
use hookhost_runtime::InstanceId;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::auth::{Auth, AuthSummary, Provider};
use crate::instance::Served;

/// What the `load` task of `js/adapter/load.js` reports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[allow(missing_docs, reason = "`Script` has a method for each")]
pub struct Summary {
    pub entry_point: Option<String>,
    pub hooks: Vec<String>,
    pub tools: Vec<ToolSummary>,
    pub auth: Vec<Value>,
    pub providers: Vec<String>,
    pub warnings: Vec<String>,
    pub exports_nothing: bool,
    pub dead_hooks: Vec<String>,
    pub unserved: Vec<String>,
    pub removed_tools: Vec<String>,
    /// The hooks whose every registration was disposed of.
    pub idle: Vec<String>,
}

/// A tool as `js/tools/tools.js` describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSummary {
    name: String,
    description: String,
    parameters: Value,
}

impl ToolSummary {
    /// What the model is told.
    pub fn spec(&self) -> ToolSpec {
        ToolSpec::new(&self.name, &self.description, self.parameters.clone())
    }
}

impl Summary {
    /// The `auth` hooks of `plugin`. One whose methods are malformed is logged and left out.
    pub fn auth(&self, plugin: &Served) -> Vec<Auth> {
        let hooks = self.auth.iter().enumerate().filter_map(|(index, summary)| {
            let summary = AuthSummary::deserialize(summary).inspect_err(|error| {
                let plugin = plugin.id();
                tracing::warn!(plugin, "its auth hook cannot be used: {error}");
            });
            Some(Auth {
                plugin: plugin.clone(),
                index,
                summary: summary.ok()?,
            })
        });
        hooks.collect()
    }

    /// The `provider` hooks of `plugin`.
    pub fn providers(&self, plugin: &Served) -> Vec<Provider> {
        let hook = |(index, id)| Provider {
            plugin: plugin.clone(),
            index,
            id,
        };
        (self.providers.iter().cloned().enumerate().map(hook)).collect()
    }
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
