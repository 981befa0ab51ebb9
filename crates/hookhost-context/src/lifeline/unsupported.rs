//! Without process groups, nothing ends the children of a host that is killed.

/// Has no effect on this system.
#[derive(Debug)]
pub struct Lifeline;

impl Lifeline {
    /// Does nothing.
    pub fn prepare() {}

    /// Does nothing.
    pub fn tie(_leader: u32) -> Self {
        Self
    }

    pub(crate) fn is_alive(&self) -> bool {
        false
    }
}
