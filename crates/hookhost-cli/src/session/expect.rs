//! A line's `expect`, and how it is judged.

use hookhost::{Decision, Object};
use serde::Deserialize;
use serde_json::{Value, json};

use super::difference::{self, Coverage, Difference};
use super::replies::starts_with_words;
use super::{Action, Calls, Fault, Mistake, keys, operations};

const HOOK_KEYS: &[&str] = &[
    "decision", "by", "reason", "output", "error", "logs", "client", "$",
];
const TOOL_KEYS: &[&str] = &["result", "error", "logs", "client", "$"];
/// The path of the miss that a command without a reply is.
pub(crate) const UNANSWERED: &str = "replies.$";

/// The checks of one line. With none, only a mistake is a miss.
#[derive(Debug, Default)]
pub(crate) struct Expect(Object);

/// What happened while a line ran.
#[derive(Debug)]
pub(crate) struct Observed {
    pub(crate) findings: Object,
    /// Where the reason was thrown, if it was.
    pub(crate) trace: Vec<String>,
    pub(crate) logs: Vec<String>,
    pub(crate) mistakes: Vec<Mistake>,
    pub(crate) calls: Calls,
}

impl Expect {
    pub(crate) fn parse(value: Value, action: &Action) -> Result<Self, Fault> {
        let (what, known) = match action {
            Action::Hook(_) => ("hook", HOOK_KEYS),
            Action::Tool(_) => ("tool", TOOL_KEYS),
        };
        let mut checks = match value {
            Value::Object(checks) if !checks.is_empty() => checks,
            _ => {
                return Err(Fault::new(
                    "`expect` must be an object with a key to check",
                    format!("a {what} line can expect: {}", known.join(", ")),
                ));
            }
        };
        keys::only(known, &checks, "`expect`")?;
        for (key, value) in &mut checks {
            *value = normalise(key, value.take()).map_err(|shape| {
                Fault::new(
                    format!("`expect.{key}` has the wrong form"),
                    format!("write {shape}"),
                )
            })?;
        }
        if let Some(Value::Object(calls)) = checks.get_mut("client") {
            *calls = operations::by_name(std::mem::take(calls), "`expect.client`")?;
            for (name, call) in calls
                .iter()
                .filter_map(|(name, it)| Some((name, it.as_object()?)))
            {
                keys::only(&["path", "query", "body"], call, &format!("`{name}`"))?;
            }
        }
        Ok(Self(checks))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a call that is expected has not been made yet.
    pub(crate) fn awaits(&self, calls: &Calls) -> bool {
        let is_missing = |miss: &Difference| !matches!(miss.left, None | Some(Value::Null));
        let commands = self.texts("$");
        let client = self.0.get("client");
        (!commands.is_empty() && !has_each(&calls.commands, &commands, starts_with_words))
            || client.is_some_and(|it| client_misses(it, &calls.client).iter().any(is_missing))
    }

    /// The misses, with what was expected on the left.
    pub(crate) fn misses(&self, observed: &Observed) -> Vec<Difference> {
        let Observed {
            findings, calls, ..
        } = observed;
        let mut misses = self.error_misses(observed);
        for (key, expected) in &self.0 {
            let found = findings.get(key);
            let unless_all = |texts: &[String], fits: fn(&str, &str) -> bool| {
                let met = has_each(texts, &self.texts(key), fits);
                (!met).then(|| miss(key, Some(expected.clone()), Some(texts.into())))
            };
            match key.as_str() {
                "error" => {}
                "reason" if contains(found, expected) => {}
                "logs" => misses.extend(unless_all(&observed.logs, |log, part| log.contains(part))),
                "$" => misses.extend(unless_all(&calls.commands, starts_with_words)),
                "client" => misses.extend(client_misses(expected, &calls.client)),
                _ => misses.extend(named_keys(key, expected, found)),
            }
        }
        let unanswered = calls.unanswered.iter();
        misses.extend(unanswered.map(|it| miss(UNANSWERED, None, Some(json!(it)))));
        misses
    }

    /// An error is a miss unless that is what the line is about.
    fn error_misses(&self, observed: &Observed) -> Vec<Difference> {
        let (mistakes, parts) = (&observed.mistakes, self.texts("error"));
        let quotes = match self.0.contains_key("error") {
            true => Vec::new(),
            false => [self.texts("reason"), self.texts("logs")].concat(),
        };
        let is_expected = |mistake: &Mistake| {
            parts.iter().any(|part| mistake.contains(part))
                || quotes.iter().any(|quote| mistake.is_quoted_by(quote))
        };
        // A tool may refuse on purpose in a line that only sets the scene.
        let refusal = (observed.findings.get("error").and_then(Value::as_str))
            .filter(|error| !self.is_empty() && !mistakes.iter().any(|it| it.text == *error));
        let mut unexpected = (mistakes.iter().filter(|it| !is_expected(it)))
            .map(|it| it.text.as_str())
            .chain(refusal.filter(|error| !parts.iter().any(|part| error.contains(part))))
            .map(Value::from);
        let is_met = |part: &str| {
            mistakes.iter().any(|it| it.contains(part))
                || refusal.is_some_and(|it| it.contains(part))
        };
        let mut misses: Vec<_> = (parts.iter().filter(|part| !is_met(part)))
            .map(|part| miss("error", Some(json!(part)), unexpected.next()))
            .collect();
        misses.extend(unexpected.map(|error| miss("error", None, Some(error))));
        misses
    }

    /// The text or the texts under `key`.
    fn texts(&self, key: &str) -> Vec<&str> {
        match self.0.get(key) {
            Some(Value::Array(texts)) => texts.iter().filter_map(Value::as_str).collect(),
            other => other.and_then(Value::as_str).into_iter().collect(),
        }
    }
}

/// Expands the short forms, or says what belongs under `key`.
fn normalise(key: &str, value: Value) -> Result<Value, &'static str> {
    let is_call = |call: &Value| call.is_object() || call.is_null();
    match (key, value) {
        ("decision", word) if Decision::deserialize(&word).is_ok() => Ok(word),
        ("decision", _) => Err(r#""none", "allow", "ask" or "deny""#),
        ("output" | "result", object @ Value::Object(_)) => Ok(object),
        ("output", _) => Err("an object with the keys to compare"),
        ("result", text @ Value::String(_)) => Ok(json!({ "output": text })),
        ("result", _) => Err("the tool's text, or an object with the keys to compare"),
        ("client", Value::Object(calls)) if calls.values().all(is_call) => Ok(calls.into()),
        ("client", _) => {
            Err(r#"{"tui.showToast":{"body":{…}}}, or null for a call that is not made"#)
        }
        ("logs" | "$", text @ Value::String(_)) => Ok(json!([text])),
        ("logs" | "$" | "error", Value::Array(texts)) if texts.iter().all(Value::is_string) => {
            Ok(texts.into())
        }
        ("logs", _) => Err("a list of texts that must be logged, or [] for none"),
        ("$", _) => Err("a list of commands that must be run, or [] for none"),
        (_, text @ (Value::String(_) | Value::Null)) => Ok(text),
        _ => Err("a string"),
    }
}

fn contains(found: Option<&Value>, part: &Value) -> bool {
    let texts = found.and_then(Value::as_str).zip(part.as_str());
    texts.is_some_and(|(text, part)| text.contains(part))
}

/// Whether each of `parts` fits one of `texts`. No parts expect no texts.
fn has_each(texts: &[String], parts: &[&str], fits: fn(&str, &str) -> bool) -> bool {
    match parts {
        [] => texts.is_empty(),
        _ => (parts.iter()).all(|part| texts.iter().any(|text| fits(text, part))),
    }
}

fn client_misses(expected: &Value, calls: &[(String, Value)]) -> Vec<Difference> {
    let path = |name: &str| format!("client.{name}");
    let Some(expected) = expected.as_object().filter(|it| !it.is_empty()) else {
        let made = calls.iter().filter(|(name, _)| name != "app.log");
        return (made.map(|(name, call)| miss(&path(name), None, Some(call.clone())))).collect();
    };
    let of_one = |(name, wanted): (&String, &Value)| {
        let made = calls.iter().filter(|(made, _)| made == name);
        let closest = made
            .map(|(_, call)| named_keys(&path(name), wanted, Some(call)))
            .min_by_key(Vec::len);
        closest.unwrap_or_else(|| named_keys(&path(name), wanted, None))
    };
    expected.iter().flat_map(of_one).collect()
}

fn named_keys(path: &str, expected: &Value, found: Option<&Value>) -> Vec<Difference> {
    difference::between(path, Some(expected), found, Coverage::NamedKeys)
}

fn miss(path: &str, left: Option<Value>, right: Option<Value>) -> Difference {
    let path = path.to_owned();
    Difference { path, left, right }
}
