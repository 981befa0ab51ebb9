//! One line of a session.

use std::sync::Arc;

use hookhost::tools::{PermissionRequest, Supervisor, ToolRequest};
use hookhost::{HookKind, Object, Payload, async_trait};
use serde_json::{Value, json};

use super::{Fault, Replies, keys};
use crate::terminal::{excerpt, plain};

const SHAPES: &str =
    r#"write {"hook":NAME,"input":{…},"output":{…}}, {"tool":NAME,"args":{…}} or {"bash":COMMAND}"#;
const HOOK_KEYS: &[&str] = &[
    "hook", "input", "output", "applied", "name", "expect", "replies",
];
const TOOL_KEYS: &[&str] = &[
    "tool",
    "args",
    "grant",
    "sessionID",
    "messageID",
    "callID",
    "agent",
    "name",
    "expect",
    "replies",
];
const BASH_KEYS: &[&str] = &["bash", "name", "expect", "replies"];
/// Stands for each id that a line leaves out.
const ANY_ID: &str = "replay";

/// One action. A line of the file that lists several commands gives one for each.
#[derive(Debug)]
pub(crate) struct Line {
    /// Its place in the file, from 1.
    pub(crate) number: usize,
    pub(crate) action: Action,
    /// What the author calls it.
    pub(crate) name: Option<String>,
    /// What `hookhost test` checks.
    pub(crate) expect: Option<Value>,
    /// Those of the lines before, and its own.
    pub(crate) replies: Arc<Replies>,
    /// The keys that mean nothing here, each with the nearest one that does.
    pub(crate) ignored: Vec<(String, &'static str)>,
}

/// What an agent does.
#[derive(Clone, Debug)]
pub(crate) enum Action {
    Hook(Payload),
    Tool(Box<ToolRequest>),
}

impl Line {
    /// A line of `replies` alone gives no action, and adds to the `standing` ones.
    pub(super) fn parse(
        number: usize,
        value: Value,
        standing: &mut Arc<Replies>,
    ) -> Result<Vec<Self>, Fault> {
        let Value::Object(mut fields) = value else {
            return Err(Fault::new("the line is not a JSON object", SHAPES));
        };
        let (hook, tool) = (text(&mut fields, "hook")?, text(&mut fields, "tool")?);
        // Other programs write hooks and tool calls too, with keys of their own.
        let known = match (&hook, &tool) {
            (Some(_), Some(_)) => return Err(Fault::new("it has both `hook` and `tool`", SHAPES)),
            (Some(_), None) => HOOK_KEYS,
            (None, Some(_)) => TOOL_KEYS,
            (None, None) if fields.contains_key("bash") => {
                keys::only(BASH_KEYS, &fields, "the line")?;
                BASH_KEYS
            }
            (None, None) => {
                Arc::make_mut(standing).add(lone_replies(fields)?);
                return Ok(Vec::new());
            }
        };
        keys::reject_misspelt(known, &fields)?;
        let ignored = fields.keys().filter(|key| !known.contains(&key.as_str()));
        let ignored = Vec::from_iter(ignored.map(|key| (key.clone(), keys::nearest(key, known))));
        let mut replies = standing.clone();
        if let Some(own) = take(&mut fields, "replies") {
            Arc::make_mut(&mut replies).add(Replies::parse(own)?);
        }
        let (name, mut expect) = (text(&mut fields, "name")?, take(&mut fields, "expect"));
        let actions = match (hook, tool) {
            (Some(hook), _) => vec![(Action::Hook(payload(&hook, &mut fields)?), name)],
            (_, Some(tool)) => vec![(Action::Tool(Box::new(request(tool, &mut fields)?)), name)],
            _ => {
                if let Some(word @ Value::String(_)) = &mut expect {
                    *word = json!({ "decision": word });
                }
                shell_calls(number, take(&mut fields, "bash"), name.as_deref())?
            }
        };
        let line = |(action, name)| Self {
            number,
            action,
            name,
            expect: expect.clone(),
            replies: replies.clone(),
            ignored: ignored.clone(),
        };
        Ok(actions.into_iter().map(line).collect())
    }
}

impl Action {
    /// The line that stands for this action.
    pub(super) fn to_json(&self) -> Value {
        match self {
            Self::Hook(payload) => match payload.kind() {
                HookKind::Config => json!({ "hook": "config", "input": payload.output() }),
                HookKind::Event => json!({ "hook": "event", "input": payload.input() }),
                kind => {
                    json!({ "hook": kind.name(), "input": payload.input(), "output": payload.output() })
                }
            },
            Self::Tool(request) => {
                let mut line = json!(request);
                line["grant"] = request.supervisor.is_some().into();
                line
            }
        }
    }

    /// A few words that tell this action from its neighbours.
    pub(crate) fn summary(&self) -> String {
        let payload = match self {
            Self::Tool(request) => return format!("tool {}", plain(&request.tool)),
            Self::Hook(payload) => payload,
        };
        let (input, args) = (payload.input(), payload.output().get("args"));
        let event = input.get("event").and_then(|event| event.get("type"));
        let keys = ["tool", "toolID", "command", "permission", "path", "kind"];
        let subject = event.or_else(|| keys.iter().find_map(|key| input.get(*key)));
        let keys = ["command", "filePath", "url", "pattern"];
        let target = keys.iter().find_map(|key| args?.get(key));
        let words = [subject, target]
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        words.fold(payload.kind().to_string(), |all, word| {
            format!("{all} {}", excerpt(word, 60))
        })
    }
}

fn take(fields: &mut Object, key: &str) -> Option<Value> {
    fields.remove(key).filter(|value| !value.is_null())
}

fn text(fields: &mut Object, key: &str) -> Result<Option<String>, Fault> {
    match take(fields, key) {
        None => Ok(None),
        Some(Value::String(text)) => Ok(Some(text)),
        Some(_) => Err(Fault::new(format!("`{key}` must be a string"), SHAPES)),
    }
}

/// Reads a line that names no action.
fn lone_replies(mut fields: Object) -> Result<Replies, Fault> {
    let all = [HOOK_KEYS, TOOL_KEYS, BASH_KEYS].concat();
    keys::only(&all, &fields, "the line")?;
    match take(&mut fields, "replies") {
        Some(replies) if fields.keys().all(|key| key == "name") => Replies::parse(replies),
        _ => Err(Fault::new(
            "it has neither `hook` nor `tool` nor `bash`",
            SHAPES,
        )),
    }
}

/// A call of the `bash` tool for each of `commands`, with a name that holds the whole command.
fn shell_calls(
    number: usize,
    commands: Option<Value>,
    name: Option<&str>,
) -> Result<Vec<(Action, Option<String>)>, Fault> {
    let commands = match commands {
        Some(Value::Array(commands)) if !commands.is_empty() => commands,
        other => vec![other.unwrap_or_default()],
    };
    let call = |(index, command): (usize, Value)| {
        let Value::String(command) = command else {
            let fix = "write a command, or a list of commands";
            return Err(Fault::new("`bash` has the wrong form", fix));
        };
        let call_id = format!("{ANY_ID}-{number}-{index}");
        let input = json!({ "tool": "bash", "sessionID": ANY_ID, "callID": call_id });
        let output = json!({ "args": { "command": command } });
        let payload = Payload::new(HookKind::ToolCall, input, output);
        let payload = payload.map_err(|error| Fault::new(error, SHAPES))?;
        let name = name.map(|name| format!("{name}: {command}"));
        Ok((Action::Hook(payload), name.or(Some(command))))
    };
    commands.into_iter().enumerate().map(call).collect()
}

fn payload(hook: &str, fields: &mut Object) -> Result<Payload, Fault> {
    let kind = hook
        .parse()
        .map_err(|unknown| match hook.parse::<hookhost::HookPoint>() {
            Ok(nested) => Fault::new(
                format!("`{nested}` is a nested hook, and a session names flat ones"),
                format!("dispatch `{}`, which reaches it", nested.kinds()[0]),
            ),
            Err(_) => Fault::new(
                unknown,
                "use a flat hook's name, such as `tool.execute.before`",
            ),
        })?;
    let [input, output] = ["input", "output"].map(|key| take(fields, key).unwrap_or_default());
    Payload::new(kind, input, output).map_err(|error| Fault::new(error, SHAPES))
}

fn request(tool: String, fields: &mut Object) -> Result<ToolRequest, Fault> {
    let args = take(fields, "args").unwrap_or_else(|| json!({}));
    let mut request = ToolRequest::new(tool, args);
    for (key, field) in [
        ("sessionID", &mut request.session_id),
        ("messageID", &mut request.message_id),
        ("callID", &mut request.call_id),
        ("agent", &mut request.agent),
    ] {
        *field = text(fields, key)?.unwrap_or_else(|| ANY_ID.into());
    }
    match take(fields, "grant") {
        None | Some(Value::Bool(false)) => {}
        Some(Value::Bool(true)) => request.supervisor = Some(Arc::new(Consenting)),
        Some(_) => {
            return Err(Fault::new(
                "`grant` has the wrong form",
                "write true or false",
            ));
        }
    }
    Ok(request)
}

/// Stands for a user who agrees to whatever a tool asks.
struct Consenting;

#[async_trait]
impl Supervisor for Consenting {
    async fn ask(&self, _: PermissionRequest) -> bool {
        true
    }
}
