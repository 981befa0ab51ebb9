//! The numbers that name plugins and their calls, in Rust and in JavaScript.

use std::sync::atomic::{AtomicU64, Ordering};

use hookhost_bus::script::ScriptHandler;

/// One loaded version of a plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InstanceId(pub u32);

impl InstanceId {
    pub(crate) fn handler(self, slot: usize) -> ScriptHandler {
        ScriptHandler(u64::from(self.0) << 32 | slot as u64)
    }

    #[inline]
    pub(crate) fn of(handler: ScriptHandler) -> (Self, usize) {
        (Self((handler.0 >> 32) as u32), handler.0 as u32 as usize)
    }
}

/// One call into JavaScript, from its start until its promise settles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallId(pub(crate) u32);

impl CallId {
    /// No call has this number.
    pub(crate) const NONE: Self = Self(0);
}

/// A call and its plugin: the owner of running code. It follows awaits, timers and callbacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PluginCall {
    pub(crate) instance: InstanceId,
    pub(crate) call: CallId,
}

/// An `Option<PluginCall>` that other threads can read.
#[derive(Default)]
pub(crate) struct AtomicPluginCall(AtomicU64);

impl AtomicPluginCall {
    #[inline]
    pub(crate) fn set(&self, owner: Option<PluginCall>) {
        let bits = owner.map_or(0, |owner| {
            u64::from(owner.instance.0) << 32 | u64::from(owner.call.0)
        });
        self.0.store(bits, Ordering::Release);
    }

    pub(crate) fn get(&self) -> Option<PluginCall> {
        let bits = self.0.load(Ordering::Acquire);
        (bits != 0).then_some(PluginCall {
            instance: InstanceId((bits >> 32) as u32),
            call: CallId(bits as u32),
        })
    }
}
