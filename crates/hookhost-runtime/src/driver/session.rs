//! A dispatch on the engine's thread.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Instant;

use hookhost_bus::script::{Answer, Call, Failure, PackedCall, ScriptHandler, Session};
use hookhost_bus::{HookPoint, Object, Payload, Step, Verdict};
use parking_lot::Mutex;
use serde_json::Value;

use super::Driver;
use crate::ids::{InstanceId, PluginCall};
use crate::values::json;
use crate::vm::calls::Stop;
use crate::vm::{Live, Started};

/// How often a dispatch is tried when restarts that others cause keep cutting it off.
const ATTEMPTS: usize = 4;

/// Lets a caller on another thread see how far its job has come, should the engine stall.
#[derive(Default)]
pub(crate) struct Ticket {
    /// One more than the number of the thread that took the job, or zero while it waits.
    pub(crate) thread: AtomicU32,
    /// The caller has gone, so no more of its handlers are called.
    pub(crate) cancelled: AtomicBool,
    /// The call that the job waits for, and when that began.
    pub(crate) call: Mutex<Option<(PluginCall, Instant)>>,
}

impl Ticket {
    pub(super) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

impl Driver {
    pub(crate) async fn dispatch(
        &self,
        payload: &mut Payload,
        mut steps: Option<&mut Vec<Step>>,
        ticket: Option<&Ticket>,
    ) -> Verdict {
        let mut attempts = 1..=ATTEMPTS;
        loop {
            let mut unready = None;
            self.start_events();
            while self.recovering.get() && unready.is_none() && !self.closed.get() {
                unready = Box::pin(self.ready()).await.err();
                self.start_events();
            }
            let mut attempt = Attempt {
                original: Some(payload.clone()),
                payload,
            };
            let mut session = EngineSession {
                driver: self,
                ticket,
                original: &mut attempt.original,
                live: Live::default(),
                last: None,
                unready,
                lost: false,
            };
            let verdict = self
                .control
                .config
                .bus
                .dispatch_in(&mut session, attempt.payload, steps.as_deref_mut())
                .await;
            if !session.lost || self.must_close() || attempts.next() == Some(ATTEMPTS) {
                attempt.original = None;
                return verdict;
            }
            if let Some(steps) = &mut steps {
                steps.clear();
            }
        }
    }

    /// Makes one call of a dispatch that runs in another process.
    pub(crate) async fn call(
        &self,
        call: PackedCall<'_>,
        find: impl FnOnce(&HookPoint, ScriptHandler) -> Option<ScriptHandler>,
    ) -> Answer {
        let mut session = EngineSession {
            driver: self,
            ticket: None,
            original: &mut None,
            live: Live::default(),
            last: None,
            unready: None,
            lost: false,
        };
        call.make(&mut session, find).await
    }
}

/// Puts the payload back as it was if a dispatch is dropped or tried again.
struct Attempt<'a> {
    payload: &'a mut Payload,
    original: Option<Payload>,
}

impl Drop for Attempt<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(original) = self.original.take() {
            *self.payload = original;
        }
    }
}

struct EngineSession<'a> {
    driver: &'a Driver,
    ticket: Option<&'a Ticket>,
    original: &'a mut Option<Payload>,
    live: Live,
    /// The last call, and the engine generation that it and `live` belong to.
    last: Option<(PluginCall, u32)>,
    /// Waiting for a restart has already failed once.
    unready: Option<Failure>,
    /// Another plugin's restart cut this dispatch off.
    lost: bool,
}

impl EngineSession<'_> {
    fn stop(&mut self, stop: Stop) -> Failure {
        self.lost |= matches!(stop, Stop::Lost);
        if self.is_outdated() {
            self.forget();
        }
        stop.into()
    }

    fn is_outdated(&self) -> bool {
        self.last
            .is_some_and(|(_, generation)| generation != self.driver.generation.get())
    }

    /// The answer of a plugin that is not in the engine: a guard denies, anything else is skipped.
    #[cold]
    fn absent(&self, call: &Call<'_>) -> Result<Value, Failure> {
        if self.driver.must_close() {
            return Err(Failure::Broken("the host has shut down".into()));
        }
        let registry = self.driver.control.registry.lock();
        match registry.records.get(&InstanceId::of(call.handler).0) {
            Some(record) if call.is_duty() => {
                let reason = record.outage.as_deref().unwrap_or("it is not loaded");
                Err(Failure::Broken(format!(
                    "the plugin was set aside: {reason}"
                )))
            }
            _ => Ok(Value::Null),
        }
    }
}

impl Session for EngineSession<'_> {
    async fn call(&mut self, mut call: Call<'_>) -> Result<Value, Failure> {
        let driver = self.driver;
        if self.lost || (self.live.has_output() && self.is_outdated()) {
            return Err(self.stop(Stop::Lost));
        }
        if driver.control.closing.load(Ordering::Relaxed) {
            return self.absent(&call);
        }
        if driver.recovering.get() {
            self.forget();
            self.unready.clone().map_or(Ok(()), Err)?;
            Box::pin(driver.ready()).await?;
            call.started = Instant::now();
        }
        if self.is_cancelled() {
            return Err(Failure::Cancelled);
        }
        let started = {
            let instance = InstanceId::of(call.handler).0;
            let Some((owner, vm)) = driver
                .vm()
                .and_then(|vm| Some((vm.next_owner(instance)?, vm)))
            else {
                return self.absent(&call);
            };
            self.last = Some((owner, driver.generation.get()));
            if let Some(ticket) = self.ticket {
                *ticket.call.lock() = Some((owner, call.started));
            }
            let started = vm.call(owner, &call, &mut self.live);
            driver.after_slice(&vm);
            started
        };
        let settled = match started {
            Ok(Started::Returned(value)) => return Ok(value),
            Ok(Started::Waiting(settled)) => settled.await.unwrap_or(Err(Stop::Lost)),
            Err(stop) => Err(stop),
        };
        match settled.map_err(|stop| self.stop(stop))? {
            _ if !call.wants_value => Ok(Value::Null),
            Some(text) => json::read(&text, driver.control.limits()),
            None if matches!(
                call.point,
                HookPoint::TuiInteraction | HookPoint::LspDiagnostics
            ) =>
            {
                Err(Failure::Broken(
                    "it returned something that cannot be written as JSON".into(),
                ))
            }
            // Elsewhere it counts like any other value that is not an answer.
            None => Ok(Object::new().into()),
        }
    }

    fn copy_back(&mut self, payload: &mut Payload, is_last: bool) -> Result<(), Failure> {
        let Some((owner, _)) = self.last.filter(|_| self.live.has_output()) else {
            return Ok(());
        };
        let Some(vm) = self.driver.vm().filter(|_| !self.is_outdated()) else {
            return Err(self.stop(Stop::Lost));
        };
        let patch = vm.changed_output(owner, &self.live, payload);
        self.driver.after_slice(&vm);
        if let Some(patch) = patch.map_err(|stop| self.stop(stop))? {
            // With the original gone, the payload changes in place instead of being copied.
            if is_last && !self.lost {
                *self.original = None;
            }
            patch.apply(payload.output_mut());
        }
        Ok(())
    }

    #[inline]
    fn is_cancelled(&self) -> bool {
        self.ticket.is_some_and(Ticket::is_cancelled)
    }

    /// A payload is charged to the plugin that it is copied for. If a later one keeps it, a shared
    /// copy would put that leak down to the first.
    #[inline]
    fn shares_copies(&self) -> bool {
        let vm = self.driver.vm.borrow();
        !vm.as_ref()
            .is_some_and(|vm| vm.state.growth.looks_like_a_leak())
    }

    #[inline]
    fn forget(&mut self) {
        self.live = Live::default();
    }
}
