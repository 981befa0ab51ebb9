//! The `isolate` key of a settings file.

use std::ops::Range;
use std::path::PathBuf;

use bytesize::ByteSize;
use jsonc_parser::ast;

use super::{Document, span_of};
use crate::{Error, ErrorKind, Grants};

/// The key that stands for every plugin without one of its own.
pub(crate) const EVERY: &str = "*";

const GRANTS: [&str; 7] = ["read", "write", "net", "env", "change", "memory", "confine"];

/// No engine starts in less, so a smaller size is a slip, such as a missing unit.
const LEAST_MEMORY: u64 = 16_000_000;

/// One key of `isolate`. Its paths are as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    pub(crate) key: String,
    pub(crate) grants: Grants,
    /// From 1. A rule that is only assumed of a broken file has none.
    pub(crate) line: Option<usize>,
}

pub(super) fn parse(document: Document<'_>, node: &ast::Value<'_>) -> Result<Vec<Rule>, Error> {
    let reader = Reader(document);
    let example = r#"write it like { "some-plugin": { "net": true } }"#;
    let (mut line, mut counted) = (1, 0);
    let rule = |property: &ast::ObjectProp<'_>| {
        let start = span_of(&property.name).start;
        line += document.text[counted..start].matches('\n').count();
        counted = start;
        Ok(Rule {
            key: property.name.as_str().into(),
            grants: reader.grants(&property.value)?,
            line: Some(line),
        })
    };
    let object = reader.object(node, "`isolate` is not an object", example)?;
    object.iter().map(rule).collect()
}

/// What is assumed of a broken file: whatever it may name is isolated, with no grants. Its `text`
/// is `None` if it cannot be read at all.
pub(crate) fn assume(text: Option<&str>) -> Vec<Rule> {
    let mut keys = vec![EVERY];
    if let Some(text) = text {
        let speaks_of_it = text.to_lowercase().contains("isol");
        let is_cut_short = text.matches('{').count() > text.matches('}').count();
        keys.retain(|_| speaks_of_it && is_cut_short);
        keys.extend(text.split(['"', '\'', '\u{201c}', '\u{201d}']));
        if speaks_of_it {
            let bare = text.split(|it: char| it.is_whitespace() || "\"'{},".contains(it));
            keys.extend(bare.filter_map(|it| it.strip_suffix(':')));
        }
    }
    keys.sort_unstable();
    keys.dedup();
    let rule = |key: &str| Rule {
        key: key.into(),
        grants: Grants::default(),
        line: None,
    };
    keys.into_iter().map(rule).collect()
}

#[derive(Clone, Copy)]
struct Reader<'a>(Document<'a>);

impl Reader<'_> {
    fn invalid(self, span: Range<usize>, message: &str, fix: &str) -> Error {
        self.0.error(ErrorKind::Invalid, span, message, fix)
    }

    fn object<'n, 't>(
        self,
        node: &'n ast::Value<'t>,
        message: &str,
        fix: &str,
    ) -> Result<&'n [ast::ObjectProp<'t>], Error> {
        let ast::Value::Object(object) = node else {
            return Err(self.invalid(span_of(node), message, fix));
        };
        let mut seen = std::collections::HashSet::new();
        match (object.properties.iter()).find(|it| !seen.insert(it.name.as_str())) {
            Some(repeated) => {
                let fix = "put both in one, as it is unclear which should count";
                Err(self.invalid(span_of(&repeated.name), "this key is repeated", fix))
            }
            None => Ok(&object.properties),
        }
    }

    fn grants(self, node: &ast::Value<'_>) -> Result<Grants, Error> {
        let mut grants = Grants::default();
        let fix = r#"write {} for no grants, or the like of { "net": true }"#;
        for property in self.object(node, "a plugin's grants are not an object", fix)? {
            let (key, value) = (property.name.as_str(), &property.value);
            match key {
                "read" => grants.read = self.list(key, value, r#"["~/notes"]"#, path)?,
                "write" => grants.write = self.list(key, value, r#"["./out"]"#, path)?,
                "env" => grants.env = self.list(key, value, r#"["API_TOKEN"]"#, variable)?,
                "net" => grants.net = self.0.switch(property)?,
                "change" => grants.change = self.0.switch(property)?,
                "confine" => grants.confine = self.0.switch(property)?,
                "memory" => grants.memory = self.size(value)?,
                _ => return Err(self.0.unknown_key(property, "grant", &GRANTS)),
            }
        }
        Ok(grants)
    }

    fn list<T>(
        self,
        key: &str,
        node: &ast::Value<'_>,
        example: &str,
        item: fn(&str) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Error> {
        let misshapen = |node: &ast::Value<'_>| {
            let message = format!("`{key}` is not a list of strings");
            self.invalid(span_of(node), &message, &format!("write it like {example}"))
        };
        let element = |node: &ast::Value<'_>| {
            let text = node.as_string_lit().ok_or_else(|| misshapen(node))?;
            let written = &self.0.text[span_of(node)];
            let item = match written.contains("{env:") || written.contains("{file:") {
                true => Err(("settings have no placeholders", "write the value itself")),
                false => item(&text.value),
            };
            item.map_err(|(message, fix)| self.invalid(span_of(node), message, fix))
        };
        let list = node.as_array().ok_or_else(|| misshapen(node))?;
        list.elements.iter().map(element).collect()
    }

    fn size(self, node: &ast::Value<'_>) -> Result<u64, Error> {
        let size = match node {
            ast::Value::StringLit(text) => text.value.trim().parse().ok(),
            ast::Value::NumberLit(number) => number.value.parse().ok(),
            _ => None,
        };
        let message = match size {
            Some(ByteSize(bytes @ LEAST_MEMORY..)) => return Ok(bytes),
            Some(_) => "`memory` is under 16 MB, in which no plugin starts",
            None => "`memory` is not a size",
        };
        Err(self.invalid(
            span_of(node),
            message,
            r#"write it like "256 MiB" or "2 GB""#,
        ))
    }
}

/// A message and its fix.
type Fault = (&'static str, &'static str);

fn path(text: &str) -> Result<PathBuf, Fault> {
    let fix = "start it with /, with ~/ for your home folder, or with ./ for the project";
    let is_others_home = text.starts_with('~') && text != "~" && !text.starts_with("~/");
    if text.trim().is_empty() || text.contains('\0') || text.starts_with('$') || is_others_home {
        Err(("this is not a path", fix))
    } else if text.contains('*') {
        let fix = "name a folder, which covers all that is in it";
        Err(("a granted path cannot be a pattern", fix))
    } else {
        Ok(text.into())
    }
}

fn variable(text: &str) -> Result<String, Fault> {
    if text.is_empty() || text.contains(['=', '\0', '*', '$', ' ', ',']) {
        let fix = r#"give each variable's whole name, as in ["API_TOKEN", "API_URL"]"#;
        return Err(("this is not the name of a variable", fix));
    }
    Ok(text.into())
}
