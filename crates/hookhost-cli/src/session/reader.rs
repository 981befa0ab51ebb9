//! Reading a session one line at a time, within the limits.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use bytesize::ByteSize;
use hookhost::Limits;
use hookhost::discovery::{Environment, project_root};
use miette::{IntoDiagnostic, miette};

use super::folders::Folders;
use super::json::{self, Nesting};
use super::{Fault, Line, Replies};
use crate::app::App;
use crate::terminal;

/// Gives a session's lines, without the blank ones and the comments. It blocks.
pub(crate) struct Reader {
    name: String,
    source: BufReader<File>,
    limits: Limits,
    folders: Folders,
    number: usize,
    /// Those of the lines that had nothing else.
    replies: Arc<Replies>,
    /// The actions that were read and not yet given.
    ready: VecDeque<Line>,
}

impl Reader {
    /// Reads `file`, which errors call `name`.
    fn new(app: &App, name: String, file: File) -> miette::Result<Self> {
        let project = project_root(&app.directory)?;
        Ok(Self {
            name,
            source: BufReader::with_capacity(1 << 16, file),
            limits: app.options.limits(),
            folders: Folders::new(&project, Environment::from_process().home()),
            number: 0,
            replies: Arc::default(),
            ready: VecDeque::new(),
        })
    }

    /// Opens a file, or stdin for `-`.
    pub(crate) fn open(app: &App, path: &Path) -> miette::Result<Self> {
        // The process's descriptor 0 is empty by now, so its other names must lead here too.
        if let Some("-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0") = path.to_str() {
            let stdin = app.stdin.try_clone().into_diagnostic()?;
            return Self::new(app, "stdin".into(), stdin);
        }
        let name = terminal::short_path(path);
        match File::open(path) {
            Ok(file) if !path.is_dir() => Self::new(app, name, file),
            Ok(_) => Err(miette!(help = "name a .jsonl file", "{name} is a folder")),
            Err(cause) => Err(miette!(
                help = "check the path; after -C, a relative one starts in that folder",
                "cannot open {name}: {cause}"
            )),
        }
    }

    /// What errors call it.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn file(&self) -> &File {
        self.source.get_ref()
    }

    /// The replies above the first action, which hold while the plugins load. Ask before reading.
    pub(crate) fn opening_replies(&mut self) -> miette::Result<Arc<Replies>> {
        self.read_to_action()
            .map_err(|fault| fault.at(&self.name, self.number))?;
        Ok(self.replies.clone())
    }

    fn read_to_action(&mut self) -> Result<(), Fault> {
        while self.ready.is_empty() {
            self.number += 1;
            let bytes = self.next_bytes()?;
            if bytes.is_empty() {
                break;
            }
            let text = str::from_utf8(&bytes)
                .map_err(|_| Fault::new("the text is not UTF-8", "save the file as UTF-8"))?;
            // Files that were joined keep a byte order mark each.
            let text = text.trim_start_matches('\u{feff}').trim_end();
            let content = text.trim_start();
            if content.is_empty() || content.starts_with("//") || content.starts_with('#') {
                continue;
            }
            let mut value = json::parse(text).or_else(|fault| {
                let value =
                    json::parse(&hookhost_bridge::without_lone_surrogates(text).ok_or(fault)?)?;
                let (name, number) = (&self.name, self.number);
                tracing::warn!("{name}, line {number}: a lone surrogate escape is read as U+FFFD");
                Ok(value)
            })?;
            self.folders.fill(&mut value, text)?;
            self.ready = Line::parse(self.number, value, &mut self.replies)?.into();
        }
        Ok(())
    }

    /// The next line with its ending, or nothing at the end of the file.
    fn next_bytes(&mut self) -> Result<Vec<u8>, Fault> {
        let Limits {
            max_payload,
            max_depth,
            ..
        } = self.limits;
        let (mut line, mut nesting) = (Vec::new(), Nesting::default());
        while line.last() != Some(&b'\n') {
            let buffered = match self.source.fill_buf() {
                Ok([]) => break,
                Ok(buffered) => buffered,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) => return Err(Fault::new(cause, "check that the file can be read")),
            };
            let end = buffered.iter().position(|byte| *byte == b'\n');
            let piece = &buffered[..end.map_or(buffered.len(), |end| end + 1)];
            if line.len() + piece.trim_ascii_end().len() > max_payload {
                let limit = ByteSize(max_payload as u64);
                let problem = format!("the line is longer than the limit of {limit}");
                return Err(Fault::new(problem, "shorten it, or raise --max-payload"));
            }
            if nesting.exceeds(piece, max_depth) {
                let problem = format!("the nesting is deeper than the limit of {max_depth} levels");
                return Err(Fault::new(problem, "flatten it, or raise --max-depth"));
            }
            line.extend_from_slice(piece);
            let used = piece.len();
            self.source.consume(used);
        }
        Ok(line)
    }
}

impl Iterator for Reader {
    type Item = miette::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.read_to_action() {
            Ok(()) => self.ready.pop_front().map(Ok),
            Err(fault) => Some(Err(fault.at(&self.name, self.number))),
        }
    }
}
