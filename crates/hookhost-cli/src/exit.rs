//! How the process ends.

use crate::{signals, terminal};

pub(crate) const HELP: &str = "Exit status: 0 done; 1 a plugin or an expectation failed; \
                               2 bad usage, config or input; 130 interrupted.";

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    /// A plugin or an expectation failed.
    Failed = 1,
    /// Bad usage, config or input. A command's error ends in this.
    Invalid = 2,
    Interrupted = 130,
}

impl Exit {
    pub(crate) fn done_if(success: bool) -> Self {
        if success { Self::Done } else { Self::Failed }
    }

    /// Ends the process without destructors or exit handlers, which could wait for an engine
    /// thread that a plugin has blocked. Our own output is unbuffered.
    pub(crate) fn now(self) -> ! {
        signal_hook::low_level::exit(self as i32)
    }
}

/// Reports a command's error, if any, and ends the process.
pub(crate) fn finish(result: miette::Result<Exit>) -> ! {
    terminal::progress::clear();
    let exit = match result {
        _ if signals::received() => Exit::Interrupted,
        Ok(exit) => exit,
        Err(error) => {
            terminal::report(&error);
            match error.downcast_ref() {
                Some(hookhost::Error::PluginFailed { .. }) => Exit::Failed,
                _ => Exit::Invalid,
            }
        }
    };
    exit.now()
}
