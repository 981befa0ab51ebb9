//! Where two JSON values differ.

use serde_json::Value;

/// How much of the right-hand value is compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    Whole,
    /// Of each object, only the keys that the left-hand one names. `null` also matches no key.
    NamedKeys,
}

/// One place where the values differ. A side that has nothing there is `None`.
#[derive(Debug)]
pub(crate) struct Difference {
    /// Such as `output.parts[0].text`.
    pub(crate) path: String,
    pub(crate) left: Option<Value>,
    pub(crate) right: Option<Value>,
}

/// The innermost places below `path` where `left` and `right` differ.
pub(crate) fn between(
    path: &str,
    left: Option<&Value>,
    right: Option<&Value>,
    coverage: Coverage,
) -> Vec<Difference> {
    match (left, right) {
        _ if left == right => Vec::new(),
        (Some(Value::Null), None) if coverage == Coverage::NamedKeys => Vec::new(),
        // JavaScript has one kind of number, so 1.0 comes back as 1.
        (Some(Value::Number(a)), Some(Value::Number(b))) if a.as_f64() == b.as_f64() => Vec::new(),
        (Some(Value::Object(left)), Some(Value::Object(right))) => {
            let added = right
                .keys()
                .filter(|key| coverage == Coverage::Whole && !left.contains_key(*key));
            let inside = |key| {
                between(
                    &format!("{path}.{key}"),
                    left.get(key),
                    right.get(key),
                    coverage,
                )
            };
            left.keys().chain(added).flat_map(inside).collect()
        }
        (Some(Value::Array(left)), Some(Value::Array(right))) => {
            let inside = |at| {
                between(
                    &format!("{path}[{at}]"),
                    left.get(at),
                    right.get(at),
                    coverage,
                )
            };
            (0..left.len().max(right.len())).flat_map(inside).collect()
        }
        _ => vec![Difference {
            path: path.to_owned(),
            left: left.cloned(),
            right: right.cloned(),
        }],
    }
}
