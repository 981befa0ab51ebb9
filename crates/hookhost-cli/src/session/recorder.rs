//! Saving a session as a test.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use miette::miette;

use super::{Action, Outcome};
use crate::terminal;

/// Sessions hold prompts, file contents and secrets.
const OWNER_ONLY: u32 = 0o600;

/// Appends lines whose `expect` is what was observed. Threads and processes may share the file.
#[derive(Debug)]
pub(crate) struct Recorder {
    name: String,
    file: File,
}

impl Recorder {
    /// Opens or creates the file and its folder, and makes the file private to the user.
    pub(crate) fn open(path: &Path) -> miette::Result<Self> {
        let name = terminal::short_path(path);
        let file = open_private(path).map_err(|cause| unwritable(&name, &cause))?;
        Ok(Self { name, file })
    }

    /// Whether this writes to `other`.
    pub(crate) fn writes_to(&self, other: &File) -> bool {
        let identity = |file: &File| file.metadata().ok().map(|it| (it.dev(), it.ino()));
        identity(&self.file) == identity(other)
    }

    /// Adds a line. `action` is as it was before any handler changed it.
    pub(crate) fn record(&self, action: &Action, outcome: Outcome) -> miette::Result<()> {
        let mut line = action.to_json();
        line["expect"] = outcome.into_findings().into();
        // A single append keeps the lines of several writers apart.
        (&self.file)
            .write_all(format!("{line}\n").as_bytes())
            .map_err(|cause| unwritable(&self.name, &cause))
    }
}

fn open_private(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let file = File::options()
        .append(true)
        .create(true)
        .mode(OWNER_ONLY)
        .open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
    }
    Ok(file)
}

fn unwritable(name: &str, cause: &io::Error) -> miette::Report {
    miette!(
        help = "give --record a file that you may write",
        "cannot record to {name}: {cause}"
    )
}
