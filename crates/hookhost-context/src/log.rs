//! The one way a plugin's words reach the host's log.

use serde_json::Value;
pub use tracing::Level;

/// The `tracing` target of every record that a plugin makes.
pub const LOG_TARGET: &str = "hookhost::plugin";

/// The `tracing` target of the event, at the level `TRACE`, that has the stack of a plugin's error.
/// Its field `thrown_by` names the plugin. It has no `plugin`, which would make it a line of that plugin's log.
pub const THROWN_TARGET: &str = "hookhost::thrown";

/// Emits a plugin's record as a `tracing` event with the target [`LOG_TARGET`] and the fields
/// `plugin`, `message` and, if given, `extra` (JSON text).
pub fn log(plugin: &str, level: Level, message: &str, extra: Option<&Value>) {
    let extra = extra.map(tracing::field::display);
    // An event's level is part of its static call site, so each level needs its own.
    macro_rules! emit {
        ($level:expr) => {
            tracing::event!(target: LOG_TARGET, $level, plugin, extra, "{message}")
        };
    }
    match level {
        Level::ERROR => emit!(Level::ERROR),
        Level::WARN => emit!(Level::WARN),
        Level::INFO => emit!(Level::INFO),
        Level::DEBUG => emit!(Level::DEBUG),
        Level::TRACE => emit!(Level::TRACE),
    }
}

/// An error that a plugin threw.
#[derive(Clone, Copy, Debug)]
pub struct Thrown<'a> {
    /// What it says.
    pub error: &'a str,
    /// The file, line and column in the plugin's code.
    pub location: Option<&'a str>,
    /// The calls that led there.
    pub stack: &'a str,
    /// The language or the system raised it, as with a `TypeError`.
    pub is_mistake: bool,
    /// What the log calls it, if no handler's caller was there to take it.
    pub escaped_as: Option<&'a str>,
}

/// Emits the event with the target [`THROWN_TARGET`], whichever process the plugin runs in.
pub fn log_thrown(plugin: &str, thrown: Thrown<'_>) {
    tracing::trace!(
        target: THROWN_TARGET,
        thrown_by = plugin,
        error = thrown.error,
        location = thrown.location,
        stack = thrown.stack,
        is_mistake = thrown.is_mistake,
        escaped_as = thrown.escaped_as,
    );
}
