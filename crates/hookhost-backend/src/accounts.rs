//! Who holds how much of the heap.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

/// The account of memory that no known code asked for.
#[cfg(feature = "quickjs")]
pub(crate) const NOBODY: u32 = 0;

/// What one account has of the heap, in bytes. Garbage counts until it is collected.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// What its code has allocated, and nobody has freed.
    pub held: usize,
    /// The most that it has ever held.
    pub peak: usize,
}

/// An allocation that does not fit.
#[derive(Clone, Copy, Default)]
pub struct Shortage {
    /// Whose it is.
    pub account: u32,
    /// What was left of the heap, which is less than it needs.
    pub room: usize,
}

/// Memory by account, a number above zero that running code has in its async context. On V8 all
/// accounts stay empty.
#[derive(Default)]
pub struct Accounts {
    usage: RefCell<FxHashMap<u32, Usage>>,
    fallback: Cell<u32>,
    has_new_peak: Cell<bool>,
    heap_size: Cell<usize>,
}

impl Accounts {
    /// What `account` holds and has held.
    pub fn usage(&self, account: u32) -> Usage {
        let usage = self.usage.borrow();
        usage.get(&account).copied().unwrap_or_default()
    }

    /// Names the account of code that has no async context.
    #[inline]
    pub fn set_fallback(&self, account: Option<u32>) {
        self.fallback.set(account.unwrap_or_default());
    }

    /// Whether any account's peak has risen since this was last asked.
    #[inline]
    pub fn take_new_peak(&self) -> bool {
        self.has_new_peak.take()
    }

    /// The size of the whole heap when code last stopped running.
    #[inline]
    pub fn heap_size(&self) -> usize {
        self.heap_size.get()
    }

    /// Forgets an account whose code has ended.
    pub fn close(&self, account: u32) {
        self.usage.borrow_mut().remove(&account);
    }
}

#[cfg(feature = "quickjs")]
impl Accounts {
    #[inline]
    pub(crate) fn fallback(&self) -> u32 {
        self.fallback.get()
    }

    #[inline]
    pub(crate) fn set_heap_size(&self, size: usize) {
        self.heap_size.set(size);
    }

    #[inline]
    pub(crate) fn charge(&self, account: u32, size: usize) {
        let mut usage = self.usage.borrow_mut();
        let usage = usage.entry(account).or_default();
        usage.held += size;
        if usage.held > usage.peak {
            usage.peak = usage.held;
            self.has_new_peak.set(true);
        }
    }

    #[inline]
    pub(crate) fn refund(&self, account: u32, size: usize) {
        if let Some(usage) = self.usage.borrow_mut().get_mut(&account) {
            usage.held = usage.held.saturating_sub(size);
        }
    }
}
