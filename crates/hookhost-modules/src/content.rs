//! A file's bytes, and their text.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_128;

#[derive(Clone)]
pub(crate) struct Content {
    pub(crate) bytes: Vec<u8>,
    pub(crate) digest: u128,
}

impl Content {
    pub(crate) fn new(bytes: Vec<u8>) -> Self {
        Self {
            digest: xxh3_128(&bytes),
            bytes,
        }
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        decode(&self.bytes)
    }

    pub(crate) fn is_blank(&self) -> bool {
        let bytes = self.bytes.strip_prefix("\u{feff}".as_bytes());
        bytes.unwrap_or(&self.bytes).trim_ascii().is_empty()
    }
}

pub(crate) fn decode(mut bytes: &[u8]) -> Cow<'_, str> {
    while let Some(rest) = bytes.strip_prefix("\u{feff}".as_bytes()) {
        bytes = rest;
    }
    String::from_utf8_lossy(bytes)
}
