//! The grammar of commands. Words are in `word`, redirects in `redirect`.

mod redirect;
mod word;

use super::ShellError;
use super::ast::{Condition, List, Node, Piece, Redirect, Simple, Word};
use super::condition::{BINARY_OPERATORS, UNARY_OPERATORS};
use super::script::Unit;

const MAX_DEPTH: usize = 64;

/// Words that end the list before them.
const CLOSERS: [&str; 5] = ["then", "elif", "else", "fi", "}"];

/// Words that start what other shells have and Bun's lacks.
const UNSUPPORTED: [&str; 5] = ["for", "while", "until", "case", "function"];

type Parsed<T> = Result<T, ShellError>;

pub(super) fn script(units: &[Unit]) -> Parsed<List> {
    let mut parser = Parser {
        units,
        at: 0,
        depth: 0,
        in_backticks: false,
    };
    let list = parser.list()?;
    if parser.at_end() {
        Ok(list)
    } else {
        parser.unexpected("a command")
    }
}

struct Parser<'a> {
    units: &'a [Unit],
    at: usize,
    depth: usize,
    in_backticks: bool,
}

impl Parser<'_> {
    fn list(&mut self) -> Parsed<List> {
        if self.depth == MAX_DEPTH {
            return self.fail(format!("commands nest more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let mut list = Vec::new();
        loop {
            self.skip_lines();
            if self.eat(";") {
                continue;
            }
            if self.at_list_end() {
                break;
            }
            list.push(self.chain()?);
            if self.peek() == Some('&') {
                return self.fail("background commands (`&`) are not supported; start it with .run() and do not await it");
            }
            if !matches!(self.peek(), Some(';' | '\n')) && !self.at_list_end() {
                return self.unexpected("the end of the command");
            }
        }
        self.depth -= 1;
        Ok(list)
    }

    fn at_list_end(&self) -> bool {
        self.at_end()
            || self.peek() == Some(')')
            || (self.in_backticks && self.peek() == Some('`'))
            || CLOSERS.iter().any(|word| self.at_keyword(word))
    }

    fn chain(&mut self) -> Parsed<Node> {
        let first = self.pipeline()?;
        let mut rest = Vec::new();
        while let Some(operator) = ["&&", "||"].into_iter().find(|operator| self.eat(operator)) {
            self.skip_lines();
            rest.push((operator == "&&", self.pipeline()?));
        }
        Ok(if rest.is_empty() {
            first
        } else {
            Node::Chain(Box::new(first), rest)
        })
    }

    fn pipeline(&mut self) -> Parsed<Node> {
        let negated = self.eat_keyword("!");
        let mut stages = Vec::new();
        let mut last = self.command()?;
        while !self.looking_at("||") && self.eat("|") {
            if self.eat("&") {
                last = Node::Redirected(Box::new(last), vec![Redirect::ErrorToOutput]);
            }
            stages.push(last);
            self.skip_lines();
            last = self.command()?;
        }
        if !stages.is_empty() {
            stages.push(last);
            last = Node::Pipeline(stages);
        }
        Ok(if negated {
            Node::Not(Box::new(last))
        } else {
            last
        })
    }

    fn command(&mut self) -> Parsed<Node> {
        if let Some(word) = UNSUPPORTED.iter().find(|word| self.at_keyword(word)) {
            return self.fail(format!(
                "`{word}` is not supported; write it in JavaScript or use `sh -c`"
            ));
        }
        let mut redirects = Vec::new();
        let node = if self.eat("(") {
            let list = self.list()?;
            self.expect(")")?;
            Node::Subshell(list)
        } else if self.eat_keyword("{") {
            Node::Group(self.list_until("}")?)
        } else if self.eat_keyword("if") {
            self.branches()?
        } else if self.eat_keyword("[[") {
            self.condition()?
        } else {
            Node::Simple(self.simple(&mut redirects)?)
        };
        while self.redirect(&mut redirects)? {}
        Ok(if redirects.is_empty() {
            node
        } else {
            Node::Redirected(Box::new(node), redirects)
        })
    }

    fn simple(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<Simple> {
        let mut command = Simple::default();
        let start = self.at;
        loop {
            while self.redirect(redirects)? {}
            // The operands of `export` are assignments too: neither split nor matched with files.
            let exports = command
                .words
                .first()
                .is_some_and(|word| bare(word) == Some("export"));
            if command.words.is_empty()
                && let Some(assignment) = self.assignment()?
            {
                command.assignments.push(assignment);
            } else if exports && let Some((name, mut value)) = self.assignment()? {
                value.insert(0, Piece::Literal(format!("{name}=")));
                command.words.push(value);
            } else if self.at_word_end() {
                return if self.at == start {
                    self.unexpected("a command")
                } else {
                    Ok(command)
                };
            } else {
                command.words.push(self.word()?);
            }
        }
    }

    fn branches(&mut self) -> Parsed<Node> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.list_until("then")?, self.list()?));
            if !self.eat_keyword("elif") {
                break;
            }
        }
        let otherwise = if self.eat_keyword("else") {
            self.list()?
        } else {
            Vec::new()
        };
        self.expect_keyword("fi")?;
        Ok(Node::If {
            branches,
            otherwise,
        })
    }

    /// The rest of `[[ … ]]`, as a chain of single tests.
    fn condition(&mut self) -> Parsed<Node> {
        let mut alternatives = Vec::new();
        loop {
            let first = self.test()?;
            let mut rest = Vec::new();
            while self.eat("&&") {
                rest.push((true, self.test()?));
            }
            alternatives.push((false, Node::Chain(Box::new(first), rest)));
            if !self.eat("||") {
                break;
            }
        }
        self.expect_keyword("]]")?;
        let (_, first) = alternatives.remove(0);
        Ok(Node::Chain(Box::new(first), alternatives))
    }

    fn test(&mut self) -> Parsed<Node> {
        self.skip_lines();
        let negated = self.eat_keyword("!");
        let condition = if let Some(letter) = UNARY_OPERATORS
            .chars()
            .find(|letter| self.eat_keyword(&format!("-{letter}")))
        {
            Condition::Unary(letter, self.operand()?)
        } else {
            let left = self.operand()?;
            match BINARY_OPERATORS
                .into_iter()
                .find(|operator| self.eat_keyword(operator))
            {
                Some(operator) => Condition::Binary(left, operator.to_owned(), self.operand()?),
                None => Condition::Unary('n', left),
            }
        };
        let node = Node::Condition(condition);
        Ok(if negated {
            Node::Not(Box::new(node))
        } else {
            node
        })
    }

    fn operand(&mut self) -> Parsed<Word> {
        if self.at_word_end() || self.at_keyword("]]") {
            return self.unexpected("something to test");
        }
        let word = self.word()?;
        self.skip_lines();
        Ok(word)
    }

    fn list_until(&mut self, keyword: &str) -> Parsed<List> {
        let list = self.list()?;
        self.expect_keyword(keyword)?;
        Ok(list)
    }
}

/// Reading the input.
impl Parser<'_> {
    /// The character `offset` units ahead, unless a value or the end is there.
    fn peek_at(&self, offset: usize) -> Option<char> {
        match self.units.get(self.at + offset)? {
            Unit::Source(character) => Some(*character),
            _ => None,
        }
    }

    fn peek(&self) -> Option<char> {
        self.peek_at(0)
    }

    fn at_end(&self) -> bool {
        self.at == self.units.len()
    }

    fn looking_at(&self, symbols: &str) -> bool {
        symbols
            .chars()
            .enumerate()
            .all(|(offset, symbol)| self.peek_at(offset) == Some(symbol))
    }

    fn eat(&mut self, symbols: &str) -> bool {
        let found = self.looking_at(symbols);
        if found {
            self.at += symbols.len();
        }
        found
    }

    fn at_keyword(&self, keyword: &str) -> bool {
        self.looking_at(keyword) && self.word_ends_at(keyword.len())
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let found = self.at_keyword(keyword) && self.eat(keyword);
        if found {
            self.skip_blanks();
        }
        found
    }

    fn expect(&mut self, symbols: &str) -> Parsed<()> {
        if self.eat(symbols) {
            Ok(())
        } else {
            self.unexpected(&format!("the closing {symbols}"))
        }
    }

    fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.eat_keyword(keyword) {
            Ok(())
        } else {
            self.unexpected(&format!("`{keyword}`"))
        }
    }

    fn eat_continuation(&mut self) -> bool {
        self.eat("\\\n") || self.eat("\\\r\n")
    }

    /// Skips blanks and a comment, up to the end of the line.
    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat_continuation() {}
        if self.peek() == Some('#') {
            while !self.at_end() && self.peek() != Some('\n') {
                self.at += 1;
            }
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.skip_blanks();
        }
    }

    fn unexpected<T>(&self, expected: &str) -> Parsed<T> {
        let keyword = CLOSERS.iter().find(|word| self.at_keyword(word));
        let found = match (keyword, self.units.get(self.at)) {
            (Some(keyword), _) => format!("`{keyword}`"),
            (_, None) => "the end of the script".to_owned(),
            (_, Some(Unit::Source('\n'))) => "the end of the line".to_owned(),
            (_, Some(Unit::Source(character))) => format!("`{character}`"),
            (_, Some(_)) => "a value".to_owned(),
        };
        self.fail(format!("expected {expected}, found {found}"))
    }

    fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        let lines = self.units[..self.at].split(|unit| matches!(unit, Unit::Source('\n')));
        let (line, before) = lines.enumerate().last().unwrap_or_default();
        Err(ShellError::Syntax {
            message: message.into(),
            line: line + 1,
            column: before.len() + 1,
        })
    }
}

/// The word's text, if it is all unquoted source.
fn bare(word: &Word) -> Option<&str> {
    match word.as_slice() {
        [Piece::Bare(text)] => Some(text),
        _ => None,
    }
}
