//! From the bytes of one line to JSON.

use serde::Deserialize;
use serde_json::Value;

use super::Fault;

/// Parses `text`, which [`Nesting`] has passed.
pub(super) fn parse(text: &str) -> Result<Value, Fault> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    let value = Value::deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
    value.map_err(|error| {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        let column = text[..text.floor_char_boundary(error.column())]
            .chars()
            .count();
        Fault::new(
            format!("not valid JSON: {cause} at column {column}"),
            "a session has one whole JSON object on each line",
        )
    })
}

/// Follows the depth of JSON text as it arrives, so that too much is refused before the rest is read.
#[derive(Default)]
pub(super) struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    /// Takes the next bytes, and tells whether they go deeper than `limit`.
    pub(super) fn exceeds(&mut self, bytes: &[u8], limit: usize) -> bool {
        for byte in bytes {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.escaped = self.in_string,
                _ if self.in_string => {}
                b'[' | b'{' if self.depth == limit => return true,
                b'[' | b'{' => self.depth += 1,
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        false
    }
}

/// JavaScript writes half of a surrogate pair when it cuts a text inside an emoji, and UTF-8 cannot
/// hold that. This gives the text with such escapes turned into U+FFFD, if it has any.
pub(super) fn without_lone_surrogates(text: &str) -> Option<String> {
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
