//! Sessions on disk: a private folder for each, with a journal that has one record to a line.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::state::{Place, State};
use super::{KEPT, Session, history};

/// The folder of this format. Another format gets another.
const FORMAT: &str = "v1";
const JOURNAL: &str = "journal.jsonl";
/// Once this many bytes have been appended, a journal is written afresh.
const MOST_APPENDED: usize = 2 * history::CAPACITY;
/// How long a session is kept after its last message.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// A later record replaces an earlier one with the same id.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Record {
    State(Box<State>),
    Message(Value),
    Part(Value),
}

/// How far a session's file is behind.
#[derive(Default)]
pub(super) struct Journal {
    /// The lines that it lacks. `None` if it has to be written afresh.
    unwritten: Option<Vec<u8>>,
    appended: usize,
}

impl Journal {
    /// Whether the file has to be written afresh, as a new session's has.
    pub(super) const fn is_stale(&self) -> bool {
        self.unwritten.is_none()
    }

    pub(super) fn note(&mut self, record: &Record) {
        if let Some(lines) = &mut self.unwritten {
            add_line(lines, record);
            if self.appended + lines.len() > MOST_APPENDED {
                self.unwritten = None;
            }
        }
    }
}

pub(super) struct Store(PathBuf);

impl Store {
    pub(super) fn new(folder: &Path) -> Self {
        // Commands get paths in it, and run elsewhere.
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        Self(folder.join(FORMAT))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// An id is any text that an agent chose, so it is no name for a file.
    pub(super) fn folder(&self, id: &str) -> PathBuf {
        self.0.join(&format!("{:x}", Sha256::digest(id))[..24])
    }

    pub(super) fn save(&self, session: &mut Session) -> io::Result<()> {
        let file = self.folder(&session.state.id).join(JOURNAL);
        let state = Record::State(Box::new(session.state.clone()));
        session.journal.note(&state);
        let journal = &mut session.journal;
        if let Some(lines) = journal.unwritten.take()
            && let Ok(mut file) = File::options().append(true).open(&file)
        {
            file.write_all(&lines)?;
            journal.appended += lines.len();
        } else {
            let mut lines = Vec::new();
            for entry in session.history.entries() {
                add_line(&mut lines, &Record::Message(entry.info.clone()));
                for part in &entry.parts {
                    add_line(&mut lines, &Record::Part(part.clone()));
                }
            }
            add_line(&mut lines, &state);
            write_privately(&file, &lines)?;
            journal.appended = 0;
        }
        journal.unwritten = Some(Vec::new());
        Ok(())
    }

    pub(super) fn load(&self, id: &str, place: &Arc<Place>) -> Option<Session> {
        read(&self.folder(id), place).filter(|session| session.state.id == id)
    }

    /// The latest `count` sessions that are not among the `known`.
    pub(super) fn others<'a>(
        &self,
        known: impl Iterator<Item = &'a String>,
        count: usize,
        place: &Arc<Place>,
    ) -> Vec<Session> {
        let known: HashSet<_> = known.map(|id| self.folder(id)).collect();
        let folders = self.latest_first().into_iter().map(|(_, folder)| folder);
        let others = folders.filter(|folder| !known.contains(folder));
        let sessions = others.filter_map(|folder| read(&folder, place));
        sessions.take(count).collect()
    }

    pub(super) fn remove(&self, id: &str) {
        let _may_not_exist = fs::remove_dir_all(self.folder(id));
    }

    /// Deletes the sessions that are too old, and those that the `known` leave no room for.
    pub(super) fn sweep<'a>(&self, known: impl Iterator<Item = &'a String>) {
        let known: HashSet<_> = known.map(|id| self.folder(id)).collect();
        let mut others = 0;
        for (used, folder) in self.latest_first() {
            let is_other = !known.contains(&folder);
            others += usize::from(is_other);
            let is_surplus = is_other && known.len() + others > KEPT;
            if is_surplus || used.elapsed().is_ok_and(|age| age > LIFETIME) {
                let _tried_again_next_time = fs::remove_dir_all(folder);
            }
        }
    }

    fn latest_first(&self) -> Vec<(SystemTime, PathBuf)> {
        let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut folders = Vec::from_iter(entries.filter_map(|entry| {
            let folder = entry.path();
            let used = modified(&folder).max(modified(&folder.join(JOURNAL)))?;
            Some((used, folder))
        }));
        folders.sort_by_key(|(used, _)| Reverse(*used));
        folders
    }
}

/// A host that is killed can leave half a line, which is passed over.
fn read(folder: &Path, place: &Arc<Place>) -> Option<Session> {
    let lines = fs::read(folder.join(JOURNAL)).ok()?;
    let mut session = Session::new("", Arc::clone(place));
    let mut has_state = false;
    for line in lines.split(|byte| *byte == b'\n') {
        if let Ok(record) = crate::json::parse(line, crate::json::DEEPEST) {
            has_state |= matches!(record, Record::State(_));
            session.apply(record);
        }
    }
    has_state.then_some(session)
}

fn add_line(lines: &mut Vec<u8>, record: &Record) {
    let _cannot_fail = serde_json::to_writer(&mut *lines, record);
    lines.push(b'\n');
}

/// Replaces a file in one step. Only the user can read it, or enter the folders made for it.
pub(super) fn write_privately(path: &Path, content: &[u8]) -> io::Result<()> {
    let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    folder
        .recursive(true)
        .create(path.parent().unwrap_or(path))?;
    let draft = path.with_extension("new");
    let file = file.write(true).create(true).truncate(true);
    file.open(&draft)?.write_all(content)?;
    fs::rename(draft, path)
}
