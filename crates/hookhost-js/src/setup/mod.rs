//! The ops behind OpenCode 2 plugins. The dialect itself is a translation, in `js/setup/`.

pub(crate) mod storage;

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use deno_core::{Extension, OpState, op2};
use deno_error::JsErrorBox;
use hookhost_bus::Bus;
use hookhost_modules::embedded::{self, scripts};
use hookhost_runtime::InstanceId;
use serde::Serialize;

use self::storage::StorageCall;
use crate::adapter::services;
use crate::summary::Summaries;

/// What the ops need.
pub(crate) struct Setup {
    bus: Bus,
    summaries: Summaries,
}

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
    options = { setup: Setup },
    state = |state, options| state.put(options.setup),
);

pub(crate) fn extension(bus: Bus, summaries: Summaries) -> Extension {
    embedded::attach(
        hookhost_setup::init(Setup { bus, summaries }),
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
fn op_setup_facts(state: &OpState) -> Facts {
    let limits = &state.borrow::<Setup>().bus.settings().limits;
    Facts {
        version: env!("CARGO_PKG_VERSION"),
        hook_timeout: u32::try_from(limits.hook_timeout.as_millis()).unwrap_or(u32::MAX),
        max_queued_events: limits.max_queued_events as f64,
    }
}

#[op2]
#[serde]
fn op_setup_guarded_paths(
    state: &OpState,
    #[string] args: &str,
) -> Result<Vec<String>, JsErrorBox> {
    let args = serde_json::from_str(args).map_err(bad_json)?;
    let settings = state.borrow::<Setup>().bus.settings();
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
    let instance = InstanceId(instance);
    (state.borrow().borrow::<Setup>().summaries).replace(instance, summary);
    hookhost_runtime::report_change(&state, instance);
    Ok(())
}

#[op2]
#[serde]
async fn op_setup_storage(
    state: Rc<RefCell<OpState>>,
    #[serde] call: StorageCall,
) -> Result<Vec<(String, String)>, JsErrorBox> {
    let (services, limit) = {
        let state = state.borrow();
        let limits = &state.borrow::<Setup>().bus.settings().limits;
        (services(&state), limits.max_payload)
    };
    if call.size() > limit {
        return Err(JsErrorBox::range_error(storage::too_large(limit)));
    }
    services.store(call).await.map_err(JsErrorBox::generic)
}
