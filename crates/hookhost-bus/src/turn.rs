//! A lock that cannot deadlock with others of its kind, whatever order threads take them in.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use parking_lot::{Condvar, Mutex};

/// Which turn each blocked thread waits for. It spans buses, since a handler can dispatch on any.
static BLOCKED: Mutex<Vec<(ThreadId, Arc<Turn>)>> = Mutex::new(Vec::new());

/// Lets one thread run at a time.
#[derive(Default)]
pub(crate) struct Turn {
    holder: Mutex<Option<ThreadId>>,
    ended: Condvar,
}

/// Ends the turn when it is dropped.
pub(crate) struct Held<'a>(&'a Turn);

impl Turn {
    /// Waits for the turn. `None` means that it is only borrowed: its holder is this thread, or is
    /// blocked until this thread moves on, and so cannot run meanwhile.
    pub(crate) fn take(self: &Arc<Self>) -> Option<Held<'_>> {
        let thread = thread::current().id();
        if let free @ None = &mut *self.holder.lock() {
            *free = Some(thread);
            return Some(Held(self));
        }
        {
            let mut blocked = BLOCKED.lock();
            if self.depends_on(thread, &blocked) {
                return None;
            }
            blocked.push((thread, self.clone()));
        }
        {
            let mut holder = self.holder.lock();
            self.ended
                .wait_while(&mut holder, |holder| holder.is_some());
            *holder = Some(thread);
        }
        BLOCKED.lock().retain(|(waiter, _)| *waiter != thread);
        Some(Held(self))
    }

    /// Whether this turn cannot end before `thread` ends one of its own.
    fn depends_on(&self, thread: ThreadId, blocked: &[(ThreadId, Arc<Self>)]) -> bool {
        let first = *self.holder.lock();
        let holders = std::iter::successors(first, |holder| {
            let (_, awaited) = blocked.iter().find(|(waiter, _)| waiter == holder)?;
            *awaited.holder.lock()
        });
        // A thread that has just been woken is still listed, as waiting for itself.
        holders
            .take(blocked.len() + 1)
            .any(|holder| holder == thread)
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        *self.0.holder.lock() = None;
        self.0.ended.notify_one();
    }
}
