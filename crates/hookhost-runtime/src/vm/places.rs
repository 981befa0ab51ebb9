//! Which places of the array of payloads are free. Each dispatch takes two.

#[derive(Default)]
pub(crate) struct Places {
    count: u32,
    /// Free, but still holding a payload, which is dropped when it is reused or swept.
    pub(super) used: Vec<u32>,
    pub(super) swept: Vec<u32>,
}

impl Places {
    pub(super) fn take(&mut self) -> u32 {
        self.used
            .pop()
            .or_else(|| self.swept.pop())
            .unwrap_or_else(|| {
                self.count += 2;
                self.count - 2
            })
    }
}
