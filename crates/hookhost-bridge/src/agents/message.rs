//! What an agent sends to its hook.

use std::path::PathBuf;

use hookhost::Object;
use serde::Deserialize;
use serde_json::Value;

use super::profile::Route;
use super::settings::HomeVariable;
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
    /// The script that the agent runs before each command, and lets this hook add to.
    pub(super) startup_file: Option<PathBuf>,
    /// The agent's own folder.
    pub(super) agent_home: Option<PathBuf>,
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
    // These only describe the session, so no odd type may void the message.
    #[serde(default)]
    pub(super) agent_id: Value,
    #[serde(default)]
    pub(super) agent_type: Value,
    #[serde(default)]
    pub(super) parent_agent_id: Value,
    #[serde(default)]
    pub(super) model: Value,
    #[serde(default)]
    pub(super) session_title: Value,
    #[serde(default)]
    pub(super) transcript_path: Value,
    #[serde(default)]
    pub(super) notification_type: Value,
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
            Moment::SessionStart
            | Moment::Stop
            | Moment::TurnFailure
            | Moment::SubagentStart
            | Moment::SubagentStop
            | Moment::Compaction
            | Moment::Notification
            | Moment::SessionEnd
            | Moment::Unheard => None,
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
                startup_file: None,
                agent_home: None,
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

    /// Takes what it needs from the environment of the hook that got it, such as where the agent
    /// takes variables for its commands.
    #[must_use]
    pub fn with_environment(mut self, variable: impl Fn(&str) -> Option<String>) -> Self {
        let path = |name| {
            variable(name)
                .filter(|it| !it.is_empty())
                .map(PathBuf::from)
        };
        let profile = self.event.profile();
        if let Ok(Route::StartupFile(name)) = profile.conversation.variables {
            self.startup_file = path(name);
        }
        self.agent_home = profile.settings.as_ref().and_then(|settings| {
            let moved = match settings.home_variable {
                Some(HomeVariable::Folder(name)) => path(name),
                Some(HomeVariable::Parent(name)) => path(name).map(|it| it.join(settings.home)),
                None => None,
            };
            moved.or_else(|| Some(path("HOME")?.join(settings.home)))
        });
        self
    }

    /// The session that plugins see it in. A subagent has its own.
    pub(super) fn own_session(&self) -> &str {
        self.subagent().unwrap_or_else(|| self.session_id())
    }

    /// For a subagent's message, the session that started it.
    pub(super) fn parent_session(&self) -> Option<&str> {
        let parent = self
            .fields
            .parent_agent_id
            .as_str()
            .unwrap_or_else(|| self.session_id());
        self.subagent().filter(|id| *id != parent).map(|_| parent)
    }

    fn subagent(&self) -> Option<&str> {
        self.fields.agent_id.as_str().filter(|id| !id.is_empty())
    }

    /// Whether a session starts with this message that has no past.
    pub(super) fn starts_afresh(&self) -> bool {
        let source = self.fields.source.as_deref();
        self.starts_session() && matches!(source, None | Some("startup" | "clear" | "new"))
    }

    pub(super) fn tool_name(&self) -> &str {
        self.fields.tool_name.as_deref().unwrap_or_default()
    }

    pub(super) fn tool_input(&self) -> &Value {
        self.fields.tool_input.as_ref().unwrap_or(&Value::Null)
    }

    /// Some agents send no id, but a call and its result repeat the same input.
    pub(super) fn call_id(&self) -> String {
        self.call_id_with(self.tool_input())
    }

    /// The id that the call has once it is made with this input.
    pub(super) fn call_id_with(&self, input: &Value) -> String {
        self.fields.tool_use_id.clone().unwrap_or_else(|| {
            let tool = self.event.profile().tools.identify(self.tool_name(), input);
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
