//! Reads a number from the async context in the middle of an allocation, where no handle can be made.
//!
//! `v8x` gives QuickJS two functions, to keep the context with a promise job and to restore it. They
//! are taken from the runtime.

use std::ffi::c_void;
use std::mem::ManuallyDrop;

use deno_core::v8;

use super::offsets::OFFSETS;
use super::properties::own_integer;
use super::sys::{self, JSContext, JSValue};
use super::value::Realm;
use crate::error::LayoutError;

type Capture = unsafe extern "C" fn(*mut JSContext, *mut c_void) -> JSValue;
type Switch = unsafe extern "C" fn(*mut JSContext, JSValue, *mut c_void);

/// The arguments of `JS_SetJobContextHooks`, as a runtime keeps them.
#[repr(C)]
struct JobHooks(sys::JSJobContextCapture, sys::JSJobContextSet, *mut c_void);

/// For the life of one engine. Its methods must not be called after that.
pub(super) struct AsyncContext {
    realm: *mut JSContext,
    capture: Capture,
    switch: Switch,
    isolate: *mut c_void,
    key: sys::JSAtom,
}

impl AsyncContext {
    /// `key` names the number.
    pub(super) fn of(scope: &mut v8::PinScope, key: &str) -> Result<Self, LayoutError> {
        let unknown = || LayoutError("the async context of v8x");
        let realm = Realm::of(scope);
        let key = ManuallyDrop::new(realm.key(key).map_err(|_| unknown())?);
        let sample = realm.object().map_err(|_| unknown())?;
        (sample.define(&key, realm.integer(7))).map_err(|_| unknown())?;
        let outer = scope.get_continuation_preserved_embedder_data();
        // The first use also installs the functions.
        scope.set_continuation_preserved_embedder_data(sample.to_local(scope));

        let at = OFFSETS.job_hooks.ok_or_else(unknown)?;
        // SAFETY: that is where they are in any runtime.
        let hooks = unsafe {
            realm
                .runtime()
                .cast::<usize>()
                .add(at)
                .cast::<JobHooks>()
                .read()
        };
        let JobHooks(Some(capture), Some(switch), isolate) = hooks else {
            return Err(unknown());
        };
        let context = Self {
            realm: realm.context,
            capture,
            switch,
            isolate,
            key: key.atom,
        };
        // SAFETY: the engine is alive.
        let reads_back = unsafe { context.current_number() } == Some(7);
        scope.set_continuation_preserved_embedder_data(outer);
        reads_back.then_some(context).ok_or_else(unknown)
    }

    /// Has `switch` called before and after each job. It must call [`switch`](Self::switch).
    pub(super) unsafe fn on_switch(&self, switch: Switch) {
        // SAFETY: the engine is alive, and the other two are as they were.
        unsafe {
            let runtime = sys::JS_GetRuntime(self.realm);
            sys::JS_SetJobContextHooks(runtime, Some(self.capture), Some(switch), self.isolate);
        }
    }

    #[inline]
    pub(super) unsafe fn switch(&self, realm: *mut JSContext, to: JSValue) {
        // SAFETY: this is the call that QuickJS would have made.
        unsafe { (self.switch)(realm, to, self.isolate) };
    }

    #[inline]
    pub(super) unsafe fn current_number(&self) -> Option<u32> {
        // SAFETY: the engine is alive. `v8x` has a reference of its own, so nothing is freed.
        unsafe {
            let context = (self.capture)(self.realm, self.isolate);
            let number = self.number_in(context);
            sys::JS_FreeValue(self.realm, context);
            number
        }
    }

    /// `context` must be alive.
    #[inline]
    pub(super) unsafe fn number_in(&self, context: JSValue) -> Option<u32> {
        // SAFETY: the caller holds it.
        let number = unsafe { own_integer(context, self.key) }?;
        u32::try_from(number).ok().filter(|number| *number > 0)
    }
}
