//! Rust values that a script refers to by number.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use dashmap::DashMap;

pub(crate) struct Lender<T: ?Sized> {
    lent: Arc<DashMap<u32, Arc<T>>>,
    last: AtomicU32,
}

/// The value can be reached by its number until this is dropped.
pub(crate) struct Loan<T: ?Sized> {
    lent: Arc<DashMap<u32, Arc<T>>>,
    pub(crate) number: u32,
}

impl<T: ?Sized> Lender<T> {
    /// Numbers start at one, so zero can stand for nothing.
    pub(crate) fn lend(&self, value: Arc<T>) -> Loan<T> {
        let number = self.last.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        self.lent.insert(number, value);
        Loan {
            lent: self.lent.clone(),
            number,
        }
    }

    pub(crate) fn get(&self, number: u32) -> Option<Arc<T>> {
        self.lent.get(&number).map(|value| value.clone())
    }
}

impl<T: ?Sized> Default for Lender<T> {
    fn default() -> Self {
        Self {
            lent: Arc::default(),
            last: AtomicU32::new(0),
        }
    }
}

impl<T: ?Sized> Drop for Loan<T> {
    fn drop(&mut self) {
        self.lent.remove(&self.number);
    }
}
