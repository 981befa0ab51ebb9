//! Calling a Rust handler.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use futures::FutureExt;

use crate::plugin::Callee;
use crate::script::Failure;
use crate::{BoxError, Payload, Verdict, within_handler};

pub(crate) async fn call_native(
    callee: &Callee,
    payload: &mut Payload,
    timeout: Duration,
) -> Result<Verdict, Failure> {
    match callee {
        Callee::Sync(handler) => call_sync(&**handler, payload),
        Callee::Async(handler) => {
            let mut call = pin!(within_handler(handler.handle(payload)));
            // The timer is set up only if the handler really waits, and inside the panic guard
            // because Tokio panics when the runtime has no timers.
            let limited = async {
                match futures::poll!(&mut call) {
                    Poll::Ready(result) => Ok(result),
                    Poll::Pending => tokio::time::timeout(timeout, call).await,
                }
            };
            match AssertUnwindSafe(limited).catch_unwind().await {
                Ok(Ok(result)) => result.map_err(failed),
                Ok(Err(_elapsed)) => Err(Failure::TimedOut(timeout)),
                Err(panic) => Err(panicked(&*panic)),
            }
        }
        Callee::Script { .. } | Callee::Remote(..) => {
            Err(Failure::Broken("it needs its script engine".into()))
        }
    }
}

#[inline(always)]
pub(super) fn call_sync(
    handler: &dyn Fn(&mut Payload) -> Result<Verdict, BoxError>,
    payload: &mut Payload,
) -> Result<Verdict, Failure> {
    match catch_unwind(AssertUnwindSafe(|| handler(payload))) {
        Ok(result) => result.map_err(failed),
        Err(panic) => Err(panicked(&*panic)),
    }
}

/// Rust says no with a verdict, so an error is one that `?` passed on.
#[cold]
fn failed(error: BoxError) -> Failure {
    Failure::Mistake {
        message: error.to_string(),
        location: None,
    }
}

#[cold]
fn panicked(panic: &(dyn Any + Send)) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    Failure::Broken(format!("it panicked: {}", text.unwrap_or("no message")))
}
