//! What the interrupt handler remembers from one interrupt to the next.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::Duration;

use deno_core::v8;
use hookhost_bus::script::Failure;

use crate::ids::{InstanceId, PluginCall};

#[derive(Default)]
pub(crate) struct Interrupter {
    /// Whom it has terminated in this slice.
    pub(super) killed: RefCell<Vec<Option<PluginCall>>>,
    /// Its own termination is in force.
    pub(super) terminating: Cell<bool>,
    /// Its latest termination was for a shutdown, not for a deadline.
    pub(super) for_shutdown: Cell<bool>,
    pub(super) heap_filler: OnceCell<HeapFiller>,
}

/// Who is to blame for a full heap.
pub(super) enum HeapFiller {
    /// The code that found it full, by its async context.
    Running(v8::Global<v8::Value>),
    /// Another plugin, whose earlier calls took the room.
    Earlier(InstanceId),
}

impl Interrupter {
    /// Lifts a termination of its own making, and says whether there was one.
    #[inline]
    pub(crate) fn lift(&self, isolate: &v8::Isolate) -> bool {
        let terminating = self.terminating.replace(false);
        if terminating {
            isolate.cancel_terminate_execution();
        }
        terminating
    }

    /// Whether this slice has stopped `owner`.
    #[inline]
    pub(super) fn has_stopped(&self, owner: PluginCall) -> bool {
        self.killed.borrow().contains(&Some(owner))
    }

    /// What the call that it has just stopped fails with.
    pub(super) fn failure(&self, timeout: Duration) -> Failure {
        match self.for_shutdown.get() {
            true => Failure::Broken("it was still running when the host shut down".into()),
            false => Failure::TimedOut(timeout),
        }
    }

    #[inline]
    pub(super) fn end_slice(&self) {
        self.killed.borrow_mut().clear();
    }
}
