//! Editing one table in TOML that people wrote, so that all else in it stays as it is.

use std::ops::Range;

use miette::{IntoDiagnostic, bail, miette};
use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

/// The names of a table and of the one in it that is edited. Neither may need quotes.
type Names<'a> = [&'a str; 2];
type Entry<'a, 'text> = (&'a Spanned<DeString<'text>>, &'a Spanned<DeValue<'text>>);

/// Adds the table with these `fields` or, if it is there, gives those fields these values.
pub(super) fn put(
    text: &str,
    names: Names<'_>,
    fields: &Map<String, Value>,
) -> miette::Result<String> {
    let root = DeTable::parse(text).into_diagnostic()?;
    let written = |value: &Value| toml::Value::try_from(value).into_diagnostic();
    let mut edits = Vec::new();
    if let Some((_, table)) = find(root.get_ref(), names) {
        for (key, value) in fields {
            let old = table.get_ref().get(key.as_str());
            let old = old.ok_or_else(|| miette!("`{}` has no `{key}`", names.join(".")))?;
            edits.push((old.span(), written(value)?.to_string()));
        }
    } else {
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let gap = match text {
            "" => 0,
            _ if text.ends_with('\n') => 1,
            _ => 2,
        };
        let mut table = format!("{}[{}]{newline}", newline.repeat(gap), names.join("."));
        for (key, value) in fields {
            table.extend([key, " = ", &written(value)?.to_string(), newline]);
        }
        edits.push((text.len()..text.len(), table));
    }
    apply(text, names, edits)
}

/// Takes out the lines of the table and of those in it, and a blank line before each.
pub(super) fn remove(text: &str, names: Names<'_>) -> miette::Result<String> {
    let root = DeTable::parse(text).into_diagnostic()?;
    let (mut entries, mut edits) = (Vec::from_iter(find(root.get_ref(), names)), Vec::new());
    while let Some((key, value)) = entries.pop() {
        let mut end = value.span().end;
        if let DeValue::Table(table) = value.get_ref() {
            entries.extend(table.iter());
            if !text[value.span()].starts_with('{') {
                end = key.span().end;
            }
        }
        let start = text[..key.span().start].rfind('\n').map_or(0, |at| at + 1);
        let end = text[end..].find('\n').map_or(text.len(), |at| end + at + 1);
        let blank = ["\n\n", "\n\r\n"].into_iter();
        let blank = blank.filter(|it| text[..start].ends_with(it)).map(str::len);
        edits.push((
            start - blank.max().map_or(0, |it| it - 1)..end,
            String::new(),
        ));
    }
    apply(text, names, edits)
}

fn find<'a, 'text>(
    root: &'a DeTable<'text>,
    [outer, inner]: Names<'_>,
) -> Option<Entry<'a, 'text>> {
    root.get(outer)?.get_ref().as_table()?.get_key_value(inner)
}

/// Makes the edits, which may overlap, unless they would change anything beside the table.
fn apply(
    text: &str,
    names: Names<'_>,
    mut edits: Vec<(Range<usize>, String)>,
) -> miette::Result<String> {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut new, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        new.extend([&text[done..range.start.max(done)], &replacement]);
        done = range.end.max(done);
    }
    new.push_str(&text[done..]);
    // As text, since a `nan` is not equal to itself.
    let all_else = |text: &str| {
        let mut root: toml::Table = text.parse().ok()?;
        if let Some(toml::Value::Table(outer)) = root.get_mut(names[0]) {
            outer.retain(|key, _| key != names[1]);
        }
        root.retain(|key, it| key != names[0] || it.as_table().is_none_or(|it| !it.is_empty()));
        Some(root.to_string())
    };
    if all_else(&new) != all_else(text) {
        bail!("write `{0}` as tables of the form [{0}.NAME]", names[0]);
    }
    Ok(new)
}
