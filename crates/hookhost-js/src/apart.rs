//! The seam for `hookhost-isolate`, which has the engine in one process and its host in another.
//! It is not a stable API.

use std::sync::Arc;
use std::time::Instant;

use hookhost_bus::HookPoint;
use hookhost_bus::script::{Answer, PackedCall, ScriptHandler};
pub use hookhost_modules::{Transcript, own_bytecode_variable};
pub use hookhost_runtime::{Task, read_json};

use crate::adapter::Adapter;
pub use crate::desk::{Desk, Services};
pub use crate::instance::{Instance, Served};
pub use crate::setup::storage::{Entries, StorageCall};
pub use crate::summary::{Summary, ToolSummary};
use crate::{Config, LocalEngine, Script, WrongRuntime};

/// What differs for an engine that has a process to itself, and one plugin.
#[derive(Clone)]
pub struct Apart {
    /// The way to the host.
    pub services: Arc<dyn Services>,
    /// Whether the host heeds what the plugin changes.
    pub may_change: bool,
    /// Told why the engine is beyond use, before it would restart.
    pub on_break: Arc<dyn Fn(&str) + Send + Sync>,
}

/// An engine that gives out the files of `transcript` as they were.
///
/// # Errors
/// As for [`LocalEngine::new`].
pub fn engine(
    config: Config,
    apart: Apart,
    transcript: Transcript,
) -> Result<LocalEngine, WrongRuntime> {
    let engine = LocalEngine::with(Adapter::new(config, Some(apart)))?;
    engine.handle().runtime.recall(transcript);
    Ok(engine)
}

/// What another engine needs to load the plugin as this one did.
pub fn transcript(engine: &LocalEngine) -> Transcript {
    engine.handle().runtime.transcript()
}

/// Code that is running at one of these moments, which are in order, is stopped.
pub fn stop_code_at(engine: &LocalEngine, moments: Vec<Instant>) {
    engine.handle().runtime.stop_code_at(moments);
}

/// Calls one function, while `engine` is driven. A call names it by its place among the script's
/// handlers at that point, which holds from one process to the next.
pub async fn call(engine: &LocalEngine, script: &Script, call: PackedCall<'_>) -> Answer {
    let find = |point: &HookPoint, place: ScriptHandler| {
        let mut handlers = script
            .lease
            .handlers()
            .into_iter()
            .filter(|it| it.0 == *point);
        Some(handlers.nth(place.0.try_into().ok()?)?.1)
    };
    engine.local.call(call, find).await
}

/// What the script has now.
pub fn summary(script: &Script) -> Arc<Summary> {
    script.summary()
}

/// What runs the script's tasks.
pub fn instance(script: &Script) -> &dyn Instance {
    &*script.lease
}
