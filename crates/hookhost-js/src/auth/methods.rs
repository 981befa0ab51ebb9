//! How a sign-in method is shown to the user.

use serde::{Deserialize, Serialize};

/// One way to sign in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Method {
    /// Whether it goes through a browser.
    #[serde(rename = "type")]
    pub kind: MethodKind,
    /// Its name in a menu.
    #[serde(default)]
    pub label: String,
    /// Its questions. [`Auth::next_prompt`](super::Auth::next_prompt) says which apply.
    #[serde(default)]
    pub prompts: Vec<Prompt>,
}

/// The two kinds of [`Method`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MethodKind {
    /// Through a browser.
    Oauth,
    /// With an API key.
    Api,
}

/// A question that comes before a sign-in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prompt {
    /// Whether the answer is typed or chosen.
    #[serde(rename = "type")]
    pub kind: PromptKind,
    /// The answer's key in [`Inputs`](super::Inputs).
    pub key: String,
    /// The question.
    #[serde(default)]
    pub message: String,
    /// An example answer.
    pub placeholder: Option<String>,
    /// What to choose from.
    #[serde(default)]
    pub options: Vec<Choice>,
}

/// The two kinds of [`Prompt`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PromptKind {
    /// The user types the answer.
    Text,
    /// The user chooses one of the options.
    Select,
}

/// One option of a [`Prompt`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Choice {
    /// What the user sees.
    pub label: String,
    /// What goes into the inputs.
    pub value: String,
    /// More about it.
    pub hint: Option<String>,
}
