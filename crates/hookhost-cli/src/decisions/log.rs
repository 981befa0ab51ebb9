//! The log's two files. Any number of processes append to it, each line with one write.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use hookhost::discovery::Environment;
use serde::Deserialize;

use super::entry::{Entry, START, VERSION};

/// The most that the log holds, and so does the one set aside before it.
const BOUND: u64 = 8 << 20;
/// Writers do not wait for the one that sets the log aside, and may fill the rest meanwhile.
const FULL: u64 = BOUND - (512 << 10);

pub(crate) struct Log(PathBuf);

impl Log {
    pub(crate) fn of(environment: &Environment) -> Self {
        Self(super::folder(environment).join("log.jsonl"))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    fn old_path(&self) -> PathBuf {
        self.0.with_extension("old.jsonl")
    }

    /// Appends what the user did, which stands even if it cannot be logged.
    pub(crate) fn note(&self, entry: &Entry) {
        if let Err(cause) = self.append(entry) {
            tracing::warn!("cannot log this in {}: {cause}", self.0.display());
        }
    }

    pub(super) fn append(&self, entry: &Entry) -> io::Result<()> {
        let mut line = serde_json::to_vec(entry)?;
        line.push(b'\n');
        let mut file = super::open_private(&self.0)?;
        let opened = file.metadata()?;
        if !opened.is_file() {
            return Err(io::Error::other("it is no regular file"));
        }
        if opened.mode() & 0o077 != 0 {
            file.set_permissions(Permissions::from_mode(0o600))?;
        }
        if opened.len() > FULL && file.try_lock().is_ok() {
            // Another writer may have set this very file aside, and let go of it since.
            if self.inode() == Some(opened.ino()) {
                fs::rename(&self.0, self.old_path())?;
            }
            file = super::open_private(&self.0)?;
        } else if opened.len() + line.len() as u64 > BOUND {
            return Err(io::Error::other("it is full"));
        }
        file.write_all(&line)
    }

    fn inode(&self) -> Option<u64> {
        self.0.metadata().ok().map(|it| it.ino())
    }

    pub(crate) fn reader(&self) -> io::Result<Reader<'_>> {
        // In this order, a log that is set aside in between is opened twice rather than missed.
        let (current, old) = (Part::open(&self.0)?, Part::open(&self.old_path())?);
        let inode = current.as_ref().map(|it| it.inode);
        Ok(Reader {
            log: self,
            old: old.filter(|it| Some(it.inode) != inode),
            current,
            newer: 0,
        })
    }
}

/// Reads the log from its start, and goes on where it stopped.
pub(crate) struct Reader<'a> {
    log: &'a Log,
    old: Option<Part>,
    current: Option<Part>,
    /// How many lines were passed over for being in a later release's format.
    pub(crate) newer: usize,
}

impl Reader<'_> {
    /// The entries since the last call, oldest first, of the lines that hold the text `clue`.
    pub(crate) fn read(&mut self, clue: &str) -> io::Result<Vec<Entry>> {
        let mut text = String::new();
        // The old part stays open for a writer that had opened it before it was set aside.
        for part in self.old.iter_mut().chain(&mut self.current) {
            text += &part.new_lines()?;
        }
        if self.log.inode() != self.current.as_ref().map(|it| it.inode)
            && let Some(mut next) = Part::open(&self.log.0)?
        {
            if let Some(part) = &mut self.current {
                text += &part.new_lines()?;
            }
            text += &next.new_lines()?;
            self.old = self.current.replace(next).or(self.old.take());
        }
        let lines = text.lines().filter(|line| line.contains(clue));
        Ok(lines.filter_map(|line| self.parse(line)).collect())
    }

    fn parse(&mut self, line: &str) -> Option<Entry> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        // A write that was cut short has no line end, so the next line is joined to it.
        let line = &line[line.rfind(START)?..];
        let version = serde_json::from_str::<Header>(line).ok()?.version;
        self.newer += usize::from(version > VERSION);
        (version == VERSION).then(|| serde_json::from_str(line).ok())?
    }
}

struct Part {
    file: File,
    inode: u64,
    /// What has been read of a line that is still being written.
    unfinished: Vec<u8>,
}

impl Part {
    fn open(path: &Path) -> io::Result<Option<Self>> {
        let mut options = File::options();
        let file = match options.read(true).custom_flags(libc::O_NONBLOCK).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let opened = file.metadata()?;
        if !opened.is_file() {
            return Err(io::Error::other("it is no regular file"));
        }
        Ok(Some(Self {
            file,
            inode: opened.ino(),
            unfinished: Vec::new(),
        }))
    }

    fn new_lines(&mut self) -> io::Result<String> {
        let mut bytes = std::mem::take(&mut self.unfinished);
        self.file.read_to_end(&mut bytes)?;
        let end = bytes.iter().rposition(|byte| *byte == b'\n');
        self.unfinished = bytes.split_off(end.map_or(0, |end| end + 1));
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
