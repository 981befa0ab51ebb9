//! Gets [`Monitor::on_interrupt`](crate::Monitor::on_interrupt) called while code runs.

use std::ffi::c_void;

use deno_core::v8;

use crate::monitor;

/// Asks for one interrupt, at the engine's next safe point. Any thread may call this.
pub fn interrupt(isolate: &v8::IsolateHandle) {
    isolate.request_interrupt(on_interrupt, std::ptr::null_mut());
}

/// Asks for an interrupt that renews itself. QuickJS takes one every 10,000 steps, which costs next
/// to nothing and tells who was running when the heap ran out. V8 would take it again at once.
#[cfg(feature = "quickjs")]
pub(crate) fn interrupt_periodically(isolate: &v8::Isolate) {
    unsafe extern "C" fn renew(isolate: v8::UnsafeRawIsolatePtr, data: *mut c_void) {
        // SAFETY: the engine passes its own live isolate, on its own thread.
        unsafe {
            interrupt_periodically(&v8::Isolate::from_raw_isolate_ptr(isolate));
            on_interrupt(isolate, data);
        }
    }
    let isolate = isolate.thread_safe_handle();
    isolate.request_interrupt(renew, std::ptr::null_mut());
}

unsafe extern "C" fn on_interrupt(isolate: v8::UnsafeRawIsolatePtr, _: *mut c_void) {
    // SAFETY: the engine passes its own live isolate, on its own thread.
    let mut isolate = unsafe { v8::Isolate::from_raw_isolate_ptr(isolate) };
    if let Some(monitor) = monitor::of(&isolate) {
        monitor.on_interrupt(&mut isolate);
    }
}
