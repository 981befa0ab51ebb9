//! Reaching an engine from code that it calls without passing itself along.

use std::cell::Cell;
use std::rc::Rc;

use deno_core::v8;

/// A [`Worker`](crate::Worker)'s isolate, for as long as that runs code.
#[derive(Clone, Default)]
pub struct RunningIsolate(Rc<Cell<Option<v8::UnsafeRawIsolatePtr>>>);

impl RunningIsolate {
    /// `None` outside [`Worker::enter`](crate::Worker::enter).
    pub fn with<R>(&self, run: impl FnOnce(&mut v8::Isolate) -> R) -> Option<R> {
        let pointer = self.0.get()?;
        // SAFETY: it is set only while the isolate is alive and entered on this thread.
        let mut isolate = unsafe { v8::Isolate::from_raw_isolate_ptr(pointer) };
        Some(run(&mut isolate))
    }

    /// # Safety
    /// [`clear`](Self::clear) must be called before the isolate is exited.
    #[inline]
    pub(crate) unsafe fn set(&self, isolate: &v8::Isolate) {
        // SAFETY: the caller ends the pointer's use in time.
        self.0.set(Some(unsafe { isolate.as_raw_isolate_ptr() }));
    }

    #[inline]
    pub(crate) fn clear(&self) {
        self.0.set(None);
    }
}
