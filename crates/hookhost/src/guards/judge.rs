//! The state machine: who answers for one plugin.
//!
//! | State        | A version loads | There is [`Trouble`] |
//! |--------------|-----------------|----------------------|
//! | (new)        | `Latest`        | `Nobody`             |
//! | `Latest`     | `Latest`        | `LastGood`           |
//! | `LastGood`   | `Latest`        | `LastGood`           |
//! | `StandIn`    | `Latest`        | `StandIn`            |
//! | `Nobody`     | `Latest`        | `Nobody`             |
//!
//! No step leads from a state that guards to one that does not. A new host starts each remembered
//! guard as `StandIn`, and only the [roster](super::roster) ends a plugin. A last good version
//! also gives way to a stand-in once the plugin is isolated more tightly than it runs.

use std::path::PathBuf;

use hookhost_discovery::Grants;

use super::version::{Duty, Version};

#[derive(Clone)]
pub(crate) enum Judge {
    /// The version on disk.
    Latest(Version),
    /// An earlier version, alone and as if nothing had happened.
    LastGood(Version, Trouble),
    /// No version runs, so what the last one guarded is denied.
    StandIn(Duty, Trouble),
    /// No version runs, and none is known to have guarded anything.
    Nobody(Trouble),
}

/// Why the version on disk does not judge.
#[derive(Clone, Debug)]
pub(crate) enum Trouble {
    /// It was tried.
    Failed(LoadFailure),
    /// A broken config, a link that leads nowhere or a bad move hides it. The path is the file to mend.
    Hidden(String, PathBuf),
    /// No config or folder names it: it was deleted, or is between two steps of a save.
    Gone,
}

/// Why a plugin did not load.
#[derive(Clone, Debug, Default)]
pub(crate) struct LoadFailure {
    pub(crate) message: String,
    /// It ended in a throw, which is cheap to repeat and may not happen again.
    pub(crate) threw: bool,
    /// The packages that it imports and that are not installed.
    pub(crate) missing_packages: Vec<String>,
    /// The local files that were read for it.
    pub(crate) files: Vec<PathBuf>,
    /// The import or config that was emptied, if that is all that is wrong.
    pub(crate) emptied: Option<PathBuf>,
}

impl From<String> for LoadFailure {
    fn from(message: String) -> Self {
        Self {
            message,
            ..Self::default()
        }
    }
}

impl Judge {
    /// The step of the state machine.
    pub(crate) fn next(before: Option<&Self>, found: Result<Version, Trouble>) -> Self {
        match (found, before) {
            (Ok(version), _) => Self::Latest(version),
            (Err(trouble), Some(Self::Latest(good) | Self::LastGood(good, _))) => {
                Self::LastGood(good.clone(), trouble)
            }
            (Err(trouble), Some(Self::StandIn(duty, _))) => Self::StandIn(duty.clone(), trouble),
            (Err(trouble), Some(Self::Nobody(_)) | None) => Self::Nobody(trouble),
        }
    }

    /// Stops a last good version that has more than the plugin is now granted.
    pub(crate) fn keep_within(&mut self, grants: &Grants) {
        if let Self::LastGood(version, trouble) = self
            && !version.entry.is_within(grants)
        {
            *self = match (version.duty(), trouble.clone()) {
                (duty, trouble) if duty.is_nothing() => Self::Nobody(trouble),
                (duty, trouble) => Self::StandIn(duty, trouble),
            };
        }
    }

    /// The version that runs.
    pub(crate) fn version(&self) -> Option<&Version> {
        match self {
            Self::Latest(version) | Self::LastGood(version, _) => Some(version),
            Self::StandIn(..) | Self::Nobody(_) => None,
        }
    }

    pub(crate) fn trouble(&self) -> Option<&Trouble> {
        match self {
            Self::Latest(_) => None,
            Self::LastGood(_, it) | Self::StandIn(_, it) | Self::Nobody(it) => Some(it),
        }
    }

    pub(crate) fn failure(&self) -> Option<&LoadFailure> {
        match self.trouble()? {
            Trouble::Failed(failure) => Some(failure),
            Trouble::Hidden(..) | Trouble::Gone => None,
        }
    }

    /// What the last version that loaded protected, if there was one.
    pub(crate) fn duty(&self) -> Option<Duty> {
        match self {
            Self::Latest(version) | Self::LastGood(version, _) => Some(version.duty()),
            Self::StandIn(duty, _) => Some(duty.clone()),
            Self::Nobody(_) => None,
        }
    }
}

impl Trouble {
    pub(crate) fn cause(&self) -> &str {
        match self {
            Self::Failed(failure) => &failure.message,
            Self::Hidden(cause, _) => cause,
            Self::Gone => "its file or its entry in a config is gone",
        }
    }
}
