//! An engine on the caller's thread.

use std::fmt;
use std::sync::Arc;

use hookhost_bus::{Payload, Step, Verdict};
use hookhost_runtime::LocalRuntime;

use crate::adapter::Adapter;
use crate::{Config, Engine};

/// A JavaScript engine that runs on the thread that made it, while that thread drives it.
///
/// A hook that does not await is a function call. In return, a plugin that blocks in a native call
/// blocks the caller, past any deadline.
pub struct LocalEngine {
    pub(crate) local: LocalRuntime,
    handle: Engine,
}

/// A [`LocalEngine`] was made outside a current-thread Tokio runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "an engine on the caller's thread needs a current-thread Tokio runtime with I/O and timers; \
     use `#[tokio::main(flavor = \"current_thread\")]`, or an engine with its own thread"
)]
#[non_exhaustive]
pub struct WrongRuntime;

impl LocalEngine {
    /// Nothing starts until the first load.
    ///
    /// # Errors
    /// Outside a current-thread runtime, since Deno's tasks must stay on this thread.
    pub fn new(config: Config) -> Result<Self, WrongRuntime> {
        Self::with(Adapter::new(config, None))
    }

    pub(crate) fn with(adapter: Arc<Adapter>) -> Result<Self, WrongRuntime> {
        let (local, runtime) = LocalRuntime::new(adapter.runtime_config()).ok_or(WrongRuntime)?;
        let handle = Engine { runtime, adapter };
        Ok(Self { local, handle })
    }

    /// A handle for loading plugins and for other threads. Its futures finish only while this
    /// engine is driven, as by [`run_until`](Self::run_until).
    pub fn handle(&self) -> &Engine {
        &self.handle
    }

    /// Dispatches on the engine's bus, and drives the engine if a handler awaits.
    #[inline]
    pub async fn dispatch(&self, payload: &mut Payload, steps: Option<&mut Vec<Step>>) -> Verdict {
        self.local.dispatch(payload, steps).await
    }

    /// Drives timers, I/O and events until `future` is done.
    pub async fn run_until<F: Future>(&self, future: F) -> F::Output {
        self.local.run_until(future).await
    }

    /// Does the background work that is ready now, and returns.
    pub async fn pump(&self) {
        self.local.pump().await;
    }
}

impl fmt::Debug for LocalEngine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalEngine").finish_non_exhaustive()
    }
}
