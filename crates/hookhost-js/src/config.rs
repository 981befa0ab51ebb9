//! What an engine is made from.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use hookhost_bus::Bus;
use hookhost_context::Context;

/// How an engine is set up. Start from [`Config::new`] and set the fields you need.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The bus that the plugins are put on. Its limits apply to the engine too.
    pub bus: Bus,
    /// What each plugin is handed.
    pub context: Context,
    /// Where compiled code is cached. With `None`, none of ours is written. The engine's own
    /// bytecode goes where the environment variable `V82JSC_BC_CACHE_DIR` says, if not to its default.
    pub cache_dir: Option<PathBuf>,
    /// Where OpenCode 2 plugins keep their `storage`. With `None`, its calls fail.
    pub data_dir: Option<PathBuf>,
    /// Runs a module that has both generations of entry point through `setup`, not `server`.
    pub prefer_setup: bool,
    /// Runs no entry point of a module that has `setup` or `effect`.
    pub skip_setup: bool,
    /// Called when a loaded plugin's handlers change, so that
    /// [`Script::plugin`](crate::Script::plugin) should be put on the bus again.
    pub on_change: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl Config {
    /// An engine for `bus`, with no cache.
    pub fn new(bus: Bus, context: Context) -> Self {
        Self {
            bus,
            context,
            cache_dir: None,
            data_dir: None,
            prefer_setup: false,
            skip_setup: false,
            on_change: None,
        }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("cache_dir", &self.cache_dir)
            .finish_non_exhaustive()
    }
}
