//! The ops behind OpenCode 2 plugins. The dialect itself is a translation, in `js/setup/`.

mod storage;

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use deno_core::{Extension, OpState, op2};
use deno_error::JsErrorBox;
use serde::Serialize;

use crate::embedded::{self, scripts};
use crate::registry::InstanceId;
use crate::shared::Shared;
use crate::vm::state::State;

deno_core::extension!(
    hookhost_setup,
    ops = [
        op_setup_facts,
        op_setup_guarded_paths,
        op_setup_join,
        op_setup_publish,
        op_setup_simple_commands,
        op_setup_storage,
    ],
);

pub(crate) fn extension() -> Extension {
    embedded::attach(
        hookhost_setup::init(),
        Vec::new(),
        scripts![
            "setup/agent.js",
            "setup/context.js",
            "setup/effect.js",
            "setup/event-types.js",
            "setup/events.js",
            "setup/index.js",
            "setup/messages.js",
            "setup/names.js",
            "setup/permission.js",
            "setup/registrations.js",
            "setup/session-hooks.js",
            "setup/sessions.js",
            "setup/storage.js",
            "setup/tool-adapter.js",
            "setup/tool-hooks.js",
            "setup/toolbox.js",
            "setup/validate.js",
        ],
    )
}

fn shared(state: &OpState) -> Result<Arc<Shared>, JsErrorBox> {
    let state = state.try_borrow::<Rc<State>>();
    let shared = state.map(|state| state.shared.clone());
    shared.ok_or_else(|| JsErrorBox::generic("the host has shut down"))
}

fn bad_json(error: serde_json::Error) -> JsErrorBox {
    JsErrorBox::type_error(error.to_string())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Facts {
    version: &'static str,
    /// In milliseconds.
    hook_timeout: u32,
    max_queued_events: f64,
}

#[op2]
#[serde]
fn op_setup_facts(state: &OpState) -> Result<Facts, JsErrorBox> {
    let shared = shared(state)?;
    let limits = shared.limits();
    Ok(Facts {
        version: env!("CARGO_PKG_VERSION"),
        hook_timeout: u32::try_from(limits.hook_timeout.as_millis()).unwrap_or(u32::MAX),
        max_queued_events: limits.max_queued_events as f64,
    })
}

#[op2]
#[serde]
fn op_setup_guarded_paths(
    state: &OpState,
    #[string] args: &str,
) -> Result<Vec<String>, JsErrorBox> {
    let args = serde_json::from_str(args).map_err(bad_json)?;
    let shared = shared(state)?;
    let settings = shared.config.bus.settings();
    Ok(hookhost_bus::script::touched_paths(&args, settings))
}

/// OpenCode 2 asks permission for these one by one.
#[op2]
#[serde]
fn op_setup_simple_commands(#[string] script: &str) -> Vec<String> {
    hookhost_bus::commands::simple_commands(script)
}

/// `path.join`, without the cost of loading Node's module.
#[op2]
#[string]
fn op_setup_join(#[string] base: String, #[string] path: &str) -> String {
    let joined: PathBuf = PathBuf::from(base).join(path).components().collect();
    joined.to_string_lossy().into_owned()
}

/// Replaces what is known of a plugin's registrations, which can change at any time.
#[op2(fast, reentrant)]
fn op_setup_publish(
    state: Rc<RefCell<OpState>>,
    #[smi] instance: u32,
    #[string] summary: &str,
) -> Result<(), JsErrorBox> {
    let summary = serde_json::from_str(summary).map_err(bad_json)?;
    let shared = shared(&state.borrow())?;
    let mut registry = shared.registry.lock();
    let Some(record) = registry.records.get_mut(&InstanceId(instance)) else {
        return Ok(());
    };
    record.summary = Some(Arc::new(summary));
    let is_news = record.loaded;
    drop(registry);
    if is_news {
        shared.plugins_changed();
    }
    Ok(())
}

#[op2]
#[serde]
async fn op_setup_storage(
    state: Rc<RefCell<OpState>>,
    #[string] plugin: String,
    #[serde] request: storage::Request,
) -> Result<Vec<(String, String)>, JsErrorBox> {
    let shared = shared(&state.borrow())?;
    let Some(folder) = shared.config.data_dir.clone() else {
        return Err(JsErrorBox::generic("this host has no folder for storage"));
    };
    let limit = shared.limits().max_payload;
    if request.size() > limit {
        let message = format!("a storage entry may hold {limit} bytes at most");
        return Err(JsErrorBox::range_error(message));
    }
    let served = tokio::task::spawn_blocking(move || storage::serve(&folder, &plugin, &request));
    let served = served.await.map_err(JsErrorBox::from_err)?;
    served.map_err(|error| JsErrorBox::generic(error.to_string()))
}
