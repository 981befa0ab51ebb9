//! Splits a script into operators, reserved words and the runs of words between them.

use super::lexer::Lexer;
use super::reading::{Next, Reading};
use super::sources::Sources;
use super::{Block, grammar};
use crate::limits;

impl<'a> Lexer<'a> {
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
            if !self.may_go_on() {
                break;
            }
            if self.eat("\n") {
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
}
