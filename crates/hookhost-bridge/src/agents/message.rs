//! What an agent sends to its hook.

use std::path::PathBuf;

use hookhost::Object;
use serde::Deserialize;
use serde_json::Value;

use super::stamp::digest;
use super::{HookEvent, Moment, Stamp};
use crate::json;

/// One message of an agent.
#[derive(Clone, Debug)]
pub struct Message {
    pub(super) event: HookEvent,
    pub(super) fields: Fields,
    /// Its levels of nesting, for the host's limit.
    pub(super) depth: usize,
    pub(super) stamp: Option<Stamp>,
}

/// A message under the names that most agents use.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Fields {
    pub(super) session_id: Option<String>,
    /// Where the tool runs, which the model can choose.
    pub(super) cwd: Option<PathBuf>,
    pub(super) source: Option<String>,
    pub(super) prompt: Option<String>,
    pub(super) command_name: Option<String>,
    pub(super) command_args: Option<String>,
    pub(super) tool_name: Option<String>,
    pub(super) tool_input: Option<Value>,
    pub(super) tool_use_id: Option<String>,
    #[serde(default)]
    pub(super) tool_response: Value,
    #[serde(default)]
    pub(super) error: Value,
    #[serde(default)]
    pub(super) stop_hook_active: Value,
    #[serde(default)]
    pub(super) last_assistant_message: Value,
}

/// Bytes that are no message of the agent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is not a hook message of {agent}: {cause}")]
pub struct MessageError {
    agent: &'static str,
    cause: String,
}

impl MessageError {
    pub(super) const fn new(agent: &'static str, cause: String) -> Self {
        Self { agent, cause }
    }
}

impl HookEvent {
    /// Reads a message about this event.
    ///
    /// # Errors
    /// If a field that the event needs is missing or has the wrong type.
    pub fn parse(self, message: &[u8]) -> Result<Message, MessageError> {
        let invalid = |cause| MessageError::new(self.profile().name, cause);
        let fields = json::parse(&json::mended(message), json::DEEPEST).and_then(|mut fields| {
            (self.profile().messages.normalise)(self, &mut fields);
            Fields::deserialize(Value::Object(fields))
        });
        let fields = fields.map_err(|cause| invalid(cause.to_string()))?;
        let missing = match self.moment {
            Moment::SessionStart | Moment::Stop | Moment::TurnFailure | Moment::Unheard => None,
            Moment::Prompt => fields.prompt.is_none().then_some("prompt"),
            Moment::SlashCommand => fields.command_name.is_none().then_some("command_name"),
            Moment::ToolCall | Moment::Permission | Moment::ToolResult | Moment::ToolFailure => {
                (fields.tool_name.is_none().then_some("tool_name"))
                    .or(fields.tool_input.is_none().then_some("tool_input"))
            }
        };
        match missing {
            Some(field) => Err(invalid(format!("missing field `{field}`"))),
            None => Ok(Message {
                event: self,
                fields,
                depth: json::depth(message),
                stamp: None,
            }),
        }
    }
}

impl Message {
    /// The event that it is about.
    pub const fn event(&self) -> HookEvent {
        self.event
    }

    /// The agent's id for the session.
    pub fn session_id(&self) -> &str {
        self.fields.session_id.as_deref().unwrap_or_default()
    }

    /// Whether a session starts or resumes with this message.
    pub fn starts_session(&self) -> bool {
        self.event.moment == Moment::SessionStart
    }

    pub(super) fn tool_name(&self) -> &str {
        self.fields.tool_name.as_deref().unwrap_or_default()
    }

    pub(super) fn tool_input(&self) -> &Value {
        self.fields.tool_input.as_ref().unwrap_or(&Value::Null)
    }

    /// Some agents send no id, but a call and its result repeat the same input.
    pub(super) fn call_id(&self) -> String {
        self.fields.tool_use_id.clone().unwrap_or_else(|| {
            let (tools, input) = (&self.event.profile().tools, self.tool_input());
            let tool = tools.identify(self.tool_name(), input);
            format!("call_{:016x}", digest((tool.name, input)))
        })
    }

    /// What translation hides, for a plugin that needs to tell agents apart.
    pub(super) fn origin(&self) -> Object {
        let cwd = self.fields.cwd.as_ref().map(|cwd| cwd.to_string_lossy());
        let known = [
            ("agent", Some(self.event.profile().name)),
            ("tool", self.fields.tool_name.as_deref()),
            ("cwd", cwd.as_deref()),
        ];
        let entry = |(key, value): (&str, Option<&str>)| Some((key.to_owned(), value?.into()));
        known.into_iter().filter_map(entry).collect()
    }
}

/// Gives each field the second name of its pair, unless a field has that name already.
pub(super) fn rename(fields: &mut Object, names: &[(&str, &str)]) {
    for (theirs, ours) in names {
        if let Some(value) = fields.swap_remove(*theirs) {
            fields.entry(*ours).or_insert(value);
        }
    }
}

/// Unpacks a field that holds an object or a list as JSON text.
pub(super) fn unpack(fields: &mut Object, key: &str) {
    let text = fields.get(key).and_then(Value::as_str).unwrap_or_default();
    let parsed = json::parse(&json::mended(text.as_bytes()), json::DEEPEST);
    if let Ok(value @ (Value::Object(_) | Value::Array(_))) = parsed {
        fields.insert(key.into(), value);
    }
}
