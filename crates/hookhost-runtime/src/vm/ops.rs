//! The ops through which `js/host/` talks to Rust.

use std::cell::RefCell;
use std::rc::Rc;

use deno_core::{Extension, OpState, op2, v8};
use deno_error::JsErrorBox;
use hookhost_bus::HookPoint;
use hookhost_bus::script::Failure;
use hookhost_context::{Level, Thrown, log_thrown};
use hookhost_modules::Modules;
use hookhost_modules::embedded::{self, scripts};

use super::built_ins::{self, Blame};
use super::interrupts;
use super::state::{Function, State};
use crate::api::Api;
use crate::ids::{CallId, InstanceId};

deno_core::extension!(
    hookhost_host,
    ops = [
        op_hookhost_bind,
        op_hookhost_register,
        op_hookhost_resolve_call,
        op_hookhost_reject_call,
        op_hookhost_guarded,
        op_hookhost_is_overdue,
        op_hookhost_log,
        op_hookhost_trace_error,
        op_hookhost_mapped_stack,
        op_hookhost_written_place,
        op_hookhost_find_users,
    ],
);

pub(crate) fn extension() -> Extension {
    embedded::attach(
        hookhost_host::init(),
        scripts![
            "host/api.js",
            "host/built-ins.js",
            "host/console.js",
            "host/errors.js",
            "host/listeners.js",
            "host/module-owners.js",
            "host/owner.js",
            "host/tasks.js",
            "host/timers.js",
        ],
        Vec::new(),
    )
}

/// The engine's state. Ops run inside the isolate, which has it from before any plugin's code runs.
fn state(scope: &v8::PinScope) -> Result<Rc<State>, JsErrorBox> {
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
        await_result: member(scope, api, "awaitResult")?,
        fail: member(scope, api, "fail")?,
        task: member(scope, api, "task")?,
        stringify: member(scope, api, "stringify")?,
        spin: member(scope, api, "spin")?,
        restore_built_ins: member(scope, api, "restoreBuiltIns")?,
        forget_modules: member(scope, api, "forgetModules")?,
        payloads: member(scope, api, "payloads")?,
        plain_prototype: member(scope, api, "plainPrototype")?,
    });
    Ok(())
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
    let mut registry = state.control.registry.lock();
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
        state.control.plugins_changed();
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
    state.activity.running.set(interrupts::current_owner(scope));
    v8::tc_scope!(let scope, scope);
    let returned = callback
        .call(scope, v8::undefined(scope).into(), &[])
        .is_some();
    if state.interrupter.lift(scope) {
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
    Ok(interrupts::is_overdue(scope, &state))
}

#[op2(fast)]
fn op_hookhost_log(#[string] plugin: &str, #[string] level: &str, #[string] message: &str) {
    hookhost_context::log(plugin, level.parse().unwrap_or(Level::INFO), message, None);
}

#[op2]
fn op_hookhost_trace_error(
    #[string] plugin: &str,
    #[string] error: &str,
    #[string] location: Option<String>,
    #[string] stack: &str,
    is_mistake: bool,
    #[string] escaped_as: Option<String>,
) {
    let thrown = Thrown {
        error,
        location: location.as_deref(),
        stack,
        is_mistake,
        escaped_as: escaped_as.as_deref(),
    };
    log_thrown(plugin, thrown);
}

#[op2]
fn op_hookhost_mapped_stack<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    error: v8::Local<'s, v8::Value>,
) -> v8::Local<'s, v8::Value> {
    hookhost_backend::mapped_stack(scope, error).unwrap_or_else(|| v8::undefined(scope).into())
}

#[op2]
#[serde]
fn op_hookhost_written_place(
    state: &OpState,
    #[string] url: &str,
    line: u32,
    column: u32,
) -> Option<(String, u32, u32)> {
    state
        .borrow::<Rc<Modules>>()
        .written_place(url, line, column)
}

/// For each module, a loaded plugin that uses it, or else zero.
#[op2]
#[serde]
fn op_hookhost_find_users(state: &OpState, #[serde] urls: Vec<String>) -> Vec<u32> {
    let instances = state.borrow::<Rc<State>>().instances.borrow();
    let entries: Vec<_> = instances
        .iter()
        .map(|(id, instance)| (id.0, instance.entry.clone()))
        .collect();
    let users = state.borrow::<Rc<Modules>>().find_users(&urls, &entries);
    users.into_iter().map(Option::unwrap_or_default).collect()
}

/// For an extension's op: calls [`Config::on_change`](crate::Config::on_change), unless the plugin's
/// first load has yet to end.
pub fn report_change(state: &RefCell<OpState>, instance: InstanceId) {
    let Some(state) = state.borrow().try_borrow::<Rc<State>>().cloned() else {
        return;
    };
    let registry = state.control.registry.lock();
    let is_news = registry.records.get(&instance).is_some_and(|it| it.loaded);
    drop(registry);
    if is_news {
        state.control.plugins_changed();
    }
}
