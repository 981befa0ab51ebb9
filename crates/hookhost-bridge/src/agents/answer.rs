//! What a hook says to its agent.

use std::fmt::Display;

use hookhost::Object;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Agent, HookEvent, Moment};

/// The reply to a message. The default, `{}`, is no objection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Answer {
    /// The JSON for stdout.
    pub output: Object,
    /// Text for stderr. With it, the hook must exit with status 2, and otherwise with 0.
    pub error: Option<String>,
}

impl Answer {
    /// Adds a line that the agent shows to the user.
    pub fn with_notice(mut self, notice: impl Display) -> Self {
        let text = match self.output.get("systemMessage").and_then(Value::as_str) {
            Some(earlier) => format!("{earlier}\n{notice}"),
            None => notice.to_string(),
        };
        self.output.insert("systemMessage".into(), text.into());
        self
    }

    pub(super) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.output.insert(key.into(), value.into());
        self
    }

    /// Sets a field of `hookSpecificOutput`.
    pub(super) fn with_specific(
        mut self,
        event: HookEvent,
        key: &str,
        value: impl Into<Value>,
    ) -> Self {
        let specific = self.output.entry("hookSpecificOutput");
        specific.or_insert_with(|| json!({ "hookEventName": event.name }))[key] = value.into();
        self
    }

    /// Adds text for the model, if there is any.
    pub(super) fn with_context(self, event: HookEvent, text: &str) -> Self {
        match text.trim() {
            "" => self,
            text => self.with_specific(event, "additionalContext", text),
        }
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
        Answer {
            // A permission request takes only JSON for an answer.
            error: (self.moment != Moment::Permission).then(|| reason.clone()),
            ..self.block(reason)
        }
    }

    pub(super) fn block(self, reason: String) -> Answer {
        let answer = Answer::default();
        match (self.agent, self.moment) {
            (Agent::Gemini, _) => answer.with("decision", "deny").with("reason", reason),
            (_, Moment::ToolCall) => self.decide("deny", reason),
            (_, Moment::Permission) => {
                let decision = json!({ "behavior": "deny", "message": reason });
                answer.with_specific(self, "decision", decision)
            }
            _ => answer.with("decision", "block").with("reason", reason),
        }
    }

    pub(super) fn decide(self, decision: &str, reason: String) -> Answer {
        Answer::default()
            .with_specific(self, "permissionDecision", decision)
            .with_specific(self, "permissionDecisionReason", reason)
    }

    /// Has the tool run with `input`, without approving the call.
    pub(super) fn rewrite(self, answer: Answer, input: Value) -> Answer {
        match self.agent {
            Agent::ClaudeCode => answer.with_specific(self, "updatedInput", input),
            // Codex takes a rewrite only with this word, and still asks for its own approval.
            Agent::Codex => answer
                .with_specific(self, "permissionDecision", "allow")
                .with_specific(self, "updatedInput", input),
            Agent::Gemini => answer.with_specific(self, "tool_input", input),
        }
    }
}
