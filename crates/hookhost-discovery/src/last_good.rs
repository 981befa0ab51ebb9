//! What each config said when it was last whole, for a host that plans again while files change.
//!
//! Without this, a config that is being saved would drop its plugins or their options for a moment.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::config::{Config, Inputs};

/// The last usable reading of each config that a plan was made from.
#[derive(Clone, Default, PartialEq)]
pub struct LastGood(BTreeMap<PathBuf, (Config, Inputs)>);

/// A config that a plan could not take as it is on disk.
#[derive(Clone, Debug, PartialEq)]
pub enum Gap {
    /// This config, or this file that one reads, is now empty or gone. The last good reading counts.
    Empty(PathBuf),
    /// It is broken. The last good reading counts.
    Broken(Error),
    /// It is broken, and there is no good reading, so what it lists is unknown.
    Unread(Error),
}

impl LastGood {
    /// Whether the config at `path` was read, and has something in it.
    pub fn is_filled(&self, path: &Path) -> bool {
        (self.0.get(path)).is_some_and(|(_, inputs)| inputs.filled.contains(path))
    }

    /// Lets the configs that read one of `files` count as they are now.
    pub fn forget(&mut self, files: &BTreeSet<PathBuf>) {
        (self.0).retain(|_, (_, inputs)| !inputs.filled.iter().any(|it| files.contains(it)));
    }

    /// The earlier reading of `path`, if it must take the place of the one made `now`.
    pub(crate) fn instead_of(
        &self,
        path: &Path,
        now: Result<&Inputs, &Error>,
    ) -> Option<(Gap, &(Config, Inputs))> {
        let earlier = self.0.get(path)?;
        let gap = match now {
            Err(error) => Gap::Broken(error.clone()),
            Ok(now) => {
                let mut emptied = earlier.1.filled.difference(&now.filled);
                Gap::Empty(emptied.find(|it| now.files.contains(*it))?.clone())
            }
        };
        Some((gap, earlier))
    }

    pub(crate) fn keep(&mut self, path: &Path, config: &Config, inputs: &Inputs) {
        (self.0).insert(path.to_owned(), (config.clone(), inputs.clone()));
    }
}

impl fmt::Debug for LastGood {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
