//! The grammar of redirects.

use std::sync::Arc;

use super::{Parsed, Parser};
use crate::shell::ast::{Channel, Redirect, Target};
use crate::shell::script::Unit;

/// Longer operators come before those they start with.
const WRITES: [(&str, Channel); 5] = [
    ("&>", Channel::Both),
    (">&", Channel::Both),
    ("2>", Channel::Error),
    ("1>", Channel::Output),
    (">", Channel::Output),
];

impl Parser<'_> {
    /// Skips blanks, then adds the redirect that follows, if one does.
    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<bool> {
        self.skip_blanks();
        if self.looking_at("<<") {
            return self.fail("here-documents are not supported; use `< ${Buffer.from(text)}`");
        }
        if self.looking_at("<(") || self.looking_at(">(") {
            return self.fail("process substitution is not supported; use a pipe or `bash -c`");
        }
        let redirect = if self.eat_keyword("2>&1") {
            Redirect::ErrorToOutput
        } else if self.eat_keyword("1>&2") || self.eat_keyword(">&2") {
            Redirect::OutputToError
        } else if ["1>&1", ">&1", "2>&2"]
            .iter()
            .any(|same| self.eat_keyword(same))
        {
            return Ok(true);
        } else if self.eat("<") || self.eat("0<") {
            Redirect::Read(self.target()?)
        } else if let Some((operator, channel)) =
            WRITES.into_iter().find(|(operator, _)| self.eat(operator))
        {
            if operator == ">&" && matches!(self.peek(), Some('0'..='9' | '-')) {
                return self.fail("only descriptors 1 and 2 can be duplicated");
            }
            let append = self.eat(">");
            let target = self.target()?;
            if matches!(&target, Target::Memory(memory) if memory.slot.is_none()) {
                return self.fail("this value can only be read; write to a buffer or a file");
            }
            Redirect::Write {
                channel,
                append,
                target,
            }
        } else {
            return Ok(false);
        };
        redirects.push(redirect);
        Ok(true)
    }

    fn target(&mut self) -> Parsed<Target> {
        self.skip_blanks();
        if let Some(Unit::Memory(memory)) = self.units.get(self.at) {
            self.at += 1;
            Ok(Target::Memory(Arc::clone(memory)))
        } else if self.at_word_end() {
            self.unexpected("a file to redirect")
        } else {
            Ok(Target::File(self.word()?))
        }
    }
}
