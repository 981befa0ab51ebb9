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
