//! Redirects, and the here-documents that follow their line.

use super::lexer::Lexer;
use super::reading::{Next, Pending, Reading};
use super::{Direction, Part, Redirect, Word};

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

impl Lexer<'_> {
    pub(super) fn redirect(&mut self, reading: &mut Reading) -> bool {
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

    pub(super) fn here_documents(&mut self, reading: &mut Reading, is_substitution: bool) {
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
