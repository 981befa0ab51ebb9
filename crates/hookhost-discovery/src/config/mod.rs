//! One config's text, turned into settings and plugin entries.

mod entries;
pub(crate) mod isolate;
pub(crate) mod settings;
mod substitute;
pub(crate) mod syntax;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::{Map, Value};

pub(crate) use entries::{Entry, List};
pub(crate) use substitute::{Inputs, Substitution};

use crate::{Error, ErrorKind};

/// A parsed config.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Config {
    /// Everything but the plugin lists.
    pub(crate) settings: Map<String, Value>,
    /// The `plugin` lists, then the `plugins` lists.
    pub(crate) lists: Vec<List>,
    /// A `plugins` key holds something other than a list. OpenCode 1 tolerates that.
    pub(crate) has_stray_plugins_key: bool,
    /// What a settings file has under `isolate`.
    pub(crate) isolate: Vec<isolate::Rule>,
}

/// A config as it was written. Every span in this module is a byte range of its text.
#[derive(Clone, Copy)]
pub(crate) struct Document<'a> {
    pub(crate) path: &'a Path,
    pub(crate) text: &'a str,
}

impl Document<'_> {
    fn error(
        self,
        kind: ErrorKind,
        span: Range<usize>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Error {
        Error::new(kind, self.path, message, fix).at(self.text, span)
    }

    /// The error for a key that is no `noun`, which names the nearest of those that are.
    fn unknown_key(self, property: &ast::ObjectProp<'_>, noun: &str, known: &[&str]) -> Error {
        let shown: String = property.name.as_str().chars().take(100).collect();
        let nearest = (known.iter()).min_by_key(|it| strsim::levenshtein(it, &shown));
        self.error(
            ErrorKind::Invalid,
            span_of(&property.name),
            format!("`{}` is not a {noun}", shown.escape_debug()),
            format!("remove it; the nearest is `{}`", nearest.unwrap_or(&"")),
        )
    }

    fn switch(self, property: &ast::ObjectProp<'_>) -> Result<bool, Error> {
        let switch = property.value.as_boolean_lit().ok_or_else(|| {
            let message = format!("`{}` is not true or false", property.name.as_str());
            let fix = "write true or false, without quotes";
            self.error(ErrorKind::Invalid, span_of(&property.value), message, fix)
        })?;
        Ok(switch.value)
    }
}

fn span_of(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// Parses a config. Without a `substitution`, placeholders stay as they are.
pub(crate) fn parse(
    document: Document<'_>,
    max_depth: usize,
    substitution: Option<&mut Substitution<'_>>,
) -> Result<Config, Error> {
    if document.text.is_empty() {
        return Ok(Config::default());
    }
    let masked = syntax::mask(document, max_depth)?;
    let root = syntax::parse(document, &masked)?;
    let mut reader = Reader {
        document,
        substitution,
    };

    let mut config = Config::default();
    for property in &root.properties {
        let key = reader.text(span_of(&property.name))?;
        match (key.as_str(), &property.value) {
            ("plugin", node) | ("plugins", node @ ast::Value::Array(_)) => {
                config.lists.push(List::read(&mut reader, key, node)?);
            }
            ("plugins", _) => config.has_stray_plugins_key = true,
            (_, node) => _ = config.settings.insert(key, reader.value(node)?),
        }
    }
    let mut seen = HashSet::new();
    for list in config.lists.iter_mut().rev() {
        list.is_shadowed = !seen.insert(list.key.clone());
    }
    config.lists.sort_by_key(|list| list.key == "plugins");
    Ok(config)
}

/// Builds JSON from the syntax tree. Placeholders are filled here, after parsing, which is why a
/// value can neither change the config's structure nor move the place of an error.
struct Reader<'a, 'b> {
    document: Document<'a>,
    substitution: Option<&'a mut Substitution<'b>>,
}

impl Reader<'_, '_> {
    fn value(&mut self, node: &ast::Value<'_>) -> Result<Value, Error> {
        Ok(match node {
            ast::Value::Object(object) => {
                let mut map = Map::new();
                for property in &object.properties {
                    let key = self.text(span_of(&property.name))?;
                    map.insert(key, self.value(&property.value)?);
                }
                Value::Object(map)
            }
            ast::Value::Array(array) => {
                let elements = array.elements.iter().map(|element| self.value(element));
                Value::Array(elements.collect::<Result<_, _>>()?)
            }
            ast::Value::StringLit(string) => {
                let text = self.text(span_of(string))?;
                match self.is_bare(string.start()).then(|| text.parse()) {
                    Some(Ok(scalar @ (Value::Number(_) | Value::Bool(_) | Value::Null))) => scalar,
                    _ => Value::String(text),
                }
            }
            scalar => scalar.clone().into(),
        })
    }

    /// Whether the string at `start` is really a placeholder that stands outside quotes.
    fn is_bare(&self, start: usize) -> bool {
        self.document.text[start..].starts_with('{')
    }

    /// The text of the string literal, or bare placeholder, at `span`.
    fn text(&mut self, span: Range<usize>) -> Result<String, Error> {
        let inside = if self.is_bare(span.start) {
            span
        } else {
            span.start + 1..span.end - 1
        };
        match &mut self.substitution {
            Some(substitution) => substitution.expand(self.document, inside),
            None => syntax::unescape(self.document, inside),
        }
    }
}

/// Merges `later` into `earlier` as OpenCode does: objects key by key, `instructions` as a union,
/// and anything else by replacement.
pub(crate) fn merge(earlier: &mut Map<String, Value>, mut later: Map<String, Value>) {
    if let (Some(Value::Array(old)), Some(Value::Array(new))) =
        (earlier.get("instructions"), later.get_mut("instructions"))
    {
        let mut seen = HashSet::new();
        let union = old.iter().chain(&*new).filter(|item| seen.insert(*item));
        *new = union.cloned().collect();
    }
    merge_objects(earlier, later);
}

fn merge_objects(earlier: &mut Map<String, Value>, later: Map<String, Value>) {
    for (key, new) in later {
        match (earlier.entry(key).or_insert(Value::Null), new) {
            (Value::Object(old), Value::Object(new)) => merge_objects(old, new),
            (old, new) => *old = new,
        }
    }
}
