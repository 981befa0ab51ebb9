//! Shell source with values set into it.

use std::sync::Arc;

use super::ast::{Node, Piece};
use super::{ShellError, braces, parse};

/// A script in Bun's shell language, put together as a tagged template is.
///
/// Values are never turned into source text, so no quoting can go wrong.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Script {
    pub(super) units: Vec<Unit>,
    pub(super) buffers: usize,
}

/// What the parser reads, one at a time.
#[derive(Clone, Debug)]
pub(super) enum Unit {
    Source(char),
    Text(Box<str>),
    Memory(Arc<Memory>),
}

/// Bytes that stand where a redirect expects a file.
#[derive(Debug)]
pub(super) struct Memory {
    pub(super) bytes: Vec<u8>,
    /// Its place in `Output::buffers`, if it can be written to.
    pub(super) slot: Option<usize>,
}

impl Script {
    /// An empty script.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends shell syntax. Never pass it text that came from outside.
    pub fn source(mut self, source: &str) -> Self {
        self.units.extend(source.chars().map(Unit::Source));
        self
    }

    /// Appends literal text. In quotes or out of them, it is never split, expanded or run.
    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.units.push(Unit::Text(text.into().into()));
        self
    }

    /// Appends bytes to read from. Valid only after `<`.
    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.memory(bytes.into(), None)
    }

    /// Appends a buffer to read from (after `<`) or to write to (after `>`). What is written comes
    /// back in [`Output::buffers`](crate::Output::buffers).
    pub fn buffer(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        let slot = self.buffers;
        self.buffers += 1;
        self.memory(bytes.into(), Some(slot))
    }

    fn memory(mut self, bytes: Vec<u8>, slot: Option<usize>) -> Self {
        self.units
            .push(Unit::Memory(Arc::new(Memory { bytes, slot })));
        self
    }

    /// Checks the syntax, and gives the command's name and arguments if the script is one plain
    /// command whose words depend on no variable, file or other command. Runs nothing.
    #[doc(hidden)]
    pub fn arguments(&self) -> Result<Option<Vec<String>>, ShellError> {
        let list = parse::script(&self.units)?;
        let [Node::Simple(command)] = list.as_slice() else {
            return Ok(None);
        };
        let mut arguments = Vec::new();
        for word in &command.words {
            for pieces in braces::expand(word, Piece::symbol)? {
                let argument = pieces
                    .into_iter()
                    .map(Piece::constant)
                    .collect::<Option<String>>();
                let Some(argument) = argument else {
                    return Ok(None);
                };
                arguments.push(argument);
            }
        }
        Ok(Some(arguments))
    }
}
