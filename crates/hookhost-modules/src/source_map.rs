//! Source maps that lead from what the engine ran to the file and line that the user wrote.

use std::fs;

use deno_core::sourcemap::{SourceMap, SourceMapBuilder};
use deno_core::url::Url;
use serde_json::json;

use crate::Modules;
use crate::content::decode;
use crate::id::{ModuleId, View};

/// A larger file is mapped by line alone: its map is made while an error waits for its stack.
const MAX_MAPPED_BY_WORD: usize = 256 << 10;

impl Modules {
    /// The URL, line and column at which the user wrote what the engine has at this place. Both
    /// count from 1.
    pub fn written_place(&self, url: &str, line: u32, column: u32) -> Option<(String, u32, u32)> {
        let Some(map) = self.source_map(url) else {
            return Some((
                ModuleId::parse(url)?.public_url().ok()?.into(),
                line,
                column,
            ));
        };
        let map = SourceMap::from_slice(&map).ok()?;
        let token = map.lookup_token(line.checked_sub(1)?, column.checked_sub(1)?)?;
        Some((
            token.get_source()?.to_string(),
            token.get_src_line() + 1,
            token.get_src_col() + 1,
        ))
    }

    pub(crate) fn source_map(&self, url: &str) -> Option<Vec<u8>> {
        let id = ModuleId::parse(url)?;
        let source = id.public_url().ok()?;
        let transpiled = self
            .mappings
            .borrow()
            .get(&id.to_url().ok()?)
            .map(|mappings| map(&source, mappings));
        match transpiled {
            Some(map) => Some(map),
            // Generated code stands for the top of its file.
            None if id.view != View::Code => Some(map(&source, "AAAA")),
            // Plain JavaScript kept its lines, and needs a map only to hide the fragment.
            None if url != source.as_str() => identity(&source, &decode(&fs::read(&id.path).ok()?)),
            None => None,
        }
    }
}

fn map(source: &Url, mappings: &str) -> Vec<u8> {
    json!({ "version": 3, "sources": [source], "names": [], "mappings": mappings })
        .to_string()
        .into_bytes()
}

/// Maps each line to itself, and in a small file each word too.
fn identity(source: &Url, text: &str) -> Option<Vec<u8>> {
    let columns = text.len() <= MAX_MAPPED_BY_WORD;
    let mut builder = SourceMapBuilder::new(None);
    let source = builder.add_source(source.as_str());
    for (line, content) in (0..).zip(text.lines()) {
        let mut in_word = false;
        for (column, character) in
            (0..).zip(content.chars().take(if columns { usize::MAX } else { 1 }))
        {
            if column == 0 || (character.is_alphanumeric() && !in_word) {
                builder.add_raw(line, column, line, column, Some(source), None, false);
            }
            in_word = character.is_alphanumeric();
        }
    }
    let mut map = Vec::new();
    builder.into_sourcemap().to_writer(&mut map).ok()?;
    Some(map)
}
