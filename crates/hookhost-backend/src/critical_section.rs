//! The engine's own work that a deadline should not cut short: loading a built-in, which would stay
//! broken for every plugin, and writing a stack trace.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Such work can call a plugin's code, so it is not spared for ever. The watchdog waits longer.
const GRACE: Duration = Duration::from_millis(1500);

thread_local! {
    /// When the outermost piece of it began.
    static BEGAN: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Marks the work as in progress until it is dropped.
pub(crate) struct CriticalSection {
    outer: Option<Instant>,
}

impl CriticalSection {
    pub(crate) fn begin() -> Self {
        let outer = BEGAN.get();
        BEGAN.set(outer.or_else(|| Some(Instant::now())));
        Self { outer }
    }

    pub(crate) fn is_outermost(&self) -> bool {
        self.outer.is_none()
    }
}

impl Drop for CriticalSection {
    fn drop(&mut self) {
        BEGAN.set(self.outer);
    }
}

/// Whether the running code should be left to finish.
pub fn is_in_progress(now: Instant) -> bool {
    BEGAN.get().is_some_and(|began| now - began < GRACE)
}
