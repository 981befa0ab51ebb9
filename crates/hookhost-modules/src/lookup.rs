//! A question for the resolver, and its answer.

use std::path::{Path, PathBuf};

use node_resolver::ResolutionMode;

use crate::ModuleError;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Lookup {
    pub(crate) specifier: String,
    pub(crate) importer: PathBuf,
    pub(crate) mode: ResolutionMode,
}

impl Lookup {
    pub(crate) fn folder(&self) -> &Path {
        self.importer.parent().unwrap_or(&self.importer)
    }

    pub(crate) fn not_found(&self) -> ModuleError {
        ModuleError::NotFound {
            specifier: self.specifier.clone(),
            place: self.importer.display().to_string(),
        }
    }

    pub(crate) fn refused(&self, reason: impl ToString) -> ModuleError {
        ModuleError::Refused {
            specifier: self.specifier.clone(),
            place: self.importer.display().to_string(),
            reason: reason.to_string(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Target {
    /// A real path, and the query that came after it.
    File(PathBuf, Option<String>),
    /// A built-in module, by its full name: `node:fs`, `bun:sqlite`.
    Builtin(String),
}
