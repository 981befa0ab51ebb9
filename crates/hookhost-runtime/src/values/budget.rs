//! What is left of the payload limits. Sizes are those of compact JSON, less its escapes.

use hookhost_bus::{Failure, Limits};
use serde_json::Value as Json;

use super::json;

pub(super) struct Budget<'a> {
    pub(super) limits: &'a Limits,
    bytes: usize,
    pub(super) levels: usize,
    /// Memory for new items. A hole in an array takes none in the engine, and a whole value here.
    room: usize,
}

impl<'a> Budget<'a> {
    #[inline]
    pub(super) fn new(limits: &'a Limits) -> Self {
        Self {
            limits,
            bytes: limits.max_payload,
            levels: limits.max_depth,
            room: limits.max_heap,
        }
    }

    /// Charges for some bytes and the punctuation around them.
    #[inline]
    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), Failure> {
        let left = self.bytes.checked_sub(bytes + 2);
        self.bytes = left.ok_or_else(|| json::too_large(self.limits))?;
        Ok(())
    }

    /// Charges for `null`, a boolean or a number, and its comma. A fraction counts as one byte.
    #[inline]
    pub(super) fn spend_scalar(&mut self, scalar: &Json) -> Result<(), Failure> {
        let width = match scalar.as_i64() {
            Some(whole) => whole.unsigned_abs().checked_ilog10().unwrap_or(0) as usize + 1,
            None if scalar.is_number() => 1,
            None => "null".len(),
        };
        self.spend(width - 1)
    }

    /// Refuses at once a list that grows by more items than could fit, even if they were empty.
    pub(super) fn expect_new_items(&mut self, count: usize) -> Result<(), Failure> {
        if count.saturating_mul(2) > self.bytes {
            return Err(json::too_large(self.limits));
        }
        let left = (self.room).checked_sub(count.saturating_mul(size_of::<Json>()));
        self.room = left.ok_or_else(|| {
            Failure::Broken(format!(
                "the payload's lists are larger than the limit on the heap, {} MiB",
                self.limits.max_heap >> 20
            ))
        })?;
        Ok(())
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
