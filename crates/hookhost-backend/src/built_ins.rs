//! Notices that a plugin has changed the language's built-ins, which `js/host/built-ins.js` undoes.
//!
//! A look takes a fraction of a microsecond. There is one around every turn of the event loop and
//! wherever more than a handler's own code is about to run. A handler that answers at once is
//! followed by one only if there is another plugin that could see its change.

use std::cell::RefCell;

use deno_core::{op2, v8};
use deno_error::JsErrorBox;

use super::ops::state;
use super::state::State;
use crate::quickjs::{self, Imprint, Realm};

#[derive(Default)]
pub(crate) struct BuiltIns {
    imprints: RefCell<Vec<Imprint>>,
}

impl BuiltIns {
    pub(super) fn have_changed(&self) -> bool {
        !self.imprints.borrow().iter().all(Imprint::holds)
    }
}

/// Whom a change is put down to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blame {
    RunningPlugin,
    Unknown,
}

/// Undoes any change. No exception may be pending.
pub(crate) fn restore(scope: &mut v8::PinScope, state: &State, blame: Blame) {
    if state.built_ins.have_changed() && !scope.is_execution_terminating() {
        v8::tc_scope!(let scope, scope);
        let blame = v8::Boolean::new(scope, blame == Blame::RunningPlugin).into();
        let restore = v8::Local::new(scope, &state.api.restore_built_ins);
        restore.call(scope, v8::undefined(scope).into(), &[blame]);
    }
}

/// Takes `objects`, and the global object's properties of these `names`, to be as they should.
#[op2(fast)]
pub(super) fn op_hookhost_watch_built_ins(
    scope: &mut v8::PinScope,
    objects: v8::Local<v8::Array>,
    names: v8::Local<v8::Array>,
) -> Result<(), JsErrorBox> {
    if !quickjs::IN_USE {
        return Ok(());
    }
    let (state, realm) = (state(scope)?, Realm::of(scope));
    let items = |list: v8::Local<v8::Array>| {
        let (length, list) = (list.length(), realm.value(&list));
        (0..length).flat_map(move |index| list.item(index))
    };
    let global = realm.value(&scope.get_current_context().global(scope));
    // SAFETY: the module that passes these objects holds them for as long as the engine runs.
    let take = |object: &_, only: Option<&_>| unsafe { Imprint::take(object, only) };
    let whole = items(objects).filter_map(|object| take(&object, None));
    let globals = items(names).filter_map(|name| take(&global, Some(&name.to_key().ok()?)));
    (state.built_ins.imprints).replace(whole.chain(globals).collect());
    Ok(())
}

/// On V8 there is no quick way to tell.
#[op2(fast)]
pub(super) fn op_hookhost_have_built_ins_changed(scope: &mut v8::PinScope) -> bool {
    !quickjs::IN_USE || state(scope).is_ok_and(|state| state.built_ins.have_changed())
}

/// Lifts what `Object.freeze` or a non-configurable property has done to a built-in.
#[op2(fast)]
pub(super) fn op_hookhost_unlock_built_in(
    scope: &mut v8::PinScope,
    object: v8::Local<v8::Value>,
    key: v8::Local<v8::Value>,
) {
    if quickjs::IN_USE {
        let realm = Realm::of(scope);
        match realm.value(&key).to_key() {
            // SAFETY: only properties that were configurable or absent at the start are restored.
            Ok(key) => unsafe { realm.value(&object).unlock(&key) },
            Err(thrown) => realm.recover(thrown),
        }
    }
}
