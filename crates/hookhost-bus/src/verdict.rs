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

/// What lies behind a [`Verdict`]: a plugin's own decision, or something that kept it from deciding.
///
/// The decision holds either way. The cause says whether the action or the plugin needs changing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Cause {
    /// The plugin meant it: it returned this verdict, or threw an error of its own making.
    #[default]
    Policy,
    /// The plugin failed. It ran into an error such as a `TypeError` or a missing file, timed out,
    /// panicked, returned something that is no verdict, was set aside or could not be loaded.
    /// An `Err` from a Rust handler counts too.
    Crash,
    /// The guard could not be shown what it judges, as when a `read` call names no file.
    Unclear,
    /// The caller gave up before the plugins had answered.
    Cancelled,
}

impl Cause {
    /// `"policy"`, `"crash"`, `"unclear"` or `"cancelled"`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Policy => "policy",
            Self::Crash => "crash",
            Self::Unclear => "unclear",
            Self::Cancelled => "cancelled",
        }
    }

    fn is_policy(&self) -> bool {
        *self == Self::Policy
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A [`Decision`], with who made it and why. Handlers return one, and so does a dispatch.
///
/// Two are equal if their decision, plugin and reason are.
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
    /// Whether the plugin meant this answer. Its JSON form leaves out [`Cause::Policy`].
    #[serde(default, skip_serializing_if = "Cause::is_policy")]
    pub cause: Cause,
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

    /// The same answer for another cause, for a handler that denies because it could not judge.
    pub fn caused_by(self, cause: Cause) -> Self {
        Self { cause, ..self }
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
            cause: Cause::Policy,
            notices: Vec::new(),
        }
    }

    /// Reads what a script returned: a word, `{decision, reason, cause}` or nothing.
    pub(crate) fn from_json(value: &Value) -> Option<Self> {
        match value {
            Value::Null => Some(Self::none()),
            Value::Object(fields) => Some(Self {
                reason: fields
                    .get("reason")
                    .and_then(Value::as_str)
                    .map(str::to_owned),
                cause: (fields
                    .get("cause")
                    .and_then(|it| Cause::deserialize(it).ok()))
                .unwrap_or_default(),
                ..Self::bare(Decision::from_json(fields.get("decision")?)?)
            }),
            word => Decision::from_json(word).map(Self::bare),
        }
    }
}
