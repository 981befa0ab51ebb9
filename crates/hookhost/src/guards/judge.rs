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
//! guard as `StandIn`, and only the [roster](super::roster) ends a plugin.

use std::collections::BTreeSet;
use std::path::PathBuf;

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
    /// A broken config or a link that leads nowhere hides it. The path is the file to mend.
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
    /// The local files that were read for it.
    pub(crate) files: Vec<PathBuf>,
    /// The import that was emptied, if that is all that is wrong.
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

/// Refuses a version that loads only because a save has left so little of it.
///
/// `holds_imports` extends that to the files that it imports, but for those in `released`.
pub(crate) fn vet(
    version: Version,
    before: Option<&Judge>,
    holds_imports: bool,
    released: &BTreeSet<PathBuf>,
) -> Result<Version, LoadFailure> {
    let refuse = |message: String, emptied| LoadFailure {
        message,
        emptied,
        threw: false,
        files: version.sources.iter().map(|it| it.path.clone()).collect(),
    };
    let path = version.entry.path.display();
    if version.script.exports_nothing() {
        if matches!(&*version.sources, [only] if only.is_blank) {
            return Err(refuse(format!("{path} is empty"), None));
        }
        let was_a_plugin = match before {
            Some(Judge::Latest(it) | Judge::LastGood(it, _)) => !it.script.exports_nothing(),
            Some(Judge::StandIn(..)) => true,
            Some(Judge::Nobody(_)) | None => false,
        };
        if was_a_plugin {
            return Err(refuse(format!("{path} no longer exports a plugin"), None));
        }
    }
    let duty = before.and_then(Judge::duty);
    let duty = duty.filter(|it| holds_imports && !it.is_nothing());
    let mut blank = version.sources.iter().filter(|it| it.is_blank);
    let was_filled = |path| duty.as_ref().is_some_and(|it| it.files.contains(path));
    match blank.find(|it| was_filled(&it.path) && !released.contains(&it.path)) {
        Some(file) => {
            let message = format!(
                "it imports {}, which is now empty; that counts from the next session",
                file.path.display()
            );
            Err(refuse(message, Some(file.path.clone())))
        }
        None => Ok(version),
    }
}
