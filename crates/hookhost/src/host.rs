//! The host: what an agent talks to.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookhost_bus::hooks::Event;
use hookhost_bus::tools::{ToolError, ToolOutput, ToolRequest, ToolSpec};
use hookhost_bus::{HookKind, Limits, Payload, Step, Verdict};
use hookhost_discovery::{IsolationNote, Skipped};
use serde_json::Value;

use crate::core::Core;
use crate::reload::Occasion;
use crate::{Builder, Error, Installation, PluginReport, Reload};

/// A project's plugins, from any thread. Clones share them.
///
/// It needs a Tokio runtime with timers. Call [`shutdown`](Self::shutdown) at the end: dropping the
/// last clone stops the plugins too, but at once, without their queued events or `dispose` hooks.
#[derive(Clone)]
pub struct Host(pub(crate) Arc<Core>);

impl Host {
    /// Sets up a host for an agent that works in `directory`.
    pub fn builder(directory: impl Into<PathBuf>) -> Builder {
        Builder::new(directory.into())
    }

    /// Passes a hook through the plugins, which may change it, and gives their verdict.
    ///
    /// A plugin's failure is never an error here: where it matters, it is a deny. Dropping the future
    /// is safe. An event is handled as by [`emit`](Self::emit), and `dispose` runs only once.
    #[inline]
    pub async fn dispatch(&self, hook: &mut impl AsMut<Payload>) -> Verdict {
        self.run(hook.as_mut(), None).await
    }

    /// Like [`dispatch`](Self::dispatch), and also tells what each handler did. This is slower.
    pub async fn trace(&self, hook: &mut impl AsMut<Payload>) -> (Verdict, Vec<Step>) {
        let mut steps = Vec::new();
        (self.run(hook.as_mut(), Some(&mut steps)).await, steps)
    }

    #[inline]
    pub(crate) async fn run(
        &self,
        payload: &mut Payload,
        steps: Option<&mut Vec<Step>>,
    ) -> Verdict {
        if payload.downcast_ref().is_some_and(starts_session) {
            Box::pin(self.0.reload_if_changed(Occasion::FreshStart)).await;
        } else if payload.kind() == HookKind::Dispose {
            Box::pin(self.0.dispose()).await;
            return Verdict::none();
        }
        self.0.dispatch(payload, steps).await
    }

    /// Queues an event. This waits only while the queue is full, and, when a new session is created,
    /// for plugins that were edited to be reloaded.
    pub async fn emit(&self, mut event: Event) {
        let _queued = self.dispatch(&mut event).await;
    }

    /// Waits until no event is queued or being handled.
    pub async fn settle(&self) {
        self.0.bus.settle().await;
    }

    /// Like [`settle`](Self::settle), but passes over the events of other sessions.
    #[doc(hidden)]
    pub async fn settle_session(&self, id: &str) {
        self.0.bus.settle_session(id).await;
    }

    /// Waits until the plugins have done the work that is ready, which no handler may be awaiting.
    #[doc(hidden)]
    pub async fn flush(&self) {
        self.0.scripts.flush().await;
    }

    /// Whether any plugin could hear this hook. If not, the agent can skip building its payload.
    /// `session.created` should be emitted all the same, since it brings in new plugins.
    #[inline]
    pub fn listens(&self, kind: HookKind) -> bool {
        self.0.bus.listens(kind)
    }

    /// Every plugin in load order, running or not, with its counters.
    pub fn plugins(&self) -> Vec<PluginReport> {
        self.0.reports()
    }

    /// What the user should know, a line each: plugins and configs that are off, or that do not run
    /// as they are on disk. A line stays for as long as it is true, so show those that are new.
    pub fn notices(&self) -> Vec<String> {
        self.0.notices()
    }

    /// The notices of guards that left before the latest session began, for older sessions.
    #[doc(hidden)]
    pub fn earlier_departures(&self) -> Vec<String> {
        self.0.news.lock().earlier_departures()
    }

    /// The one of the notices that says what waits for approval in a pinned project.
    #[doc(hidden)]
    pub fn pin_notice(&self) -> Option<String> {
        let generation = self.0.generation();
        crate::notices::about_drift(&generation.drift, &generation.plan)
    }

    /// What the user should know about the keys of `isolate`.
    #[doc(hidden)]
    pub fn isolation_notes(&self) -> Vec<IsolationNote> {
        self.0.generation().plan.isolation_notes.clone()
    }

    /// The variables that configs read through `{env:NAME}`.
    #[doc(hidden)]
    pub fn config_variables(&self) -> BTreeSet<String> {
        self.0.generation().plan.variables.clone()
    }

    /// Whether this plugin is the administrator's, whose denials the user cannot lift.
    #[doc(hidden)]
    pub fn is_mandatory(&self, plugin: &str) -> bool {
        self.0.is_mandatory(plugin)
    }

    /// A number that changes whenever plugins may have been loaded.
    #[doc(hidden)]
    pub fn loads(&self) -> u64 {
        self.0.loads.load(std::sync::atomic::Ordering::Acquire)
    }

    /// What plugins are handed.
    #[doc(hidden)]
    pub fn context(&self) -> &hookhost_context::Context {
        &self.0.context
    }

    /// What discovery found and left out.
    pub fn skipped(&self) -> Vec<Skipped> {
        self.0.generation().plan.skipped.clone()
    }

    /// The files and folders whose change can alter the plugins: configs, plugin folders, local
    /// plugins and what they import. Many do not exist. This is for a watcher of your own.
    pub fn watched_paths(&self) -> Vec<PathBuf> {
        self.0
            .generation()
            .stamps
            .paths()
            .map(Path::to_owned)
            .collect()
    }

    /// OpenCode's config files merged into one object, to pass through the `config` hook.
    pub fn config(&self) -> Value {
        self.0.generation().plan.config.clone()
    }

    /// The real path of the directory that the agent works in.
    pub fn directory(&self) -> &Path {
        self.0.context.directory()
    }

    /// The deadlines and size limits in force.
    pub fn limits(&self) -> Limits {
        self.0.options.limits
    }

    /// The custom tools to offer to the model.
    pub fn tools(&self) -> Vec<ToolSpec> {
        self.0.tools().into_iter().map(|(spec, _)| spec).collect()
    }

    /// Runs a custom tool, with no deadline and no hook. [`run_tool`](Self::run_tool) adds the hooks.
    ///
    /// # Errors
    /// If there is no such tool, the arguments do not fit it, it fails or it is cancelled.
    pub async fn call_tool(&self, request: ToolRequest) -> Result<ToolOutput, ToolError> {
        let tool = self
            .0
            .tools()
            .into_iter()
            .find(|(spec, _)| spec.name == request.tool);
        let (_, tool) = tool.ok_or_else(|| ToolError::Unknown(request.tool.clone()))?;
        tool.call(request).await
    }

    /// Picks up added, changed and removed plugins, and tries failed ones again.
    ///
    /// The swap is one step, so no dispatch runs without a guard. Unchanged plugins keep their
    /// state, and a plugin whose edit does not load keeps its last good version.
    ///
    /// # Errors
    /// If a config is broken. The plugins then stay as they were or, with
    /// [guards remembered](Builder::remember_guards), are reloaded from its last good version.
    pub async fn reload(&self) -> Result<Reload, Error> {
        self.0.reload().await
    }

    /// Like [`reload`](Self::reload), but only if a file that matters was touched. Finding that out
    /// is cheap enough to do before every dispatch. With [guards remembered](Builder::remember_guards),
    /// a deleted guard stays, and an edit that takes over five seconds to load is not waited for.
    ///
    /// # Errors
    /// For as long as a config is broken. Its plugins then stay as they were, so it is safe to go
    /// on dispatching, and [`notices`](Self::notices) has the cause.
    pub async fn refresh(&self) -> Result<Option<Reload>, Error> {
        self.0.refresh().await
    }

    /// Resolves the npm plugin `name`, or all of them, afresh, and reloads. Each new version is an
    /// `installation.updated` event, which `install.onUpdate` hears. A `hookhost.lock` that pins the
    /// plugin is moved with it.
    ///
    /// # Errors
    /// If a config is broken or no npm plugin has that name.
    pub async fn update(&self, name: Option<&str>) -> Result<Vec<Installation>, Error> {
        self.0.update(name).await
    }

    /// Lets events and started commands finish, runs `dispose`, ends the plugins' children and stops
    /// the engine, all within the shutdown deadline. Afterwards JavaScript guards deny.
    pub async fn shutdown(&self) {
        self.0.shutdown().await;
    }
}

/// A subagent's session is part of the one that started it.
fn starts_session(event: &Event) -> bool {
    event.name() == "session.created" && event.properties()["info"]["parentID"].is_null()
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host")
            .field("directory", &self.directory())
            .finish_non_exhaustive()
    }
}
