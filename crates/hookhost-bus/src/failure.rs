//! What went wrong in a plugin's code.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Cause;

/// Why a handler gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// It threw.
    #[error("{message}{}", at(location.as_deref()))]
    Threw {
        /// The error's own message.
        message: String,
        /// `file:line:column`, if known.
        location: Option<String>,
    },
    /// A hook ran into an error that is not of its own making, such as a `TypeError`. Loading,
    /// tools and `auth` report every error as [`Threw`](Self::Threw).
    #[error("{message}{}", at(location.as_deref()))]
    Mistake {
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

impl Failure {
    /// The cause of the deny that this failure leads to.
    pub(crate) fn cause(&self) -> Cause {
        match self {
            Self::Threw { .. } => Cause::Policy,
            Self::Cancelled => Cause::Cancelled,
            Self::Mistake { .. } | Self::TimedOut(_) | Self::Broken(_) | Self::Blocked { .. } => {
                Cause::Crash
            }
        }
    }
}

fn at(location: Option<&str>) -> String {
    location.map(|it| format!(" (at {it})")).unwrap_or_default()
}
