//! How far the lexer is in one block of commands.

use super::grammar::Outline;

/// What may come next, which decides whether a word is reserved and what a newline means.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Next {
    #[default]
    Command,
    Argument,
    /// A compound command has just ended.
    Operator,
    LoopVariable,
    InOrDo,
    FunctionName,
    CaseSubject,
    CaseIn,
    Pattern,
    MorePatterns,
}

/// A here-document whose text starts on the next line.
pub(super) struct Pending {
    pub(super) run: usize,
    pub(super) redirect: usize,
    pub(super) delimiter: String,
    pub(super) is_quoted: bool,
    pub(super) strips_tabs: bool,
    /// The place of its command among the sources.
    pub(super) source: Option<usize>,
}

#[derive(Default)]
pub(super) struct Reading {
    pub(super) outline: Outline,
    pub(super) next: Next,
    pub(super) open_subshells: usize,
    pub(super) pending: Vec<Pending>,
    /// The place of the current command among the sources.
    pub(super) source: Option<usize>,
}

impl Reading {
    pub(super) fn mark(&mut self, token: &str, next: Next) {
        self.outline.mark(token);
        self.next = next;
    }

    pub(super) fn end_command(&mut self) {
        if matches!(self.next, Next::Argument | Next::Operator | Next::InOrDo) {
            self.mark(";", Next::Command);
        }
    }
}
