//! What a hook says to its agent.

use std::fmt::Display;

use hookhost::Object;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{HookEvent, Moment};

pub(super) const NOTICES: &str = "systemMessage";

/// The reply to a message. The default, `{}`, is no objection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Answer {
    /// The JSON for stdout. [`HookEvent::stdout`] writes it as the agent needs it.
    pub output: Object,
    /// Text for stderr. With it, the hook must exit with status 2, and otherwise with 0.
    pub error: Option<String>,
}

impl Answer {
    /// Adds a line that the agent shows to the user.
    pub fn with_notice(self, notice: impl Display) -> Self {
        let text = match self.notices() {
            Some(earlier) => format!("{earlier}\n{notice}"),
            None => notice.to_string(),
        };
        self.with(NOTICES, text)
    }

    /// The lines for the user.
    #[doc(hidden)]
    pub fn notices(&self) -> Option<&str> {
        self.output.get(NOTICES)?.as_str()
    }

    pub(super) fn of(key: &str, value: impl Into<Value>) -> Self {
        Self::default().with(key, value)
    }

    /// An answer with this field in its `hookSpecificOutput`.
    pub(super) fn specific(event: HookEvent, key: &str, value: impl Into<Value>) -> Self {
        let mut specific = json!({ "hookEventName": event.name });
        specific[key] = value.into();
        Self::of("hookSpecificOutput", specific)
    }

    pub(super) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.output.insert(key.into(), value.into());
        self
    }

    /// Says what both say.
    pub(super) fn and(mut self, other: Self) -> Self {
        for (key, value) in other.output {
            match (self.output.entry(key).or_insert(Value::Null), value) {
                (Value::Object(own), Value::Object(more)) => own.extend(more),
                (slot, value) => *slot = value,
            }
        }
        self.error = self.error.or(other.error);
        self
    }
}

impl HookEvent {
    /// The answer when the plugins could not be asked. Agents go on after a failed hook, so a
    /// guarded event is blocked. Any other only tells the user: there, blocking would make the
    /// agent drop a result or keep working.
    pub fn failure(self, cause: impl Display) -> Answer {
        if !self.is_guarded() {
            return Answer::default().with_notice(format_args!("hookhost failed: {cause}"));
        }
        let reason = format!("Blocked, because hookhost could not ask the plugins: {cause}");
        let answer = self.deny(&reason);
        Answer {
            // A permission request takes only JSON for an answer.
            error: (self.moment != Moment::Permission).then_some(reason),
            ..answer
        }
    }

    /// What to print for an answer's [`output`](Answer::output): its notices are where this agent
    /// takes them, and all is ASCII, since an agent may decode a long answer piece by piece.
    pub fn stdout(self, output: Object) -> String {
        let lines = (self.profile().replies.lines)(self, output);
        lines.into_iter().map(crate::json::ascii_line).collect()
    }

    /// Whether the notices of an answer to this event get through to the user.
    #[doc(hidden)]
    pub fn shows_notices(self) -> bool {
        (self.profile().replies.shows_notices)(self)
    }

    pub(super) fn deny(self, reason: &str) -> Answer {
        (self.profile().replies.deny)(self, reason)
    }
}
