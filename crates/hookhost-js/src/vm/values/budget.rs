//! What is left of the payload limits. Sizes are those of compact JSON, less its escapes.

use hookhost_bus::{Failure, Limits};

use crate::vm::json;

pub(super) struct Budget<'a> {
    pub(super) limits: &'a Limits,
    bytes: usize,
    levels: usize,
}

impl<'a> Budget<'a> {
    #[inline]
    pub(super) fn new(limits: &'a Limits) -> Self {
        Self {
            limits,
            bytes: limits.max_payload,
            levels: limits.max_depth,
        }
    }

    /// Charges for some bytes and the punctuation around them.
    #[inline]
    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), Failure> {
        let left = self.bytes.checked_sub(bytes + 2);
        self.bytes = left.ok_or_else(|| json::too_large(self.limits))?;
        Ok(())
    }

    /// Refuses at once a list that could not fit even if its items were empty.
    pub(super) fn expect_items(&self, count: usize) -> Result<(), Failure> {
        let fits = count.saturating_mul(2) <= self.bytes;
        fits.then_some(())
            .ok_or_else(|| json::too_large(self.limits))
    }

    #[inline]
    pub(super) fn descend(&mut self) -> Result<(), Failure> {
        let left = self.levels.checked_sub(1);
        self.levels = left.ok_or_else(|| json::too_deep(self.limits))?;
        self.spend(0)
    }

    #[inline]
    pub(super) fn ascend(&mut self) {
        self.levels += 1;
    }
}
