//! What the MCP server asks of whoever has the plugins, which may be another process.
//!
//! A server outlives an upgrade of the program, so releases must agree on these forms.

use futures::future::BoxFuture;
use hookhost::Object;
use hookhost::tools::ToolOutput;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Has the custom tools.
#[doc(hidden)]
pub trait Toolbox: Send + Sync + 'static {
    /// Dropping the future cancels the tool. An error says why the plugins cannot be asked.
    fn ask<'a>(&'a self, query: &'a ToolQuery) -> BoxFuture<'a, Result<ToolReply, String>>;
}

/// A question for a [`Toolbox`].
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToolQuery {
    /// The tools as the model is to see them.
    List,
    /// How things stand. No plugin hears of this.
    Look,
    /// Runs a tool.
    Call(CustomCall),
    /// Runs a tool only if the agent's hook has announced this call.
    Claim(CustomCall),
}

/// One call of a custom tool.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CustomCall {
    pub(super) name: String,
    pub(super) args: Value,
    /// The ids that hold unless a hook has announced the call.
    pub(super) session: String,
    pub(super) id: String,
    /// The texts in the request's `_meta`, where some agents put the id of the call or the session.
    pub(super) hints: Vec<String>,
}

/// The answer to a [`ToolQuery`].
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToolReply {
    /// For a list.
    Tools(Vec<Offer>),
    /// For a look.
    Standing {
        /// Changes when the tools do.
        tools: String,
        /// The host's notices.
        notices: Vec<String>,
    },
    /// The call has ended, well or not.
    Ended(Ended),
    /// There is no such tool or, for a claim, no such call.
    Unknown,
}

/// A tool under the name that the client knows.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) schema: Object,
}

/// What came of a call.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ended {
    /// The text and the attachments, or the reason why there are none.
    pub(super) result: Result<(String, Vec<Value>), String>,
    #[serde(default)]
    pub(super) details: Details,
    pub(super) notices: Vec<String>,
    /// The agent's session, if its hook announced the call.
    pub(super) session: Option<String>,
}

/// What a result holds for the client rather than for the model, keyed as in its `_meta`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Details(pub(super) Object);

impl Details {
    pub(super) fn of(output: &ToolOutput) -> Self {
        let mut fields = Object::new();
        if !output.title.is_empty() {
            fields.insert("hookhost/title".into(), output.title.clone().into());
        }
        if !output.metadata.is_empty() {
            fields.insert("hookhost/metadata".into(), output.metadata.clone().into());
        }
        Self(fields)
    }
}
