//! The handle through which any thread reaches the engine.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hookhost_bus::{Payload, Step, Verdict};
use hookhost_runtime::Runtime;
use tokio::time::timeout_at;

use crate::adapter::Adapter;
use crate::config::Config;
use crate::script::{LoadError, Module, Script};

/// A JavaScript engine, from any thread. Clones share it, and it closes when the last is dropped.
#[derive(Clone)]
pub struct Engine {
    pub(crate) runtime: Runtime,
    pub(crate) adapter: Arc<Adapter>,
}

impl Engine {
    /// An engine on a thread of its own. Nothing starts until the first [`load`](Self::load).
    pub fn new(config: Config) -> Self {
        let adapter = Adapter::new(config, None);
        let runtime = Runtime::new(adapter.runtime_config());
        Self { runtime, adapter }
    }

    /// Imports a module and runs its factories.
    ///
    /// # Errors
    /// If either throws or runs past the load deadline. Other plugins are not affected.
    pub async fn load(&self, module: Module) -> Result<Script, LoadError> {
        Script::load(&self.runtime, &self.adapter, module).await
    }

    /// Dispatches on the engine's bus, crossing to its thread once if a script listens and not at
    /// all otherwise. It answers at the deadline even if a plugin blocks that thread.
    #[inline]
    pub async fn dispatch(&self, payload: &mut Payload, steps: Option<&mut Vec<Step>>) -> Verdict {
        self.runtime.dispatch(payload, steps).await
    }

    /// Looks for changed files, so that [`Script::is_stale`] is current and the next load of a
    /// changed module is a new one.
    pub async fn refresh(&self) {
        self.runtime.refresh().await;
    }

    /// Why a file cannot be imported, as far as parsing it tells.
    #[doc(hidden)]
    pub async fn syntax_error(&self, file: PathBuf) -> Option<String> {
        self.runtime.syntax_error(file).await
    }

    /// The files outside `node_modules` that plugins have imported, or tried to.
    #[doc(hidden)]
    pub async fn local_files(&self) -> Vec<PathBuf> {
        self.runtime.local_files().await
    }

    /// Whether [`local_files`](Self::local_files) may have grown since it was last asked.
    #[doc(hidden)]
    pub fn has_new_imports(&self) -> bool {
        self.runtime.has_new_imports()
    }

    /// Serves packages that are installed nowhere above a plugin from this folder's `node_modules`.
    #[doc(hidden)]
    pub async fn add_fallback_root(&self, root: PathBuf) {
        self.runtime.add_fallback_root(root).await;
    }

    /// Waits until the engine has done the work that is ready, and has disposed of the plugins that
    /// were let go of.
    #[doc(hidden)]
    pub async fn flush(&self) {
        self.runtime.flush().await;
    }

    /// Runs `last_work`, then the plugins' `exit` listeners, ends their child processes and `$`
    /// commands, and closes, all within `budget`.
    ///
    /// `last_work` must keep to its `deadlines`, which are in order and within nine tenths of the
    /// budget. Code that is running at one of them is stopped, since it would keep a timer on the
    /// engine's thread from firing.
    #[doc(hidden)]
    pub async fn shutdown(
        &self,
        budget: Duration,
        deadlines: &[Instant],
        last_work: impl Future<Output = ()>,
    ) {
        let end = Instant::now() + budget;
        let children_end = end - budget / 20;
        self.runtime
            .stop_code_at([deadlines, &[children_end]].concat());
        last_work.await;
        let _cut_short = timeout_at(children_end.into(), self.runtime.wind_down(budget / 10)).await;
        self.adapter.config.context.shell().kill_all();
        if timeout_at(end.into(), self.close()).await.is_err() {
            tracing::warn!(
                "a plugin is blocked in a native call; its engine ends when that returns"
            );
        }
    }

    /// Stops all JavaScript, whatever it is doing, and waits for the engine to be gone. A native
    /// call can delay that for ever, so give this a timeout.
    pub async fn close(&self) {
        self.runtime.close().await;
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").finish_non_exhaustive()
    }
}
