//! Reads one word: its quotes, parameters and substitutions.

use std::rc::Rc;

use super::lexer::{Lexer, ends_word};
use super::{Block, Expansion, Part, Value, Word, assignment, bare, leading_name, unescape};
use crate::limits;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Unquoted,
    DoubleQuotes,
    /// A here-document or arithmetic, where quotes are plain text.
    Document,
    /// The rest of a `${…}`.
    Braces {
        is_quoted: bool,
    },
}

impl Place {
    fn is_quoted(self) -> bool {
        !matches!(self, Self::Unquoted | Self::Braces { is_quoted: false })
    }

    fn ends_at(self, it: char) -> bool {
        match self {
            Self::Unquoted => ends_word(it),
            Self::DoubleQuotes => it == '"',
            Self::Document => false,
            Self::Braces { .. } => it == '}',
        }
    }
}

fn add_text(word: &mut Word, text: &str, is_quoted: bool) {
    let is_brace = |text: &str| matches!(text, "{" | "," | "}");
    match (word.last_mut(), is_quoted) {
        (Some(Part::Quoted(last)), true) => last.push_str(text),
        (Some(Part::Bare(last)), false) if !is_brace(last) && !is_brace(text) => {
            last.push_str(text)
        }
        (_, true) => word.push(Part::Quoted(text.into())),
        (_, false) => word.push(Part::Bare(text.into())),
    }
}

impl Lexer<'_> {
    pub(super) fn word(&mut self) -> Word {
        self.parts(Place::Unquoted)
    }

    pub(super) fn document(&mut self) -> Word {
        self.parts(Place::Document)
    }

    /// The words up to `end`, without the operators between them.
    pub(super) fn words_until(&mut self, end: &str) -> Vec<Word> {
        let mut words = Vec::new();
        loop {
            self.skip_blanks();
            if self.rest.is_empty()
                || self.peek() == end
                || end == ")" && self.rest.starts_with(end)
            {
                self.expect(end);
                return words;
            }
            let before = self.rest.len();
            match self.word() {
                _ if self.rest.len() == before => _ = self.take(1),
                word => words.push(word),
            }
        }
    }

    pub(super) fn arithmetic_command(&mut self) -> Option<Word> {
        let start = self.rest;
        let value = self.arithmetic()?;
        Some(vec![self.expansion(start, true, value)])
    }

    fn parts(&mut self, place: Place) -> Word {
        let mut word = Word::new();
        let is_quoted = place.is_quoted();
        while let Some(next) = self.rest.chars().next() {
            let start = self.rest;
            match next {
                '<' | '>' if !is_quoted && start[1..].starts_with('(') => {
                    self.take(2);
                    let value = Value::Process(self.substitution());
                    word.push(self.expansion(start, true, value));
                }
                '(' if place == Place::Unquoted
                    && bare(&word)
                        .and_then(assignment)
                        .is_some_and(|it| matches!(it.1, "=" | "+=")) =>
                {
                    self.take(1);
                    word.push(Part::Array(self.nested(|it| it.words_until(")")).into()));
                }
                _ if place.ends_at(next) => break,
                '\\' => self.backslash(&mut word, place),
                '$' => self.dollar(&mut word, place),
                '`' => {
                    let value = self.backquotes(place);
                    word.push(self.expansion(start, is_quoted, value));
                }
                '\'' if !is_quoted => {
                    self.take(1);
                    add_text(&mut word, self.take_until(|it| it == '\''), true);
                    self.expect("'");
                }
                '"' if place != Place::Document => {
                    self.take(1);
                    match self.nested(|it| it.parts(Place::DoubleQuotes)) {
                        inside if inside.is_empty() => add_text(&mut word, "", true),
                        inside => word.extend(inside),
                    }
                    self.expect("\"");
                }
                '{' | ',' | '}' | '\'' | '"' | '<' | '>' => {
                    add_text(&mut word, self.take(1), is_quoted)
                }
                _ => {
                    let is_special = |it| {
                        matches!(
                            it,
                            '\\' | '$' | '`' | '\'' | '"' | '{' | ',' | '}' | '<' | '>'
                        )
                    };
                    let text = self.take_until(|it| is_special(it) || place.ends_at(it));
                    add_text(&mut word, text, is_quoted);
                }
            }
        }
        word
    }

    fn expansion(&self, start: &str, is_quoted: bool, value: Value) -> Part {
        let source = start[..start.len() - self.rest.len()].into();
        Part::Expansion(Rc::new(Expansion {
            source,
            is_quoted,
            value,
        }))
    }

    fn backslash(&mut self, word: &mut Word, place: Place) {
        self.take(1);
        let escapes = |it| match place {
            Place::DoubleQuotes => "$`\\\"".contains(it),
            Place::Document => "$`\\".contains(it),
            _ => true,
        };
        match self.rest.chars().next() {
            Some('\n') => _ = self.take(1),
            Some(next) if escapes(next) => add_text(word, self.take(next.len_utf8()), true),
            _ => add_text(word, "\\", true),
        }
    }

    fn dollar(&mut self, word: &mut Word, place: Place) {
        let (start, is_quoted) = (self.rest, place.is_quoted());
        self.take(1);
        while self.eat("\\\n") {}
        let value = if let Some(value) = self.arithmetic() {
            value
        } else if self.eat("(") {
            Value::Output(self.substitution())
        } else if self.eat("{") {
            self.braced_parameter(is_quoted)
        } else if self.eat("[") {
            let inside = self.take_until(|it| it == ']');
            self.expect("]");
            Value::Computed(self.within(inside, |it| it.document()))
        } else if !is_quoted && self.eat("'") {
            match unescape(self.escaped_until('\'')) {
                Some(text) => return add_text(word, &text, true),
                None => Value::Computed(Word::new()),
            }
        } else if !is_quoted && self.rest.starts_with('"') {
            return;
        } else {
            match self.parameter_name(1) {
                "" => return add_text(word, "$", is_quoted),
                name => Value::Parameter {
                    name: name.into(),
                    index: None,
                    fallback: None,
                },
            }
        };
        word.push(self.expansion(start, is_quoted, value));
    }

    fn parameter_name(&mut self, most_digits: usize) -> &str {
        let digits = self
            .rest
            .bytes()
            .take(most_digits)
            .take_while(u8::is_ascii_digit)
            .count();
        let special = usize::from(self.rest.starts_with(['@', '*', '#', '?', '-', '$', '!']));
        self.take(digits + special + leading_name(self.rest).len())
    }

    fn braced_parameter(&mut self, is_quoted: bool) -> Value {
        let name = self.parameter_name(usize::MAX).to_owned();
        // What is left is another shell's, or runs code: `${(f)a}`, `${ a; }`, `${a@P}`.
        self.complete &= !name.is_empty() && !self.rest.starts_with("@P");
        let mut index = None;
        if let Some(inside) = self.rest.strip_prefix('[') {
            let after =
                inside.trim_start_matches(|it: char| it.is_ascii_digit() || "@*".contains(it));
            if let Some(rest) = after.strip_prefix(']') {
                index = Some(inside[..inside.len() - after.len()].to_owned());
                self.rest = rest;
            }
        }
        let has_fallback = [":-", ":?", "-", "?"].iter().any(|it| self.eat(it));
        let inside = self.nested(|it| it.parts(Place::Braces { is_quoted }));
        self.expect("}");
        match has_fallback || inside.is_empty() {
            true => Value::Parameter {
                name,
                index,
                fallback: has_fallback.then_some(inside),
            },
            false => Value::Computed(inside),
        }
    }

    fn substitution(&mut self) -> Block {
        let block = self.nested(|it| it.block(true));
        self.expect(")");
        block
    }

    /// `((…))`, unless the parentheses turn out to close apart, as two subshells do.
    fn arithmetic(&mut self) -> Option<Value> {
        let inside = self.rest.strip_prefix("((")?;
        let mut depth = 1;
        let end = inside.bytes().position(|it| {
            depth = depth + usize::from(it == b'(') - usize::from(it == b')');
            depth == 0 || depth > limits::DEPTH
        })?;
        self.rest = inside[end..].strip_prefix("))")?;
        Some(Value::Computed(
            self.within(&inside[..end], |it| it.document()),
        ))
    }

    /// The text up to an `end` that no backslash precedes.
    fn escaped_until(&mut self, end: char) -> &str {
        let mut is_escaped = false;
        let length = self.rest.find(|it| {
            let ends = it == end && !is_escaped;
            is_escaped = it == '\\' && !is_escaped;
            ends
        });
        let text = self.take(length.unwrap_or(self.rest.len()));
        self.expect(end.encode_utf8(&mut [0; 4]));
        text
    }

    fn backquotes(&mut self, place: Place) -> Value {
        self.take(1);
        let mut code = String::new();
        let mut chars = self.escaped_until('`').chars().peekable();
        let is_escapable =
            |it: &char| "$`\\".contains(*it) || *it == '"' && place == Place::DoubleQuotes;
        while let Some(next) = chars.next() {
            code.push(
                chars
                    .next_if(|it| next == '\\' && is_escapable(it))
                    .unwrap_or(next),
            );
        }
        Value::Output(self.within(&code, |it| it.block(false)))
    }
}
