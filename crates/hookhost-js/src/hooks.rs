//! The ops behind the `script` of shell guards. See `js/host/script.js`.

use deno_core::{op2, v8};
use deno_error::JsErrorBox;
use hookhost_bus::commands;
use hookhost_bus::script::ShellStart;
use serde::Deserialize;
use serde_json::json;

use super::ops::state;

/// The script as JSON.
#[op2]
#[string]
pub(super) fn op_hookhost_parse_script(
    scope: &mut v8::PinScope,
    #[string] command: String,
    #[string] workdir: String,
    is_bash: bool,
) -> Result<String, JsErrorBox> {
    let (state, workdir) = (state(scope)?, workdir.as_str());
    let reader = state.shared.config.bus.shell_reader();
    let script = reader.script(&command, ShellStart { workdir, is_bash });
    serde_json::to_string(&*script).map_err(|error| JsErrorBox::generic(error.to_string()))
}

/// A helper of `hookhost-commands`, with its arguments.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Question {
    HasFlag(String, Vec<String>, Vec<String>),
    Operands(String, Vec<String>),
    Subcommand(String, Vec<String>),
    Resolve(Option<String>, String),
    IsInside(Option<String>, String),
    CouldName(String, String),
}

/// Takes a [`Question`] and answers it, both as JSON.
#[op2]
#[string]
pub(super) fn op_hookhost_ask_commands(#[string] question: &str) -> Result<String, JsErrorBox> {
    let question = serde_json::from_str(question)
        .map_err(|_| JsErrorBox::type_error("a helper of `script` takes only strings"))?;
    let answer = match question {
        Question::HasFlag(program, args, flags) => {
            json!(commands::has_flag(&program, &args, &flags))
        }
        Question::Operands(program, args) => json!(commands::operands(&program, &args)),
        Question::Subcommand(program, args) => json!(commands::subcommand(&program, &args)),
        Question::Resolve(folder, path) => json!(commands::resolve(folder.as_deref(), &path)),
        Question::IsInside(path, folder) => {
            json!(path.is_some_and(|it| commands::is_inside(&it, &folder)))
        }
        Question::CouldName(pattern, file) => json!(commands::could_name(&pattern, &file)),
    };
    Ok(answer.to_string())
}
