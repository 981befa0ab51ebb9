//! Has `js/host/built-ins.js` undo a plugin's changes to the language's built-ins.
//!
//! A look takes a fraction of a microsecond. There is one around every turn of the event loop and
//! wherever more than a handler's own code is about to run. A handler that answers at once is
//! followed by one only if there is another plugin that could see its change.

use deno_core::v8;

use super::state::State;

/// Whom a change is put down to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blame {
    RunningPlugin,
    Unknown,
}

/// Undoes any change. No exception may be pending.
pub(super) fn restore(scope: &mut v8::PinScope, state: &State, blame: Blame) {
    if state.built_ins.have_changed() && !scope.is_execution_terminating() {
        v8::tc_scope!(let scope, scope);
        let blame = v8::Boolean::new(scope, blame == Blame::RunningPlugin).into();
        let restore = v8::Local::new(scope, &state.api.restore_built_ins);
        restore.call(scope, v8::undefined(scope).into(), &[blame]);
    }
}
