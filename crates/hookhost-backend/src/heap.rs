//! Collects garbage, and stops the code that fills the heap.

use deno_core::{JsRuntime, v8};

use crate::accounts::Shortage;
use crate::monitor;
#[cfg(feature = "quickjs")]
use crate::running::RunningIsolate;

/// Frees the unreachable objects that refer to each other, which the engine does only as it grows.
pub fn collect_garbage(scope: &mut v8::PinScope) {
    #[cfg(feature = "quickjs")]
    crate::quickjs::Realm::of(scope).collect_garbage();
    #[cfg(not(feature = "quickjs"))]
    scope.low_memory_notification();
}

/// QuickJS frees an object twice if a small allocation fails while it builds a stack trace. So once
/// the heap is full, and until the code has stopped, each failure makes room for small ones.
pub(crate) fn terminate_when_full(
    runtime: &mut JsRuntime,
    shortage: impl Fn() -> Shortage + 'static,
) {
    const ROOM_TO_STOP: usize = 8 << 20;
    const ROOM_FOR_A_TRACE: usize = 32 << 10;
    // SAFETY: only the isolate's own callback uses the pointer.
    let isolate = unsafe { runtime.v8_isolate().as_raw_isolate_ptr() };
    runtime.add_near_heap_limit_callback(move |limit, initial| {
        // SAFETY: the isolate calls this, on its own thread.
        let mut isolate = unsafe { v8::Isolate::from_raw_isolate_ptr(isolate) };
        if let Some(monitor) = monitor::of(&isolate) {
            monitor.on_full_heap(&mut isolate, shortage());
        }
        isolate.terminate_execution();
        limit
            + if limit > initial {
                ROOM_FOR_A_TRACE
            } else {
                ROOM_TO_STOP
            }
    });
}

/// What to do about an allocation that is too large for a heap that is not full.
#[cfg(feature = "quickjs")]
pub(crate) fn terminate_if_crowded_out(running: RunningIsolate) -> impl Fn(Shortage) {
    move |shortage| {
        running.with(|isolate| {
            if let Some(monitor) = monitor::of(isolate)
                && !isolate.is_execution_terminating()
                && monitor.is_crowded_out(shortage)
            {
                monitor.on_full_heap(isolate, shortage);
                isolate.terminate_execution();
            }
        });
    }
}
