//! The grammar of words: quotes, variables and substitutions.

use std::mem;

use super::{Parsed, Parser};
use crate::shell::ast::{Piece, Word};
use crate::shell::script::Unit;

impl Parser<'_> {
    pub(super) fn word_ends_at(&self, offset: usize) -> bool {
        match self.peek_at(offset) {
            Some('`') => self.in_backticks,
            Some(character) => " \t\r\n;&|<>()".contains(character),
            None => self.at + offset >= self.units.len(),
        }
    }

    pub(super) fn at_word_end(&self) -> bool {
        self.word_ends_at(0)
    }

    /// `NAME=value`, if that comes next. The value is read as if it were quoted.
    pub(super) fn assignment(&mut self) -> Parsed<Option<(String, Word)>> {
        let start = self.at;
        let Some(name) = self.name().filter(|_| self.eat("=")) else {
            self.at = start;
            return Ok(None);
        };
        let value = self.word()?.into_iter().map(|piece| match piece {
            Piece::Star => Piece::Literal("*".to_owned()),
            Piece::Brace(symbol) => Piece::Literal(symbol.to_string()),
            Piece::Substitution { list, .. } => Piece::Substitution { list, quoted: true },
            other => other,
        });
        Ok(Some((name, value.collect())))
    }

    pub(super) fn word(&mut self) -> Parsed<Word> {
        let mut word = Word::new();
        if self.peek() == Some('~') && (self.word_ends_at(1) || self.slash_follows()) {
            self.at += 1;
            word.push(Piece::Home);
        }
        while !self.at_word_end() {
            if self.eat_continuation()
                || self.value(&mut word)?
                || self.expansion(&mut word, false)?
            {
                continue;
            }
            match self.next() {
                Some(quote @ ('\'' | '"')) => self.quoted(&mut word, quote)?,
                Some('\\') => push_literal(&mut word, self.next().unwrap_or('\\')),
                Some(symbol @ ('{' | ',' | '}')) => word.push(Piece::Brace(symbol)),
                Some('*') => word.push(Piece::Star),
                Some(character) => match word.last_mut() {
                    Some(Piece::Bare(text)) => text.push(character),
                    _ => word.push(Piece::Bare(character.into())),
                },
                None => break,
            }
        }
        Ok(word)
    }

    /// Whether a `/`, quoted or not, follows the current character.
    fn slash_follows(&self) -> bool {
        let offset = if matches!(self.peek_at(1), Some('"' | '\'')) {
            2
        } else {
            1
        };
        match self.units.get(self.at + offset) {
            Some(Unit::Text(text)) => text.starts_with('/'),
            _ => self.peek_at(offset) == Some('/'),
        }
    }

    /// The rest of a quoted string.
    fn quoted(&mut self, word: &mut Word, quote: char) -> Parsed<()> {
        let opening = self.at - 1;
        let expands = quote == '"';
        word.push(Piece::Literal(String::new()));
        loop {
            if self.value(word)?
                || (expands && (self.eat_continuation() || self.expansion(word, true)?))
            {
                continue;
            }
            match self.next() {
                Some(character) if character == quote => return Ok(()),
                Some('\\')
                    if expands && matches!(self.peek(), Some('$' | '`' | '"' | '\\' | '#')) =>
                {
                    push_literal(word, self.next().unwrap_or('\\'));
                }
                Some(character) => push_literal(word, character),
                None => {
                    self.at = opening;
                    return self.fail(format!("this {quote} is never closed"));
                }
            }
        }
    }

    /// Takes an interpolated value, if one comes next. This is the only way one enters a word.
    fn value(&mut self, word: &mut Word) -> Parsed<bool> {
        match self.units.get(self.at) {
            Some(Unit::Text(text)) if text.contains('\0') => {
                self.fail("an argument cannot hold a NUL character")
            }
            Some(Unit::Text(text)) => {
                word.push(Piece::Literal(text.to_string()));
                self.at += 1;
                Ok(true)
            }
            Some(Unit::Memory(_)) => {
                self.fail("a buffer, Blob or Response can only follow `<` or `>`")
            }
            _ => Ok(false),
        }
    }

    /// Takes a variable or a command substitution, if one comes next.
    fn expansion(&mut self, word: &mut Word, quoted: bool) -> Parsed<bool> {
        let start = self.at;
        let piece = if self.looking_at("$((") {
            return self.fail("arithmetic is not supported; compute the value in JavaScript");
        } else if self.eat("$(") {
            self.substitution(")", quoted)?
        } else if self.eat("`") {
            self.substitution("`", quoted)?
        } else if self.eat("$?") {
            Piece::Status
        } else if self.eat("${")
            && let Some(name) = self.name()
            && self.eat("}")
        {
            Piece::Variable(name)
        } else {
            self.at = start;
            let Some(name) = self.eat("$").then(|| self.name()).flatten() else {
                self.at = start;
                return Ok(false);
            };
            Piece::Variable(name)
        };
        word.push(piece);
        Ok(true)
    }

    fn substitution(&mut self, closer: &str, quoted: bool) -> Parsed<Piece> {
        let outer = mem::replace(&mut self.in_backticks, closer == "`");
        let list = self.list()?;
        self.in_backticks = outer;
        self.expect(closer)?;
        Ok(Piece::Substitution { list, quoted })
    }

    fn name(&mut self) -> Option<String> {
        self.peek()
            .filter(|first| first.is_ascii_alphabetic() || *first == '_')?;
        let mut name = String::new();
        while self
            .peek()
            .is_some_and(|next| next.is_ascii_alphanumeric() || next == '_')
        {
            name.extend(self.next());
        }
        Some(name)
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|_| self.at += 1)
    }
}

fn push_literal(word: &mut Word, character: char) {
    match word.last_mut() {
        Some(Piece::Literal(text)) => text.push(character),
        _ => word.push(Piece::Literal(character.into())),
    }
}
