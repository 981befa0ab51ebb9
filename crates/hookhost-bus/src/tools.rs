//! Custom tools: what plugins offer to the model.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
#[doc(no_inline)]
pub use tokio_util::sync::CancellationToken;

use crate::{Object, Verdict};

/// A custom tool's implementation. It has no deadline.
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// Runs the tool.
    ///
    /// # Errors
    /// The error's text is meant for the model.
    async fn call(&self, request: ToolRequest) -> Result<ToolOutput, ToolError>;
}

/// How a tool is described to the model.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name that the model calls it by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// The id of the plugin that offers it.
    pub plugin: Arc<str>,
}

impl ToolSpec {
    /// A description for [`Plugin::tool`](crate::Plugin::tool).
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters,
            plugin: "".into(),
        }
    }
}

/// One call of a tool. Start from [`ToolRequest::new`] and set the fields you have.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct ToolRequest {
    /// The tool's name.
    pub tool: String,
    /// The arguments, as the model sent them.
    pub args: Value,
    /// The session that calls it.
    #[serde(rename = "sessionID")]
    pub session_id: String,
    /// The message that calls it.
    #[serde(rename = "messageID")]
    pub message_id: String,
    /// The id of this call.
    #[serde(rename = "callID")]
    pub call_id: String,
    /// The agent that calls it.
    pub agent: String,
    /// Cancels the call and fires the tool's `abort` signal. Dropping the call's future does too.
    #[serde(skip)]
    pub abort: CancellationToken,
    /// Hears the tool's `metadata` and answers its `ask`. Without one, `ask` is refused.
    #[serde(skip)]
    pub supervisor: Option<Arc<dyn Supervisor>>,
    /// Has a host's `run_tool` ask for permission even if no guard does, as when the agent's own
    /// rules want this call confirmed.
    #[serde(skip)]
    pub needs_permission: bool,
    /// The variables to add to the shell. For the tool `bash`, a host's `run_own_tool` appends
    /// those of `shell.env`.
    #[serde(skip)]
    pub shell_env: Vec<(String, String)>,
}

impl ToolRequest {
    /// A call of `tool` with these arguments.
    pub fn new(tool: impl Into<String>, args: Value) -> Self {
        Self {
            tool: tool.into(),
            args,
            session_id: String::new(),
            message_id: String::new(),
            call_id: String::new(),
            agent: String::new(),
            abort: CancellationToken::new(),
            supervisor: None,
            needs_permission: false,
            shell_env: Vec::new(),
        }
    }
}

impl fmt::Debug for ToolRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut request = f.debug_struct("ToolRequest");
        request
            .field("tool", &self.tool)
            .field("args", &self.args)
            .finish_non_exhaustive()
    }
}

/// The embedder's side of a running tool.
#[async_trait]
pub trait Supervisor: Send + Sync + 'static {
    /// The tool reports progress.
    fn metadata(&self, _update: ToolUpdate) {}

    /// The user is to be asked for a permission. `false` refuses the call, or makes a running
    /// tool's `ask` throw.
    async fn ask(&self, request: PermissionRequest) -> bool;
}

/// What a running tool passed to `context.metadata`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ToolUpdate {
    /// A new title.
    pub title: Option<String>,
    /// Anything else to show.
    pub metadata: Object,
}

/// What the user is asked for: a call that needs confirming, or what a running tool passed to
/// `context.ask`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PermissionRequest {
    /// What is asked for, such as `edit`.
    pub permission: String,
    /// The commands, paths or URLs that it is asked for.
    pub patterns: Vec<String>,
    /// The patterns to remember if the user answers "always".
    pub always: Vec<String>,
    /// Anything else to show. For a call, these are its arguments.
    pub metadata: Object,
    /// The plugin that wants this confirmed and its reason, if one does.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub objection: Option<Verdict>,
}

/// What a tool gave back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ToolOutput {
    /// The text for the model.
    pub output: String,
    /// The title for the user.
    pub title: String,
    /// Anything else that the tool reported.
    pub metadata: Object,
    /// Files for the model, as `{type, mime, url, filename}`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Value>,
}

impl ToolOutput {
    /// A result that is only text.
    pub fn new(output: impl Into<String>) -> Self {
        Self {
            output: output.into(),
            ..Self::default()
        }
    }
}

/// Why a tool gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ToolError {
    /// No plugin offers a tool of this name.
    #[error("no plugin offers a tool named `{0}`")]
    Unknown(String),
    /// The arguments do not match the tool's schema.
    #[error("invalid arguments: {0}")]
    InvalidArguments(String),
    /// The tool threw, or returned something that is no result.
    #[error("{0}")]
    Failed(String),
    /// The call was cancelled.
    #[error("the call was cancelled")]
    Cancelled,
    /// A plugin denied the call, or a permission that the tool needed.
    #[error("{}", reason(.0, "a plugin denied this"))]
    Denied(Verdict),
    /// The user refused a permission, or there was nobody to ask. The verdict names the plugin that
    /// wanted it confirmed, if one did.
    #[error("{}, and it was not confirmed", reason(.0, "this needs permission"))]
    Unconfirmed(Verdict),
    /// The tool has run, but a plugin keeps its result from the model.
    #[error("{}", reason(.0, "a plugin withheld the result"))]
    Withheld(Verdict),
}

fn reason<'a>(verdict: &'a Verdict, otherwise: &'a str) -> &'a str {
    verdict.reason.as_deref().unwrap_or(otherwise)
}
