//! The latest messages of a session, within a fixed size.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// About how many bytes of JSON a session's messages may take.
pub(super) const CAPACITY: usize = 1 << 20;
/// The same for one part, and for one text in it.
const LARGEST_PART: usize = 128 << 10;
const LONGEST_TEXT: usize = 32 << 10;
/// Even in a part that is full, ids and names stay whole.
const SHORT_TEXT: usize = 256;
const FEW_FIELDS: usize = 16;
/// What any value counts for, besides its text.
const OVERHEAD: usize = 32;

/// A message with its parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) info: Value,
    pub(crate) parts: Vec<Value>,
}

impl Entry {
    pub(crate) fn to_json(&self) -> Value {
        json!({ "info": self.info, "parts": self.parts })
    }

    /// Its text parts, a line break between them.
    pub(crate) fn text(&self) -> String {
        let shown = self.parts.iter().filter(|part| part["ignored"] != true);
        Vec::from_iter(shown.filter_map(|part| part["text"].as_str())).join("\n")
    }

    fn weight(&self) -> usize {
        weight(&self.info) + self.parts.iter().map(weight).sum::<usize>()
    }
}

#[derive(Default)]
pub(super) struct History {
    entries: VecDeque<Entry>,
    weight: usize,
}

impl History {
    pub(super) fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter()
    }

    pub(super) fn info(&self, id: &str) -> Option<&Value> {
        let mut infos = self.entries.iter().rev().map(|entry| &entry.info);
        infos.find(|info| info["id"] == id)
    }

    pub(super) fn part(&self, id: &str) -> Option<&Value> {
        let mut parts = self.entries.iter().rev().flat_map(|entry| &entry.parts);
        parts.find(|part| part["id"] == id)
    }

    /// Adds a message, or updates the one with its id.
    pub(super) fn put_info(&mut self, info: Value) {
        self.weight += weight(&info);
        match self
            .entries
            .iter_mut()
            .rfind(|it| it.info["id"] == info["id"])
        {
            Some(entry) => self.weight -= weight(&std::mem::replace(&mut entry.info, info)),
            None => self.entries.push_back(Entry {
                info,
                parts: Vec::new(),
            }),
        }
    }

    /// Adds a part to its message, or updates the one with its id.
    pub(super) fn put_part(&mut self, part: Value) {
        let is_owner = |entry: &&mut Entry| entry.info["id"] == part["messageID"];
        let Some(entry) = self.entries.iter_mut().rfind(is_owner) else {
            return;
        };
        self.weight += weight(&part);
        match entry.parts.iter_mut().find(|it| it["id"] == part["id"]) {
            Some(slot) => self.weight -= weight(&std::mem::replace(slot, part)),
            None => entry.parts.push(part),
        }
    }

    /// Drops the oldest messages until all fits, and says whether any went. The latest stays, and
    /// so does the latest prompt, to which plugins add their text.
    pub(super) fn trim(&mut self) -> bool {
        let before = self.entries.len();
        while self.weight > CAPACITY && self.entries.len() > 2 {
            let prompt = self
                .entries
                .iter()
                .rposition(|it| it.info["role"] == "user");
            let oldest = self.entries.remove(usize::from(prompt == Some(0)));
            self.weight -= oldest.map_or(0, |entry| entry.weight());
        }
        self.entries.len() < before
    }
}

fn weight(value: &Value) -> usize {
    let content = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(fields) => fields.iter().map(|(key, it)| key.len() + weight(it)).sum(),
        _ => 0,
    };
    OVERHEAD + content
}

/// A copy that is small enough to keep.
pub(super) fn abridged(value: &Value) -> Value {
    abridged_to(value, &mut { LARGEST_PART })
}

fn abridged_to(value: &Value, room: &mut usize) -> Value {
    *room = room.saturating_sub(OVERHEAD);
    match value {
        Value::String(text) => {
            let text = without_middle(text, (*room).clamp(SHORT_TEXT, LONGEST_TEXT));
            *room = room.saturating_sub(text.len());
            text.into()
        }
        Value::Array(items) => (items.iter())
            .map_while(|item| (*room > 0).then(|| abridged_to(item, room)))
            .collect(),
        Value::Object(fields) => (fields.iter().enumerate())
            .map_while(|(index, (key, value))| {
                let fits = *room > 0 || index < FEW_FIELDS;
                fits.then(|| (key.clone(), abridged_to(value, room)))
            })
            .collect(),
        other => other.clone(),
    }
}

/// Plugins look for their markers at the start and the end of a text.
fn without_middle(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    let gap = tail - head;
    format!(
        "{}\n[{gap} bytes left out]\n{}",
        &text[..head],
        &text[tail..]
    )
}
