//! What a handler says about an action, and how several answers combine.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The answer to an action, ordered by strength: deny beats ask beats allow.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decision {
    /// No plugin gave an answer.
    #[default]
    None,
    /// No objection. This grants a permission only as the answer to `permission.ask`.
    Allow,
    /// The user should confirm the action.
    Ask,
    /// The action must not happen.
    Deny,
}

impl Decision {
    /// `"none"`, `"allow"`, `"ask"` or `"deny"`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }

    pub(crate) fn from_json(value: &Value) -> Option<Self> {
        let word = value.as_str()?;
        [Self::Allow, Self::Ask, Self::Deny]
            .into_iter()
            .find(|known| known.as_str() == word)
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A [`Decision`], with who made it and why. Handlers return one, and so does a dispatch.
///
/// Two are equal if they decide alike, whatever their notices.
#[derive(Clone, Debug, Default, Eq, Serialize, Deserialize)]
#[must_use = "a deny that is ignored blocks nothing"]
#[non_exhaustive]
pub struct Verdict {
    /// The answer.
    pub decision: Decision,
    /// The id of the plugin that gave it. The bus fills this in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Arc<str>>,
    /// Text for the model or the user. A deny from a dispatch always has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the user should be told, a line each: failures in this dispatch that its decision does
    /// not show, such as a redactor that timed out. The bus fills this in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

impl PartialEq for Verdict {
    fn eq(&self, other: &Self) -> bool {
        (self.decision, &self.by, &self.reason) == (other.decision, &other.by, &other.reason)
    }
}

impl Verdict {
    /// No opinion.
    pub const fn none() -> Self {
        Self::bare(Decision::None)
    }

    /// No objection.
    pub const fn allow() -> Self {
        Self::bare(Decision::Allow)
    }

    /// Have the user confirm.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self {
            reason: Some(reason.into()),
            ..Self::bare(Decision::Ask)
        }
    }

    /// Block the action.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self {
            reason: Some(reason.into()),
            ..Self::bare(Decision::Deny)
        }
    }

    /// Whether the action must not happen.
    pub fn is_deny(&self) -> bool {
        self.decision == Decision::Deny
    }

    pub(crate) const fn bare(decision: Decision) -> Self {
        Self {
            decision,
            by: None,
            reason: None,
            notices: Vec::new(),
        }
    }

    /// Reads what a script returned: a word, `{decision, reason}` or nothing.
    pub(crate) fn from_json(value: &Value) -> Option<Self> {
        match value {
            Value::Null => Some(Self::none()),
            Value::Object(fields) => Some(Self {
                reason: fields
                    .get("reason")
                    .and_then(Value::as_str)
                    .map(str::to_owned),
                ..Self::bare(Decision::from_json(fields.get("decision")?)?)
            }),
            word => Decision::from_json(word).map(Self::bare),
        }
    }
}
