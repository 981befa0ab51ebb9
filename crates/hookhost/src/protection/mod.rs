//! Self-protection: an agent needs the user's consent to change its own guards.
//!
//! [`vault`] knows which files those are. A call reaches them by a [file tool](file_tools), by the
//! [files that a command names](shell), or by code of which we have only [hints]. It can also run
//! one of [our own commands](own_commands), or do any of this from a [script file](script_files).

mod file_tools;
mod git;
mod hints;
mod own_commands;
mod script_files;
mod shell;
mod vault;
mod words;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use hookhost_bus::commands::Script;
use hookhost_bus::hooks::{FinalToolCall, Hook, PermissionAsk};
use hookhost_bus::{Plugin, Settings, Verdict, one_line};
use hookhost_discovery::Plan;
use serde_json::{Value, json};

use self::vault::{Protected, Vault};
use crate::Builder;

/// The name under which verdicts, steps and the log show it.
pub const ID: &str = "self-protection";

/// Why a call needs consent.
enum Concern {
    Changes(Protected),
    /// It names this file, and what it does with it cannot be told.
    MayChange(Protected),
    /// It runs this command.
    Runs(String),
    /// It runs this script file, which gives the concern.
    Starts(PathBuf, Box<Concern>),
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Changes(file) => write!(f, "this changes {file}"),
            Self::MayChange(file) => write!(f, "this may change {file}"),
            Self::Runs(command) => write!(f, "`{command}` can change the guards or lift them"),
            Self::Starts(file, concern) => write!(f, "through {}, {concern}", file.display()),
        }
    }
}

struct Protection {
    vault: Vault,
    settings: Settings,
}

/// The guard of the guards of `plan`, whose code is in the files `code`.
pub(crate) fn plugin(
    options: &Builder,
    settings: &Settings,
    plan: &Plan,
    code: Vec<PathBuf>,
) -> Plugin {
    let calls = Arc::new(Protection {
        vault: Vault::new(options, plan, code),
        settings: settings.clone(),
    });
    let prompts = calls.clone();
    Plugin::new(ID)
        .on(move |call: &mut FinalToolCall| calls.of_call(call).map(question))
        // Otherwise a plugin that allows everything could answer our question for the user.
        .on(move |ask: &mut PermissionAsk| prompts.of_prompt(ask).map(question))
}

fn question(concern: Concern) -> Verdict {
    Verdict::ask(one_line(&format!("{ID}: {concern}")))
}

impl Protection {
    fn of_call(&self, call: &FinalToolCall) -> Option<Concern> {
        match call.script().zip(call.text_arg("command")) {
            Some((script, text)) => self.of_script(&script, text),
            None => self.of_file_tool(call.tool(), call.args()),
        }
    }

    fn of_prompt(&self, ask: &PermissionAsk) -> Option<Concern> {
        let (tool, patterns) = (ask.permission(), Vec::from_iter(ask.patterns()));
        let args = (ask.payload().input().get("metadata")).unwrap_or(&Value::Null);
        let text = (args["command"].as_str()).map_or_else(|| patterns.join("\n"), str::to_owned);
        (ask.scripts().iter())
            .find_map(|script| self.of_script(script, &text))
            .or_else(|| self.of_file_tool(tool, args))
            .or_else(|| self.of_file_tool(tool, &json!({ "paths": patterns })))
    }

    fn of_file_tool(&self, tool: &str, args: &Value) -> Option<Concern> {
        file_tools::changed(&self.vault, &self.settings, tool, args).map(Concern::Changes)
    }

    fn of_script(&self, script: &Script, text: &str) -> Option<Concern> {
        self.of_code(script, text).or_else(|| {
            let files = script_files::run_by(script, text, self.vault.environment.home());
            files.into_iter().find_map(|file| {
                let concern = self.of_code(&file.script, &file.text)?;
                Some(Concern::Starts(file.path, Box::new(concern)))
            })
        })
    }

    fn of_code(&self, script: &Script, text: &str) -> Option<Concern> {
        (own_commands::run_by(script, text).map(Concern::Runs))
            .or_else(|| shell::changed(&self.vault, script, text).map(Concern::Changes))
            .or_else(|| hints::suspected(&self.vault, script, text).map(Concern::MayChange))
    }
}
