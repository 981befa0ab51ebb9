//! JSON as JavaScript programs write it.

use std::borrow::Cow;
use std::fmt::Write;

use hookhost::Object;
use serde::de::{DeserializeOwned, Error};

/// The nesting that is read where no host's limit is at hand. Parsing recurses, so there must be one.
pub(crate) const DEEPEST: usize = 512;

/// Parses JSON that is nested at most `max_depth` levels deep.
pub(crate) fn parse<T: DeserializeOwned>(json: &[u8], max_depth: usize) -> serde_json::Result<T> {
    if depth(json) > max_depth {
        return Err(Error::custom(too_deep(max_depth)));
    }
    let mut parser = serde_json::Deserializer::from_slice(json);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser).and_then(|value| parser.end().map(|()| value))
}

pub(crate) fn too_deep(max_depth: usize) -> String {
    format!("the nesting is deeper than the limit of {max_depth} levels")
}

/// How many levels JSON text has.
pub(crate) fn depth(json: &[u8]) -> usize {
    let (mut bytes, mut is_text) = (json.iter(), false);
    let (mut level, mut deepest) = (0_usize, 0);
    while let Some(byte) = bytes.next() {
        match (byte, is_text) {
            (b'"', _) => is_text = !is_text,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => {
                level += 1;
                deepest = deepest.max(level);
            }
            (b']' | b'}', false) => level = level.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}

/// An object as one line of JSON, with every character outside ASCII escaped.
pub(crate) fn ascii_line(object: Object) -> String {
    let json = serde_json::Value::Object(object).to_string();
    let mut line = String::with_capacity(json.len() + 1);
    for character in json.chars().chain(['\n']) {
        if character.is_ascii() {
            line.push(character);
            continue;
        }
        for unit in character.encode_utf16(&mut [0; 2]) {
            let _cannot_fail = write!(line, "\\u{unit:04x}");
        }
    }
    line
}

/// A message's bytes without a byte order mark or lone surrogates.
pub(crate) fn mended(message: &[u8]) -> Cow<'_, [u8]> {
    let message = message
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(message);
    let mended = str::from_utf8(message)
        .ok()
        .and_then(without_lone_surrogates);
    mended.map_or(message.into(), |text| text.into_bytes().into())
}

/// JavaScript writes half of a surrogate pair when it cuts a text inside an emoji, and UTF-8 cannot
/// hold that. This gives JSON text with such escapes turned into U+FFFD, if it has any.
#[doc(hidden)]
pub fn without_lone_surrogates(text: &str) -> Option<String> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended: Option<String> = None;
    let mut next = 0;
    for (at, _) in text.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => next = at + 12,
            (Some(0xD800..=0xDFFF), _) => {
                let mended = mended.get_or_insert_with(|| text.to_owned());
                mended.replace_range(at..at + 6, "\\ufffd");
            }
            _ => {}
        }
    }
    mended
}
