//! What a runtime is handed.

use std::path::PathBuf;
use std::sync::Arc;

use deno_core::Extension;
use hookhost_bus::Bus;
use hookhost_context::Variables;
use hookhost_modules::EmbeddedModules;
use serde_json::Value;

type OnBreak = Arc<dyn Fn(&str) + Send + Sync>;

/// How a runtime is set up.
pub struct Config {
    /// The bus whose script handlers it calls. Its limits apply to the engine too.
    pub bus: Bus,
    /// The project's directory, an absolute path.
    pub directory: PathBuf,
    /// The variables that each engine starts with. Its op state holds what plugins make of them.
    pub variables: Variables,
    /// Where compiled code is cached.
    pub cache_dir: Option<PathBuf>,
    /// Makes the extensions, anew for each engine. They start after the runtime's own, and one of
    /// them must define the `load` task (see `js/host/tasks.js`).
    pub extensions: Box<dyn Fn() -> Vec<Extension> + Send + Sync>,
    /// The modules of those extensions that plugins may import.
    pub embedded_modules: EmbeddedModules,
    /// Called when what a loaded plugin offers has changed.
    pub on_change: Option<Arc<dyn Fn() + Send + Sync>>,
    /// Told why the engine is beyond use, before it restarts.
    pub on_break: Option<OnBreak>,
}

/// What a plugin is loaded from, at first and after each restart.
#[derive(Clone)]
pub struct Source {
    /// The name that verdicts and logs give the plugin.
    pub id: Arc<str>,
    /// The entry file.
    pub path: PathBuf,
    /// Passed on to the `load` task.
    pub settings: Value,
}
