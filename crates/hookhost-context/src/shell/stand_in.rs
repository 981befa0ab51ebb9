//! Answering commands in place of running them, for a plugin's tests.

use std::fmt;
use std::sync::Arc;

use super::script::Unit;
use super::streams::Echo;
use super::{Command, Output, ShellError, parse};
use crate::Level;

type Answer = dyn Fn(&str) -> Option<Output> + Send + Sync;

/// It is shown a command as its template with the values put in, unquoted.
#[derive(Clone)]
pub(crate) struct StandIn(pub(crate) Arc<Answer>);

// `Shell` was released with these, and keeps no state that a panic in a stand-in could break.
impl std::panic::UnwindSafe for StandIn {}
impl std::panic::RefUnwindSafe for StandIn {}

impl StandIn {
    /// What the plugin gets, unless the command is to run after all.
    pub(super) fn answer(&self, command: &Command) -> Option<Result<Output, ShellError>> {
        let mut text = String::new();
        for unit in &command.script.units {
            match unit {
                Unit::Source(character) => text.push(*character),
                Unit::Text(value) => text.push_str(value),
                Unit::Memory(_) => text.push_str("[bytes]"),
            }
        }
        let mut output = (self.0)(text.trim())?;
        // A command that could never run must not pass for one that works.
        if let Err(error) = parse::script(&command.script.units) {
            return Some(Err(error));
        }
        output.buffers = vec![Vec::new(); command.script.buffers];
        if !command.quiet {
            Echo::new(&command.plugin, Level::INFO).advance(&output.stdout, true);
            Echo::new(&command.plugin, Level::WARN).advance(&output.stderr, true);
        }
        Some(Ok(output))
    }
}

impl fmt::Debug for StandIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StandIn")
    }
}
