//! What one engine knows of its plugins and calls. Ops and the interrupt handler reach it too.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use deno_core::url::Url;
use deno_core::v8;
use hookhost_backend::BuiltIns;

use super::calls::{Calls, Settled};
use super::growth::Growth;
use super::interrupter::Interrupter;
use super::places::Places;
use crate::api::Api;
use crate::control::Control;
use crate::ids::{CallId, InstanceId, PluginCall};
use crate::watchdog::Activity;

pub(crate) struct Function {
    pub(crate) function: v8::Global<v8::Function>,
    pub(crate) this: v8::Global<v8::Value>,
    /// It is called with where a shell command starts, from which it can have that parsed.
    pub(crate) takes_script: bool,
}

pub(crate) struct Instance {
    pub(crate) entry: Url,
    /// By slot.
    pub(crate) functions: Vec<Option<Rc<Function>>>,
    /// The async context for the next call. It is reused until a call outlasts its slice and keeps it.
    pub(crate) context: Option<(CallId, v8::Global<v8::Value>)>,
}

/// One uninterrupted stretch of JavaScript.
#[derive(Clone, Copy)]
pub(crate) struct Slice {
    pub(crate) started: Instant,
    pub(crate) deadline: Instant,
}

pub(crate) struct State {
    pub(crate) control: Arc<Control>,
    pub(crate) activity: Arc<Activity>,
    pub(crate) api: Api,
    pub(crate) context: v8::Global<v8::Context>,
    pub(crate) instances: RefCell<BTreeMap<InstanceId, Instance>>,
    pub(crate) built_ins: Rc<BuiltIns>,
    pub(crate) growth: Growth,
    pub(crate) calls: RefCell<Calls>,
    pub(crate) places: Rc<RefCell<Places>>,
    pub(crate) slice: Cell<Slice>,
    pub(crate) interrupter: Interrupter,
    /// The handler that this slice calls, if it is not a turn of the event loop.
    pub(crate) direct: Cell<Option<PluginCall>>,
    /// The load in progress. Code with no async context is taken to be its code.
    pub(crate) loading: Cell<Option<PluginCall>>,
    /// Why this engine cannot go on, and who made it so.
    pub(crate) fatal: OnceCell<(Option<PluginCall>, String)>,
    pub(super) last_call: Cell<u32>,
}

impl State {
    pub(crate) fn next_call(&self) -> CallId {
        self.last_call
            .set(self.last_call.get().wrapping_add(1).max(1));
        CallId(self.last_call.get())
    }

    /// Ends a pending call. A second answer, such as one after a timeout, is ignored.
    pub(crate) fn settle(&self, call: CallId, settled: Settled) {
        let Some(pending) = self.calls.borrow_mut().remove(call) else {
            return;
        };
        match pending.reply {
            // The caller may have dropped its future.
            Some(reply) => drop(reply.send(settled)),
            None => self.finish_delivery(call, settled),
        }
    }

    pub(crate) fn finish_delivery(&self, call: CallId, settled: Settled) {
        let delivery = self.activity.deliveries.lock().remove(&call);
        if let Some(delivery) = delivery {
            delivery.finish(settled.err().map(Into::into));
        }
    }

    pub(crate) fn mark_broken(&self, culprit: Option<PluginCall>, cause: impl Into<String>) {
        self.fatal.get_or_init(|| (culprit, cause.into()));
    }

    /// When the watchdog should look at a slice: at its own deadline, or at a pending call's.
    #[inline]
    pub(super) fn alarm(&self, deadline: Instant) -> Instant {
        self.calls
            .borrow()
            .earliest()
            .map_or(deadline, |(earliest, _)| earliest.min(deadline))
    }

    /// Why the engine is terminating, when the interrupt handler did not ask for it.
    pub(super) fn termination_cause(&self) -> String {
        if self.control.closing.load(Ordering::Acquire) {
            "the host is shutting down".into()
        } else if self.activity.terminated.load(Ordering::Acquire) {
            "it timed out in native code".into()
        } else {
            format!(
                "it ran out of memory (the heap limit is {} MiB)",
                self.control.limits().max_heap >> 20
            )
        }
    }
}

/// `from + timeout`, where a timeout too long to add means a very late deadline.
#[inline]
pub(crate) fn deadline(from: Instant, timeout: Duration) -> Instant {
    const DECADE: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
    from + timeout.min(DECADE)
}
