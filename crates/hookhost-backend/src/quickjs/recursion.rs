//! How deeply QuickJS recurses.

use std::cell::Cell;
use std::ffi::c_int;

use super::sys::{self, JSContext, JSValue};
use super::value::{Realm, Thrown};
use crate::stack::StackLimit;

/// `JSON.stringify` compares each object with all that enclose it, and no interrupt reaches it
/// there. On the whole stack that would take many seconds. This is still more levels than Node's.
const STACK_FOR_STRINGIFY: usize = 2 << 20;

thread_local! {
    /// The limit of the innermost `JSON.stringify` that is running.
    static NARROWED: Cell<Option<StackLimit>> = const { Cell::new(None) };
}

impl Realm<'_> {
    /// Lets code recurse as far as `limit`, in place of the one size that `v8x` has for all threads.
    pub(crate) fn allow_recursion(self, limit: StackLimit) {
        // SAFETY: the context is live.
        unsafe { apply(self.context, limit) };
        if let Err(thrown) = self.narrow_stringify(limit) {
            self.recover(thrown);
        }
    }

    fn narrow_stringify(self, limit: StackLimit) -> Result<(), Thrown> {
        // SAFETY: the context is live.
        let global = self.own(unsafe { sys::JS_GetGlobalObject(self.context) })?;
        let (json, key) = (global.get(&self.key("JSON")?)?, self.key("stringify")?);
        let (original, limit) = (json.get(&key)?, self.float(limit.0 as f64));
        let (name, mut data) = (c"stringify".as_ptr(), [original.raw, limit.raw]);
        // SAFETY: the function copies its data, and the assignment takes over its reference.
        let outcome = unsafe {
            let data = data.as_mut_ptr();
            let made =
                sys::JS_NewCFunctionData2(self.context, Some(stringify), name, 3, 0, 2, data);
            sys::JS_SetProperty(self.context, json.raw, key.atom, self.own(made)?.into_raw())
        };
        (outcome >= 0).then_some(()).ok_or(Thrown)
    }
}

/// # Safety
/// The context must be live, and on this thread.
#[inline]
unsafe fn apply(context: *mut JSContext, limit: StackLimit) {
    // SAFETY: these set numbers in its runtime. To that, zero would mean no limit.
    unsafe {
        let runtime = sys::JS_GetRuntime(context);
        sys::JS_UpdateStackTop(runtime);
        sys::JS_SetMaxStackSize(runtime, limit.room().max(1));
    }
}

unsafe extern "C" fn stringify(
    context: *mut JSContext,
    this: JSValue,
    count: c_int,
    arguments: *mut JSValue,
    _: c_int,
    data: *mut JSValue,
) -> JSValue {
    // SAFETY: QuickJS passes a live call, with the two values of `narrow_stringify`.
    unsafe {
        let (original, whole) = (*data, StackLimit((*data.add(1)).u.float64 as usize));
        let narrowed = whole.narrowed_to(STACK_FOR_STRINGIFY);
        let outer = NARROWED.replace(Some(narrowed));
        apply(context, narrowed);
        let result = sys::JS_Call(context, original, this, count, arguments);
        NARROWED.set(outer);
        apply(context, outer.unwrap_or(whole));
        result
    }
}
