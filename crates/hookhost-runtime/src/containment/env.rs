//! An engine's own view of the environment. Changing the real one would reach other hosts, and is
//! unsound while any other thread runs.

use std::collections::BTreeMap;
use std::ffi::OsString;

use deno_core::{OpState, op2};
use deno_error::JsErrorBox;
use hookhost_backend::bytecode_folder;

/// What plugins have set or deleted, on top of the process's environment.
/// It is in the op state of every engine.
pub struct Variables(BTreeMap<String, Option<String>>);

impl Variables {
    /// The folder for bytecode is set for this process's engines, and plugins' children may have others.
    pub(crate) fn new() -> Self {
        Self([(bytecode_folder::VARIABLE.to_owned(), None)].into())
    }

    /// The whole environment, as plugins see it.
    pub fn all(&self) -> BTreeMap<OsString, OsString> {
        let mut all: BTreeMap<_, _> = std::env::vars_os().collect();
        for (name, value) in &self.0 {
            match value {
                Some(value) => all.insert(name.into(), value.into()),
                None => all.remove(&OsString::from(name)),
            };
        }
        all
    }

    fn change(&mut self, name: String, value: Option<String>) -> Result<(), JsErrorBox> {
        if !is_name(&name) || value.as_ref().is_some_and(|value| value.contains('\0')) {
            return Err(JsErrorBox::type_error(format!(
                "the environment variable {name:?} has an invalid name or value"
            )));
        }
        self.0.insert(name, value);
        Ok(())
    }
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(['=', '\0'])
}

#[op2]
#[serde]
pub(super) fn op_hookhost_env(state: &OpState) -> BTreeMap<String, String> {
    let all = state.borrow::<Variables>().all().into_iter();
    all.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, _)| is_name(name))
        .collect()
}

#[op2]
#[string]
pub(super) fn op_hookhost_get_env(state: &OpState, #[string] name: &str) -> Option<String> {
    let changed = state
        .try_borrow::<Variables>()
        .and_then(|own| own.0.get(name));
    changed.cloned().unwrap_or_else(|| std::env::var(name).ok())
}

#[op2(fast)]
pub(super) fn op_hookhost_set_env(
    state: &mut OpState,
    #[string] name: String,
    #[string] value: String,
) -> Result<(), JsErrorBox> {
    state.borrow_mut::<Variables>().change(name, Some(value))
}

#[op2(fast)]
pub(super) fn op_hookhost_delete_env(
    state: &mut OpState,
    #[string] name: String,
) -> Result<(), JsErrorBox> {
    state.borrow_mut::<Variables>().change(name, None)
}
