//! Text → a syntax tree, in two steps, as in a shell: the lexer finds words, quotes and
//! here-documents, and `tree-sitter-bash` finds how the commands nest.
//!
//! The grammar is shown an outline of the script, such as `if w ; then w | w ; fi`, and never a
//! user's text. Its own scanner reads several kinds of here-document differently from Bash, and
//! is C that does not check all its bounds.

mod escapes;
mod grammar;
mod lexer;
mod reading;
mod redirects;
mod sources;
mod tokens;
mod words;

use std::rc::Rc;

pub(crate) use escapes::unescape;
pub use sources::simple_commands;

/// The tree of `text`, and whether all of it was understood.
pub(crate) fn parse(text: &str) -> (Block, bool) {
    let mut lexer = lexer::Lexer::new(text);
    let block = lexer.block(false);
    (block, lexer.complete)
}

pub(crate) type Block = Vec<Chain>;

/// Pipelines joined by `&&` and `||`.
#[derive(Default)]
pub(crate) struct Chain {
    pub(crate) pipelines: Vec<Pipeline>,
    pub(crate) in_background: bool,
}

#[derive(Default)]
pub(crate) struct Pipeline {
    /// It follows `||`.
    pub(crate) on_failure: bool,
    pub(crate) negated: bool,
    pub(crate) statements: Vec<Statement>,
}

pub(crate) struct Statement {
    pub(crate) kind: Kind,
    pub(crate) redirects: Vec<Redirect>,
}

pub(crate) enum Kind {
    Simple(Vec<Word>),
    /// `[[ … ]]` or `(( … ))`, which runs only its substitutions.
    Test(Vec<Word>),
    Subshell(Block),
    Group(Block),
    /// Conditions and bodies in turn, and last the `else`, if any.
    If(Vec<Block>),
    /// The condition and the body.
    While(Vec<Block>),
    /// The header is the variable, and then `in` and the items, if any.
    For {
        header: Vec<Word>,
        body: Block,
        is_select: bool,
    },
    /// The words are the subject and all patterns.
    Case {
        words: Vec<Word>,
        arms: Vec<Block>,
        falls_through: bool,
    },
    Function {
        name: String,
        body: Rc<Block>,
    },
}

pub(crate) struct Redirect {
    pub(crate) direction: Direction,
    /// It is for standard input or output, not for another descriptor.
    pub(crate) is_standard: bool,
    pub(crate) target: Word,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Read,
    Write,
    Append,
    ReadWrite,
    /// `>&` or `<&`, whose target is a descriptor or else a file to write.
    Duplicate,
    /// A here-document or here-string, whose target is the text.
    Text,
}

pub(crate) type Word = Vec<Part>;

#[derive(Clone)]
pub(crate) enum Part {
    /// Unquoted text. Each `{`, `,` and `}` is a part of its own.
    Bare(String),
    Quoted(String),
    Expansion(Rc<Expansion>),
    /// The `(…)` of an assignment.
    Array(Rc<[Word]>),
}

pub(crate) struct Expansion {
    pub(crate) source: String,
    pub(crate) is_quoted: bool,
    pub(crate) value: Value,
}

pub(crate) enum Value {
    /// `$name`, `${name[index]}` or `${name:-fallback}`.
    Parameter {
        name: String,
        index: Option<String>,
        fallback: Option<Word>,
    },
    /// `$(…)` or backquotes.
    Output(Block),
    /// `<(…)` or `>(…)`.
    Process(Block),
    /// Arithmetic, or a parameter with an operator. The word is what stands inside.
    Computed(Word),
}

/// The text of a word that is one unquoted part.
pub(crate) fn bare(word: &[Part]) -> Option<&str> {
    match word {
        [Part::Bare(text)] => Some(text),
        _ => None,
    }
}

pub(crate) fn is_name_char(it: char) -> bool {
    it.is_ascii_alphanumeric() || it == '_'
}

/// The variable's name that `text` starts with, which may be empty.
pub(crate) fn leading_name(text: &str) -> &str {
    match text.starts_with(|it: char| it.is_ascii_digit()) {
        true => "",
        false => &text[..text.find(|it| !is_name_char(it)).unwrap_or(text.len())],
    }
}

/// The name and the rest of `name=…`, `name+=…` or `name[…`.
pub(crate) fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_at(leading_name(text).len());
    let is_element = rest.starts_with('[')
        && (rest.contains("]=") || rest.contains("]+=") || !rest.contains(']'));
    let assigns = rest.starts_with('=') || rest.starts_with("+=") || is_element;
    (assigns && !name.is_empty()).then_some((name, rest))
}
