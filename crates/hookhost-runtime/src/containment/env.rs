//! Deno's ops on the environment, turned to the engine's own [`Variables`].

use std::collections::BTreeMap;

use deno_core::{OpState, op2};
use deno_error::JsErrorBox;
use hookhost_backend::bytecode_folder;
use hookhost_context::Variables;

/// The folder for bytecode is set for this process's engines, and plugins' children may have others.
pub(super) fn start_from(mut variables: Variables) -> Variables {
    variables.insert(bytecode_folder::VARIABLE.to_owned(), None);
    variables
}

fn change(state: &mut OpState, name: String, value: Option<String>) -> Result<(), JsErrorBox> {
    if !Variables::is_valid(&name, value.as_deref()) {
        return Err(JsErrorBox::type_error(format!(
            "the environment variable {name:?} has an invalid name or value"
        )));
    }
    state.borrow_mut::<Variables>().insert(name, value);
    Ok(())
}

#[op2]
#[serde]
pub(super) fn op_hookhost_env(state: &OpState) -> BTreeMap<String, String> {
    let all = state.borrow::<Variables>().all().into_iter();
    all.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, _)| Variables::is_valid(name, None))
        .collect()
}

#[op2]
#[string]
pub(super) fn op_hookhost_get_env(state: &OpState, #[string] name: &str) -> Option<String> {
    // Deno reads some while it starts, before the extensions have their state.
    let value = match state.try_borrow::<Variables>() {
        Some(own) => own.get(name),
        None => std::env::var_os(name),
    };
    value?.into_string().ok()
}

#[op2]
#[string]
pub(super) fn op_hookhost_homedir(state: &OpState) -> Option<String> {
    let home = state.borrow::<Variables>().home()?;
    Some(home.to_string_lossy().into_owned())
}

#[op2(fast)]
pub(super) fn op_hookhost_set_env(
    state: &mut OpState,
    #[string] name: String,
    #[string] value: String,
) -> Result<(), JsErrorBox> {
    change(state, name, Some(value))
}

#[op2(fast)]
pub(super) fn op_hookhost_delete_env(
    state: &mut OpState,
    #[string] name: String,
) -> Result<(), JsErrorBox> {
    change(state, name, None)
}
