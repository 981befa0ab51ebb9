//! Saving a session as a test.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use hookhost::{Payload, Verdict};
use miette::miette;
use serde_json::Value;

use super::{Action, Outcome, Replies};
use crate::terminal;

/// Sessions hold prompts, file contents and secrets.
const OWNER_ONLY: u32 = 0o600;

/// Appends lines whose `expect` is what was observed. Threads and processes may share the file.
#[derive(Debug)]
pub(crate) struct Recorder {
    path: PathBuf,
    file: File,
}

impl Recorder {
    /// Opens or creates the file and its folder, and makes the file private to the user.
    pub(crate) fn open(path: &Path) -> miette::Result<Self> {
        let file = open_private(path).map_err(|cause| unwritable(path, &cause))?;
        Ok(Self {
            path: path.to_owned(),
            file,
        })
    }

    /// Whether this writes to `other`.
    pub(crate) fn writes_to(&self, other: &File) -> bool {
        identity(self.file.metadata()) == identity(other.metadata())
    }

    /// Adds a line. `action` is as it was before any handler changed it.
    pub(crate) fn record(&self, action: &Action, outcome: Outcome) -> miette::Result<()> {
        self.record_with(action, &Replies::default(), outcome)
    }

    /// Adds a line whose outcome came of these `replies`.
    pub(crate) fn record_with(
        &self,
        action: &Action,
        replies: &Replies,
        outcome: Outcome,
    ) -> miette::Result<()> {
        let mut line = action.to_json();
        if let Some(replies) = replies.to_json() {
            line["replies"] = replies;
        }
        line["expect"] = outcome.into_findings().into();
        self.append(&line)
    }

    /// Adds a line for a hook whose outcome the agent could not take. It expects only the verdict,
    /// since the changes were never made.
    pub(crate) fn record_unapplied(&self, sent: &Payload, verdict: &Verdict) -> miette::Result<()> {
        let mut findings = Outcome::Hook(sent.clone(), verdict.clone()).into_findings();
        findings.shift_remove("output");
        let mut line = Action::Hook(sent.clone()).to_json();
        line["applied"] = false.into();
        line["expect"] = findings.into();
        self.append(&line)
    }

    fn append(&self, line: &Value) -> miette::Result<()> {
        // A single append keeps the lines of several writers apart.
        let append = |mut file: &File| file.write_all(format!("{line}\n").as_bytes());
        // A resident host outlives its recording, which the user moves away or edits.
        let appended = match identity(self.path.metadata()) == identity(self.file.metadata()) {
            true => append(&self.file),
            false => open_private(&self.path).and_then(|file| append(&file)),
        };
        appended.map_err(|cause| unwritable(&self.path, &cause))
    }
}

fn identity(file: io::Result<Metadata>) -> Option<(u64, u64)> {
    file.ok().map(|it| (it.dev(), it.ino()))
}

fn open_private(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut file = File::options()
        .append(true)
        .create(true)
        .mode(OWNER_ONLY)
        .open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
        // An editor may have saved the last line without its ending.
        let mut last = *b"\n";
        File::open(path)?.read_at(&mut last, metadata.len().saturating_sub(1))?;
        if last != *b"\n" {
            file.write_all(b"\n")?;
        }
    }
    Ok(file)
}

fn unwritable(path: &Path, cause: &io::Error) -> miette::Report {
    let name = terminal::short_path(path);
    miette!(
        help = "give --record a file that you may write",
        "cannot record to {name}: {cause}"
    )
}
