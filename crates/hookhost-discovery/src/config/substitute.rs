//! `{env:NAME}` and `{file:path}`.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Document;
use super::syntax::unescape;
use crate::{Environment, Error, ErrorKind, Pin, files};

const ENV: &str = "{env:";
const FILE: &str = "{file:";

pub(super) struct Placeholder {
    opening: &'static str,
    pub(super) length: usize,
}

impl Placeholder {
    /// The placeholder that `text` starts with. Only a file's path may hold another, of a variable.
    pub(super) fn at_start_of(text: &str) -> Option<Self> {
        let opening = [ENV, FILE].into_iter().find(|it| text.starts_with(it))?;
        let mut at = opening.len();
        loop {
            at += text[at..].find(['{', '}', '"', '\r', '\n'])?;
            if text[at..].starts_with('}') {
                let length = at + 1;
                return (at > opening.len()).then_some(Self { opening, length });
            }
            if opening == ENV || !text[at..].starts_with(ENV) {
                return None;
            }
            at += Self::at_start_of(&text[at..])?.length;
        }
    }
}

/// Fills the placeholders of one config. What they yield is never expanded again.
pub(crate) struct Substitution<'a> {
    pub(crate) environment: &'a Environment,
    /// The folder that relative paths start from.
    pub(crate) base: &'a Path,
    /// The approved copy that the config is in.
    pub(crate) pin: Option<&'a Pin>,
    /// The most that one file, and all values together, may hold.
    pub(crate) limit: u64,
    pub(crate) used: u64,
    pub(crate) inputs: &'a mut Inputs,
}

/// What was read for one config.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Inputs {
    pub(crate) files: BTreeSet<PathBuf>,
    /// Those of the files that had something in them.
    pub(crate) filled: BTreeSet<PathBuf>,
    pub(crate) variables: BTreeSet<String>,
}

impl Inputs {
    /// Reads a text file and notes it. `None` means that there is none.
    pub(crate) fn read(&mut self, path: &Path, limit: u64) -> Result<Option<String>, Error> {
        self.files.insert(path.to_owned());
        let text = files::read_text(path, limit)?;
        if text.as_ref().is_some_and(|text| !text.trim().is_empty()) {
            self.filled.insert(path.to_owned());
        }
        Ok(text)
    }
}

impl Substitution<'_> {
    /// Decodes the inside of a string literal and fills its placeholders.
    pub(super) fn expand(
        &mut self,
        document: Document<'_>,
        span: Range<usize>,
    ) -> Result<String, Error> {
        let mut expanded = String::new();
        let mut done = span.start;
        for (offset, _) in document.text[span.clone()].match_indices('{') {
            let start = span.start + offset;
            if start >= done
                && let Some(found) = Placeholder::at_start_of(&document.text[start..span.end])
            {
                expanded += &unescape(document, done..start)?;
                done = start + found.length;
                expanded += &self.fill(document, found.opening, start..done)?;
            }
        }
        Ok(expanded + &unescape(document, done..span.end)?)
    }

    fn fill(
        &mut self,
        document: Document<'_>,
        opening: &str,
        span: Range<usize>,
    ) -> Result<String, Error> {
        let argument = self.expand(document, span.start + opening.len()..span.end - 1)?;
        let value = if opening == ENV {
            let value = self.environment.var(&argument).unwrap_or_default();
            self.inputs.variables.insert(argument);
            value.to_string_lossy().into_owned()
        } else {
            self.read(&argument).map_err(|cause| {
                let message = format!("cannot substitute {cause}");
                document.error(cause.kind(), span.clone(), message, cause.fix())
            })?
        };
        self.used += value.len() as u64;
        if self.used > self.limit {
            let message = format!("substituted text passes the limit of {} bytes", self.limit);
            let fix = "substitute less, or raise the config size limit";
            return Err(document.error(ErrorKind::Limit, span, message, fix));
        }
        Ok(if opening == FILE {
            value.trim().to_owned()
        } else {
            value
        })
    }

    fn read(&mut self, name: &str) -> Result<String, Error> {
        let path = match name.strip_prefix("~/") {
            Some(rest) => files::resolve(self.environment.home(), rest),
            None => files::resolve(self.base, name),
        };
        let path = self.pin.map(|pin| pin.input(&path)).unwrap_or(path);
        self.inputs.read(&path, self.limit)?.ok_or_else(|| {
            let fix = "create the file or correct the path, which is relative to the config";
            Error::new(ErrorKind::Io, &path, "no such file", fix)
        })
    }
}
