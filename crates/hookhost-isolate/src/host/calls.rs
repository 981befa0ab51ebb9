//! The requests that a worker has yet to answer: their order, their deadlines, and what becomes of
//! each when a process ends. One that had begun fails, and the rest go to the next process.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hookhost_bus::script::{Answer, Delivery, Failure};
use serde_json::Value;
use tokio::sync::oneshot;

use super::outbox::Outbox;
use crate::wire::{Kind, LINGER};

/// How long past a deadline the worker gets to say so itself, before the host answers in its place.
const STALL: Duration = Duration::from_millis(100);
/// How long past a deadline a worker may stay silent before it counts as hung.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

/// Who hears the answer.
pub(super) enum Waiter {
    Caller(oneshot::Sender<Answer>),
    Event(Delivery),
}

/// Answers to hand out once the lock is released, since that can log and drop a plugin.
#[must_use]
#[derive(Default)]
pub(super) struct Settled(Vec<(Waiter, Answer)>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A handler that guards or checks. It fails if the plugin is set aside.
    Duty(Duration),
    /// Another handler. It is skipped then.
    Hook(Duration),
    /// A task, which has no deadline unless it is given one.
    Task(Option<Duration>),
    /// A task that was cancelled, and is due at once.
    Cancelled,
    /// Housekeeping, which says nothing about the worker's health.
    Chore,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Unsent,
    /// Sent behind other work, so the worker will say when it begins.
    Queued,
    /// Sent to an idle worker, at this place in the stream. It begins as it is read.
    Alone(u64),
    Begun,
}

struct Pending {
    body: Vec<u8>,
    purpose: Purpose,
    /// `None` once nobody waits. The worker still owes the answer.
    waiter: Option<Waiter>,
    since: Instant,
    stage: Stage,
}

/// Why no process will answer any more.
#[derive(Clone)]
pub(super) enum Closure {
    SetAside(String),
    Ended,
}

/// What a look at the deadlines has found.
pub(super) enum Health {
    /// Look again by then.
    Well(Option<Instant>),
    Hung {
        in_cancelled_task: bool,
    },
}

pub(super) struct Calls {
    pending: BTreeMap<u64, Pending>,
    last_number: u64,
    last_sent: u64,
    last_answer: Instant,
    /// How much longer than its timeout a call may wait behind those that are being answered.
    longest_wait: Duration,
    /// There is one while a process runs.
    pub(super) outbox: Option<Outbox>,
    /// That process has loaded the plugin.
    is_open: bool,
    closure: Option<Closure>,
}

impl Calls {
    pub(super) fn new(longest_wait: Duration) -> Self {
        Self {
            pending: BTreeMap::new(),
            last_number: 0,
            last_sent: 0,
            last_answer: Instant::now(),
            longest_wait,
            outbox: None,
            is_open: false,
            closure: None,
        }
    }

    /// Gives the request's number. It is sent as soon as a process can take it.
    pub(super) fn add(
        &mut self,
        body: Vec<u8>,
        purpose: Purpose,
        waiter: Option<Waiter>,
    ) -> (u64, Settled) {
        self.last_number += 1;
        let mut settled = Settled::default();
        if let Some(closure) = &self.closure {
            settled.add(waiter, closure.answer(purpose));
        } else {
            let pending = Pending {
                body,
                purpose,
                waiter,
                since: Instant::now(),
                stage: Stage::Unsent,
            };
            self.pending.insert(self.last_number, pending);
            self.feed();
        }
        (self.last_number, settled)
    }

    /// Writes what the pipe has room for. The rest stays here, where it can still be withdrawn.
    pub(super) fn feed(&mut self) {
        let Some(outbox) = &mut self.outbox else {
            return;
        };
        outbox.flush();
        let first = self.pending.keys().next().copied();
        for (&number, pending) in self.pending.range_mut(self.last_sent + 1..) {
            if !self.is_open || outbox.backlog() > 0 {
                return;
            }
            self.last_sent = number;
            pending.stage = if first == Some(number) || pending.purpose == Purpose::Chore {
                Stage::Alone(outbox.send(Kind::Request, number, &pending.body))
            } else {
                outbox.send(Kind::Queued, number, &pending.body);
                Stage::Queued
            };
        }
    }

    pub(super) fn backlog(&self) -> usize {
        self.outbox.as_ref().map_or(0, Outbox::backlog)
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    /// Whether the request went to a worker that is idle and probably still awake.
    pub(super) fn may_be_answered_at_once(&self, number: u64) -> bool {
        let is_soon = |it: &Pending| it.since.duration_since(self.last_answer) < 4 * LINGER;
        (self.pending.get(&number))
            .is_some_and(|it| matches!(it.stage, Stage::Alone(_)) && is_soon(it))
    }

    /// Whether the plugin's code has been at work for some request.
    pub(super) fn is_at_work(&self) -> bool {
        self.pending.values().any(|it| it.purpose != Purpose::Chore)
    }

    /// Whether a request has gone unanswered for this long.
    pub(super) fn has_chore_older_than(&self, age: Duration) -> bool {
        (self.pending.values()).any(|it| it.purpose == Purpose::Chore && it.since.elapsed() >= age)
    }

    pub(super) fn age(&self, number: u64) -> Option<Duration> {
        Some(self.pending.get(&number)?.since.elapsed())
    }

    pub(super) fn was_sent(&self, number: u64) -> bool {
        number <= self.last_sent
    }

    pub(super) fn began(&mut self, number: u64) {
        if let Some(pending) = self.pending.get_mut(&number) {
            pending.stage = Stage::Begun;
        }
    }

    /// An answer that comes too late is dropped.
    pub(super) fn answer(&mut self, number: u64, answer: Answer) -> Settled {
        let mut settled = Settled::default();
        if let Some(pending) = self.pending.remove(&number) {
            self.last_answer = Instant::now();
            settled.add(pending.waiter, answer);
        }
        settled
    }

    /// The caller has gone. A task is told to stop, and the worker is hung if it does not.
    pub(super) fn abandon(&mut self, number: u64) {
        let Some(pending) = self.pending.get_mut(&number) else {
            return;
        };
        pending.waiter = None;
        if pending.stage == Stage::Unsent {
            self.pending.remove(&number);
        } else if let (Purpose::Task(_), Some(outbox)) = (pending.purpose, &mut self.outbox) {
            (pending.purpose, pending.since) = (Purpose::Cancelled, Instant::now());
            outbox.send(Kind::Cancel, number, &[]);
        }
    }

    /// Fails the calls that are overdue.
    pub(super) fn review(&mut self) -> (Health, Settled) {
        let (now, mut settled) = (Instant::now(), Settled::default());
        let read = self.outbox.as_ref().map_or(0, Outbox::read_so_far);
        let (last_answer, longest_wait) = (self.last_answer, self.longest_wait);
        // A worker that answers keeps the deadlines itself, and may come to a call late.
        let due = |it: &Pending| {
            let start = last_answer.max(it.since).min(it.since + longest_wait);
            start.checked_add(it.purpose.timeout()?.saturating_add(STALL))
        };
        // As long as a tool may still be computing, silence is no hang.
        let is_busy = (self.pending.values())
            .any(|it| it.has_begun(read) && due(it).is_none_or(|due| now < due));
        let (mut next, mut hung) = (None::<Instant>, None);
        self.pending.retain(|_, it| {
            let (Some(due), Some(timeout)) = (due(it), it.purpose.timeout()) else {
                return true;
            };
            let is_event = matches!(it.waiter, Some(Waiter::Event(_)));
            if now < due {
                next = Some(next.map_or(due, |next| next.min(due)));
            } else if is_busy && (!is_event || it.has_begun(read) || now >= due + longest_wait) {
                settled.add(it.waiter.take(), Err(Failure::TimedOut(timeout)).into());
                return false;
            } else if !is_busy {
                if it.has_begun(read) {
                    settled.add(it.waiter.take(), Err(Failure::TimedOut(timeout)).into());
                }
                if now >= due + PATIENCE {
                    hung.get_or_insert(it.purpose == Purpose::Cancelled);
                }
            }
            true
        });
        let hung = hung.map(|in_cancelled_task| Health::Hung { in_cancelled_task });
        (hung.unwrap_or(Health::Well(next)), settled)
    }

    /// A process has loaded the plugin.
    pub(super) fn open(&mut self) {
        let now = Instant::now();
        self.pending.values_mut().for_each(|it| it.since = now);
        self.is_open = true;
        self.feed();
    }

    /// The process has ended, for this `cause`.
    pub(super) fn interrupt(&mut self, cause: &str) -> Settled {
        let read = self.outbox.take().map_or(0, |it| it.read_so_far());
        (self.is_open, self.last_sent) = (false, 0);
        let mut settled = Settled::default();
        self.pending.retain(|_, it| {
            if it.has_begun(read) {
                settled.add(it.waiter.take(), Err(Failure::Broken(cause.into())).into());
            }
            it.stage = Stage::Unsent;
            it.waiter.is_some()
        });
        settled
    }

    pub(super) fn close(&mut self, closure: Closure) -> Settled {
        let mut settled = Settled::default();
        for pending in std::mem::take(&mut self.pending).into_values() {
            settled.add(pending.waiter, closure.answer(pending.purpose));
        }
        (self.is_open, self.outbox, self.closure) = (false, None, Some(closure));
        settled
    }

    pub(super) fn outage(&self) -> Option<String> {
        match &self.closure {
            Some(Closure::SetAside(reason)) => Some(reason.clone()),
            _ => None,
        }
    }
}

impl Purpose {
    fn timeout(self) -> Option<Duration> {
        match self {
            Self::Duty(timeout) | Self::Hook(timeout) => Some(timeout),
            Self::Task(timeout) => timeout,
            Self::Cancelled => Some(Duration::ZERO),
            Self::Chore => None,
        }
    }
}

impl Pending {
    fn has_begun(&self, read_so_far: u64) -> bool {
        match self.stage {
            _ if self.purpose == Purpose::Chore => false,
            Stage::Unsent | Stage::Queued => false,
            Stage::Alone(start) => start < read_so_far,
            Stage::Begun => true,
        }
    }
}

impl Closure {
    fn answer(&self, purpose: Purpose) -> Answer {
        let broken = |cause| Err(Failure::Broken(cause));
        Answer::from(match (self, purpose) {
            (Self::Ended, _) => broken("the host has shut down".into()),
            (Self::SetAside(_), Purpose::Hook(_)) => Ok(Value::Null),
            (Self::SetAside(why), Purpose::Duty(_)) => {
                broken(format!("the plugin was set aside: {why}"))
            }
            (Self::SetAside(why), _) => broken(format!("the plugin no longer runs: {why}")),
        })
    }
}

impl Settled {
    fn add(&mut self, waiter: Option<Waiter>, answer: Answer) {
        self.0.extend(waiter.map(|waiter| (waiter, answer)));
    }

    pub(super) fn hand_out(self) {
        for (waiter, answer) in self.0 {
            waiter.tell(answer);
        }
    }
}

impl Waiter {
    pub(super) fn tell(self, answer: Answer) {
        match self {
            Self::Caller(caller) => drop(caller.send(answer)),
            Self::Event(delivery) => delivery.finish(answer.value.err()),
        }
    }
}
