//! What one engine knows of its plugins and calls. Ops and the interrupt handler reach it too.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use deno_core::url::Url;
use deno_core::v8;

use super::calls::{Calls, Settled};
use crate::registry::InstanceId;
use crate::shared::{CallId, Owner, Shared};
use crate::watchdog::Watch;

/// What `js/host/api.js` hands to Rust.
pub(crate) struct Api {
    pub(crate) install: v8::Global<v8::Function>,
    pub(crate) new_context: v8::Global<v8::Function>,
    pub(crate) watch: v8::Global<v8::Function>,
    pub(crate) fail: v8::Global<v8::Function>,
    pub(crate) task: v8::Global<v8::Function>,
    pub(crate) stringify: v8::Global<v8::Function>,
    pub(crate) spin: v8::Global<v8::Function>,
    pub(crate) restore_built_ins: v8::Global<v8::Function>,
    pub(crate) payloads: v8::Global<v8::Array>,
    pub(crate) plain_prototype: v8::Global<v8::Value>,
}

pub(crate) struct Function {
    pub(crate) function: v8::Global<v8::Function>,
    pub(crate) this: v8::Global<v8::Value>,
    /// It is the wrapper that `js/host/script.js` puts around a guard that may use `script`.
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
    pub(crate) shared: Arc<Shared>,
    pub(crate) watch: Arc<Watch>,
    pub(crate) api: Api,
    pub(crate) context: v8::Global<v8::Context>,
    pub(crate) instances: RefCell<BTreeMap<InstanceId, Instance>>,
    pub(crate) built_ins: super::built_ins::BuiltIns,
    pub(crate) calls: RefCell<Calls>,
    pub(crate) places: Rc<RefCell<super::live::Places>>,
    pub(crate) slice: Cell<Slice>,
    pub(crate) sentry: super::sentry::Sentry,
    /// The handler that this slice calls, if it is not a turn of the event loop.
    pub(crate) direct: Cell<Option<Owner>>,
    /// The load in progress. Code with no async context is taken to be its code.
    pub(crate) loading: Cell<Option<Owner>>,
    /// Why this engine cannot go on, and who made it so.
    pub(crate) fatal: OnceCell<(Option<Owner>, String)>,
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
        let delivery = self.watch.deliveries.lock().remove(&call);
        if let Some(delivery) = delivery {
            delivery.finish(settled.err().map(Into::into));
        }
    }

    pub(crate) fn condemn(&self, culprit: Option<Owner>, cause: impl Into<String>) {
        self.fatal.get_or_init(|| (culprit, cause.into()));
    }
}
