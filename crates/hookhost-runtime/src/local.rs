//! A runtime on the caller's thread.

use std::rc::Rc;
use std::task::Poll;

use hookhost_bus::script::{Answer, PackedCall, ScriptHandler};
use hookhost_bus::{HookPoint, Payload, Step, Verdict};
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::config::Config;
use crate::driver::{Driver, Inbox};
use crate::handle::Runtime;

/// A supervised engine that runs on the thread that made it, while that thread drives it.
pub struct LocalRuntime(Rc<Driver>);

impl LocalRuntime {
    /// Comes with a handle, whose futures finish only while this is driven. `None` outside a
    /// current-thread Tokio runtime, since Deno's tasks must stay on this thread.
    pub fn new(config: Config) -> Option<(Self, Runtime)> {
        let flavor = Handle::try_current().ok()?.runtime_flavor();
        (flavor == RuntimeFlavor::CurrentThread).then(|| {
            let inbox = Inbox::new(config, false);
            (Self(Driver::new(inbox.clone())), Runtime::with(inbox))
        })
    }

    /// Dispatches on the bus, and drives the engine if a handler awaits.
    #[inline]
    pub fn dispatch(
        &self,
        payload: &mut Payload,
        steps: Option<&mut Vec<Step>>,
    ) -> impl Future<Output = Verdict> {
        self.0.run_until(self.0.dispatch(payload, steps, None))
    }

    /// Makes one call of a dispatch that runs in another process. If the function awaits, the
    /// engine must be driven meanwhile.
    pub async fn call(
        &self,
        call: PackedCall<'_>,
        find: impl FnOnce(&HookPoint, ScriptHandler) -> Option<ScriptHandler>,
    ) -> Answer {
        self.0.call(call, find).await
    }

    /// Drives timers, I/O and events until `future` is done.
    pub fn run_until<F: Future>(&self, future: F) -> impl Future<Output = F::Output> {
        self.0.run_until(future)
    }

    /// Does the background work that is ready now, and returns.
    pub async fn pump(&self) {
        // Yielding lets Tokio see which timers and sockets are ready.
        tokio::task::yield_now().await;
        let _closed = std::future::poll_fn(|cx| Poll::Ready(self.0.poll(cx))).await;
    }
}

impl Drop for LocalRuntime {
    fn drop(&mut self) {
        self.0.close();
    }
}
