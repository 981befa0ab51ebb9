//! Per-plugin counters.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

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

/// How many low bits of [`Counters::recent`] count calls. The rest are nanoseconds.
const CALL_BITS: u32 = 16;
/// Once the top bit of either part is set, it is time to make room.
const HALF_FULL: u64 = 1 << 63 | 1 << (CALL_BITS - 1);
/// About an hour. A longer call could overflow the nanoseconds.
const LONG_CALL: Duration = Duration::from_secs(1 << 12);

#[derive(Debug, Default)]
pub(crate) struct Counters {
    /// Calls and time in one word: a second atomic addition costs a Rust handler a tenth more.
    recent: AtomicU64,
    earlier: Mutex<Stats>,
}

impl Counters {
    #[inline]
    pub(crate) fn add_call(&self, time: Duration) {
        let nanos = time.min(LONG_CALL).as_nanos() as u64;
        let before = self.recent.fetch_add(nanos << CALL_BITS | 1, Relaxed);
        if before & HALF_FULL != 0 || time > LONG_CALL {
            self.total().time += time.saturating_sub(LONG_CALL);
        }
    }

    pub(crate) fn add_error(&self) {
        self.earlier.lock().errors += 1;
    }

    pub(crate) fn read(&self) -> Stats {
        *self.total()
    }

    #[cold]
    fn total(&self) -> MutexGuard<'_, Stats> {
        let mut total = self.earlier.lock();
        let recent = self.recent.swap(0, Relaxed);
        total.calls += recent % (1 << CALL_BITS);
        total.time += Duration::from_nanos(recent >> CALL_BITS);
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_lost_when_either_part_of_the_word_fills() {
        for time in [Duration::from_nanos(3), LONG_CALL, LONG_CALL * 100] {
            let (counters, calls) = (Counters::default(), 200_000);
            (0..calls).for_each(|_| counters.add_call(time));
            let stats = counters.read();
            assert_eq!((stats.calls, stats.time), (calls.into(), time * calls));
        }
    }
}
