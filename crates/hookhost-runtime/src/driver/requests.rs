//! Asks the engine's thread for something, and answers in its place if it stalls or is lost.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures::FutureExt;
use hookhost_bus::script::Failure;
use serde_json::Value;
use tokio::sync::oneshot;

use super::{Driver, Inbox, Task, Ticket};
use crate::ids::{InstanceId, PluginCall};
use crate::vm::calls::Stop;
use crate::watchdog;

/// Tells the engine when the caller has stopped waiting.
struct CancelOnDrop(Arc<Ticket>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
    }
}

impl Inbox {
    pub(crate) async fn task(&self, instance: InstanceId, task: Task) -> Result<Value, Failure> {
        let timeout = task.timeout;
        let job = move |driver: Rc<Driver>, ticket: Arc<Ticket>| async move {
            driver.task(instance, &task, Some(&ticket)).await
        };
        Ok(self.ask(timeout, job).await??)
    }

    pub(crate) async fn ask_again_if_lost<J, F>(
        &self,
        timeout: Option<Duration>,
        job: impl Fn() -> J,
    ) -> Result<F::Output, Failure>
    where
        J: FnOnce(Rc<Driver>, Arc<Ticket>) -> F + Send + 'static,
        F: Future<Output: Send> + 'static,
    {
        for _ in 0..2 {
            match self.ask(timeout, job()).await {
                Err(Stop::Lost) => {}
                answer => return Ok(answer?),
            }
        }
        Ok(self.ask(timeout, job()).await?)
    }

    /// Runs a job on the engine's thread. If that thread stalls, this answers in its place: when the
    /// job's own call is `timeout` old, or after waiting for as long as a load may take.
    async fn ask<J, F>(&self, timeout: Option<Duration>, job: J) -> Result<F::Output, Stop>
    where
        J: FnOnce(Rc<Driver>, Arc<Ticket>) -> F + Send + 'static,
        F: Future<Output: Send> + 'static,
    {
        let ticket = CancelOnDrop(Arc::default());
        let (reply, answer) = oneshot::channel();
        let mut health = self.control.health.subscribe();
        let theirs = ticket.0.clone();
        self.post(Box::new(move |driver| {
            theirs.thread.store(driver.thread + 1, Ordering::Release);
            job(driver, theirs)
                .map(|output| drop(reply.send(output)))
                .boxed_local()
        }));

        let closed = || Stop::from(Failure::Broken("the host has shut down".into()));
        let unanswered = async {
            let mut stalled_since = None;
            loop {
                let now = *health.borrow_and_update();
                let thread = ticket.0.thread.load(Ordering::Acquire);
                if now.closed {
                    return closed();
                } else if thread != 0 && thread <= now.abandoned {
                    let own = ticket.0.call.lock().map(|(own, _)| (thread, own));
                    return match now.crash {
                        Some((_, culprit)) if now.crash == own => {
                            self.crash_failure(culprit).into()
                        }
                        _ => Stop::Lost,
                    };
                } else if !now.stalled {
                    stalled_since = None;
                    let _never_dropped = health.changed().await;
                    continue;
                }
                let since = *stalled_since.get_or_insert_with(Instant::now);
                if let Some(failure) = self.stall_failure(&ticket.0, now.suspect, since, timeout) {
                    return failure.into();
                }
                tokio::time::sleep(watchdog::TICK).await;
            }
        };
        tokio::select! {
            biased;
            answer = answer => answer.map_err(|_| if self.control.closing.load(Ordering::Acquire) { closed() } else { Stop::Lost }),
            stop = unanswered => Err(stop),
        }
    }

    fn crash_failure(&self, culprit: PluginCall) -> Failure {
        let by = self.control.registry.lock().name(Some(culprit.instance));
        let cause = format!("{by} made the engine panic");
        Failure::Blocked { by, cause }
    }

    fn stall_failure(
        &self,
        ticket: &Ticket,
        suspect: Option<PluginCall>,
        since: Instant,
        timeout: Option<Duration>,
    ) -> Option<Failure> {
        let own = ticket
            .call
            .lock()
            .filter(|(own, _)| suspect.is_none_or(|suspect| suspect.call == own.call));
        let (culprit, waited) = match own {
            Some((own, started)) => (
                Some(own),
                timeout.filter(|timeout| started.elapsed() >= *timeout)?,
            ),
            None => (
                suspect,
                Some(self.control.limits().load_timeout)
                    .filter(|limit| since.elapsed() >= *limit)?,
            ),
        };
        let by = self
            .control
            .registry
            .lock()
            .name(culprit.map(|owner| owner.instance));
        let cause = format!("{by} timed out after {waited:?} in a call that blocks the engine");
        Some(Failure::Blocked { by, cause })
    }
}
