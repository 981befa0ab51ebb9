//! How results are compared with what `behaviours.json` expects.

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::Value;

/// An object needs only the keys that `expected` has, a list must have its length, and
/// `{"matches": REGEX}` stands for any text in which that is found.
pub(crate) fn check(place: &str, expected: &Value, found: &Value) -> Result<()> {
    if let Some(pattern) = expected["matches"].as_str() {
        let regex = Regex::new(pattern)?;
        let matches = found.as_str().is_some_and(|text| regex.is_match(text));
        ensure!(matches, "{place} should match /{pattern}/, and is {found}");
        return Ok(());
    }
    match (expected, found) {
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .try_for_each(|(key, field)| check(&format!("{place}.{key}"), field, &found[key])),
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => items
            .iter()
            .zip(others)
            .enumerate()
            .try_for_each(|(index, (item, other))| {
                check(&format!("{place}[{index}]"), item, other)
            }),
        _ => {
            ensure!(
                expected == found,
                "{place} should be {expected}, and is {found}"
            );
            Ok(())
        }
    }
}
