//! Calls whose promise has not settled yet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use hookhost_bus::script::Failure;
use tokio::sync::oneshot;

use crate::ids::CallId;

/// Why a call gave no value.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    Failed(Failure),
    /// The engine restarted through no fault of this call, which may be made again.
    Lost,
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Failed(failure) => failure,
            Stop::Lost => Self::Broken("the engine stopped before the call ended".into()),
        }
    }
}

/// The value as JSON text. `None` means that it has no JSON form.
pub(crate) type Settled = Result<Option<String>, Stop>;

pub(crate) struct Pending {
    pub(crate) deadline: Option<Instant>,
    pub(crate) timeout: Duration,
    /// Nobody waits for an event.
    pub(crate) reply: Option<oneshot::Sender<Settled>>,
}

#[derive(Default)]
pub(crate) struct Calls {
    pending: BTreeMap<CallId, Pending>,
    deadlines: BTreeSet<(Instant, CallId)>,
}

impl Calls {
    pub(crate) fn insert(&mut self, call: CallId, pending: Pending) {
        self.deadlines
            .extend(pending.deadline.map(|deadline| (deadline, call)));
        self.pending.insert(call, pending);
    }

    pub(crate) fn remove(&mut self, call: CallId) -> Option<Pending> {
        let pending = self.pending.remove(&call)?;
        if let Some(deadline) = pending.deadline {
            self.deadlines.remove(&(deadline, call));
        }
        Some(pending)
    }

    pub(crate) fn get(&self, call: CallId) -> Option<&Pending> {
        self.pending.get(&call)
    }

    #[inline]
    pub(crate) fn earliest(&self) -> Option<(Instant, CallId)> {
        self.deadlines.first().copied()
    }

    /// Gives every call but the `slow` one back the time for which that kept the engine to itself.
    pub(crate) fn refund(&mut self, slow: CallId, time: Duration) {
        self.deadlines.clear();
        for (&call, pending) in &mut self.pending {
            let Some(deadline) = &mut pending.deadline else {
                continue;
            };
            if call != slow {
                *deadline += time;
            }
            self.deadlines.insert((*deadline, call));
        }
    }

    pub(crate) fn ids(&self) -> Vec<CallId> {
        self.pending.keys().copied().collect()
    }
}
