//! The thread that notices when JavaScript does not return.
//!
//! The engine's thread runs JavaScript in *slices*: one direct call, or one turn of the event loop.
//! Arming a slice is a few atomic stores, and the watchdog wakes about once per hook timeout while
//! there is work and never when there is none. Past the alarm it escalates: interrupt (see
//! [`sentry`](crate::vm::sentry)), tell the callers, terminate, give the thread up.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use deno_core::v8;
use hookhost_bus::script::{Delivery, Failure};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::shared::{AtomicOwner, CallId, Owner, Shared};
use crate::vm::sentry;

/// How often an overdue slice is looked at.
pub(crate) const TICK: Duration = Duration::from_millis(10);
/// How long an interrupt gets to work before callers are told that the engine is stalled.
const STALL: Duration = Duration::from_millis(100);
/// How long past its deadline a native call may block before the engine is restarted.
const PATIENCE: Duration = Duration::from_secs(2);

/// A task (a load, a custom tool) may run for longer than a hook.
pub(crate) struct Hold {
    pub(crate) until: Option<Instant>,
    pub(crate) abort: CancellationToken,
}

impl Hold {
    pub(crate) fn is_active(&self, now: Instant) -> bool {
        !self.abort.is_cancelled() && self.until.is_none_or(|until| now < until)
    }
}

pub(crate) struct Watch {
    epoch: Instant,
    /// Odd while a slice runs.
    slice: AtomicU64,
    /// When to start looking at the slice, in nanoseconds since `epoch`.
    alarm: AtomicU64,
    /// When the slice itself is overdue.
    deadline: AtomicU64,
    wakes_at: AtomicU64,
    watchdog: std::sync::OnceLock<Thread>,
    stopped: AtomicBool,
    /// The watchdog has terminated the slice.
    pub(crate) terminated: AtomicBool,
    /// The thread has been replaced and must do nothing more.
    pub(crate) abandoned: AtomicBool,
    pub(crate) running: AtomicOwner,
    pub(crate) holds: Mutex<BTreeMap<CallId, Hold>>,
    /// Events being handled. They are kept here so that a lost thread cannot keep them queued.
    pub(crate) deliveries: Mutex<BTreeMap<CallId, Delivery>>,
}

impl Watch {
    pub(crate) fn start(
        shared: Arc<Shared>,
        isolate: v8::IsolateHandle,
    ) -> std::io::Result<Arc<Self>> {
        let watch = Arc::new(Self {
            epoch: Instant::now(),
            slice: AtomicU64::new(0),
            alarm: AtomicU64::new(0),
            deadline: AtomicU64::new(0),
            wakes_at: AtomicU64::new(0),
            watchdog: std::sync::OnceLock::new(),
            stopped: AtomicBool::new(false),
            terminated: AtomicBool::new(false),
            abandoned: AtomicBool::new(false),
            running: AtomicOwner::default(),
            holds: Mutex::default(),
            deliveries: Mutex::default(),
        });
        *shared.watch.lock() = Arc::downgrade(&watch);
        let watchdog = Watchdog {
            watch: watch.clone(),
            shared,
            isolate,
        };
        let thread = thread::Builder::new()
            .name("hookhost-watchdog".into())
            .spawn(|| watchdog.run())?;
        watch.watchdog.get_or_init(|| thread.thread().clone());
        Ok(watch)
    }

    #[inline]
    pub(crate) fn begin_slice(&self, alarm: Instant, deadline: Instant) {
        let alarm = self.set_deadline(alarm, deadline);
        self.slice.fetch_add(1, SeqCst);
        if alarm < self.wakes_at.load(SeqCst) {
            self.wakes_at.store(alarm, SeqCst);
            self.wake();
        }
    }

    #[inline]
    pub(crate) fn set_deadline(&self, alarm: Instant, deadline: Instant) -> u64 {
        let nanos = self.nanos(alarm);
        self.alarm.store(nanos, Relaxed);
        self.deadline.store(
            if deadline == alarm {
                nanos
            } else {
                self.nanos(deadline)
            },
            Relaxed,
        );
        nanos
    }

    #[inline]
    pub(crate) fn end_slice(&self) {
        self.slice.store(self.slice.load(Relaxed) + 1, Relaxed);
    }

    pub(crate) fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.wake();
    }

    pub(crate) fn wake(&self) {
        if let Some(watchdog) = self.watchdog.get() {
            watchdog.unpark();
        }
    }

    pub(crate) fn is_in_slice(&self) -> bool {
        self.slice.load(Relaxed) % 2 == 1
    }

    /// Gives up a thread that has panicked where it cannot unwind. The call at fault fails.
    pub(crate) fn abandon_crashed(&self, shared: &Arc<Shared>, culprit: Option<Owner>) {
        self.abandon(shared, culprit, "it made the engine panic", true);
    }

    /// Leaves the engine's thread behind, and restarts on a new one.
    fn abandon(&self, shared: &Arc<Shared>, culprit: Option<Owner>, cause: &str, crashed: bool) {
        if self.abandoned.swap(true, SeqCst) {
            return;
        }
        self.stop();
        let instance = culprit.map(|owner| owner.instance);
        shared.registry.lock().strike(instance, cause);
        self.fail_deliveries(&Failure::Broken(
            "the engine was blocked and had to restart".into(),
        ));
        shared.health.send_modify(|health| {
            (health.stalled, health.suspect) = (false, None);
            health.abandoned += 1;
            if let Some(culprit) = culprit.filter(|_| crashed) {
                health.crash = Some((health.abandoned, culprit));
            }
        });
        crate::thread::spawn(shared);
    }

    /// Ends every event that is being handled, as failed.
    pub(crate) fn fail_deliveries(&self, failure: &Failure) {
        let deliveries = std::mem::take(&mut *self.deliveries.lock());
        for delivery in deliveries.into_values() {
            delivery.finish(Some(failure.clone()));
        }
    }

    #[inline]
    fn nanos(&self, instant: Instant) -> u64 {
        u64::try_from(instant.saturating_duration_since(self.epoch).as_nanos())
            .unwrap_or(u64::MAX - 1)
    }

    fn instant(&self, nanos: &AtomicU64) -> Instant {
        self.epoch + Duration::from_nanos(nanos.load(SeqCst))
    }
}

struct Watchdog {
    watch: Arc<Watch>,
    shared: Arc<Shared>,
    isolate: v8::IsolateHandle,
}

impl Watchdog {
    fn run(self) {
        let watch = &*self.watch;
        while !watch.stopped.load(SeqCst) {
            // Announce the longest sleep first, so that a slice which begins now wakes us.
            watch.wakes_at.store(u64::MAX, SeqCst);
            let slice = watch.slice.load(SeqCst);
            let alarm = watch.instant(&watch.alarm);
            let remaining = alarm.saturating_duration_since(Instant::now());
            if self.shared.closing.load(SeqCst) {
                return self.see_out();
            } else if !remaining.is_zero() {
                watch.wakes_at.store(watch.nanos(alarm), SeqCst);
                thread::park_timeout(remaining);
            } else if slice % 2 == 1 {
                self.escalate(slice);
            } else {
                thread::park();
            }
        }
    }

    /// The sentry stops JavaScript once the engine is closing, and knows when that is safe.
    /// Termination from here is for what interrupts do not reach.
    fn see_out(&self) {
        sentry::interrupt(&self.isolate);
        let since = Instant::now();
        while !self.watch.stopped.load(SeqCst) {
            if since.elapsed() >= PATIENCE {
                self.isolate.terminate_execution();
                return;
            }
            thread::park_timeout(STALL);
        }
    }

    fn escalate(&self, slice: u64) {
        let watch = &*self.watch;
        let since = Instant::now();
        let mut held_until = since;
        sentry::interrupt(&self.isolate);
        loop {
            thread::sleep(TICK);
            let now = Instant::now();
            let over = watch.slice.load(SeqCst) != slice || now < watch.instant(&watch.alarm);
            if over || watch.stopped.load(SeqCst) || self.shared.closing.load(SeqCst) {
                self.report_stall(false);
                return;
            }
            self.report_stall(now - since >= STALL);
            if watch.holds.lock().values().any(|hold| hold.is_active(now)) {
                held_until = now;
            }
            let blocked_for =
                now.saturating_duration_since(watch.instant(&watch.deadline).max(held_until));
            // Wasm does not see interrupts, but it does see termination.
            if blocked_for >= PATIENCE && !watch.terminated.swap(true, SeqCst) {
                self.isolate.terminate_execution();
            }
            if blocked_for >= PATIENCE + 2 * STALL && self.shared.threaded {
                let cause = "it blocked the engine in a native call";
                return watch.abandon(&self.shared, watch.running.get(), cause, false);
            }
        }
    }

    fn report_stall(&self, stalled: bool) {
        let suspect = self.watch.running.get().filter(|_| stalled);
        self.shared.health.send_if_modified(|health| {
            let before = *health;
            (health.stalled, health.suspect) = (stalled, suspect);
            *health != before
        });
    }
}
