//! Keeps a failure in the engine's native code from ending the process.
//!
//! JavaScript reaches Rust through C, which a panic cannot unwind. Deno's Rust often takes it for
//! granted that calling back into JavaScript succeeds, which is not so on a full stack or heap or
//! past a deadline. So the known causes are kept from arising ([`stack`], [`errors`], [`delicate`]),
//! a panic in an op is caught before it reaches C ([`ops`]), and any other costs one
//! thread ([`stranded`]).

pub(crate) mod delicate;
mod errors;
mod ops;
pub(crate) mod stack;
mod stranded;

use std::any::Any;
use std::rc::Rc;

use deno_core::{JsRuntime, v8};

pub(crate) use self::ops::extension;
use crate::vm::state::State;
use crate::vm::{panic_message, sentry};

/// Completes the protection that [`extension`] begins.
pub(crate) fn protect(runtime: &mut JsRuntime, state: &Rc<State>, stack: stack::StackTop) {
    let isolate = runtime.v8_isolate();
    isolate.set_slot(stack);
    if state.shared.threaded {
        stranded::watch_this_thread(isolate, state);
    }
    v8::scope!(let scope, isolate);
    let context = v8::Local::new(scope, &state.context);
    errors::protect(&mut v8::ContextScope::new(scope, context));
}

/// The panic may have left anything half done, so the engine restarts.
#[cold]
fn condemn(scope: &mut v8::PinScope, panic: &(dyn Any + Send)) {
    let cause = format!("the engine panicked ({})", panic_message(panic));
    sentry::condemn_running_code(scope, cause);
}
