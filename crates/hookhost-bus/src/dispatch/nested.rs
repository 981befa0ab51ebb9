//! The nested dialect: each hook's arguments, and the meaning of what it returns.

use std::borrow::Cow;

use serde_json::{Value, json};
use smallvec::{SmallVec, smallvec};

use crate::hooks::sealed::View;
use crate::hooks::{ChatMessage, CommandCall, Event, ShellCommand};
use crate::script::{Argument, Failure};
use crate::{HookKind, HookPoint, Payload, Verdict};

pub(crate) type Arguments<'a> = SmallVec<[Argument<'a>; 3]>;

fn text(text: &str) -> Argument<'_> {
    Argument::Text(Cow::Borrowed(text))
}

fn copy(value: &Value) -> Argument<'_> {
    Argument::Json(Cow::Borrowed(value))
}

/// Whether a script at `point` works on the engine's live payload, rather than on copies.
pub(super) fn shares_payload(point: &HookPoint) -> bool {
    matches!(
        point,
        HookPoint::Flat(_) | HookPoint::ToolsCall | HookPoint::AnyShell
    )
}

/// Whether what a script at `point` returns has a meaning.
#[inline]
pub(super) fn wants_value(point: &HookPoint) -> bool {
    !matches!(point, HookPoint::Flat(_) | HookPoint::ShellAfterExecute)
}

/// The arguments of a hook. `target` is the path, command or URL that a guard is asked about.
pub(super) fn arguments<'a>(
    point: &HookPoint,
    payload: &'a Payload,
    target: Option<&'a str>,
) -> Arguments<'a> {
    let tool = || text(payload.input_text("tool"));
    let params = || match payload.kind() {
        HookKind::PermissionAsk => copy(payload.input_field("metadata")),
        HookKind::ToolResult => copy(payload.input_field("args")),
        _ => copy(payload.output_field("args")),
    };
    match (point, target) {
        (HookPoint::Flat(HookKind::Config), _) => smallvec![Argument::Output],
        (HookPoint::Flat(HookKind::Dispose), _) => smallvec![],
        (HookPoint::ToolsCall, _) => smallvec![tool(), Argument::OutputArgs],
        (HookPoint::ShellBeforeExecute, _) => {
            let command = ShellCommand::view(payload).command();
            smallvec![text(command), Argument::ParsedCommand]
        }
        (HookPoint::FileBeforeEdit, Some(path)) => smallvec![text(path), params()],
        (HookPoint::Permission(tool), Some(command)) if &**tool == "bash" => {
            smallvec![text(command), Argument::ParsedCommand]
        }
        (HookPoint::Permission(_), Some(target)) => smallvec![text(target)],
        (HookPoint::Permission(_), None) => smallvec![params()],
        (HookPoint::AnyPermission, _) => {
            smallvec![
                tool(),
                params(),
                Argument::Json(Cow::Owned(payload.input().clone().into()))
            ]
        }
        (HookPoint::ToolsResult, _) => {
            smallvec![tool(), text(payload.output_text("output")), params()]
        }
        (HookPoint::ShellAfterExecute, _) => {
            let command = payload.input_field("args")["command"]
                .as_str()
                .unwrap_or_default();
            smallvec![text(command), text(payload.output_text("output"))]
        }
        (HookPoint::MessageSend, _) => {
            let message = ChatMessage::view(payload);
            smallvec![
                Argument::Text(message.text().into()),
                copy(message.message())
            ]
        }
        (HookPoint::MessageReceive, _) => smallvec![text(payload.output_text("text"))],
        (HookPoint::CommandBeforeExecute, _) => {
            let call = CommandCall::view(payload);
            smallvec![text(call.name()), text(call.arguments())]
        }
        (HookPoint::LspDiagnostics, _) => {
            smallvec![
                text(payload.input_text("path")),
                copy(payload.output_field("diagnostics"))
            ]
        }
        (HookPoint::TuiInteraction, _) => {
            smallvec![
                text(payload.input_text("kind")),
                copy(payload.output_field("payload"))
            ]
        }
        _ => smallvec![Argument::Input, Argument::Output],
    }
}

/// Applies what a nested handler returned to the payload, and gives its verdict.
pub(super) fn apply(
    point: &HookPoint,
    returned: Value,
    payload: &mut Payload,
) -> Result<Verdict, Failure> {
    let mut replace = |key, value| *payload.output_field_mut(key) = value;
    match (point, returned) {
        (_, Value::Null) => {}
        (HookPoint::ToolsResult, text @ Value::String(_)) => replace("output", text),
        (HookPoint::MessageReceive, text @ Value::String(_)) => replace("text", text),
        (HookPoint::LspDiagnostics, list @ Value::Array(_)) => replace("diagnostics", list),
        (HookPoint::TuiInteraction, data) => replace("payload", data),
        (HookPoint::MessageSend, Value::String(text)) => {
            let message = ChatMessage::view_mut(payload);
            if message.text() != text {
                message.set_text(&text);
            }
        }
        // These double as loggers, whose arrow functions return whatever they computed last.
        (HookPoint::MessageSend | HookPoint::ToolsCall, other)
            if other.get("decision").is_none() =>
        {
            return Ok(Verdict::from_json(&other).unwrap_or_default());
        }
        (guard, returned) if guard.is_guard() => return apply_guard(guard, &returned, payload),
        _ => {}
    }
    Ok(Verdict::none())
}

fn apply_guard(
    point: &HookPoint,
    returned: &Value,
    payload: &mut Payload,
) -> Result<Verdict, Failure> {
    let rewrite = match point {
        HookPoint::ShellBeforeExecute => returned.get("command"),
        HookPoint::CommandBeforeExecute => returned.get("arguments"),
        _ => None,
    };
    let verdict = match rewrite {
        Some(_) if returned.get("decision").is_none() => Some(Verdict::none()),
        _ => Verdict::from_json(returned),
    };
    match (verdict, rewrite) {
        (Some(verdict), None) => Ok(verdict),
        (Some(verdict), Some(Value::String(text))) => {
            match point {
                HookPoint::ShellBeforeExecute => ShellCommand::view_mut(payload).set_command(text),
                _ => CommandCall::view_mut(payload).set_arguments(text),
            }
            Ok(verdict)
        }
        _ => {
            let shown: String = returned.to_string().chars().take(80).collect();
            Err(Failure::Broken(format!(
                "it returned {shown}, which is not a verdict; return \"allow\", \"ask\", \"deny\", \
                 {{decision, reason}} or nothing"
            )))
        }
    }
}

pub(crate) fn hears_event(point: &HookPoint, name: &str) -> bool {
    match point {
        HookPoint::SessionStart => name == "session.created",
        HookPoint::SessionComplete => name == "session.idle",
        HookPoint::SessionError => name == "session.error",
        HookPoint::FileAfterEdit => name == "file.edited",
        HookPoint::CommandAfterExecute => name == "command.executed",
        HookPoint::InstallUpdate => name == "installation.updated",
        HookPoint::TuiInteraction => name.starts_with("tui."),
        _ => true,
    }
}

pub(crate) fn event_arguments<'a>(point: &HookPoint, event: &'a Event) -> Arguments<'a> {
    let properties = event.properties();
    let property = |key: &str| text(properties[key].as_str().unwrap_or_default());
    let built = |value| smallvec![Argument::Json(Cow::Owned(value))];
    match point {
        HookPoint::SessionStart | HookPoint::SessionComplete | HookPoint::SessionError => {
            built(session(properties))
        }
        HookPoint::FileAfterEdit => smallvec![property("file")],
        HookPoint::CommandAfterExecute => smallvec![property("name"), property("arguments")],
        HookPoint::TuiInteraction => smallvec![text(event.name()), copy(properties)],
        HookPoint::InstallUpdate => built(json!({
            // OpenCode's own event is about itself, and carries only `version`.
            "name": properties["name"].as_str().unwrap_or("opencode"),
            "from": properties["from"],
            "to": properties.get("to").unwrap_or(&properties["version"]),
        })),
        _ => smallvec![Argument::Input],
    }
}

/// Session events differ in shape. Handlers get one object that always has an `id`.
fn session(properties: &Value) -> Value {
    let mut session = properties["info"].as_object().cloned().unwrap_or_default();
    for (key, value) in properties
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| *key != "info")
    {
        session.entry(key).or_insert_with(|| value.clone());
    }
    session
        .entry("id")
        .or_insert_with(|| properties["sessionID"].clone());
    session.into()
}
