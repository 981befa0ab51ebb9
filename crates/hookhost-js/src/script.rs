//! A module to load, and the plugin that it becomes.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use futures::FutureExt;
use hookhost_bus::Plugin;
use hookhost_bus::script::Failure;
use serde::Deserialize;
use serde_json::Value;

use crate::SourceFile;
use crate::auth::{Auth, AuthSummary, Provider};
use crate::registry::{InstanceId, Record};
use crate::shared::Shared;
use crate::tools::{ScriptTool, ToolSummary};

/// A JavaScript or TypeScript file to load as a plugin.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Module {
    /// The name that verdicts and logs give the plugin.
    pub id: Arc<str>,
    /// The entry file.
    pub path: PathBuf,
    /// The second argument of its factories.
    pub options: Option<Value>,
    /// Makes this a tool file: its default export is a tool of this name, and any other export `x`
    /// is the tool `<name>_x`.
    pub tool_name: Option<String>,
}

impl Module {
    /// A plugin without options.
    pub fn new(id: impl Into<Arc<str>>, path: impl Into<PathBuf>) -> Self {
        Self {
            id: id.into(),
            path: path.into(),
            options: None,
            tool_name: None,
        }
    }
}

/// Why a module did not load.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{failure}")]
#[non_exhaustive]
pub struct LoadError {
    /// What went wrong, and on which line if that is known.
    pub failure: Failure,
    /// Packages that it imports and that are not installed.
    pub missing_packages: Vec<String>,
    /// The local files that were read for it.
    #[doc(hidden)]
    pub sources: Vec<SourceFile>,
}

impl LoadError {
    pub(crate) fn new(failure: Failure, missing_packages: Vec<String>) -> Self {
        Self {
            failure,
            missing_packages,
            sources: Vec::new(),
        }
    }
}

/// What the `load` task of `js/host/load.js` reports.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Summary {
    entry_point: Option<String>,
    hooks: Vec<String>,
    tools: Vec<ToolSummary>,
    auth: Vec<Value>,
    providers: Vec<String>,
    warnings: Vec<String>,
    exports_nothing: bool,
    dead_hooks: Vec<String>,
    unserved: Vec<String>,
    removed_tools: Vec<String>,
    /// The hooks whose every registration was disposed of.
    idle: Vec<String>,
}

/// A loaded plugin.
///
/// It is disposed of, and its timers stop, once this and every [`Plugin`] made from it are dropped
/// and the last dispatch that used them has ended.
#[derive(Clone)]
pub struct Script {
    lease: Arc<Lease>,
    summary: Arc<Summary>,
}

/// Keeps a plugin loaded.
pub(crate) struct Lease {
    pub(crate) shared: Arc<Shared>,
    pub(crate) instance: InstanceId,
    pub(crate) id: Arc<str>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (instance, retiring) = (self.instance, self.shared.retiring.enter());
        self.shared.post(Box::new(move |driver| {
            async move {
                driver.retire(instance).await;
                drop(retiring);
            }
            .boxed_local()
        }));
    }
}

impl Script {
    pub(crate) fn pending(shared: &Arc<Shared>, module: Module) -> Self {
        let id = module.id.clone();
        let instance = shared.registry.lock().add(module);
        Self {
            lease: Arc::new(Lease {
                shared: shared.clone(),
                instance,
                id,
            }),
            summary: Arc::default(),
        }
    }

    pub(crate) fn loaded(self, summary: Summary) -> Self {
        Self {
            summary: Arc::new(summary),
            ..self
        }
    }

    pub(crate) fn instance(&self) -> InstanceId {
        self.lease.instance
    }

    /// Its handlers and tools, to put on the bus.
    pub fn plugin(&self) -> Plugin {
        let summary = self.summary();
        let slots = self.record(|record| record.slots.clone());
        let mut plugin = Plugin::new(self.lease.id.clone());
        for (slot, point) in slots.into_iter().enumerate() {
            if summary.idle.iter().any(|idle| *idle == point.to_string()) {
                continue;
            }
            plugin = plugin.on_script(point, self.instance().handler(slot), self.lease.clone());
        }
        for tool in &summary.tools {
            plugin = plugin.tool(tool.spec(), ScriptTool(self.lease.clone()));
        }
        plugin
    }

    /// Its hooks, named as it wrote them, with `tool`, `auth` and `provider` among them.
    pub fn hooks(&self) -> Vec<String> {
        self.summary().hooks.clone()
    }

    /// Which member of its default export ran: `server`, `setup` or `effect`. A module of plain
    /// functions has none.
    #[doc(hidden)]
    pub fn entry_point(&self) -> Option<String> {
        self.summary().entry_point.clone()
    }

    /// What it registered through `setup` or `effect` that this host never runs.
    #[doc(hidden)]
    pub fn unserved(&self) -> Vec<String> {
        self.summary().unserved.clone()
    }

    /// Whether its module has no export that is a plugin or, in a tool file, a tool.
    #[doc(hidden)]
    pub fn exports_nothing(&self) -> bool {
        self.summary.exports_nothing
    }

    /// Those of its [`warnings`](Self::warnings) that are about a key which is no working hook.
    #[doc(hidden)]
    pub fn dead_hooks(&self) -> Vec<String> {
        self.summary.dead_hooks.clone()
    }

    /// The local files that it was loaded from, its own first, and those that its hooks had imported
    /// by the last refresh. A package has none.
    #[doc(hidden)]
    pub fn sources(&self) -> Vec<SourceFile> {
        self.record(|record| record.sources.clone())
    }

    /// The tools that it takes away from the plugins before it.
    #[doc(hidden)]
    pub fn removed_tools(&self) -> Vec<String> {
        self.summary().removed_tools.clone()
    }

    /// Its `auth` hooks. One whose methods are malformed is logged and left out.
    pub fn auth(&self) -> Vec<Auth> {
        let hooks = self
            .summary
            .auth
            .iter()
            .enumerate()
            .filter_map(|(index, summary)| {
                let summary = AuthSummary::deserialize(summary).inspect_err(|error| {
                    tracing::warn!(
                        plugin = &*self.lease.id,
                        "its auth hook cannot be used: {error}"
                    );
                });
                Some(Auth {
                    lease: self.lease.clone(),
                    index,
                    summary: summary.ok()?,
                })
            });
        hooks.collect()
    }

    /// Its `provider` hooks.
    pub fn providers(&self) -> Vec<Provider> {
        let hooks = self.summary.providers.iter().cloned().enumerate();
        hooks
            .map(|(index, id)| Provider {
                lease: self.lease.clone(),
                index,
                id,
            })
            .collect()
    }

    /// What it exports or returns that has no effect.
    pub fn warnings(&self) -> Vec<String> {
        self.summary().warnings.clone()
    }

    /// Whether the last [`Engine::refresh`](crate::Engine::refresh) found its files changed.
    pub fn is_stale(&self) -> bool {
        self.record(|record| record.stale)
    }

    /// Why it was set aside, if it was. Its guards then deny, and its other hooks are skipped.
    pub fn outage(&self) -> Option<String> {
        self.record(|record| record.outage.clone())
    }

    fn summary(&self) -> Arc<Summary> {
        let latest = self.record(|record| record.summary.clone());
        latest.unwrap_or_else(|| self.summary.clone())
    }

    fn record<T: Default>(&self, read: impl FnOnce(&Record) -> T) -> T {
        self.lease
            .shared
            .registry
            .lock()
            .records
            .get(&self.instance())
            .map(read)
            .unwrap_or_default()
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script")
            .field("id", &self.lease.id)
            .finish_non_exhaustive()
    }
}
