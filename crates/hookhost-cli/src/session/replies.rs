//! A session's `replies`: canned answers to the plugins' `client` and `$`.

use futures::{StreamExt, stream};
use hookhost::Object;
use hookhost::context::{Output, Reply};
use serde_json::{Value, json};

use super::{Fault, keys, operations};

const FORM: &str = r#"write {"client":{"session.get":{"data":…}},"$":{"git status":"its output"}}"#;
const CLIENT_FORM: &str =
    r#"write {"data":…}, or {"error":…} with an optional "status" of 400 to 599"#;
const COMMAND_FORM: &str = r#"write its output, or {"stdout":TEXT,"stderr":TEXT,"exitCode":0…255}"#;

/// The replies as they were written, once they are checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Replies {
    client: Object,
    /// Unless this is `None`, no command really runs.
    commands: Option<Object>,
}

impl Replies {
    pub(super) fn parse(value: Value) -> Result<Self, Fault> {
        let object = |value, name: &str| match value {
            Value::Object(fields) => Ok(fields),
            _ => Err(Fault::new(format!("`{name}` must be an object"), FORM)),
        };
        let mut fields = object(value, "replies")?;
        keys::only(&["client", "$"], &fields, "`replies`")?;
        let mut part = |key| {
            let part = fields.remove(key);
            (part.map(|it| object(it, &format!("replies.{key}")))).transpose()
        };
        let client = part("client")?.unwrap_or_default();
        let (client, commands) = (operations::by_name(client, "`replies.client`")?, part("$")?);
        for (name, reply) in &client {
            let known = ["data", "error", "status"];
            check(name, reply, &known, status_and_body(reply), CLIENT_FORM)?;
        }
        for (start, reply) in commands.iter().flatten() {
            let known = ["stdout", "stderr", "exitCode"];
            check(start, reply, &known, output(reply), COMMAND_FORM)?;
        }
        Ok(Self { client, commands })
    }

    /// Adds `later`, whose replies take the place of those with the same keys.
    pub(super) fn add(&mut self, later: Self) {
        self.client.extend(later.client);
        if let Some(commands) = later.commands {
            self.commands.get_or_insert_default().extend(commands);
        }
    }

    pub(super) fn to_json(&self) -> Option<Value> {
        let client = (!self.client.is_empty()).then(|| ("client".into(), json!(self.client)));
        let commands = self.commands.as_ref().map(|it| ("$".into(), json!(it)));
        let parts = Object::from_iter(client.into_iter().chain(commands));
        (!parts.is_empty()).then(|| parts.into())
    }

    pub(super) fn to_call(&self, operation: &str) -> Option<Reply> {
        Some(match status_and_body(self.client.get(operation)?)? {
            (200, Value::Array(events))
                if matches!(operation, "event.subscribe" | "global.event") =>
            {
                Reply::Events(stream::iter(events).chain(stream::pending()).boxed())
            }
            (status, body) => Reply::Json { status, body },
        })
    }

    pub(super) fn stand_in_for_commands(&self) -> bool {
        self.commands.is_some()
    }

    /// The reply whose key is the longest start of `command`.
    pub(super) fn to_command(&self, command: &str) -> Option<Output> {
        let replies = self.commands.iter().flatten();
        let fitting = replies.filter(|(start, _)| starts_with_words(command, start));
        output(fitting.max_by_key(|(start, _)| start.len())?.1)
    }
}

/// Whether `command` is `start`, or that and further words.
pub(super) fn starts_with_words(command: &str, start: &str) -> bool {
    let mut words = command.split_whitespace();
    (start.split_whitespace()).all(|word| words.next() == Some(word))
}

fn check<T>(
    key: &str,
    reply: &Value,
    known: &[&str],
    reading: Option<T>,
    form: &str,
) -> Result<(), Fault> {
    let owner = format!("the reply to `{key}`");
    if let Value::Object(fields) = reply {
        keys::only(known, fields, &owner)?;
    }
    match reading {
        Some(_) => Ok(()),
        None => Err(Fault::new(format!("{owner} has the wrong form"), form)),
    }
}

fn status_and_body(reply: &Value) -> Option<(u16, Value)> {
    match ["data", "error", "status"].map(|key| reply.get(key)) {
        [Some(data), None, None] => Some((200, data.clone())),
        [None, Some(error), status] => {
            let status = u16::try_from(status.map_or(Some(500), whole)?).ok()?;
            (400..600)
                .contains(&status)
                .then(|| (status, error.clone()))
        }
        _ => None,
    }
}

fn output(reply: &Value) -> Option<Output> {
    if let Value::String(stdout) = reply {
        return Some(Output::new(0, stdout.as_str(), ""));
    }
    let fields = reply.as_object()?;
    let text = |key| fields.get(key).map_or(Some(""), Value::as_str);
    let code = fields.get("exitCode").map_or(Some(0), whole)?;
    let code = u8::try_from(code).ok()?;
    Some(Output::new(code.into(), text("stdout")?, text("stderr")?))
}

/// Some programs write 1 as 1.0.
fn whole(number: &Value) -> Option<i64> {
    let number = number.as_f64().filter(|it| it.fract() == 0.0)?;
    Some(number as i64)
}
