//! A parsed script.

use std::sync::Arc;

use super::script::Memory;

/// Commands that run one after another.
pub(super) type List = Vec<Node>;

pub(super) enum Node {
    Simple(Simple),
    Pipeline(Vec<Node>),
    /// `a && b || c`: each later command runs if the status so far is the success it asks for.
    Chain(Box<Node>, Vec<(bool, Node)>),
    Not(Box<Node>),
    Subshell(List),
    Group(List),
    If {
        branches: Vec<(List, List)>,
        otherwise: List,
    },
    Condition(Condition),
    Redirected(Box<Node>, Vec<Redirect>),
}

#[derive(Default)]
pub(super) struct Simple {
    pub(super) assignments: Vec<(String, Word)>,
    pub(super) words: Vec<Word>,
}

/// The inside of `[[ ]]`.
pub(super) enum Condition {
    Unary(char, Word),
    Binary(Word, String, Word),
}

pub(super) enum Redirect {
    Read(Target),
    Write {
        channel: Channel,
        append: bool,
        target: Target,
    },
    /// `2>&1`
    ErrorToOutput,
    /// `1>&2`
    OutputToError,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Channel {
    Output,
    Error,
    Both,
}

pub(super) enum Target {
    File(Word),
    Memory(Arc<Memory>),
}

pub(super) type Word = Vec<Piece>;

pub(super) enum Piece {
    /// Unquoted source with no special character.
    Bare(String),
    /// Quoted, escaped or interpolated text. Even when empty it makes an argument.
    Literal(String),
    /// An unquoted `{`, `,` or `}`.
    Brace(char),
    Star,
    Home,
    Variable(String),
    /// `$?`
    Status,
    Substitution {
        list: List,
        quoted: bool,
    },
}

impl Piece {
    pub(super) fn symbol(&self) -> Option<char> {
        match self {
            Self::Brace(symbol) => Some(*symbol),
            _ => None,
        }
    }

    /// The piece's text, if that is known without running anything.
    pub(super) fn constant(&self) -> Option<&str> {
        match self {
            Self::Bare(text) | Self::Literal(text) => Some(text),
            Self::Brace('{') => Some("{"),
            Self::Brace('}') => Some("}"),
            Self::Brace(_) => Some(","),
            _ => None,
        }
    }
}
