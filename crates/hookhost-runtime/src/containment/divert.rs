//! Sends calls of Deno's ops to the functions of the same names in `js/containment/diverted.js`.
//! Those reach the op that they stand in for as `original_<name>`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use deno_core::{OpDecl, OpState, op2, v8};

const ORIGINAL: &str = "original_";

/// A function of an op's name and its first three arguments.
struct Receiver(v8::Global<v8::Function>);

#[op2(fast)]
pub(super) fn op_hookhost_divert_to(
    scope: &mut v8::PinScope,
    state: &mut OpState,
    receiver: v8::Local<v8::Function>,
) {
    state.put(Receiver(v8::Global::new(scope, receiver)));
}

macro_rules! diverted {
    ($($op:ident),* $(,)?) => {
        $(
            #[op2(reentrant)]
            fn $op<'s>(
                scope: &mut v8::PinScope<'s, '_>,
                state: Rc<RefCell<OpState>>,
                first: v8::Local<'s, v8::Value>,
                second: v8::Local<'s, v8::Value>,
                third: v8::Local<'s, v8::Value>,
            ) -> v8::Local<'s, v8::Value> {
                forward(scope, &state, stringify!($op), [first, second, third])
                    .unwrap_or_else(|| v8::undefined(scope).into())
            }
        )*

        const DIVERSIONS: &[OpDecl] = &[$($op()),*];

        /// The `original_` ops. They get their implementations from [`apply`].
        pub(super) fn placeholders() -> impl Iterator<Item = OpDecl> {
            [$({
                let mut op = $op();
                op.name = concat!("original_", stringify!($op));
                op.name_fast = deno_core::ascii_str!(concat!("original_", stringify!($op))).into();
                op
            }),*]
            .into_iter()
        }
    };
}

diverted![
    op_dispatch_exception,
    op_fs_events_open,
    op_fs_umask,
    op_kill,
    op_node_guess_handle_type,
    op_node_load_env_file,
    op_node_process_kill,
    op_node_spawn_child,
    op_spawn_child,
    op_spawn_sync,
];

/// Middleware. It meets Deno's ops before the placeholders, which belong to a later extension.
pub(super) fn apply(op: OpDecl, originals: &mut HashMap<&'static str, OpDecl>) -> OpDecl {
    if let Some(diversion) = DIVERSIONS.iter().find(|known| known.name == op.name) {
        originals.insert(op.name, op);
        return op.with_implementation_from(diversion);
    }
    let original = op
        .name
        .strip_prefix(ORIGINAL)
        .and_then(|name| originals.get(name));
    original.map_or(op, |original| op.with_implementation_from(original))
}

/// `None` means that an exception is on its way to the op's caller.
fn forward<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    state: &RefCell<OpState>,
    name: &str,
    [first, second, third]: [v8::Local<'s, v8::Value>; 3],
) -> Option<v8::Local<'s, v8::Value>> {
    let receiver = v8::Local::new(scope, &state.borrow().try_borrow::<Receiver>()?.0);
    let name = v8::String::new(scope, name)?.into();
    let this = v8::undefined(scope).into();
    receiver.call(scope, this, &[name, first, second, third])
}
