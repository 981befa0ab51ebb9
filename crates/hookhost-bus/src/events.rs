//! The event queue.
//!
//! Handlers are started in order and not awaited, so a slow one holds up nobody. Each Rust plugin
//! has a lane of its own and script handlers share one; whoever is about to call a plugin's hook
//! first starts what waits in its lane. A script in another process keeps its own order.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Notify;

use crate::dispatch::{call_native, event_arguments, hears_event};
use crate::hooks::Event;
use crate::hooks::sealed::View;
use crate::plugin::Callee;
use crate::script::{Call, Failure, ScriptHandler};
use crate::table::Handler;
use crate::turn::Turn;
use crate::{Limits, Payload};

thread_local! {
    static IN_HANDLER: Cell<bool> = const { Cell::new(false) };
}

/// Marks `future` as work done for a handler: events that it sends never wait for room in the
/// queue, since the handler may be what the queue is waiting for.
pub async fn within_handler<F: Future>(future: F) -> F::Output {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IN_HANDLER.set(self.0);
        }
    }
    let mut future = pin!(future);
    std::future::poll_fn(|cx| {
        let _restore = Restore(IN_HANDLER.replace(true));
        future.as_mut().poll(cx)
    })
    .await
}

pub(crate) struct Queue {
    backlog: Arc<Backlog>,
    script_lane: Lane,
    script_event_queued: Notify,
    limits: Limits,
}

/// Counts the events that some handler has not finished with.
struct Backlog {
    count: AtomicUsize,
    /// The same for each session that has any, by [`session_key`].
    by_session: Mutex<HashMap<u64, usize>>,
    capacity: usize,
    shrunk: Notify,
}

/// An event and its place in the backlog, which the last delivery gives back.
struct Queued {
    event: Payload,
    session: u64,
    /// How long each handler may take.
    timeout: Duration,
    backlog: Arc<Backlog>,
}

impl Drop for Queued {
    fn drop(&mut self) {
        let before = self.backlog.count.fetch_sub(1, SeqCst);
        let was_last = self.backlog.leave_session(self.session);
        if was_last || before == 1 || before == self.backlog.capacity {
            self.backlog.shrunk.notify_waiters();
        }
    }
}

/// Stands for a session's id, so that an event costs no copy of it.
fn session_key(id: Option<&str>) -> u64 {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish()
}

impl Backlog {
    async fn wait_until(&self, ready: impl Fn(&Self) -> bool) {
        while !ready(self) {
            let shrunk = self.shrunk.notified();
            if ready(self) {
                return;
            }
            shrunk.await;
        }
    }

    /// Says whether that was the session's last event.
    fn leave_session(&self, session: u64) -> bool {
        let mut counts = self.by_session.lock();
        let left = counts.remove(&session).map_or(0, |count| count - 1);
        if left > 0 {
            counts.insert(session, left);
        }
        left == 0
    }

    fn try_enter(&self) -> bool {
        let limit = if IN_HANDLER.get() {
            usize::MAX
        } else {
            self.capacity
        };
        self.count
            .fetch_update(SeqCst, SeqCst, |count| (count < limit).then(|| count + 1))
            .is_ok()
    }
}

impl Queue {
    pub(crate) fn new(limits: &Limits) -> Self {
        let capacity = limits.max_queued_events.max(1);
        Self {
            backlog: Arc::new(Backlog {
                count: 0.into(),
                by_session: Mutex::default(),
                capacity,
                shrunk: Notify::new(),
            }),
            script_lane: Lane::default(),
            script_event_queued: Notify::new(),
            limits: *limits,
        }
    }

    pub(crate) async fn push(&self, handlers: &[Arc<Handler>], event: &Payload) {
        let name = Event::view(event).name();
        let hears = |handler: &Arc<Handler>| hears_event(&handler.point, name);
        if !handlers.iter().any(hears) {
            return;
        }
        self.backlog.wait_until(Backlog::try_enter).await;
        let is_idle = name == "session.idle"
            || (name == "session.status"
                && Event::view(event).properties()["status"]["type"] == "idle");
        let session = session_key(Event::view(event).properties()["sessionID"].as_str());
        *self.backlog.by_session.lock().entry(session).or_default() += 1;
        let queued = Arc::new(Queued {
            event: event.clone(),
            session,
            timeout: match is_idle {
                true => self.limits.idle_handler_timeout(),
                false => self.limits.hook_timeout,
            },
            backlog: self.backlog.clone(),
        });
        for handler in handlers.iter().filter(|handler| hears(handler)) {
            let mut delivery = Delivery {
                handler: handler.clone(),
                queued: queued.clone(),
                started: None,
            };
            if handler.is_script() {
                self.script_lane.push(delivery);
                self.script_event_queued.notify_one();
            } else if let Callee::Remote(_, remote) = &handler.callee {
                delivery.started = Some(Instant::now());
                remote.deliver(delivery);
            } else if handler.owner.lane.push(delivery) {
                let owner = handler.owner.clone();
                match Handle::try_current() {
                    Ok(runtime) => drop(runtime.spawn(async move { owner.lane.start_all() })),
                    Err(_) => owner.lane.start_all(),
                }
            }
        }
    }

    pub(crate) async fn settle(&self) {
        self.backlog
            .wait_until(|backlog| backlog.count.load(SeqCst) == 0)
            .await;
    }

    pub(crate) async fn settle_session(&self, id: &str) {
        let keys = [Some(id), None].map(session_key);
        let is_settled = |backlog: &Backlog| {
            let counts = backlog.by_session.lock();
            !keys.iter().any(|key| counts.contains_key(key))
        };
        self.backlog.wait_until(is_settled).await;
    }

    #[inline]
    pub(crate) fn script_deliveries(&self) -> impl Iterator<Item = Delivery> {
        let lane = &self.script_lane;
        // Stopping at the present length keeps a flood of events from starving a dispatch.
        (0..lane.unstarted.load(SeqCst)).map_while(|_| {
            let delivery = lane.pop()?;
            lane.unstarted.fetch_sub(1, SeqCst);
            Some(delivery)
        })
    }

    pub(crate) async fn script_event_queued(&self) {
        self.script_event_queued.notified().await;
    }
}

#[derive(Default)]
pub(crate) struct Lane {
    waiting: Mutex<VecDeque<Delivery>>,
    /// Counts a delivery until its handler has begun, a moment after it leaves `waiting`.
    unstarted: AtomicUsize,
    /// Held while starting handlers, which may dispatch and so come to this lane or any other.
    starting: Arc<Turn>,
}

impl Lane {
    /// Adds a delivery, and says whether the lane was empty and so needs waking.
    fn push(&self, delivery: Delivery) -> bool {
        let mut waiting = self.waiting.lock();
        self.unstarted.fetch_add(1, SeqCst);
        waiting.push_back(delivery);
        waiting.len() == 1
    }

    fn pop(&self) -> Option<Delivery> {
        let mut delivery = self.waiting.lock().pop_front()?;
        delivery.started = Some(Instant::now());
        Some(delivery)
    }

    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.unstarted.load(SeqCst) == 0
    }

    /// Runs each waiting Rust handler up to its first await, and leaves the rest to a task.
    pub(crate) fn start_all(&self) {
        let _in_order = self.starting.take();
        while let Some(delivery) = self.pop() {
            let mut handling = Box::pin(async move {
                let (mut event, timeout) = (delivery.queued.event.clone(), delivery.timeout());
                let result = call_native(&delivery.handler.callee, &mut event, timeout).await;
                delivery.finish(result.err());
            });
            let first_poll = handling
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()));
            if first_poll.is_pending()
                && let Ok(runtime) = Handle::try_current()
            {
                runtime.spawn(handling);
            }
            self.unstarted.fetch_sub(1, SeqCst);
        }
    }
}

/// One event on its way to one handler. The event counts as queued until this is dropped.
pub struct Delivery {
    handler: Arc<Handler>,
    queued: Arc<Queued>,
    started: Option<Instant>,
}

impl Delivery {
    /// The function that should hear the event.
    pub fn handler(&self) -> ScriptHandler {
        match self.handler.callee {
            Callee::Script { handler, .. } | Callee::Remote(handler, _) => handler,
            // Only script handlers' deliveries leave this crate.
            _ => ScriptHandler(0),
        }
    }

    /// How long the handler may take.
    pub fn timeout(&self) -> Duration {
        self.queued.timeout
    }

    /// Gives `start` the call that delivers the event.
    pub fn with_call<R>(&self, start: impl FnOnce(Call<'_>) -> R) -> R {
        let (point, payload) = (&self.handler.point, &self.queued.event);
        start(Call {
            handler: self.handler(),
            point,
            arguments: &event_arguments(point, Event::view(payload)),
            payload,
            wants_value: false,
            started: self.started.unwrap_or_else(Instant::now),
            timeout: self.timeout(),
        })
    }

    /// Records that the handler has ended, and logs its failure if it had one.
    pub fn finish(self, failure: Option<Failure>) {
        let counters = &self.handler.owner.counters;
        counters.add_call(
            self.started
                .map(|started| started.elapsed())
                .unwrap_or_default(),
        );
        if let Some(failure) = failure {
            counters.add_error();
            self.handler.log(&failure);
        }
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery")
            .field("event", &self.queued.event)
            .finish_non_exhaustive()
    }
}
