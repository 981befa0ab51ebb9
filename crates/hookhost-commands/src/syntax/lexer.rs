//! A place in a script's text, and the limits on reading it.
//!
//! [`tokens`](super::tokens), [`redirects`](super::redirects) and [`words`](super::words) read on
//! from there.

use super::sources::Sources;
use crate::limits;

pub(super) struct Lexer<'a> {
    pub(super) rest: &'a str,
    pub(super) complete: bool,
    /// Where to note the text of commands, if that is wanted.
    pub(super) sources: Option<&'a Sources>,
    depth: usize,
    steps: usize,
}

pub(super) fn ends_word(it: char) -> bool {
    matches!(
        it,
        ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>'
    )
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            complete: true,
            sources: None,
            depth: 0,
            steps: 0,
        }
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.rest
            .strip_prefix(text)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    pub(super) fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    pub(super) fn take_until(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(ends).unwrap_or(self.rest.len()))
    }

    pub(super) fn expect(&mut self, text: &str) {
        self.complete &= self.eat(text);
    }

    pub(super) fn give_up(&mut self) {
        (self.rest, self.complete) = ("", false);
    }

    /// Counts one token, and gives up if there are too many.
    pub(super) fn may_go_on(&mut self) -> bool {
        self.steps += 1;
        let is_within = self.steps <= 8 * limits::COMMANDS;
        if !is_within {
            self.give_up();
        }
        is_within
    }

    /// Reads one level deeper, unless that is too deep.
    pub(super) fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == limits::DEPTH {
            self.give_up();
            return T::default();
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// Reads another text as a part of this one.
    pub(super) fn within<T: Default>(
        &mut self,
        text: &str,
        read: impl FnOnce(&mut Lexer) -> T,
    ) -> T {
        let mut inner = Lexer {
            rest: text,
            ..*self
        };
        let value = inner.nested(read);
        (self.complete, self.steps) = (inner.complete, inner.steps);
        value
    }

    /// Skips spaces, joined lines and a comment.
    pub(super) fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.take_until(|it| it == '\n');
        }
    }

    /// The next word as it is written, if it is as short as a reserved one.
    pub(super) fn peek(&self) -> &'a str {
        let end = self
            .rest
            .bytes()
            .take(9)
            .position(|it| ends_word(it.into()));
        self.rest
            .get(..end.unwrap_or(self.rest.len().min(9)))
            .unwrap_or("\u{fffd}")
    }
}
