//! The bounds that keep a plugin from taking the host down.

use std::time::Duration;

use serde::{Deserialize, Serialize};

const MIB: usize = 1 << 20;

/// Deadlines and size limits. Start from [`Limits::default`] and set the fields you need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// How long one handler may take: 10 s. Custom tools have no deadline.
    pub hook_timeout: Duration,
    /// How long a handler may take when a session goes idle, if that is more than `hook_timeout`.
    /// Such a handler may run a project's tests before it sends the agent back to work.
    pub turn_end_timeout: Duration,
    /// How long one plugin may take to import and initialise: 30 s.
    pub load_timeout: Duration,
    /// How long shutdown may take: 5 s.
    pub shutdown_timeout: Duration,
    /// The JavaScript heap, in bytes: 1 GiB.
    pub max_heap: usize,
    /// One payload on its way to or from JavaScript, in bytes of JSON: 64 MiB.
    pub max_payload: usize,
    /// The captured output of one `$` command, in bytes: 64 MiB.
    pub max_command_output: usize,
    /// One config file, in bytes: 4 MiB.
    pub max_config_size: usize,
    /// Levels of nesting in a config file or a payload: 128.
    pub max_depth: usize,
    /// Events that are queued or still being handled before the sender waits: 65,536.
    pub max_queued_events: usize,
}

impl Limits {
    /// How long a handler may take when a session goes idle.
    #[doc(hidden)]
    pub fn idle_handler_timeout(&self) -> Duration {
        self.hook_timeout.max(self.turn_end_timeout)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            hook_timeout: Duration::from_secs(10),
            turn_end_timeout: Duration::ZERO,
            load_timeout: Duration::from_secs(30),
            shutdown_timeout: Duration::from_secs(5),
            max_heap: 1024 * MIB,
            max_payload: 64 * MIB,
            max_command_output: 64 * MIB,
            max_config_size: 4 * MIB,
            max_depth: 128,
            max_queued_events: 65_536,
        }
    }
}
