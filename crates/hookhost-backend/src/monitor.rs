//! How the backend reports to whoever runs the engine.

use std::rc::Rc;

use deno_core::v8;

use crate::accounts::Shortage;

/// Hears of what happens in the middle of running code, on the engine's thread.
pub trait Monitor {
    /// The code has reached a point at which it can be inspected or terminated.
    fn on_interrupt(&self, isolate: &mut v8::Isolate);

    /// An allocation is failing, and the code is about to be terminated.
    fn on_full_heap(&self, isolate: &mut v8::Isolate, shortage: Shortage);

    /// An allocation is failing although the heap is not full. The code gets an error, unless this
    /// says that the heap is to count as full.
    fn is_crowded_out(&self, shortage: Shortage) -> bool;

    /// One of Deno's built-in modules is about to load.
    fn before_builtin_loads(&self, scope: &mut v8::PinScope);

    /// Something was left half done, so the engine must be replaced. The code is about to be
    /// terminated, unless it is already.
    fn on_broken(&self, isolate: &mut v8::Isolate, cause: String);

    /// A panic cannot unwind, so this thread will never run again.
    fn on_lost_thread(&self, isolate: &mut v8::Isolate);
}

#[inline]
pub(crate) fn of(isolate: &v8::Isolate) -> Option<Rc<dyn Monitor>> {
    isolate.get_slot::<Rc<dyn Monitor>>().cloned()
}
