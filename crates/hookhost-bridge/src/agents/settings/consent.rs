//! What an agent asks of the user before it runs hooks: trust in the folder, or in each hook.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use hookhost::discovery::Environment;
use serde_json::Value;

use super::{Base, Document, Review};

pub(crate) const TRUSTED_FOLDERS: &str = "trustedFolders.json";

/// An agent that starts in a folder.
#[derive(Clone, Copy, Debug)]
pub struct Start<'a> {
    /// The file with our hooks, among its other settings.
    pub review: &'a Review<'a>,
    /// The real paths of the folder, of its checkout and of the main checkout.
    pub folders: [&'a Path; 3],
    /// The agent's own folder.
    pub home: &'a Path,
    /// Its variables.
    pub environment: &'a Environment,
    /// Reads a file of settings.
    pub read: fn(&Path) -> Option<Value>,
}

/// Consent that the user has not given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lack {
    /// What the agent does for want of it.
    pub fault: &'static str,
    /// How to give it.
    pub fix: &'static str,
}

impl Start<'_> {
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.environment.var(name).and_then(OsStr::to_str)
    }

    /// Whether our hooks are in a file of the project.
    pub(crate) fn is_projects(&self) -> bool {
        !is_personal(self.review.written)
    }

    /// The value in the last of the user's and the machine's files that has one. No project can
    /// vouch for itself.
    pub(crate) fn own_setting(&self, pointer: &str) -> Option<&Value> {
        let mut own = self.review.layers.iter().rev().filter(|it| is_personal(it));
        own.find_map(|it| it.value.pointer(pointer))
    }

    /// Whether the folder is in the one with this path.
    pub(crate) fn is_in(&self, path: &Path) -> bool {
        (path.canonicalize()).is_ok_and(|real| self.folders[0].starts_with(real))
    }

    /// What a `trustedFolders.json`, which `variable` may move, says of the folder.
    pub(crate) fn listed_trust(&self, variable: &str) -> Option<bool> {
        let moved = self.variable(variable).map(PathBuf::from);
        let rules = (self.read)(&moved.unwrap_or_else(|| self.home.join(TRUSTED_FOLDERS)))?;
        let applies = |(path, level): &(&String, &Value)| {
            let up = usize::from(*level == "TRUST_PARENT");
            (Path::new(path).ancestors().nth(up)).is_some_and(|it| self.is_in(it))
        };
        let rules = rules.as_object()?.iter().filter(applies);
        let (_, level) = rules.max_by_key(|(path, _)| path.len())?;
        Some(level == "TRUST_FOLDER" || level == "TRUST_PARENT")
    }
}

fn is_personal(document: &Document) -> bool {
    matches!(document.base, Base::User | Base::Machine(_))
}
