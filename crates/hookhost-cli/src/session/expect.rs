//! A line's `expect`, and how it is judged.

use hookhost::{Decision, Object};
use serde::Deserialize;
use serde_json::{Value, json};

use super::difference::{self, Coverage, Difference};
use super::{Action, Fault};

const HOOK_KEYS: &[&str] = &["decision", "by", "reason", "output", "logs"];
const TOOL_KEYS: &[&str] = &["result", "error", "logs"];

/// The checks of one line. There is at least one.
#[derive(Debug)]
pub(crate) struct Expect(Object);

impl Expect {
    pub(crate) fn parse(value: Value, action: &Action) -> Result<Self, Fault> {
        let (what, keys) = match action {
            Action::Hook(_) => ("hook", HOOK_KEYS),
            Action::Tool(_) => ("tool", TOOL_KEYS),
        };
        let fix = format!("a {what} line can expect: {}", keys.join(", "));
        let mut checks = match value {
            Value::Object(checks) if !checks.is_empty() => checks,
            _ => {
                return Err(Fault::new(
                    "`expect` must be an object with a key to check",
                    fix,
                ));
            }
        };
        for (key, value) in &mut checks {
            if !keys.contains(&key.as_str()) {
                return Err(Fault::new(
                    format!("`expect` has the unknown key `{key}`"),
                    fix,
                ));
            }
            *value = normalise(key, value.take()).map_err(|shape| {
                Fault::new(
                    format!("`expect.{key}` has the wrong form"),
                    format!("write {shape}"),
                )
            })?;
        }
        Ok(Self(checks))
    }

    /// The misses, with what was expected on the left. `logs` were made while the line ran.
    pub(crate) fn misses(&self, findings: &Object, logs: &[String]) -> Vec<Difference> {
        let logs = json!(logs);
        let mut misses = Vec::new();
        for (key, expected) in &self.0 {
            let found = if key == "logs" {
                Some(&logs)
            } else {
                findings.get(key)
            };
            match key.as_str() {
                "reason" | "error" if contains(found, expected) => {}
                "logs" if were_logged(&logs, expected) => {}
                "logs" => misses.push(miss(key, Some(expected), found)),
                _ => misses.extend(difference::between(
                    key,
                    Some(expected),
                    found,
                    Coverage::NamedKeys,
                )),
            }
        }
        // A tool that fails is a miss unless that is what the line is about.
        if findings.contains_key("error") && !self.0.contains_key("error") {
            misses.push(miss("error", None, findings.get("error")));
        }
        misses
    }
}

/// Expands the short forms, or says what belongs under `key`.
fn normalise(key: &str, value: Value) -> Result<Value, &'static str> {
    match (key, value) {
        ("decision", word) if Decision::deserialize(&word).is_ok() => Ok(word),
        ("decision", _) => Err(r#""none", "allow", "ask" or "deny""#),
        ("output" | "result", object @ Value::Object(_)) => Ok(object),
        ("output", _) => Err("an object with the keys to compare"),
        ("result", text @ Value::String(_)) => Ok(json!({ "output": text })),
        ("result", _) => Err("the tool's text, or an object with the keys to compare"),
        ("logs", text @ Value::String(_)) => Ok(json!([text])),
        ("logs", Value::Array(texts)) if texts.iter().all(Value::is_string) => Ok(texts.into()),
        ("logs", _) => Err("a list of texts that must be logged, or [] for none"),
        (_, text @ (Value::String(_) | Value::Null)) => Ok(text),
        _ => Err("a string"),
    }
}

fn contains(found: Option<&Value>, part: &Value) -> bool {
    let texts = found.and_then(Value::as_str).zip(part.as_str());
    texts.is_some_and(|(text, part)| text.contains(part))
}

fn were_logged(logs: &Value, expected: &Value) -> bool {
    let [logs, expected] =
        [logs, expected].map(|list| list.as_array().map_or(&[][..], Vec::as_slice));
    match expected {
        [] => logs.is_empty(),
        parts => parts
            .iter()
            .all(|part| logs.iter().any(|log| contains(Some(log), part))),
    }
}

fn miss(key: &str, expected: Option<&Value>, found: Option<&Value>) -> Difference {
    Difference {
        path: key.to_owned(),
        left: expected.cloned(),
        right: found.cloned(),
    }
}
