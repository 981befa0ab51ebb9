//! When QuickJS collects garbage, and what it does at its heap limit.

use std::ffi::c_void;

use super::offsets::OFFSETS;
use super::sys;
use super::value::Realm;
use crate::error::LayoutError;

type OnLimit = unsafe extern "C" fn(*mut sys::JSRuntime, *mut c_void);

/// What `v8x` has called when an allocation does not fit. That tells nobody unless the heap is
/// nearly full, so a large allocation can fail unheard.
pub(super) struct LimitHandler(OnLimit, *mut c_void);

impl LimitHandler {
    pub(super) fn of(realm: Realm) -> Result<Self, LayoutError> {
        let unknown = || LayoutError("the heap limit of v8x");
        let at = OFFSETS.limit_handler.ok_or_else(unknown)?;
        // SAFETY: that is where the two are in any runtime.
        unsafe {
            let fields = realm.runtime().cast::<*mut c_void>().add(at);
            let handler = *fields.cast::<sys::JSMemoryLimitHandler>();
            Ok(Self(handler.ok_or_else(unknown)?, *fields.add(1)))
        }
    }

    /// # Safety
    /// It must be this live runtime's, and `other` must [call](Self::call) it.
    pub(super) unsafe fn replace(&self, runtime: *mut sys::JSRuntime, other: OnLimit) {
        // SAFETY: see above.
        unsafe { sys::JS_SetMemoryLimitHandler(runtime, Some(other), self.1) };
    }

    /// # Safety
    /// Its runtime must be asking for it.
    pub(super) unsafe fn call(&self, runtime: *mut sys::JSRuntime) {
        // SAFETY: this is the call that QuickJS would have made.
        unsafe { (self.0)(runtime, self.1) };
    }
}

impl Realm<'_> {
    pub(crate) fn collect_garbage(self) {
        // SAFETY: the runtime is alive.
        unsafe { sys::JS_RunGC(self.runtime()) };
    }

    /// Plugins that are loading leave little garbage, so the first collections would find none.
    pub(crate) fn put_off_first_collection(self, max_heap: usize) {
        let (runtime, size) = (self.runtime(), (max_heap / 8).min(32 << 20));
        // SAFETY: these read and set a number in a live runtime.
        unsafe { sys::JS_SetGCThreshold(runtime, size.max(sys::JS_GetGCThreshold(runtime))) };
    }
}

/// QuickJS collects whenever its heap has grown by half, and not when it is full. So a heap that is
/// two thirds in use would fill up with garbage. This brings the next collection forward, unless
/// there is so little room that it would do nothing else. It gives the heap's size.
///
/// # Safety
/// The runtime must be alive.
#[inline]
pub(super) unsafe fn collect_before_full(runtime: *mut sys::JSRuntime, max_heap: usize) -> usize {
    // SAFETY: these read and set numbers in it.
    unsafe {
        let size = sys::v82jsc_malloc_size(runtime);
        let room = max_heap.saturating_sub(size);
        if sys::JS_GetGCThreshold(runtime) > max_heap && room > max_heap / 16 {
            sys::JS_SetGCThreshold(runtime, size + room / 2);
        }
        size
    }
}
