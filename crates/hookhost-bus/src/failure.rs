//! What went wrong in a plugin's code.

use std::sync::Arc;
use std::time::Duration;

/// Why a handler gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// It threw, panicked or returned an error.
    #[error("{message}{}", location.as_ref().map(|at| format!(" (at {at})")).unwrap_or_default())]
    Threw {
        /// The error's own message.
        message: String,
        /// `file:line:column`, if known.
        location: Option<String>,
    },
    /// It ran out of time.
    #[error("timed out after {0:?}")]
    TimedOut(Duration),
    /// Its caller no longer wants the answer. This ends a dispatch and counts against nobody.
    #[error("the call was cancelled")]
    Cancelled,
    /// It could not be run to its end, or its answer could not be used.
    #[error("{0}")]
    Broken(String),
    /// Another plugin, named here, kept it from running.
    #[error("{cause}")]
    Blocked {
        /// The id of the plugin at fault.
        by: Arc<str>,
        /// What that plugin did.
        cause: String,
    },
}
