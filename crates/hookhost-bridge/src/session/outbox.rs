//! Text on its way to the model. An agent keeps what it is given, so each text is given once.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

/// How many bytes may wait.
const CAPACITY: usize = 256 << 10;
const SEPARATOR: &str = "\n\n";
const TO_BE_CONTINUED: &str = "\n[continues in a later note]";
const CONTINUED: &str = "[continued]\n";
/// A smaller piece of a text is not worth sending.
const SMALLEST_PIECE: usize = 500;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outbox {
    waiting: VecDeque<String>,
    /// For each source, the digests of what it said last.
    latest: BTreeMap<String, Vec<u64>>,
    /// The last notes of each plugin. Unlike a transform's text, they cannot be asked for again.
    notes: BTreeMap<String, Vec<String>>,
}

impl Outbox {
    /// Queues those of `texts` that `source` did not say last time too. False if one had no room.
    pub(crate) fn offer(&mut self, source: &str, texts: &[String]) -> bool {
        let before = self.latest.remove(source).unwrap_or_default();
        let (mut said, mut all_fit) = (Vec::new(), true);
        for text in texts.iter().map(|it| it.trim()).filter(|it| !it.is_empty()) {
            let digest = digest(text);
            let is_known = before.contains(&digest) || said.contains(&digest);
            if is_known || self.push(text) {
                said.push(digest);
            } else {
                all_fit = false;
            }
        }
        self.latest.insert(source.to_owned(), said);
        all_fit
    }

    /// Like [`offer`](Self::offer), and keeps the texts for [`repeat_notes`](Self::repeat_notes).
    pub(crate) fn offer_notes(&mut self, plugin: &str, texts: Vec<String>) -> bool {
        let source = format!("notes of {plugin}");
        let all_fit = self.offer(&source, &texts);
        self.notes.remove(&source);
        let kept = self.notes.values().flatten().chain(&texts);
        if kept.map(String::len).sum::<usize>() <= CAPACITY {
            self.notes.insert(source, texts);
        }
        all_fit
    }

    /// Queues the kept notes that the model has lost. False if one had no room.
    pub(crate) fn repeat_notes(&mut self) -> bool {
        let mut all_fit = true;
        for (source, texts) in self.notes.clone() {
            all_fit &= self.offer(&source, &texts);
        }
        all_fit
    }

    /// Queues a text whatever was said before. False if it had no room.
    pub(crate) fn push(&mut self, text: &str) -> bool {
        let text = text.trim();
        if text.is_empty() || self.waiting.iter().any(|it| it == text) {
            return true;
        }
        let fits = self.size() + text.len() <= CAPACITY;
        self.waiting.extend(fits.then(|| text.to_owned()));
        fits
    }

    /// The model has lost all that it was given, so nothing counts as said.
    pub(super) fn forget(&mut self) {
        self.latest.clear();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Adds waiting text to `text`, up to `limit` bytes in all. What could never go whole is split.
    pub(crate) fn fill(&mut self, text: &mut String, limit: usize) {
        while let Some(next) = self.waiting.front_mut() {
            let separator = if text.is_empty() { "" } else { SEPARATOR };
            let room = limit.saturating_sub(text.len() + separator.len());
            if next.len() <= room {
                text.extend([separator, next]);
                self.waiting.pop_front();
                continue;
            }
            if next.len() > limit && room >= SMALLEST_PIECE {
                let most = next.floor_char_boundary(room - TO_BE_CONTINUED.len());
                let line_end = next[..most].rfind('\n').filter(|end| *end > most / 2);
                let (piece, rest) = next.split_at(line_end.map_or(most, |end| end + 1));
                text.extend([separator, piece.trim_end_matches('\n'), TO_BE_CONTINUED]);
                *next = format!("{CONTINUED}{rest}");
            }
            return;
        }
    }

    fn size(&self) -> usize {
        self.waiting.iter().map(String::len).sum()
    }
}

/// If a later release digests otherwise, a stored session's texts are only sent once more.
pub(super) fn digest(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}
