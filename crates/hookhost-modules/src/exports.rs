//! The patterns of `exports` and `imports` in `package.json`, and of `paths` in `tsconfig.json`.
//!
//! `node_resolver` has these too, but substitutes for any `*` in the package's own path.

use node_resolver::ResolutionMode;
use serde_json::{Map, Value};

/// The entry for `key`, and the text that its `*` stands for. An exact key wins, then the pattern
/// with the longest prefix.
pub(crate) fn best_match<'a>(
    map: &'a Map<String, Value>,
    key: &'a str,
) -> Option<(&'a Value, &'a str)> {
    if let Some(exact) = map.get(key) {
        return Some((exact, ""));
    }
    let matches = map.iter().filter_map(|(pattern, value)| {
        let (prefix, suffix) = pattern.split_once('*')?;
        let matched = key.strip_prefix(prefix)?.strip_suffix(suffix)?;
        Some(((prefix.len(), suffix.len()), value, matched))
    });
    matches
        .max_by_key(|(rank, ..)| *rank)
        .map(|(_, value, matched)| (value, matched))
}

/// What `exports` or `imports` maps `key` to under Bun's conditions.
pub(crate) fn target(map: &Map<String, Value>, key: &str, mode: ResolutionMode) -> Option<String> {
    let (value, matched) = best_match(map, key)?;
    Some(choose(value, mode)??.replace('*', matched))
}

/// `None` if no condition holds, and `Some(None)` for a `null`, which withholds the key.
fn choose(value: &Value, mode: ResolutionMode) -> Option<Option<&str>> {
    let holds = |condition: &str| match condition {
        "bun" | "node" | "node-addons" | "default" => true,
        "import" => mode == ResolutionMode::Import,
        "require" => mode == ResolutionMode::Require,
        _ => false,
    };
    match value {
        Value::Array(alternatives) => alternatives
            .iter()
            .find_map(|each| choose(each, mode).flatten())
            .map(Some),
        Value::Object(conditions) => conditions
            .iter()
            .filter(|(name, _)| holds(name))
            .find_map(|(_, each)| choose(each, mode)),
        other => Some(other.as_str()),
    }
}
