//! Errors that name the file, the place and the fix.

use std::fmt::{self, Display};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode};

use crate::address::has_credentials;

/// A minified config would fill the terminal, so text with longer lines is not quoted.
const LONGEST_QUOTED_LINE: usize = 500;

/// What went wrong, for callers that react to the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or folder could not be read or written.
    Io,
    /// A file is not UTF-8, or not JSON.
    Syntax,
    /// A value has the wrong shape.
    Invalid,
    /// A size or nesting limit was passed.
    Limit,
    /// A plugin's path or package leads to no file.
    NoEntry,
}

/// A fault in a file. It displays as `file:line:column: message`; as a [`Diagnostic`] it adds the
/// fix and quotes the text as written, so substituted secrets never show. Text with credentials in
/// a URL is not quoted.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    path: PathBuf,
    message: String,
    fix: String,
    place: Option<Place>,
}

#[derive(Clone, PartialEq, Eq)]
struct Place {
    line: usize,
    column: usize,
    span: Range<usize>,
    quoted: Option<NamedSource<String>>,
}

impl Error {
    pub(crate) fn new(
        kind: ErrorKind,
        path: &Path,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self(Box::new(Details {
            kind,
            path: path.to_owned(),
            message: message.into(),
            fix: fix.into(),
            place: None,
        }))
    }

    pub(crate) fn io(path: &Path, cause: &io::Error) -> Self {
        let fix = "check that the path exists and that you may use it";
        Self::new(ErrorKind::Io, path, cause.to_string(), fix)
    }

    /// Points the error at `span`, a byte range of the file's `text`.
    pub(crate) fn at(mut self, text: &str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let before = &text[..start];
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let line_end = start
            + text[start..]
                .find(['\r', '\n'])
                .unwrap_or(text.len() - start);
        let quotable =
            text.lines().all(|line| line.len() <= LONGEST_QUOTED_LINE) && !has_credentials(text);
        let name = self.0.path.to_string_lossy();
        self.0.place = Some(Place {
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
            span: start..text.floor_char_boundary(span.end).clamp(start, line_end),
            quoted: quotable.then(|| NamedSource::new(name, text.to_owned())),
        });
        self
    }

    /// The cause's category.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file or folder at fault. For inline config this is the variable's name.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The line and the column in characters, both from 1, in the file as it was written.
    pub fn position(&self) -> Option<(usize, usize)> {
        let place = self.0.place.as_ref()?;
        Some((place.line, place.column))
    }

    /// What the user can do about it.
    pub fn fix(&self) -> &str {
        &self.0.fix
    }
}

impl Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(Place { line, column, .. }) = self.place {
            write!(f, ":{line}:{column}")?;
        }
        write!(f, ": {}", self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} error: {self} ({})", self.kind(), self.fix())
    }
}

impl Diagnostic for Error {
    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.fix()))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.0.place.as_ref()?.quoted.as_ref()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let place = self.0.place.as_ref().filter(|at| at.quoted.is_some())?;
        let label = LabeledSpan::at(place.span.clone(), "here");
        Some(Box::new(std::iter::once(label)))
    }
}
