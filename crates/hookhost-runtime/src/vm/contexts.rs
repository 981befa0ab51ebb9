//! The async contexts that tell whose code is running. See `js/host/owner.js`.

use deno_core::v8;
use hookhost_backend::lend;
use hookhost_bus::script::Failure;

use super::state::State;
use crate::ids::PluginCall;

/// Enters the context of a new call. Later calls of its plugin reuse it, until one keeps it.
#[inline]
pub(super) fn enter_context(
    scope: &mut v8::PinScope,
    state: &State,
    owner: PluginCall,
) -> Result<(), Failure> {
    if !enter_reused(scope, state, owner) {
        let context = enter_new(scope, state, owner)?;
        if let Some(instance) = state.instances.borrow_mut().get_mut(&owner.instance) {
            instance.context = Some((owner.call, v8::Global::new(scope, context)));
        }
    }
    Ok(())
}

/// Enters the context of a call that has ended.
#[inline]
pub(super) fn resume_context(
    scope: &mut v8::PinScope,
    state: &State,
    owner: PluginCall,
) -> Result<(), Failure> {
    if !enter_reused(scope, state, owner) {
        enter_new(scope, state, owner)?;
    }
    Ok(())
}

/// The context now identifies this call alone; the plugin's next call gets a new one.
pub(super) fn keep_context(state: &State, owner: PluginCall) {
    if let Some(instance) = state.instances.borrow_mut().get_mut(&owner.instance) {
        instance.context = None;
    }
}

/// An owner as the arguments that `js/host/api.js` takes.
pub(super) fn numbers<'s>(
    scope: &v8::PinScope<'s, '_>,
    owner: PluginCall,
) -> [v8::Local<'s, v8::Value>; 2] {
    [owner.instance.0, owner.call.0]
        .map(|number| v8::Integer::new_from_unsigned(scope, number).into())
}

#[inline]
fn enter_reused(scope: &mut v8::PinScope, state: &State, owner: PluginCall) -> bool {
    let instances = state.instances.borrow();
    let instance = instances.get(&owner.instance);
    match instance.and_then(|instance| instance.context.as_ref()) {
        Some((call, context)) if *call == owner.call => {
            let context = lend(scope, context);
            scope.set_continuation_preserved_embedder_data(context);
            true
        }
        _ => false,
    }
}

fn enter_new<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    state: &State,
    owner: PluginCall,
) -> Result<v8::Local<'s, v8::Value>, Failure> {
    v8::tc_scope!(let scope, scope);
    let new_context = v8::Local::new(scope, &state.api.new_context);
    let context = new_context
        .call(scope, v8::undefined(scope).into(), &numbers(scope, owner))
        .ok_or_else(|| Failure::Broken("the engine could not set up the call".into()))?;
    scope.set_continuation_preserved_embedder_data(context);
    Ok(context)
}
