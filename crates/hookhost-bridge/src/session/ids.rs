//! Ids and times as OpenCode writes them.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

/// Milliseconds since the Unix epoch.
pub(super) fn now() -> u64 {
    let time = SystemTime::now().duration_since(UNIX_EPOCH);
    time.map_or(0, |it| it.as_millis().try_into().unwrap_or(u64::MAX))
}

/// An id that sorts after all earlier ones, which plugins rely on: the time, a count and noise.
pub(super) fn next(prefix: &str) -> String {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_max(now() << 12, Relaxed);
    let order = LAST.fetch_add(1, Relaxed) & 0xffff_ffff_ffff;
    let noise = RandomState::new().hash_one(order) >> 8;
    format!("{prefix}_{order:012x}{noise:014x}")
}
