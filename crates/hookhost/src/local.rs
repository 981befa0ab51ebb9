//! A host whose engine runs on the caller's thread.

use std::convert::Infallible;
use std::time::SystemTime;

use hookhost_bus::hooks::Event;
use hookhost_bus::tools::{ToolError, ToolOutput, ToolRequest, ToolSpec};
use hookhost_bus::{BoxError, HookKind, Payload, Step, Verdict};
use hookhost_js::LocalEngine;

use crate::core::Core;
use crate::scripts::NoEngine;
use crate::scripts::engine::{Engines, config};
use crate::{Builder, Error, Host, PluginReport, Reload, ToolRun};

/// A project's plugins, run on the thread that built them. A hook that does not await is a function
/// call, with no thread crossing.
///
/// Timers, I/O and events make progress only while this host is driven: during one of its own
/// futures, under [`run_until`](Self::run_until) or [`drive`](Self::drive), or on a
/// [`pump`](Self::pump).
///
/// Deadlines stop JavaScript, but not a blocking native call such as `execSync`. That blocks this
/// thread until it returns; a [`Host`] answers in spite of it.
#[derive(Debug)]
pub struct LocalHost {
    host: Host,
    engine: LocalEngine,
}

impl Builder {
    /// Like [`build`](Self::build), with the engine on this thread.
    ///
    /// # Errors
    /// As for `build`, or outside a current-thread Tokio runtime.
    pub async fn build_local(self) -> Result<LocalHost, Error> {
        let (began, plan) = (SystemTime::now(), self.first_plan()?);
        let mut local = None;
        let core = Core::new(self, &plan, |builder, bus, context, core| {
            let config = config(builder, bus, context, core);
            local = LocalEngine::new(config.clone()).ok();
            match &local {
                Some(local) => Box::new(Engines::new(local.handle().clone(), builder, config)),
                None => Box::new(NoEngine(bus.clone(), "this runtime cannot drive an engine")),
            }
        });
        let engine = local.ok_or(Error::WrongRuntime)?;
        engine.run_until(core.start(plan, began)).await?;
        Ok(LocalHost {
            host: Host(core),
            engine,
        })
    }
}

impl LocalHost {
    /// See [`Host::dispatch`].
    #[inline]
    pub async fn dispatch(&self, hook: &mut impl AsMut<Payload>) -> Verdict {
        self.run(hook.as_mut(), None).await
    }

    /// See [`Host::trace`].
    pub async fn trace(&self, hook: &mut impl AsMut<Payload>) -> (Verdict, Vec<Step>) {
        let mut steps = Vec::new();
        (self.run(hook.as_mut(), Some(&mut steps)).await, steps)
    }

    #[inline]
    async fn run(&self, payload: &mut Payload, steps: Option<&mut Vec<Step>>) -> Verdict {
        if self.host.0.bus.needs_engine(payload.kind()) && payload.kind() != HookKind::Dispose {
            self.engine.dispatch(payload, steps).await
        } else {
            self.run_until(self.host.run(payload, steps)).await
        }
    }

    /// See [`Host::emit`].
    pub async fn emit(&self, event: Event) {
        self.run_until(self.host.emit(event)).await;
    }

    /// See [`Host::settle`].
    pub async fn settle(&self) {
        self.run_until(self.host.settle()).await;
    }

    /// See [`Host::listens`].
    #[inline]
    pub fn listens(&self, kind: HookKind) -> bool {
        self.host.listens(kind)
    }

    /// See [`Host::plugins`].
    pub fn plugins(&self) -> Vec<PluginReport> {
        self.host.plugins()
    }

    /// See [`Host::tools`].
    pub fn tools(&self) -> Vec<ToolSpec> {
        self.host.tools()
    }

    /// See [`Host::call_tool`].
    ///
    /// # Errors
    /// As there.
    pub async fn call_tool(&self, request: ToolRequest) -> Result<ToolOutput, ToolError> {
        self.run_until(self.host.call_tool(request)).await
    }

    /// See [`Host::run_tool`].
    pub async fn run_tool(&self, request: ToolRequest) -> ToolRun {
        self.run_until(self.host.run_tool(request)).await
    }

    /// See [`Host::run_own_tool`].
    pub async fn run_own_tool<F>(
        &self,
        request: ToolRequest,
        tool: impl FnOnce(ToolRequest) -> F,
    ) -> ToolRun
    where
        F: Future<Output = Result<ToolOutput, BoxError>>,
    {
        self.run_until(self.host.run_own_tool(request, tool)).await
    }

    /// See [`Host::reload`].
    ///
    /// # Errors
    /// As there.
    pub async fn reload(&self) -> Result<Reload, Error> {
        self.run_until(self.host.reload()).await
    }

    /// See [`Host::refresh`].
    ///
    /// # Errors
    /// As there.
    pub async fn refresh(&self) -> Result<Option<Reload>, Error> {
        self.run_until(self.host.refresh()).await
    }

    /// See [`Host::shutdown`].
    pub async fn shutdown(&self) {
        self.run_until(self.host.shutdown()).await;
    }

    /// The same plugins as a [`Host`], for its other methods, for other threads, and for handlers
    /// and clients that dispatch in turn. Its futures finish only while this host is driven.
    pub fn handle(&self) -> &Host {
        &self.host
    }

    /// Drives the plugins until `future` is done.
    #[inline]
    pub async fn run_until<F: Future>(&self, future: F) -> F::Output {
        self.engine.run_until(future).await
    }

    /// Drives the plugins for as long as it is polled, as a branch of `select!`.
    pub async fn drive(&self) -> Infallible {
        self.run_until(std::future::pending()).await
    }

    /// Does the plugins' background work that is ready now, and returns.
    pub async fn pump(&self) {
        self.engine.pump().await;
    }
}
