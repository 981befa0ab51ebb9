//! Splits a script into operators, reserved words and the runs of words between them.

use super::grammar::{self, Outline};
use super::sources::Sources;
use super::{Block, Direction, Part, Redirect, Word};
use crate::limits;

pub(super) struct Lexer<'a> {
    pub(super) rest: &'a str,
    pub(super) complete: bool,
    /// Where to note the text of commands, if that is wanted.
    pub(super) sources: Option<&'a Sources>,
    depth: usize,
    steps: usize,
}

/// What may come next, which decides whether a word is reserved and what a newline means.
#[derive(Clone, Copy, Default, PartialEq)]
enum Next {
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
struct Pending {
    run: usize,
    redirect: usize,
    delimiter: String,
    is_quoted: bool,
    strips_tabs: bool,
    /// The place of its command among the sources.
    source: Option<usize>,
}

#[derive(Default)]
struct Reading {
    outline: Outline,
    next: Next,
    open_subshells: usize,
    pending: Vec<Pending>,
    /// The place of the current command among the sources.
    source: Option<usize>,
}

impl Reading {
    fn mark(&mut self, token: &str, next: Next) {
        self.outline.mark(token);
        self.next = next;
    }

    fn end_command(&mut self) {
        if matches!(self.next, Next::Argument | Next::Operator | Next::InOrDo) {
            self.mark(";", Next::Command);
        }
    }
}

const REDIRECTS: [(&str, Direction); 12] = [
    ("<<<", Direction::Text),
    ("<<-", Direction::Text),
    ("<<", Direction::Text),
    ("<>", Direction::ReadWrite),
    ("<&", Direction::Duplicate),
    ("<", Direction::Read),
    ("&>>", Direction::Append),
    ("&>", Direction::Write),
    (">>", Direction::Append),
    (">&", Direction::Duplicate),
    (">|", Direction::Write),
    (">", Direction::Write),
];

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

    fn give_up(&mut self) {
        (self.rest, self.complete) = ("", false);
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

    /// Commands up to the end of the text or, in a substitution, up to its `)`.
    pub(super) fn block(&mut self, is_substitution: bool) -> Block {
        let mut reading = Reading::default();
        loop {
            let before_blanks = self.rest;
            self.skip_blanks();
            let in_pattern = matches!(reading.next, Next::Pattern | Next::MorePatterns);
            let may_close = is_substitution && reading.open_subshells == 0 && !in_pattern;
            if self.rest.is_empty() || may_close && self.rest.starts_with(')') {
                break;
            }
            self.steps += 1;
            if self.steps > 8 * limits::COMMANDS {
                self.give_up();
            } else if self.eat("\n") {
                reading.end_command();
                self.here_documents(&mut reading, is_substitution);
            } else if in_pattern {
                self.pattern(&mut reading);
            } else if let Some(sources) = self.sources {
                self.noted_token(&mut reading, sources, before_blanks);
            } else {
                self.token(&mut reading);
            }
        }
        self.complete &= reading.pending.is_empty();
        let (block, understood) = grammar::parse(reading.outline);
        self.complete &= understood;
        block
    }

    /// Reads one token, and returns whether it is a redirect.
    fn token(&mut self, reading: &mut Reading) -> bool {
        let is_redirect = self.redirect(reading);
        if !(is_redirect || self.reserved(reading) || self.operator(reading)) {
            self.plain_word(reading);
        }
        is_redirect
    }

    fn noted_token(&mut self, reading: &mut Reading, sources: &Sources, before_blanks: &'a str) {
        let (start, was, place) = (self.rest, reading.next, sources.count());
        let documents = reading.pending.len();
        let is_redirect = self.token(reading);
        let since = |from: &'a str| &from[..from.len() - self.rest.len()];
        let in_command = reading.next == Next::Argument;
        match (was, reading.source.take()) {
            (Next::Command | Next::Operator, _) if in_command || start.starts_with("[[") => {
                sources.start(place);
                sources.add(place, since(start), is_redirect);
                reading.source = Some(place);
            }
            (Next::Argument, Some(place)) if in_command => {
                sources.add(place, since(before_blanks), is_redirect);
                reading.source = Some(place);
            }
            (Next::Argument, Some(place)) if since(start).len() > 1 && start.starts_with('(') => {
                sources.discard(place);
            }
            _ => {}
        }
        for pending in &mut reading.pending[documents..] {
            pending.source = reading.source;
        }
    }

    fn plain_word(&mut self, reading: &mut Reading) {
        let word = self.word();
        if !matches!(reading.next, Next::Argument | Next::InOrDo) {
            reading.outline.start_run("w");
        }
        reading.outline.add_word(word);
        reading.next = match reading.next {
            Next::LoopVariable => Next::InOrDo,
            Next::CaseSubject => Next::CaseIn,
            Next::FunctionName => {
                self.empty_parentheses();
                return reading.mark("( )", Next::Command);
            }
            _ => Next::Argument,
        };
    }

    fn empty_parentheses(&mut self) -> bool {
        let blanks = [' ', '\t'];
        let inside = self.rest.trim_start_matches(blanks).strip_prefix('(');
        let rest = inside.and_then(|it| it.trim_start_matches(blanks).strip_prefix(')'));
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn pattern(&mut self, reading: &mut Reading) {
        if reading.next == Next::Pattern {
            if self.peek() == "esac" {
                return reading.mark(self.take(4), Next::Operator);
            }
            self.eat("(");
            reading.outline.start_run("w");
            reading.next = Next::MorePatterns;
        } else if self.eat(")") {
            reading.mark(")", Next::Command);
        } else if !self.eat("|") {
            match self.word() {
                word if word.is_empty() => self.give_up(),
                word => reading.outline.add_word(word),
            }
        }
    }

    fn operator(&mut self, reading: &mut Reading) -> bool {
        if reading.next == Next::Argument && self.empty_parentheses() {
            reading.mark("( )", Next::Command);
            return true;
        }
        let operators = [";;&", ";;", ";&", ";", "&&", "&", "||", "|&", "|", "(", ")"];
        let Some(operator) = operators.into_iter().find(|it| self.eat(it)) else {
            return false;
        };
        match operator {
            ";;&" | ";;" | ";&" => {
                reading.outline.falls_through |= operator != ";;";
                reading.outline.unmark(";");
                reading.mark(";;", Next::Pattern);
            }
            "(" => {
                reading.open_subshells += 1;
                reading.mark("(", Next::Command);
                if reading.open_subshells > limits::DEPTH {
                    self.give_up();
                }
            }
            ")" => {
                reading.open_subshells = reading.open_subshells.saturating_sub(1);
                reading.mark(")", Next::Operator);
            }
            _ => reading.mark(operator, Next::Command),
        }
        true
    }

    fn reserved(&mut self, reading: &mut Reading) -> bool {
        if matches!(reading.next, Next::Command | Next::LoopVariable) && self.test(reading) {
            return true;
        }
        let word = self.peek();
        let next = match (reading.next, word) {
            (Next::CaseIn, "in") => Next::Pattern,
            (Next::Command, "if" | "while" | "until" | "{") => Next::Command,
            (Next::Command, "!") => {
                reading.outline.negate();
                return self.eat(word);
            }
            (Next::Command, "for" | "select") => Next::LoopVariable,
            (Next::Command, "case") => Next::CaseSubject,
            (Next::Command | Next::Operator, "then" | "elif" | "else" | "do") => Next::Command,
            (Next::InOrDo, "do") => Next::Command,
            (Next::Command | Next::Operator, "fi" | "done" | "esac" | "}") => Next::Operator,
            (Next::Command, "function") => {
                reading.next = Next::FunctionName;
                return self.eat(word);
            }
            (Next::Command, "time") => return self.timed_compound(),
            _ => return false,
        };
        reading.end_command();
        reading.mark(self.take(word.len()), next);
        true
    }

    /// Drops the `time` before a compound command. Before a simple one it is a wrapper.
    fn timed_compound(&mut self) -> bool {
        let mut ahead = Lexer::new(&self.rest["time".len()..]);
        ahead.skip_blanks();
        ahead.eat("-p ");
        let starts = ["{", "!", "[[", "if", "for", "while", "until", "case"];
        let is_compound = ahead.rest.starts_with('(') || starts.contains(&ahead.peek());
        if is_compound {
            self.rest = ahead.rest;
        }
        is_compound
    }

    /// `[[ … ]]`, `(( … ))`, or `for (( … ))`, which is followed as a `while`.
    fn test(&mut self, reading: &mut Reading) -> bool {
        let words = if self.peek() == "[[" {
            self.words_until("]]")
        } else if let Some(arithmetic) = self.arithmetic_command() {
            vec![arithmetic]
        } else {
            return false;
        };
        if reading.next == Next::LoopVariable {
            reading.outline.unmark("for");
            reading.outline.mark("while");
        }
        reading.outline.add_test(words);
        reading.next = Next::Operator;
        true
    }

    fn redirect(&mut self, reading: &mut Reading) -> bool {
        let text = self.rest.trim_start_matches(|it: char| it.is_ascii_digit());
        let descriptor = &self.rest[..self.rest.len() - text.len()];
        let Some(&(operator, direction)) = REDIRECTS.iter().find(|it| text.starts_with(it.0))
        else {
            return false;
        };
        let is_process = text.starts_with("<(") || text.starts_with(">(");
        if is_process || operator.starts_with('&') && !descriptor.is_empty() {
            return false;
        }
        self.take(descriptor.len() + operator.len());
        self.skip_blanks();
        let target = self.word();
        self.complete &= !target.is_empty();
        match reading.next {
            Next::Argument => {}
            Next::Operator => reading.outline.start_run(">w"),
            _ => reading.outline.start_run("w"),
        }
        reading.next = Next::Argument;

        let standard = if operator.starts_with('<') { "0" } else { "1" };
        let is_standard = descriptor.is_empty() || descriptor == standard;
        let delimiter = matches!(operator, "<<" | "<<-").then(|| delimiter(&target));
        let (run, redirect) = reading.outline.add_redirect(Redirect {
            direction,
            is_standard,
            target,
        });
        if let Some((delimiter, is_quoted)) = delimiter {
            let strips_tabs = operator == "<<-";
            reading.pending.push(Pending {
                run,
                redirect,
                delimiter,
                is_quoted,
                strips_tabs,
                source: None,
            });
        }
        true
    }

    fn here_documents(&mut self, reading: &mut Reading, is_substitution: bool) {
        for pending in std::mem::take(&mut reading.pending) {
            let (mut text, start) = (String::new(), self.rest);
            while !self.rest.is_empty() {
                if pending.strips_tabs {
                    self.take_until(|it| it != '\t');
                }
                let after = self.rest.strip_prefix(pending.delimiter.as_str());
                if let Some(after) = after.filter(|it| is_substitution && it.starts_with(')')) {
                    self.rest = after;
                    break;
                }
                let line = self.line(!pending.is_quoted);
                if line == pending.delimiter {
                    break;
                }
                text.extend([&line, "\n"]);
            }
            if let Some((sources, place)) = self.sources.zip(pending.source) {
                sources.add_document(place, &start[..start.len() - self.rest.len()]);
            }
            reading.outline.runs[pending.run].redirects[pending.redirect].target =
                match pending.is_quoted {
                    true => vec![Part::Quoted(text)],
                    false => self.within(&text, |inner| inner.document()),
                };
        }
    }

    fn line(&mut self, joins: bool) -> String {
        let mut line = String::new();
        loop {
            let piece = self.take_until(|it| it == '\n');
            line.push_str(piece);
            let backslashes = piece.len() - piece.trim_end_matches('\\').len();
            if !self.eat("\n") || !joins || backslashes.is_multiple_of(2) {
                return line;
            }
            line.pop();
        }
    }
}

/// The line that ends a here-document, and whether any of it is quoted.
fn delimiter(word: &Word) -> (String, bool) {
    let text = word.iter().map(|part| match part {
        Part::Bare(text) | Part::Quoted(text) => text.as_str(),
        Part::Expansion(expansion) => &expansion.source,
        Part::Array(_) => "",
    });
    let is_quoted = word.iter().any(|it| matches!(it, Part::Quoted(_)));
    (text.collect(), is_quoted)
}
