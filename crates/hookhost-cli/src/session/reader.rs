//! Reading a session one line at a time, within the limits.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use bytesize::ByteSize;
use hookhost::Limits;
use miette::{IntoDiagnostic, miette};

use super::json::{self, Nesting};
use super::{Fault, Line};
use crate::app::App;
use crate::terminal;

/// Gives a session's lines, without the blank ones and the comments. It blocks.
pub(crate) struct Reader {
    name: String,
    source: BufReader<File>,
    limits: Limits,
    number: usize,
}

impl Reader {
    /// Reads `file`, which errors call `name`.
    fn new(name: String, file: File, limits: Limits) -> Self {
        let source = BufReader::with_capacity(1 << 16, file);
        Self {
            name,
            source,
            limits,
            number: 0,
        }
    }

    /// Opens a file, or stdin for `-`.
    pub(crate) fn open(app: &App, path: &Path) -> miette::Result<Self> {
        let limits = app.options.limits();
        // The process's descriptor 0 is empty by now, so its other names must lead here too.
        if let Some("-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0") = path.to_str() {
            let stdin = app.stdin.try_clone().into_diagnostic()?;
            return Ok(Self::new("stdin".into(), stdin, limits));
        }
        let name = terminal::short_path(path);
        match File::open(path) {
            Ok(file) if !path.is_dir() => Ok(Self::new(name, file, limits)),
            Ok(_) => Err(miette!(help = "name a .jsonl file", "{name} is a folder")),
            Err(cause) => Err(miette!(
                help = "check the path; after -C, a relative one starts in that folder",
                "cannot open {name}: {cause}"
            )),
        }
    }

    pub(crate) fn file(&self) -> &File {
        self.source.get_ref()
    }

    fn next_line(&mut self) -> Result<Option<Line>, Fault> {
        loop {
            self.number += 1;
            let bytes = self.next_bytes()?;
            if bytes.is_empty() {
                return Ok(None);
            }
            let text = str::from_utf8(&bytes)
                .map_err(|_| Fault::new("the text is not UTF-8", "save the file as UTF-8"))?;
            // Files that were joined keep a byte order mark each.
            let text = text.trim_start_matches('\u{feff}').trim_end();
            let content = text.trim_start();
            if content.is_empty() || content.starts_with("//") || content.starts_with('#') {
                continue;
            }
            let value = json::parse(text).or_else(|fault| {
                let value =
                    json::parse(&hookhost_bridge::without_lone_surrogates(text).ok_or(fault)?)?;
                let (name, number) = (&self.name, self.number);
                tracing::warn!("{name}, line {number}: a lone surrogate escape is read as U+FFFD");
                Ok(value)
            })?;
            return Line::parse(self.number, value).map(Some);
        }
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
        let line = self.next_line().transpose()?;
        Some(line.map_err(|fault| fault.at(&self.name, self.number)))
    }
}
