//! Why a module could not be loaded.

use std::io;
use std::path::PathBuf;

use deno_error::JsErrorBox;

/// A failure to find, read or compile a module. A `place` is `file`, `file:line` or
/// `file:line:column`.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each has its message")]
pub enum ModuleError {
    #[error("Cannot find package '{package}' imported from {place}")]
    PackageNotFound { package: String, place: String },
    #[error("Cannot find module '{specifier}' imported from {place}")]
    NotFound { specifier: String, place: String },
    #[error("Cannot import '{specifier}' from {place}: {reason}")]
    Refused {
        specifier: String,
        place: String,
        reason: String,
    },
    #[error("{message} at {place}")]
    Syntax { message: String, place: String },
    #[error("Cannot compile {}: {reason}", path.display())]
    Compile { path: PathBuf, reason: String },
    #[error("Cannot require() {}: it is still loading in this cycle of imports, or failed to load", path.display())]
    Cycle { path: PathBuf },
    #[error("Cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} is not an absolute path", path.display())]
    NotAbsolute { path: PathBuf },
}

impl ModuleError {
    /// Adds the importing line to a resolution error.
    pub(crate) fn at_line(mut self, line: Option<usize>) -> Self {
        if let Some(line) = line
            && let Self::PackageNotFound { place, .. }
            | Self::NotFound { place, .. }
            | Self::Refused { place, .. } = &mut self
        {
            *place = format!("{place}:{line}");
        }
        self
    }
}

impl From<ModuleError> for JsErrorBox {
    fn from(error: ModuleError) -> Self {
        let class = match error {
            ModuleError::Syntax { .. } => "SyntaxError",
            _ => "Error",
        };
        Self::new(class, error.to_string())
    }
}
