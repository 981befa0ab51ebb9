//! Per-plugin counters.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// What a plugin's handlers have done since it was first registered. Reloads keep the count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Handler calls that have ended, events included.
    pub calls: u64,
    /// How many of them threw, timed out or gave an unusable answer.
    pub errors: u64,
    /// Their total wall time.
    pub time: Duration,
}

#[derive(Debug, Default)]
pub(crate) struct Counters {
    calls: AtomicU64,
    errors: AtomicU64,
    nanos: AtomicU64,
}

impl Counters {
    pub(crate) fn add_call(&self, time: Duration) {
        self.calls.fetch_add(1, Relaxed);
        self.nanos
            .fetch_add(u64::try_from(time.as_nanos()).unwrap_or(u64::MAX), Relaxed);
    }

    pub(crate) fn add_error(&self) {
        self.errors.fetch_add(1, Relaxed);
    }

    pub(crate) fn read(&self) -> Stats {
        Stats {
            calls: self.calls.load(Relaxed),
            errors: self.errors.load(Relaxed),
            time: Duration::from_nanos(self.nanos.load(Relaxed)),
        }
    }
}
