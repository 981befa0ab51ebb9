//! `{dir:project}` and `{dir:home}`, which let a session name folders that differ between machines.

use std::borrow::Cow;
use std::path::Path;

use serde_json::Value;

use super::{Fault, keys};

const OPENING: &str = "{dir:";

pub(super) struct Folders([(&'static str, String); 2]);

impl Folders {
    pub(super) fn new(project: &Path, home: &Path) -> Self {
        let named = [("project", project), ("home", home)];
        Self(named.map(|(name, path)| (name, path.to_string_lossy().into_owned())))
    }

    /// Puts the folders into every text and key of `line`, which was parsed from `source`.
    pub(super) fn fill(&self, line: &mut Value, source: &str) -> Result<(), Fault> {
        match source.contains(OPENING) {
            true => self.fill_value(line, false),
            false => Ok(()),
        }
    }

    fn fill_value(&self, value: &mut Value, is_command: bool) -> Result<(), Fault> {
        match value {
            Value::String(text) => *text = self.filled(text, is_command)?,
            Value::Array(items) => {
                for item in items {
                    self.fill_value(item, is_command)?;
                }
            }
            Value::Object(fields) => {
                for (key, mut field) in std::mem::take(fields) {
                    self.fill_value(&mut field, matches!(key.as_str(), "bash" | "command"))?;
                    fields.insert(self.filled(&key, false)?, field);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn filled(&self, text: &str, is_command: bool) -> Result<String, Fault> {
        let mut pieces = text.split(OPENING);
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        let (mut quotes, mut read) = (Quotes::default(), 0);
        for piece in pieces {
            let (name, rest) = piece.split_once('}').unwrap_or_default();
            match self.named(name)? {
                Some(path) if is_command => {
                    quotes.follow(&filled[read..]);
                    filled += &quotes.as_text(path);
                    read = filled.len();
                    filled += rest;
                }
                Some(path) => filled.extend([path, rest]),
                None => filled.extend([OPENING, piece]),
            }
        }
        Ok(filled)
    }

    /// Any other name is left as it is: it may be code in a file that the agent writes.
    fn named(&self, name: &str) -> Result<Option<&str>, Fault> {
        match self.0.iter().find(|(known, _)| keys::is_slip(name, known)) {
            Some((known, _)) if *known != name => Err(Fault::new(
                format!("`{OPENING}{name}}}` names no folder"),
                format!("did you mean `{OPENING}{known}}}`?"),
            )),
            found => Ok(found.map(|(_, path)| path.as_str())),
        }
    }
}

/// The quotes and parentheses that are open at some point of a shell command, outermost first.
#[derive(Default)]
struct Quotes(Vec<char>);

impl Quotes {
    fn follow(&mut self, source: &str) {
        let mut characters = source.chars().peekable();
        while let Some(character) = characters.next() {
            match (self.0.last(), character) {
                (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => _ = self.0.pop(),
                (Some('\''), _) => {}
                (_, '\\') => _ = characters.next(),
                (Some('"'), '$') => self.0.extend(characters.next_if_eq(&'(')),
                (Some('"'), _) => {}
                (_, '\'' | '"' | '(') => self.0.push(character),
                _ => {}
            }
        }
    }

    /// `path` as it must be written here for the shell to take it literally.
    fn as_text<'a>(&self, path: &'a str) -> Cow<'a, str> {
        let is_plain = |it: char| it.is_alphanumeric() || "/._-".contains(it);
        let single = || path.replace('\'', r"'\''");
        match self.0.last() {
            _ if path.chars().all(is_plain) => path.into(),
            Some('\'') => single().into(),
            Some('"') => (["\\", "\"", "$", "`"].iter())
                .fold(path.to_owned(), |path, it| {
                    path.replace(it, &format!("\\{it}"))
                })
                .into(),
            _ => format!("'{}'", single()).into(),
        }
    }
}
