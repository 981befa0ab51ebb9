//! The flags of `hook`, and how they reach another process.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::parser::ValueSource;
use clap::{Args, CommandFactory, ValueHint};
use hookhost_bridge::Bridge;

use crate::Cli;
use crate::options::duration;

const DEADLINE: &str = "25s";

#[derive(Args, Clone, Debug)]
pub(crate) struct HookFlags {
    /// How long to wait for the plugins before blocking; keep it under the agent's own timeout
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = DEADLINE)]
    pub(crate) deadline: Duration,
    /// How long the resident host stays without a message
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "30m")]
    pub(crate) idle_timeout: Duration,
    /// Block the agent in a project whose plugins wait for `hookhost trust`
    #[arg(long)]
    pub(crate) required: bool,
    /// How often in a row plugins may send the agent back to work
    #[arg(long, value_name = "COUNT", default_value_t = Bridge::MAX_CONTINUATIONS)]
    pub(crate) max_continuations: u32,
    /// Put the variables of `shell.env` before a command even if the agent then asks about it, or the model sees secrets
    #[arg(long)]
    pub(crate) prefix_commands: bool,
    /// Keep decisions out of `hookhost log`; a denial then has no id for `hookhost allow`
    #[arg(long)]
    pub(crate) no_log: bool,
    /// Append every hook and its outcome to FILE, as a session for `hookhost test`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) record: Option<PathBuf>,
}

pub(crate) fn default_deadline() -> Duration {
    duration(DEADLINE).unwrap_or_default()
}

/// The options on this process's command line, as words, but for those with the ids in `except`.
pub(crate) fn given(except: &[&str]) -> Vec<OsString> {
    let mut root = Cli::command();
    let matches = root.get_matches_mut();
    let Some((command, matches)) = (matches.subcommand())
        .and_then(|(name, matches)| Some((root.find_subcommand(name)?, matches)))
    else {
        return Vec::new();
    };
    let mut words = Vec::new();
    for arg in command.get_arguments() {
        let id = arg.get_id().as_str();
        let Some(long) = arg.get_long().filter(|_| !except.contains(&id)) else {
            continue;
        };
        if !matches.ids().any(|known| known == id)
            || matches.value_source(id) != Some(ValueSource::CommandLine)
        {
            continue;
        }
        for value in matches.get_raw(id).into_iter().flatten() {
            let mut word = OsString::from(format!("--{long}"));
            if arg.get_action().takes_values() {
                word.extend(["=".as_ref(), value]);
            }
            words.push(word);
        }
    }
    words
}
