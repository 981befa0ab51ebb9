//! The ops through which `js/host/` talks to Rust.

use std::rc::Rc;

use deno_core::{Extension, OpState, op2, v8};
use deno_error::JsErrorBox;
use hookhost_bus::HookPoint;
use hookhost_bus::script::Failure;
use hookhost_context::Level;

use super::built_ins::{self, Blame};
use super::state::{Api, Function, State};
use super::{commands, sentry};
use crate::embedded::{self, scripts};
use crate::registry::InstanceId;
use crate::shared::CallId;

deno_core::extension!(
    hookhost_host,
    ops = [
        op_hookhost_bind,
        op_hookhost_check_hook,
        op_hookhost_register,
        op_hookhost_resolve_call,
        op_hookhost_reject_call,
        op_hookhost_guarded,
        op_hookhost_is_overdue,
        op_hookhost_log,
        built_ins::op_hookhost_watch_built_ins,
        built_ins::op_hookhost_have_built_ins_changed,
        built_ins::op_hookhost_unlock_built_in,
        commands::op_hookhost_parse_script,
        commands::op_hookhost_ask_commands,
    ],
);

pub(super) fn extension() -> Extension {
    embedded::attach(
        hookhost_host::init(),
        scripts![
            "host/api.js",
            "host/built-ins.js",
            "host/console.js",
            "host/errors.js",
            "host/hooks.js",
            "host/load.js",
            "host/owner.js",
            "host/tasks.js",
            "host/timers.js",
        ],
        scripts!["host/script.js"],
    )
}

/// The engine's state. Ops run inside the isolate, which has it from before any plugin's code runs.
pub(super) fn state(scope: &v8::PinScope) -> Result<Rc<State>, JsErrorBox> {
    scope
        .get_slot::<Rc<State>>()
        .cloned()
        .ok_or_else(|| JsErrorBox::generic("the host has shut down"))
}

#[op2(fast)]
fn op_hookhost_bind(
    scope: &mut v8::PinScope,
    state: &mut OpState,
    api: v8::Local<v8::Object>,
) -> Result<(), JsErrorBox> {
    fn member<'s, T>(
        scope: &v8::PinScope<'s, '_>,
        api: v8::Local<v8::Object>,
        name: &'static str,
    ) -> Result<v8::Global<T>, JsErrorBox>
    where
        v8::Local<'s, T>: TryFrom<v8::Local<'s, v8::Value>>,
    {
        let value = v8::String::new(scope, name).and_then(|key| api.get(scope, key.into()));
        let value = value.and_then(|value| v8::Local::<T>::try_from(value).ok());
        value
            .map(|value| v8::Global::new(scope, value))
            .ok_or_else(|| JsErrorBox::type_error(name))
    }
    state.put(Api {
        install: member(scope, api, "install")?,
        new_context: member(scope, api, "newContext")?,
        watch: member(scope, api, "watch")?,
        fail: member(scope, api, "fail")?,
        task: member(scope, api, "task")?,
        stringify: member(scope, api, "stringify")?,
        spin: member(scope, api, "spin")?,
        restore_built_ins: member(scope, api, "restoreBuiltIns")?,
        payloads: member(scope, api, "payloads")?,
        plain_prototype: member(scope, api, "plainPrototype")?,
    });
    Ok(())
}

/// What is wrong with this hook name, or an empty string.
#[op2]
#[string]
fn op_hookhost_check_hook(#[string] name: &str) -> String {
    name.parse::<HookPoint>()
        .err()
        .map(|unknown| unknown.to_string())
        .unwrap_or_default()
}

#[op2(fast, reentrant)]
fn op_hookhost_register(
    scope: &mut v8::PinScope,
    #[smi] instance: u32,
    #[string] name: &str,
    function: v8::Local<v8::Function>,
    this: v8::Local<v8::Value>,
    takes_script: bool,
) -> Result<(), JsErrorBox> {
    let (state, id) = (state(scope)?, InstanceId(instance));
    let point: HookPoint = name
        .parse()
        .map_err(|unknown| JsErrorBox::type_error(format!("{unknown}")))?;
    let mut instances = state.instances.borrow_mut();
    let mut registry = state.shared.registry.lock();
    let (Some(instance), Some(record)) = (instances.get_mut(&id), registry.records.get_mut(&id))
    else {
        return Ok(());
    };
    // After a restart, the handler takes the slot that it had before.
    let vacant = |slot: &usize| instance.functions.get(*slot).is_none_or(Option::is_none);
    let known = (0..record.slots.len())
        .filter(vacant)
        .find(|&slot| record.slots[slot] == point);
    let slot = known.unwrap_or_else(|| {
        record.slots.push(point.clone());
        record.slots.len() - 1
    });
    instance.functions.resize_with(record.slots.len(), || None);
    let (function, this) = (
        v8::Global::new(scope, function),
        v8::Global::new(scope, this),
    );
    instance.functions[slot] = Some(Rc::new(Function {
        function,
        this,
        takes_script,
    }));

    let is_news = known.is_none() && record.loaded;
    drop((registry, instances));
    if is_news {
        state.shared.plugins_changed();
    }
    Ok(())
}

#[op2]
fn op_hookhost_resolve_call(
    scope: &mut v8::PinScope,
    call: u32,
    #[string] json: Option<String>,
) -> Result<(), JsErrorBox> {
    state(scope)?.settle(CallId(call), Ok(json));
    Ok(())
}

#[op2]
fn op_hookhost_reject_call(
    scope: &mut v8::PinScope,
    call: u32,
    #[string] message: String,
    #[string] location: Option<String>,
    is_mistake: bool,
) -> Result<(), JsErrorBox> {
    let failure = match is_mistake {
        true => Failure::Mistake { message, location },
        false => Failure::Threw { message, location },
    };
    state(scope)?.settle(CallId(call), Err(failure.into()));
    Ok(())
}

/// Runs a timer's callback so that stopping it does not unwind Deno's timer queue too.
/// Returns false if it was stopped.
#[op2(fast, reentrant)]
fn op_hookhost_guarded(
    scope: &mut v8::PinScope,
    callback: v8::Local<v8::Function>,
) -> Result<bool, JsErrorBox> {
    let state = state(scope)?;
    state.watch.running.set(sentry::current_owner(scope));
    v8::tc_scope!(let scope, scope);
    let returned = callback
        .call(scope, v8::undefined(scope).into(), &[])
        .is_some();
    if state.sentry.lift(scope) {
        scope.reset();
    }
    if returned {
        built_ins::restore(scope, &state, Blame::RunningPlugin);
    }
    Ok(returned)
}

#[op2(fast)]
fn op_hookhost_is_overdue(scope: &mut v8::PinScope) -> Result<bool, JsErrorBox> {
    let state = state(scope)?;
    Ok(sentry::is_overdue(scope, &state))
}

#[op2(fast)]
fn op_hookhost_log(#[string] plugin: &str, #[string] level: &str, #[string] message: &str) {
    hookhost_context::log(plugin, level.parse().unwrap_or(Level::INFO), message, None);
}
