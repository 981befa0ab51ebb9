//! What plugins added in a transform. Agents can add to what the model reads, but not change it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

#[derive(Default)]
pub(crate) struct Additions {
    pub(crate) texts: Vec<String>,
    /// Whether plugins also changed or removed something.
    pub(crate) has_changes: bool,
}

impl Additions {
    /// Takes what surrounds `original` in `text`, and says whether it is in there.
    fn around(&mut self, original: &str, text: &str) -> bool {
        let sides = text.split_once(original);
        let texts = sides.into_iter().flat_map(<[&str; 2]>::from);
        self.texts.extend(texts.map(str::to_owned));
        sides.is_some()
    }
}

/// What was added to a system prompt that was only `original`.
pub(crate) fn to_system<'a>(original: &str, system: impl Iterator<Item = &'a str>) -> Additions {
    let mut additions = Additions {
        texts: Vec::new(),
        has_changes: true,
    };
    for text in system {
        if additions.around(original, text) {
            additions.has_changes = false;
        } else {
            additions.texts.push(text.to_owned());
        }
    }
    additions
}

/// What was added to the messages `before`. A new part often copies the id of its neighbour, so
/// an id names the original only where that is not there unchanged.
pub(crate) fn to_messages(before: &[Value], after: &[Value]) -> Additions {
    let originals: HashMap<_, _> = parts(before).map(|part| (&part["id"], part)).collect();
    let is_original = |part: &Value| originals.get(&part["id"]).is_some_and(|it| same(it, part));
    let (kept, others): (Vec<_>, Vec<_>) = parts(after).partition(|part| is_original(part));
    let mut found: HashSet<_> = kept.iter().map(|part| &part["id"]).collect();
    let mut additions = Additions::default();
    for part in others {
        let original = originals.get(&part["id"]);
        let original = original.filter(|_| !found.contains(&part["id"]));
        let Some(text) = content(part) else {
            additions.has_changes = true;
            continue;
        };
        match original.and_then(|it| content(it)) {
            Some(old) if additions.around(old, text) => _ = found.insert(&part["id"]),
            Some(_) => additions.has_changes = true,
            None => additions.texts.push(text.to_owned()),
        }
    }
    additions.has_changes |= found.len() < originals.len();
    additions
}

fn parts(messages: &[Value]) -> impl Iterator<Item = &Value> {
    let lists = messages.iter().filter_map(|it| it["parts"].as_array());
    lists.flatten()
}

/// What the model reads of a part.
fn content(part: &Value) -> Option<&str> {
    (part["text"].as_str()).or_else(|| part["state"]["output"].as_str())
}

fn same(one: &Value, other: &Value) -> bool {
    one["type"] == other["type"] && content(one) == content(other)
}
