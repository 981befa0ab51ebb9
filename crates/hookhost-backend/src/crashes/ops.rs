//! Puts a `catch_unwind` between each op and the C that calls it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use deno_core::_ops::OpCtx;
use deno_core::OpDecl;
use deno_core::v8::{self, FunctionCallbackInfo};

use super::op_body::{BodyField, declare};
use super::report::{panic_cause, report_broken};
use crate::critical_section::CriticalSection;
use crate::error::LayoutError;
use crate::monitor;
use crate::stack::{StackLimit, TOO_DEEP};

/// Gives each op an entry point of ours, which calls the op's own body.
pub(crate) fn middleware() -> Result<impl Fn(OpDecl) -> OpDecl, LayoutError> {
    let field = BodyField::find().ok_or(LayoutError("an op of deno_core"))?;
    Ok(move |op: OpDecl| {
        let entry = match op.name {
            // On the path of every hook that awaits, and it calls no JavaScript.
            "op_hookhost_resolve_call" => return op,
            "op_lazy_load_esm" | "op_load_ext_script" | "op_hookhost_run_script" => load_builtin,
            _ => call,
        };
        op.with_implementation_from(&declare(entry, field.read(&op), None))
    })
}

unsafe extern "C" fn call(raw: *const FunctionCallbackInfo) {
    // SAFETY: the engine passes a live call, and an op's data is its `OpCtx`.
    let (info, op) = unsafe {
        let data = v8::Local::<v8::External>::cast_unchecked((*raw).get_parts().data);
        (&*raw, &*data.value().cast::<OpCtx>())
    };
    // Without it, no op would lead here.
    let Some(field) = BodyField::find() else {
        return;
    };
    let body = field.read(op.decl());
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| body(raw))) {
        v8::callback_scope!(unsafe scope, info);
        report_broken(scope, panic_cause(&*panic));
        scope.throw_exception(v8::undefined(scope).into());
    }
}

unsafe extern "C" fn load_builtin(raw: *const FunctionCallbackInfo) {
    let loading = CriticalSection::begin();
    if !loading.is_outermost() {
        // SAFETY: the engine passes a live call.
        return unsafe { call(raw) };
    }
    // SAFETY: as above.
    let info = unsafe { &*raw };
    v8::callback_scope!(unsafe scope, info);
    let stack = scope.get_slot::<StackLimit>();
    if stack.is_some_and(|stack| !stack.has_room_for_a_builtin()) {
        let message = v8::String::new(scope, TOO_DEEP).unwrap_or(v8::String::empty(scope));
        scope.throw_exception(v8::Exception::range_error(scope, message));
        return;
    }
    if let Some(monitor) = monitor::of(scope) {
        monitor.before_builtin_loads(scope);
    }
    // SAFETY: as above.
    unsafe { call(raw) };
    if scope.is_execution_terminating() {
        report_broken(scope, "a built-in module was left half loaded".into());
    }
}
