//! What an agent sends to its hook.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use hookhost::Object;
use serde::Deserialize;
use serde_json::Value;

use super::{Agent, HookEvent, Moment};
use crate::json;

/// One message of an agent.
#[derive(Clone, Debug)]
pub struct Message {
    pub(super) event: HookEvent,
    pub(super) fields: Fields,
    /// Its levels of nesting, for the host's limit.
    pub(super) depth: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Fields {
    pub(super) session_id: Option<String>,
    /// Where the tool runs, which the model can choose.
    pub(super) cwd: Option<PathBuf>,
    pub(super) source: Option<String>,
    pub(super) prompt: Option<String>,
    pub(super) tool_name: Option<String>,
    pub(super) tool_input: Option<Value>,
    tool_use_id: Option<String>,
    #[serde(default)]
    pub(super) tool_response: Value,
    #[serde(default)]
    pub(super) error: Value,
}

/// Bytes that are no message of the agent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is not a hook message of {agent}: {cause}")]
pub struct MessageError {
    agent: Agent,
    cause: String,
}

impl Agent {
    /// The event that a message is about, or `None` if plugins have no part in it.
    ///
    /// This reads only the event's name, so it can tell how to refuse a message that is otherwise
    /// unusable.
    ///
    /// # Errors
    /// If the message is not JSON, names no event, or is a guarded event of another agent.
    pub fn event_of(self, message: &[u8]) -> Result<Option<HookEvent>, MessageError> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Head {
            hook_event_name: String,
        }
        // What is passed over may have any depth.
        let head: Head =
            serde_json::from_slice(&json::mended(message)).map_err(|cause| self.invalid(cause))?;
        let find = |agent: Self| agent.events().find(|it| it.name == head.hook_event_name);
        if let Some(event) = find(self) {
            return Ok(Some(event));
        }
        let mut foreign = Self::ALL.iter().copied().filter_map(find);
        match foreign.find(|event| event.is_guarded()) {
            Some(HookEvent { agent, name, .. }) => {
                Err(self.invalid(format!("`{name}` is an event of {agent}")))
            }
            None => Ok(None),
        }
    }

    fn invalid(self, cause: impl ToString) -> MessageError {
        MessageError {
            agent: self,
            cause: cause.to_string(),
        }
    }
}

impl HookEvent {
    /// Reads a message about this event.
    ///
    /// # Errors
    /// If a field that the event needs is missing or has the wrong type.
    pub fn parse(self, message: &[u8]) -> Result<Message, MessageError> {
        let fields: Fields = json::parse(&json::mended(message), json::DEEPEST)
            .map_err(|cause| self.agent.invalid(cause))?;
        let missing = match self.moment {
            Moment::SessionStart | Moment::Stop | Moment::TurnFailure => None,
            Moment::Prompt => fields.prompt.is_none().then_some("prompt"),
            _ if fields.tool_name.is_none() => Some("tool_name"),
            _ => fields.tool_input.is_none().then_some("tool_input"),
        };
        match missing {
            Some(field) => Err(self.agent.invalid(format!("missing field `{field}`"))),
            None => Ok(Message {
                event: self,
                fields,
                depth: json::depth(message),
            }),
        }
    }
}

impl Message {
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

    /// Gemini CLI sends no id, but a call and its result repeat the same input.
    pub(super) fn call_id(&self) -> String {
        self.fields.tool_use_id.clone().unwrap_or_else(|| {
            let mut hasher = DefaultHasher::new();
            (self.tool_name(), self.tool_input()).hash(&mut hasher);
            format!("call_{:016x}", hasher.finish())
        })
    }

    /// What translation hides, for a plugin that needs to tell agents apart.
    pub(super) fn origin(&self) -> Object {
        let cwd = self.fields.cwd.as_ref().map(|cwd| cwd.to_string_lossy());
        let known = [
            ("agent", Some(self.event.agent.name())),
            ("tool", self.fields.tool_name.as_deref()),
            ("cwd", cwd.as_deref()),
        ];
        let entry = |(key, value): (&str, Option<&str>)| Some((key.to_owned(), value?.into()));
        known.into_iter().filter_map(entry).collect()
    }
}
