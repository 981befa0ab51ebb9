//! One line of a session.

use std::sync::Arc;

use hookhost::tools::{PermissionRequest, Supervisor, ToolRequest};
use hookhost::{HookKind, Object, Payload, async_trait};
use serde_json::{Value, json};

use super::Fault;
use crate::terminal::{excerpt, plain};

const SHAPES: &str = r#"write {"hook":NAME,"input":{…},"output":{…}} or {"tool":NAME,"args":{…}}"#;

#[derive(Debug)]
pub(crate) struct Line {
    /// Its place in the file, from 1.
    pub(crate) number: usize,
    pub(crate) action: Action,
    /// What the author calls it.
    pub(crate) name: Option<String>,
    /// What `hookhost test` checks.
    pub(crate) expect: Option<Value>,
}

/// What an agent does.
#[derive(Clone, Debug)]
pub(crate) enum Action {
    Hook(Payload),
    Tool(Box<ToolRequest>),
}

impl Line {
    pub(super) fn parse(number: usize, value: Value) -> Result<Self, Fault> {
        let Value::Object(mut fields) = value else {
            return Err(Fault::new("the line is not a JSON object", SHAPES));
        };
        reject_misspelt_keys(&fields)?;
        let action = match (text(&mut fields, "hook")?, text(&mut fields, "tool")?) {
            (Some(hook), None) => Action::Hook(payload(&hook, &mut fields)?),
            (None, Some(tool)) => Action::Tool(Box::new(request(tool, &mut fields)?)),
            (None, None) => return Err(Fault::new("it has neither `hook` nor `tool`", SHAPES)),
            _ => return Err(Fault::new("it has both `hook` and `tool`", SHAPES)),
        };
        let (name, expect) = (text(&mut fields, "name")?, take(&mut fields, "expect"));
        Ok(Self {
            number,
            action,
            name,
            expect,
        })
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

/// Other programs may add keys of their own, but a slip in one of ours must not pass unnoticed.
fn reject_misspelt_keys(fields: &Object) -> Result<(), Fault> {
    const KEYS: [&str; 3] = ["input", "output", "expect"];
    let strangers = fields
        .keys()
        .filter(|key| key.len() < 10 && !KEYS.contains(&key.as_str()));
    for key in strangers {
        let absent = KEYS.iter().filter(|known| !fields.contains_key(**known));
        let distances =
            absent.map(|known| (strsim::osa_distance(&key.to_lowercase(), known), known));
        if let Some((..=2, known)) = distances.min() {
            let fix = format!("did you mean `{known}`?");
            return Err(Fault::new(format!("`{key}` is not a key of a line"), fix));
        }
    }
    Ok(())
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
        *field = text(fields, key)?.unwrap_or_else(|| "replay".into());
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
