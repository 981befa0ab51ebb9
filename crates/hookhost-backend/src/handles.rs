//! Using a long-lived handle without making a short-lived one.

use deno_core::v8;

/// Views a global handle as a local one. On QuickJS, `Local::new` costs a hash lookup and an
/// allocation, several times in each call.
#[inline]
pub fn lend<'g, T>(_entered: &v8::Isolate, global: &'g v8::Global<T>) -> v8::Local<'g, T> {
    // SAFETY: the isolate is alive and on this thread. Both kinds of handle are a pointer to the
    // same kind of slot, and this one borrows the global's.
    unsafe { std::mem::transmute::<&T, v8::Local<T>>(v8::Handle::get_unchecked(global)) }
}
