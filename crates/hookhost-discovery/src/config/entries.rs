//! The shapes that an entry of `plugin` or `plugins` may have.

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::Value;

use super::{Reader, span_of};
use crate::{Error, ErrorKind};

/// The value of `plugin` or `plugins`.
#[derive(Clone, PartialEq)]
pub(crate) struct List {
    pub(crate) key: String,
    /// The key comes again later in the same file.
    pub(crate) is_shadowed: bool,
    pub(crate) entries: Vec<Entry>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Entry {
    /// A package spec, a path or a file URL.
    pub(crate) spec: String,
    pub(crate) options: Option<Value>,
    pub(crate) line: usize,
}

impl List {
    pub(super) fn read(
        reader: &mut Reader<'_, '_>,
        key: String,
        node: &ast::Value<'_>,
    ) -> Result<Self, Error> {
        let document = reader.document;
        let invalid = |node, message: String, fix: &str| {
            document.error(ErrorKind::Invalid, span_of(node), message, fix)
        };
        let Some(array) = node.as_array() else {
            let fix = format!(r#"write "{key}": ["name", "./file.ts"]"#);
            return Err(invalid(node, format!("`{key}` is not a list"), &fix));
        };

        let takes_objects = key == "plugins";
        let fix = if takes_objects {
            r#"write "name" or { "package": "name", "options": { ... } }"#
        } else {
            r#"write "name", "./file.ts" or ["name", { "option": true }]"#
        };
        let (mut line, mut counted) = (1, 0);
        let mut entries = Vec::new();
        for element in &array.elements {
            line += document.text[counted..element.start()]
                .matches('\n')
                .count();
            counted = element.start();
            let (spec, options) = split(reader.value(element)?, takes_objects)
                .map_err(|fault| invalid(element, format!("this `{key}` entry {fault}"), fix))?;
            entries.push(Entry {
                spec,
                options,
                line,
            });
        }
        Ok(Self {
            key,
            is_shadowed: false,
            entries,
        })
    }
}

/// Splits an entry into its spec and options, or says what is wrong with it.
fn split(entry: Value, takes_objects: bool) -> Result<(String, Option<Value>), &'static str> {
    let (spec, options) = match entry {
        Value::Array(items) => {
            let [spec, options] = <[Value; 2]>::try_from(items)
                .map_err(|_| "is a list, but not of exactly a name and its options")?;
            (spec, Some(options))
        }
        Value::Object(mut fields) if takes_objects => (
            fields.remove("package").ok_or("has no `package`")?,
            fields.remove("options"),
        ),
        other => (other, None),
    };
    let Value::String(spec) = spec else {
        return Err("does not name a plugin with a string");
    };
    if options.as_ref().is_some_and(|it| !it.is_object()) {
        return Err("has options that are not an object");
    }
    Ok((spec, options))
}
