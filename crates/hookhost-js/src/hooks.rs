//! The ops behind `js/hooks/`: the names of hooks, and the `script` of shell guards.

use deno_core::{Extension, OpState, op2};
use deno_error::JsErrorBox;
use hookhost_bus::script::ShellStart;
use hookhost_bus::{Bus, HookPoint, commands};
use hookhost_modules::embedded::{self, scripts};
use serde::Deserialize;
use serde_json::json;

deno_core::extension!(
    hookhost_hooks,
    ops = [
        op_hookhost_ask_commands,
        op_hookhost_check_hook,
        op_hookhost_parse_script,
    ],
    options = { bus: Bus },
    state = |state, options| state.put(options.bus),
);

pub(crate) fn extension(bus: Bus) -> Extension {
    embedded::attach(
        hookhost_hooks::init(bus),
        scripts!["hooks/hooks.js"],
        scripts!["hooks/script.js"],
    )
}

/// What is wrong with this hook name, or an empty string.
#[op2]
#[string]
fn op_hookhost_check_hook(#[string] name: &str) -> String {
    name.parse::<HookPoint>()
        .err()
        .map(|unknown| unknown.to_string())
        .unwrap_or_default()
}

/// The script as JSON.
#[op2]
#[string]
fn op_hookhost_parse_script(
    state: &OpState,
    #[string] command: String,
    #[string] workdir: String,
    is_bash: bool,
) -> Result<String, JsErrorBox> {
    let (reader, workdir) = (state.borrow::<Bus>().shell_reader(), workdir.as_str());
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
fn op_hookhost_ask_commands(#[string] question: &str) -> Result<String, JsErrorBox> {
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
