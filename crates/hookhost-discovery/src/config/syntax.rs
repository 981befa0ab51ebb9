//! JSON with comments, trailing commas and bare placeholders.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions, ast};

use super::substitute::Placeholder;
use super::{Document, span_of};
use crate::{Error, ErrorKind};

/// The JSON that OpenCode accepts in a config, and the most that any other agent does. The parser's
/// default would pass a file that none can read.
pub const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
};

const ADD_COMMA: &str = "put a comma between the two values";

/// Returns text of the same length in which comments are blank and each bare placeholder is a
/// string, so offsets into it hold for the original. Checks nesting before anything recurses.
pub(super) fn mask(document: Document<'_>, max_depth: usize) -> Result<String, Error> {
    let text = document.text;
    let mut masked = String::with_capacity(text.len());
    let mut depth = 0_usize;
    while let Some(next) = text[masked.len()..].chars().next() {
        let at = masked.len();
        let rest = &text[at..];
        let fail = |kind, message: &str, fix| document.error(kind, at..at + 1, message, fix);
        if next == '"' {
            let length = string_length(rest).ok_or_else(|| {
                let fix = r"close the quote, and write a line break in a string as \n";
                fail(ErrorKind::Syntax, "this string is not closed", fix)
            })?;
            masked.push_str(&rest[..length]);
        } else if rest.starts_with("//") {
            masked.push_str(&" ".repeat(rest.find(['\r', '\n']).unwrap_or(rest.len())));
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let length = comment
                .find("*/")
                .ok_or_else(|| fail(ErrorKind::Syntax, "this comment is not closed", "add */"))?;
            masked.push_str(&" ".repeat(length + "/**/".len()));
        } else if let Some(placeholder) = Placeholder::at_start_of(rest) {
            masked.extend(["\"", &" ".repeat(placeholder.length - 2), "\""]);
        } else {
            match next {
                '[' | '{' => depth += 1,
                ']' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > max_depth {
                let message = format!("nested deeper than the limit of {max_depth} levels");
                let fix = "flatten it, or raise the nesting limit";
                return Err(fail(ErrorKind::Limit, &message, fix));
            }
            masked.push(next);
        }
    }
    Ok(masked)
}

/// The length of the string literal that starts `text`, if it ends on its line.
fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => return Some(at + 1),
            b'\\' => _ = bytes.next(),
            b'\r' | b'\n' => break,
            _ => {}
        }
    }
    None
}

/// Parses the output of [`mask`], which must hold one object.
pub(super) fn parse<'a>(document: Document<'_>, masked: &'a str) -> Result<ast::Object<'a>, Error> {
    let parsed = jsonc_parser::parse_to_ast(masked, &CollectOptions::default(), &JSONC)
        .map_err(|error| explain(document, &error))?;
    let Some(root) = parsed.value else {
        let message = "the config holds only comments or white space";
        return Err(document.error(ErrorKind::Syntax, 0..0, message, "add {} to it"));
    };
    if let Some(at) = missing_comma(masked, &root) {
        return Err(document.error(ErrorKind::Syntax, at..at, "expected comma", ADD_COMMA));
    }
    match root {
        ast::Value::Object(object) => Ok(object),
        other => Err(document.error(
            ErrorKind::Invalid,
            span_of(&other),
            "the config is not an object",
            r#"write it like { "plugin": ["name"] }"#,
        )),
    }
}

/// The parser demands commas only in objects.
fn missing_comma(masked: &str, node: &ast::Value<'_>) -> Option<usize> {
    match node {
        ast::Value::Array(ast::Array { elements, .. }) => elements
            .windows(2)
            .find(|pair| !masked[pair[0].end()..pair[1].start()].contains(','))
            .map(|pair| pair[0].end())
            .or_else(|| elements.iter().find_map(|it| missing_comma(masked, it))),
        ast::Value::Object(ast::Object { properties, .. }) => properties
            .iter()
            .find_map(|property| missing_comma(masked, &property.value)),
        _ => None,
    }
}

fn explain(document: Document<'_>, error: &ParseError) -> Error {
    use ParseErrorKind as Cause;
    let span = error.range().start..error.range().end;
    let mut message = error.kind().to_string().to_lowercase();
    let fix = match error.kind() {
        Cause::NestingDepthExceeded => {
            return document.error(ErrorKind::Limit, span, message, "flatten it");
        }
        Cause::UnexpectedToken | Cause::UnexpectedWord => {
            let rest = document.text.get(span.start..).unwrap_or_default();
            let word = rest.split([' ', '\r', '\n', ',', ']', '}']).next();
            let word: String = word.unwrap_or(rest).chars().take(30).collect();
            message = format!("`{}` is not JSON", word.escape_debug());
            "remove it, or put text in plain double quotes"
        }
        Cause::ExpectedComma => ADD_COMMA,
        Cause::ExpectedColonAfterObjectKey => "put a colon after the key",
        Cause::ExpectedObjectValue => "give the key a value",
        Cause::ExpectedStringObjectProperty | Cause::SingleQuotedStringsNotAllowed => {
            "put keys and text in plain double quotes"
        }
        Cause::MultipleRootJsonValues => "remove what follows the closing brace",
        Cause::String(_) => r"write a backslash as \\",
        Cause::UnexpectedComma => "remove this comma, or put a value before it",
        Cause::UnterminatedArray => "close this list with ]",
        Cause::UnterminatedObject => "close this object with }",
        _ => "correct the JSON here; comments (// and /* */) and trailing commas are allowed",
    };
    document.error(ErrorKind::Syntax, span, message, fix)
}

/// Decodes a part of a string literal.
pub(super) fn unescape(document: Document<'_>, span: Range<usize>) -> Result<String, Error> {
    let raw = &document.text[span.clone()];
    serde_json::from_str(&format!("\"{raw}\"")).map_err(|_| {
        let message = "this string holds a control character or a bad escape";
        let fix = r"write a tab as \t and a backslash as \\";
        document.error(ErrorKind::Syntax, span, message, fix)
    })
}
