//! A result that no plugin could be asked about, in a project that withholds such results.

use std::path::Path;

use super::call::Call;
use super::result::Outcome;
use super::{Answer, HookEvent, Moment};

impl HookEvent {
    /// The answer that keeps the result in `message` from the model, if it is one and the agent can.
    #[doc(hidden)]
    pub fn withhold_unchecked(self, message: &[u8], project: &Path) -> Option<Answer> {
        if !matches!(self.moment, Moment::ToolResult | Moment::ToolFailure) {
            return None;
        }
        let message = self.parse(message).ok()?;
        let call = Call::new(&message, project);
        let reason = hookhost::withheld_by("hookhost");
        let answer = (self.profile().replies.replace)(&Outcome::new(&call), &reason)?;
        Some(answer.and(self.deny(&reason)))
    }
}
