//! A module to load, and the plugin that it becomes.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use hookhost_bus::Plugin;
use hookhost_bus::script::Failure;
use hookhost_modules::SourceFile;
use hookhost_runtime::{Lease, Runtime, Source};
use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::auth::{Auth, Provider};
use crate::instance::Served;
use crate::summary::{Latest, Summary};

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
    /// For a load in another process.
    #[doc(hidden)]
    pub fn new(failure: Failure, missing_packages: Vec<String>, sources: Vec<SourceFile>) -> Self {
        Self {
            failure,
            missing_packages,
            sources,
        }
    }
}

/// A loaded plugin.
///
/// It is disposed of, and its timers stop, once this and every [`Plugin`] made from it are dropped
/// and the last dispatch that used them has ended.
#[derive(Clone)]
pub struct Script {
    pub(crate) lease: Arc<Lease>,
    adapter: Arc<Adapter>,
    /// As it was when the load ended.
    summary: Arc<Summary>,
    latest: Arc<Latest>,
}

impl Script {
    pub(crate) async fn load(
        runtime: &Runtime,
        adapter: &Arc<Adapter>,
        module: Module,
    ) -> Result<Self, LoadError> {
        let settings = json!({
            "options": module.options,
            "toolName": module.tool_name,
            "preferSetup": adapter.config.prefer_setup,
            "skipSetup": adapter.config.skip_setup,
            "apart": adapter.apart.as_ref().map(|it| json!({ "mayChange": it.may_change })),
        });
        let (id, path) = (module.id, module.path);
        let lease = runtime.add(Source { id, path, settings });
        let latest = adapter.summaries.track(lease.instance());
        let failed = |failure, missing_packages| LoadError {
            failure,
            missing_packages,
            sources: lease.sources(),
        };
        let summary = lease.load().await;
        let summary = summary.map_err(|error| failed(error.failure, error.missing_packages))?;
        let summary = serde_json::from_value(summary)
            .map_err(|error| failed(Failure::Broken(error.to_string()), Vec::new()))?;
        Ok(Self {
            lease: Arc::new(lease),
            adapter: adapter.clone(),
            summary: Arc::new(summary),
            latest: Arc::new(latest),
        })
    }

    /// Its handlers and tools, to put on the bus.
    pub fn plugin(&self) -> Plugin {
        let summary = self.summary();
        let mut plugin = Plugin::new(self.lease.id().clone());
        for (point, handler) in self.lease.handlers() {
            if !summary.idle.contains(&point.to_string()) {
                plugin = plugin.on_script(point, handler, self.lease.clone());
            }
        }
        for tool in &summary.tools {
            plugin = plugin.tool(tool.spec(), self.served());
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
        self.lease.sources()
    }

    /// The tools that it takes away from the plugins before it.
    #[doc(hidden)]
    pub fn removed_tools(&self) -> Vec<String> {
        self.summary().removed_tools.clone()
    }

    /// Its `auth` hooks. One whose methods are malformed is logged and left out.
    pub fn auth(&self) -> Vec<Auth> {
        self.summary.auth(&self.served())
    }

    /// Its `provider` hooks.
    pub fn providers(&self) -> Vec<Provider> {
        self.summary.providers(&self.served())
    }

    /// What it exports or returns that has no effect.
    pub fn warnings(&self) -> Vec<String> {
        self.summary().warnings.clone()
    }

    /// Whether the last [`Engine::refresh`](crate::Engine::refresh) found its files changed.
    pub fn is_stale(&self) -> bool {
        self.lease.is_stale()
    }

    /// Why it was set aside, if it was. Its guards then deny, and its other hooks are skipped.
    pub fn outage(&self) -> Option<String> {
        self.lease.outage()
    }

    pub(crate) fn summary(&self) -> Arc<Summary> {
        self.latest.get().unwrap_or_else(|| self.summary.clone())
    }

    fn served(&self) -> Served {
        Served {
            instance: self.lease.clone(),
            desk: self.adapter.desk.clone(),
        }
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script")
            .field("id", self.lease.id())
            .finish_non_exhaustive()
    }
}
