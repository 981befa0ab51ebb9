//! Whose calls have filled the heap.
//!
//! The code that finds the heap full may be any. So a plugin is suspected when what it holds keeps
//! reaching new heights. One that frees what it allocates soon stops doing that, and so does one
//! whose table is built.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use hookhost_backend::{Accounts, Shortage, Usage};

use crate::ids::InstanceId;

// Each is a fraction of the heap limit.
/// A smaller rise waits until there is more of it.
const MIN_RISE: usize = 256;
/// One slice adds no more to a plugin's total: a table that one call builds is no leak.
const MAX_RISE: usize = 8;
/// Nor more than this to its recent growth, so that only a habit stands out there.
const MAX_RECENT_RISE: usize = 64;
/// When the heap has grown by this much, earlier growth counts half.
const HALF_LIFE: usize = 16;

/// How one plugin's share of the heap has grown since it loaded, in bytes.
#[derive(Default)]
struct History {
    held_at_load: usize,
    /// Its peak at the last rise.
    peak: usize,
    total: usize,
    recent: f64,
}

pub(crate) struct Growth {
    pub(super) accounts: Rc<Accounts>,
    max_heap: usize,
    plugins: RefCell<BTreeMap<InstanceId, History>>,
}

impl Growth {
    pub(super) fn new(accounts: Rc<Accounts>, max_heap: usize) -> Self {
        Self {
            accounts,
            max_heap,
            plugins: RefCell::default(),
        }
    }

    /// What a plugin has taken so far is not growth.
    pub(crate) fn note_loaded(&self, instance: InstanceId) {
        let Usage { held, peak } = self.accounts.usage(instance.0);
        let history = History {
            held_at_load: held,
            peak,
            ..History::default()
        };
        self.plugins.borrow_mut().insert(instance, history);
    }

    pub(crate) fn forget(&self, instance: InstanceId) {
        self.plugins.borrow_mut().remove(&instance);
        self.accounts.close(instance.0);
    }

    #[inline]
    pub(super) fn end_slice(&self) {
        if self.accounts.take_new_peak() {
            self.note_rises();
        }
    }

    #[cold]
    fn note_rises(&self) {
        let mut plugins = self.plugins.borrow_mut();
        let mut all_rises = 0;
        for (instance, history) in &mut *plugins {
            let rise = self.accounts.usage(instance.0).peak - history.peak;
            if rise >= self.max_heap / MIN_RISE {
                let recent = rise.min(self.max_heap / MAX_RECENT_RISE);
                history.peak += rise;
                history.total += rise.min(self.max_heap / MAX_RISE);
                history.recent += recent as f64;
                all_rises += recent;
            }
        }
        let fading = 0.5_f64.powf(all_rises as f64 / (self.max_heap / HALF_LIFE) as f64);
        for history in plugins.values_mut() {
            history.recent *= fading;
        }
    }

    /// Whether the heap is half full, and a plugin has grown it again and again.
    #[inline]
    pub(crate) fn looks_like_a_leak(&self) -> bool {
        let is_a_habit = |it: &History| it.recent > (2 * self.max_heap / MAX_RECENT_RISE) as f64;
        self.accounts.heap_size() > self.max_heap / 2
            && self.plugins.borrow().values().any(is_a_habit)
    }

    /// The plugin to blame for a shortage, unless that is the one that met it. It has kept more than
    /// the other is newly asking for, and of all such plugins has grown most of late.
    pub(super) fn other_culprit(&self, shortage: Shortage) -> Option<InstanceId> {
        let (running, new_need) = (InstanceId(shortage.account), self.new_need(shortage));
        let has_kept_more = |(instance, history): &(&InstanceId, &History)| {
            let held = self.accounts.usage(instance.0).held;
            history.total.min(held.saturating_sub(history.held_at_load)) > new_need
        };
        let plugins = self.plugins.borrow();
        let suspects = plugins.iter().filter(has_kept_more);
        let (culprit, _) = suspects.max_by(|(_, a), (_, b)| a.recent.total_cmp(&b.recent))?;
        Some(*culprit).filter(|culprit| *culprit != running)
    }

    /// Whether a plugin lacks the room that it used to have, because another has taken it.
    pub(super) fn is_crowded_out(&self, shortage: Shortage) -> bool {
        self.new_need(shortage) < self.max_heap / MIN_RISE && self.other_culprit(shortage).is_some()
    }

    /// The least by which the running plugin wants to pass the most that it held before.
    fn new_need(&self, Shortage { account, room }: Shortage) -> usize {
        let Usage { held, peak } = self.accounts.usage(account);
        let plugins = self.plugins.borrow();
        let before = plugins.get(&InstanceId(account)).map_or(0, |it| it.peak);
        peak.max(held + room).saturating_sub(before)
    }
}
