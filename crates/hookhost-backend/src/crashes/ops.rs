//! Puts a `catch_unwind` between each op and the C that calls it.

use std::panic::catch_unwind;
use std::rc::Rc;
use std::sync::LazyLock;

use deno_core::_ops::OpCtx;
use deno_core::v8::{self, FunctionCallbackInfo};
use deno_core::{AccessorType, Extension, OpDecl, OpMetadata, ascii_str};

use super::delicate::Delicate;
use super::stack::{StackTop, TOO_DEEP};
use crate::vm::built_ins::{self, Blame};
use crate::vm::sentry;
use crate::vm::state::State;

/// An op's Rust function, which unlike its C entry point can unwind.
type Body = fn(*const FunctionCallbackInfo) -> usize;

deno_core::extension!(hookhost_crashes, middleware = shield);

/// It must come after every extension that replaces ops.
pub(crate) fn extension() -> Extension {
    hookhost_crashes::init()
}

fn shield(op: OpDecl) -> OpDecl {
    let entry = match op.name {
        // On the path of every hook that awaits, and it calls no JavaScript.
        "op_hookhost_resolve_call" => return op,
        "op_lazy_load_esm" | "op_load_ext_script" | "op_hookhost_run_script" => load_builtin,
        _ => call,
    };
    op.with_implementation_from(&declare(entry, body_of(&op)))
}

fn declare(entry: v8::FunctionCallback, body: Body) -> OpDecl {
    let name = ("", ascii_str!(""));
    let (plain, metadata) = (AccessorType::None, OpMetadata::default());
    OpDecl::new_internal_op2(
        name, false, false, false, 0, false, false, entry, body, plain, None, None, metadata,
    )
}

/// `deno_core` takes an op's body as an argument, but keeps the field to itself. The field is
/// the word in which two declarations that differ in nothing else hold their bodies.
fn body_of(op: &OpDecl) -> Body {
    /// Volatile, since a word may be padding.
    fn word(op: &OpDecl, index: usize) -> *const () {
        assert!(index < size_of::<OpDecl>() / size_of::<usize>());
        let words = std::ptr::from_ref(op).cast::<*const ()>();
        // SAFETY: the word lies within `op`, which holds pointers and so is aligned for them.
        unsafe { words.add(index).read_volatile() }
    }
    static FIELD: LazyLock<usize> = LazyLock::new(|| {
        let bodies: [Body; 2] = [|_| 0, |_| 1];
        let probes = bodies.map(|body| (declare(call, body), body as *const ()));
        let mut index = 0;
        while probes.iter().any(|(op, body)| word(op, index) != *body) {
            index += 1;
        }
        index
    });
    // SAFETY: that word of every declaration is a `Body`.
    unsafe { std::mem::transmute::<*const (), Body>(word(op, *FIELD)) }
}

unsafe extern "C" fn call(raw: *const FunctionCallbackInfo) {
    // SAFETY: the engine passes a live call, and an op's data is its `OpCtx`.
    let (info, op) = unsafe {
        let data = v8::Local::<v8::External>::cast_unchecked((*raw).get_parts().data);
        (&*raw, &*data.value().cast::<OpCtx>())
    };
    let body = body_of(op.decl());
    if let Err(panic) = catch_unwind(std::panic::AssertUnwindSafe(|| body(raw))) {
        v8::callback_scope!(unsafe scope, info);
        super::condemn(scope, &*panic);
        scope.throw_exception(v8::undefined(scope).into());
    }
}

unsafe extern "C" fn load_builtin(raw: *const FunctionCallbackInfo) {
    let loading = Delicate::begin();
    if !loading.is_outermost() {
        // SAFETY: the engine passes a live call.
        return unsafe { call(raw) };
    }
    // SAFETY: as above.
    let info = unsafe { &*raw };
    v8::callback_scope!(unsafe scope, info);
    let stack = scope.get_slot::<StackTop>();
    if stack.is_some_and(|stack| !stack.has_room_for_a_builtin()) {
        let message = v8::String::new(scope, TOO_DEEP).unwrap_or(v8::String::empty(scope));
        scope.throw_exception(v8::Exception::range_error(scope, message));
        return;
    }
    // One that fails to load stays broken for every plugin.
    if let Some(state) = scope.get_slot::<Rc<State>>().cloned() {
        built_ins::restore(scope, &state, Blame::Unknown);
    }
    // SAFETY: as above.
    unsafe { call(raw) };
    if scope.is_execution_terminating() {
        sentry::condemn_running_code(scope, "a built-in module was left half loaded".into());
    }
}
