//! The thread that notices when JavaScript does not return.
//!
//! The engine's thread runs JavaScript in *slices*: one direct call, or one turn of the event loop.
//! Arming a slice is a few atomic stores, and the watchdog wakes about once per hook timeout while
//! there is work and never when there is none. Past the alarm it escalates: interrupt (which
//! `vm/interrupts.rs` handles), tell the callers, terminate, give the thread up.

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

use crate::control::Control;
use crate::ids::{AtomicPluginCall, CallId, PluginCall};

/// How often an overdue slice is looked at.
pub(crate) const TICK: Duration = Duration::from_millis(10);
/// How long an interrupt gets to work before callers are told that the engine is stalled.
const STALL: Duration = Duration::from_millis(100);
/// How long past its deadline a native call may block before the engine is restarted.
const PATIENCE: Duration = Duration::from_secs(2);

/// A task in progress, such as a load. It may run for longer than a hook.
pub(crate) struct LongTask {
    pub(crate) until: Option<Instant>,
    pub(crate) abort: CancellationToken,
}

impl LongTask {
    pub(crate) fn is_active(&self, now: Instant) -> bool {
        !self.abort.is_cancelled() && self.until.is_none_or(|until| now < until)
    }
}

/// Starts a thread that takes over from a lost one.
pub(crate) type Replace = Box<dyn Fn() + Send + Sync>;

/// What one engine is doing, as its watchdog sees it.
pub(crate) struct Activity {
    replace_thread: Replace,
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
    pub(crate) running: AtomicPluginCall,
    pub(crate) long_tasks: Mutex<BTreeMap<CallId, LongTask>>,
    /// Events being handled. They are kept here so that a lost thread cannot keep them queued.
    pub(crate) deliveries: Mutex<BTreeMap<CallId, Delivery>>,
}

impl Activity {
    pub(crate) fn start(
        control: Arc<Control>,
        isolate: v8::IsolateHandle,
        replace_thread: Replace,
    ) -> std::io::Result<Arc<Self>> {
        let activity = Arc::new(Self {
            replace_thread,
            epoch: Instant::now(),
            slice: AtomicU64::new(0),
            alarm: AtomicU64::new(0),
            deadline: AtomicU64::new(0),
            wakes_at: AtomicU64::new(0),
            watchdog: std::sync::OnceLock::new(),
            stopped: AtomicBool::new(false),
            terminated: AtomicBool::new(false),
            abandoned: AtomicBool::new(false),
            running: AtomicPluginCall::default(),
            long_tasks: Mutex::default(),
            deliveries: Mutex::default(),
        });
        let watchdog = Watchdog {
            activity: activity.clone(),
            control: control.clone(),
            isolate,
        };
        let thread = thread::Builder::new()
            .name("hookhost-watchdog".into())
            .spawn(|| watchdog.run())?;
        activity.watchdog.get_or_init(|| thread.thread().clone());
        *control.watchdog.lock() = Some(thread.thread().clone());
        // It may have gone to sleep before closing could wake it.
        activity.wake();
        Ok(activity)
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

    fn wake(&self) {
        if let Some(watchdog) = self.watchdog.get() {
            watchdog.unpark();
        }
    }

    /// Gives up a thread that has panicked where it cannot unwind. The call at fault fails.
    pub(crate) fn abandon_crashed(&self, control: &Control, culprit: Option<PluginCall>) {
        self.abandon(control, culprit, "it made the engine panic", true);
    }

    /// Leaves the engine's thread behind, and restarts on a new one.
    fn abandon(&self, control: &Control, culprit: Option<PluginCall>, cause: &str, crashed: bool) {
        if self.abandoned.swap(true, SeqCst) {
            return;
        }
        self.stop();
        let instance = culprit.map(|owner| owner.instance);
        control.registry.lock().count_restart(instance, cause);
        self.fail_deliveries(&Failure::Broken(
            "the engine was blocked and had to restart".into(),
        ));
        control.health.send_modify(|health| {
            (health.stalled, health.suspect) = (false, None);
            health.abandoned += 1;
            if let Some(culprit) = culprit.filter(|_| crashed) {
                health.crash = Some((health.abandoned, culprit));
            }
        });
        (self.replace_thread)();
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
    activity: Arc<Activity>,
    control: Arc<Control>,
    isolate: v8::IsolateHandle,
}

impl Watchdog {
    fn run(self) {
        let activity = &*self.activity;
        while !activity.stopped.load(SeqCst) {
            // Announce the longest sleep first, so that a slice which begins now wakes us.
            activity.wakes_at.store(u64::MAX, SeqCst);
            let slice = activity.slice.load(SeqCst);
            let alarm = activity.instant(&activity.alarm);
            let remaining = alarm.saturating_duration_since(Instant::now());
            if self.control.closing.load(SeqCst) {
                return self.stop_for_closing();
            } else if !remaining.is_zero() {
                activity.wakes_at.store(activity.nanos(alarm), SeqCst);
                thread::park_timeout(remaining);
            } else if slice % 2 == 1 {
                self.escalate(slice);
            } else {
                thread::park();
            }
        }
    }

    /// The interrupt stops JavaScript once the engine is closing, and knows when that is safe.
    /// Termination from here is for what interrupts do not reach.
    fn stop_for_closing(&self) {
        hookhost_backend::interrupt(&self.isolate);
        let since = Instant::now();
        while !self.activity.stopped.load(SeqCst) {
            if since.elapsed() >= PATIENCE {
                self.isolate.terminate_execution();
                return;
            }
            thread::park_timeout(STALL);
        }
    }

    fn escalate(&self, slice: u64) {
        let activity = &*self.activity;
        let since = Instant::now();
        let mut allowed_until = since;
        hookhost_backend::interrupt(&self.isolate);
        loop {
            thread::sleep(TICK);
            let now = Instant::now();
            let over =
                activity.slice.load(SeqCst) != slice || now < activity.instant(&activity.alarm);
            if over || activity.stopped.load(SeqCst) || self.control.closing.load(SeqCst) {
                self.report_stall(false);
                return;
            }
            self.report_stall(now - since >= STALL);
            if activity
                .long_tasks
                .lock()
                .values()
                .any(|task| task.is_active(now))
            {
                allowed_until = now;
            }
            let blocked_for = now
                .saturating_duration_since(activity.instant(&activity.deadline).max(allowed_until));
            // Wasm does not see interrupts, but it does see termination.
            if blocked_for >= PATIENCE && !activity.terminated.swap(true, SeqCst) {
                self.isolate.terminate_execution();
            }
            if blocked_for >= PATIENCE + 2 * STALL && self.control.threaded {
                let cause = "it blocked the engine in a native call";
                return activity.abandon(&self.control, activity.running.get(), cause, false);
            }
        }
    }

    fn report_stall(&self, stalled: bool) {
        let suspect = self.activity.running.get().filter(|_| stalled);
        self.control.health.send_if_modified(|health| {
            let before = *health;
            (health.stalled, health.suspect) = (stalled, suspect);
            *health != before
        });
    }
}
