//! A message of our own in an agent's form, to show that its hook gets through.

use std::path::Path;

use serde_json::{Value, json};

use super::{Agent, Answer, HookEvent, Moment};

impl Agent {
    /// The event that comes before its tool calls.
    #[doc(hidden)]
    pub fn tool_call_event(self) -> Option<HookEvent> {
        self.events().find(|it| it.moment == Moment::ToolCall)
    }

    /// What it would send before it ran `command` in `folder`, as the only call of `session`.
    #[doc(hidden)]
    pub fn shell_call(self, session: &str, folder: &Path, command: &str) -> Value {
        json!({
            "hook_event_name": self.tool_call_event().map(HookEvent::name),
            "session_id": session,
            "cwd": folder.to_string_lossy(),
            "tool_name": self.profile().tools.shell(),
            "tool_input": { "command": command },
            "tool_use_id": session,
        })
    }
}

impl Answer {
    /// The reason, if `output` denies a tool call in any agent's form.
    #[doc(hidden)]
    pub fn denial_in(output: &Value) -> Option<&str> {
        let specific = &output["hookSpecificOutput"];
        let forms = [
            (specific, "permissionDecision", "permissionDecisionReason"),
            (output, "decision", "reason"),
            (output, "permission", "agent_message"),
        ];
        let (holder, _, reason) = (forms.into_iter()).find(|(it, key, _)| it[key] == "deny")?;
        Some(holder[reason].as_str().unwrap_or_default())
    }
}
