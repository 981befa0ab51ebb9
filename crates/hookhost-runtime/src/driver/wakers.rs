//! A waker that wakes everyone who is driving the engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Wake, Waker};

use parking_lot::Mutex;

/// Several dispatches on a `LocalEngine` may wait at once, and any of them may be dropped. The
/// event loop keeps only one waker, so it gets this one, and the first driver to run does the work.
#[derive(Default)]
pub(super) struct Wakers {
    drivers: Mutex<Vec<Waker>>,
    /// There is nothing to do until the next wake.
    asleep: AtomicBool,
}

impl Wakers {
    /// Adds a driver, and says whether there is work for it now.
    pub(super) fn register(&self, driver: &Waker) -> bool {
        let mut drivers = self.drivers.lock();
        if !drivers.iter().any(|known| known.will_wake(driver)) {
            drivers.push(driver.clone());
        }
        !self.asleep.swap(true, SeqCst)
    }

    pub(super) fn is_asleep(&self) -> bool {
        self.asleep.load(SeqCst)
    }

    #[inline]
    pub(super) fn wake_all(&self) {
        if self.asleep.load(SeqCst) && self.asleep.swap(false, SeqCst) {
            let drivers = std::mem::take(&mut *self.drivers.lock());
            drivers.into_iter().for_each(Waker::wake);
        }
    }
}

impl Wake for Wakers {
    fn wake(self: Arc<Self>) {
        self.wake_all();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.wake_all();
    }
}
