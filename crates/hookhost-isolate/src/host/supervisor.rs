//! The thread that keeps a plugin's worker running, until the plugin is let go of or set aside.
//!
//! Each has its own, so that no plugin's messages hold up another's, and because the kernel takes
//! the end of the thread that started a process for the death of its parent.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio::time::timeout;

use super::calls::{Closure, Purpose};
use super::shift::{End, Legacy, Shift};
use super::worker::Worker;
use crate::wire::{Request, Unloaded};

/// A plugin that forces this many restarts within [`RESTART_WINDOW`] is set aside.
const MAX_RESTARTS: usize = 3;
const RESTART_WINDOW: Duration = Duration::from_secs(600);
/// JSON is parsed and dropped by recursion.
const STACK_SIZE: usize = 16 << 20;

/// Gives what hears how the first load went.
pub(super) fn start(
    worker: Arc<Worker>,
) -> Result<oneshot::Receiver<Result<(), Unloaded>>, String> {
    let (sender, first_load) = oneshot::channel();
    let supervise = move || {
        let mut legacy = Legacy {
            transcript: Vec::new(),
            first_load: Some(sender),
        };
        let mut ending = Ending(&worker, Closure::Ended);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let Ok(runtime) = runtime else { return };
        ending.1 = runtime.block_on(async {
            tokio::select! {
                closure = keep_running(&worker, &mut legacy) => closure,
                never = retire(&worker) => match never {},
            }
        });
        runtime.shutdown_background();
    };
    let thread = thread::Builder::new()
        .name("hookhost-worker".into())
        .stack_size(STACK_SIZE);
    (thread.spawn(supervise)).map_err(|cause| format!("its worker has no thread: {cause}"))?;
    Ok(first_load)
}

/// Leaves no caller waiting, however the thread ends.
struct Ending<'a>(&'a Worker, Closure);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        let settled = self.0.calls.lock().close(self.1.clone());
        settled.hand_out();
        self.0.temporary.lock().take();
        self.0.ended.cancel();
    }
}

async fn keep_running(worker: &Arc<Worker>, legacy: &mut Legacy) -> Closure {
    let plugin = &*worker.id;
    let mut restarts = Vec::<Instant>::new();
    let (cause, reason) = loop {
        let cause = match Shift::work(worker, legacy).await {
            End::Asked | End::Gone => return Closure::Ended,
            End::Unloaded(error) => match legacy.first_load.take() {
                Some(waiting) => {
                    worker.temporary.lock().take();
                    let _gave_up = waiting.send(Err(error));
                    return Closure::Ended;
                }
                None => {
                    let cause = error.failure.to_string();
                    break (
                        cause.clone(),
                        format!("it did not load again after a restart: {cause}"),
                    );
                }
            },
            End::Overran => "its worker did not stop a tool that was cancelled".to_owned(),
            End::Fault(cause) => {
                restarts.retain(|restart| restart.elapsed() < RESTART_WINDOW);
                restarts.push(Instant::now());
                cause
            }
        };
        if restarts.len() >= MAX_RESTARTS {
            let reason = format!("it forced {MAX_RESTARTS} restarts (the last time, {cause})");
            break (cause, reason);
        }
        let is_wanted = !worker.released.is_cancelled() && !worker.closing.is_cancelled();
        match is_wanted {
            true => tracing::error!(plugin, "{cause}; restarting it"),
            false => tracing::error!(plugin, "{cause}"),
        }
        let settled = worker.calls.lock().interrupt(&cause);
        settled.hand_out();
        if !is_wanted {
            return Closure::Ended;
        }
    };
    tracing::error!(plugin, "set aside: {reason}; what it guards is denied");
    // The call at fault must not be answered before its plugin counts as set aside.
    let closure = Closure::SetAside(reason);
    let mut calls = worker.calls.lock();
    let settled = [calls.interrupt(&cause), calls.close(closure.clone())];
    drop(calls);
    settled.into_iter().for_each(|it| it.hand_out());
    closure
}

/// Disposes of the plugin once nothing can reach it, and has its process ended.
async fn retire(worker: &Worker) -> std::convert::Infallible {
    worker.released.cancelled().await;
    if worker.calls.lock().is_open() {
        let limits = worker.limits();
        let disposal = worker.ask(&Request::Dispose, Purpose::Task(Some(limits.hook_timeout)));
        if let Err(failure) = disposal.answer().await.value {
            tracing::error!(plugin = &*worker.id, "dispose failed: {failure}");
        }
        worker.disposed.cancel();
        let _cut_short = timeout(limits.shutdown_timeout, worker.drain()).await;
        let _cut_short = timeout(limits.shutdown_timeout, worker.wind_down()).await;
    }
    worker.stop.cancel();
    std::future::pending().await
}
