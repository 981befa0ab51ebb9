//! One line of the log.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

pub(super) const VERSION: u32 = 1;
/// How every line starts. JSON escapes the quotes in a text, so this is nowhere else.
pub(super) const START: &str = r#"{"version":"#;

/// None of them can be mistaken for another, and without vowels they spell no word.
const ID_CHARACTERS: &[u8] = b"23456789bcdfghjkmnpqrstvwxz";
const ID_LENGTH: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) version: u32,
    pub(crate) id: String,
    /// RFC 3339 in UTC, to the millisecond, so that texts sort as times do.
    pub(crate) time: String,
    /// The project's root. A switch of a plugin that all projects share has none.
    pub(crate) project: Option<String>,
    pub(crate) agent: Option<String>,
    pub(crate) session: Option<String>,
    /// The agent's name for the event, or the command of ours that the user ran.
    pub(crate) event: Option<String>,
    pub(crate) tool: Option<String>,
    pub(crate) subject: Option<String>,
    pub(crate) decision: Outcome,
    pub(crate) by: Option<String>,
    pub(crate) reason: Option<String>,
    /// A [`hookhost::Cause`], or [`FAILURE`](Self::FAILURE).
    pub(crate) cause: Option<String>,
    pub(crate) ms: f64,
    /// The longest time of each plugin that was slow, in milliseconds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) slow: BTreeMap<String, f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) managed: bool,
    /// The name of the allowance that would let this through. It is never printed, since a short
    /// password in the call could be guessed from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Allow,
    Ask,
    Deny,
    Disable,
    Enable,
}

impl Entry {
    /// The cause when no plugin could be asked.
    pub(crate) const FAILURE: &str = "failure";
    /// Who decided, where it was no plugin.
    pub(crate) const USER: &str = "user";

    pub(super) fn new(project: Option<&Path>, decision: Outcome) -> Self {
        let character = || fastrand::choice(ID_CHARACTERS).map(|it| char::from(*it));
        Self {
            version: VERSION,
            id: std::iter::from_fn(character).take(ID_LENGTH).collect(),
            time: timestamp(SystemTime::now()),
            project: project.map(|root| root.to_string_lossy().into_owned()),
            agent: None,
            session: None,
            event: None,
            tool: None,
            subject: None,
            decision,
            by: None,
            reason: None,
            cause: None,
            ms: 0.0,
            slow: BTreeMap::new(),
            managed: false,
            key: None,
        }
    }

    /// For `hookhost COMMAND ARGUMENT`, which the user ran.
    pub(crate) fn of_user(
        project: Option<&Path>,
        decision: Outcome,
        command: &str,
        argument: &str,
    ) -> Self {
        Self {
            event: Some(command.into()),
            by: Some(Self::USER.into()),
            reason: Some(format!("hookhost {command} {argument}")),
            ..Self::new(project, decision)
        }
    }

    pub(crate) fn concerns(&self, root: &Path) -> bool {
        (self.project.as_ref()).is_none_or(|it| *it == root.to_string_lossy())
    }
}

/// A time as entries hold it. One before 1970 counts as that year's start.
pub(crate) fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time.max(SystemTime::UNIX_EPOCH)).to_string()
}

pub(super) fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}
