//! Stands between errors and the parts of `deno_core` that read them outside any op.

use std::panic::{AssertUnwindSafe, catch_unwind};

use deno_core::{JsRuntime, v8};

use super::report::{panic_cause, report_broken};
use crate::critical_section::CriticalSection;

type Value<'s> = v8::Local<'s, v8::Value>;

pub(crate) fn protect_errors(runtime: &mut JsRuntime) {
    deno_core::scope!(scope, runtime);
    scope.set_prepare_stack_trace_callback(write_stack_trace);
    #[cfg(feature = "quickjs")]
    mend_messages(scope);
}

/// The key under which `deno_core` keeps an error's frames.
fn frames_key<'s>(scope: &v8::PinScope<'s, '_>) -> Option<v8::Local<'s, v8::Private>> {
    let name = v8::String::new(scope, "deno_core::call_site_evals")?;
    Some(v8::Private::for_api(scope, Some(name)))
}

fn mapped_key<'s>(scope: &v8::PinScope<'s, '_>) -> Option<v8::Local<'s, v8::Private>> {
    let name = v8::String::new(scope, "hookhost::mapped_stack")?;
    Some(v8::Private::for_api(scope, Some(name)))
}

/// An error's stack as it was first read, and so led through the source maps. QuickJS adds a line
/// for each `await` that the error passes after that, with the place in the compiled code.
pub fn mapped_stack<'s>(scope: &mut v8::PinScope<'s, '_>, error: Value<'s>) -> Option<Value<'s>> {
    let (error, key) = (error.try_cast::<v8::Object>().ok()?, mapped_key(scope)?);
    error.get_private(scope, key)
}

fn write_stack_trace<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    error: Value<'s>,
    frames: v8::Local<'s, v8::Array>,
) -> Value<'s> {
    // Reading a frame would fail, and Deno would say so on the process's stderr.
    if scope.is_execution_terminating() {
        return v8::undefined(scope).into();
    }
    let _writing = CriticalSection::begin();
    let trace = catch_unwind(AssertUnwindSafe(|| {
        deno_core::error::prepare_stack_trace_callback(scope, error, frames)
    }));
    // An empty list would hide the getter of `mend_messages`.
    if frames.length() == 0
        && let (Ok(error), Some(key)) = (error.try_cast::<v8::Object>(), frames_key(scope))
    {
        error.delete_private(scope, key);
    }
    if let (Ok(trace), Ok(error), Some(key)) =
        (&trace, error.try_cast::<v8::Object>(), mapped_key(scope))
    {
        // A frozen error takes no key.
        v8::tc_scope!(let scope, scope);
        error.set_private(scope, key, *trace);
    }
    trace.unwrap_or_else(|panic| {
        report_broken(scope, panic_cause(&*panic));
        v8::undefined(scope).into()
    })
}

/// When an import throws an error that has no frames, `deno_core` panics unless its message is text.
/// On QuickJS private keys are inherited, so looking for those frames can make it text in time.
#[cfg(feature = "quickjs")]
fn mend_messages(scope: &mut v8::PinScope) -> Option<bool> {
    let error = v8::Exception::error(scope, v8::String::empty(scope));
    let prototype = error.to_object(scope)?.get_prototype(scope)?;
    let getter = v8::Function::new(scope, mend_message)?.into();
    let accessor = v8::PropertyDescriptor::new_from_get_set(getter, v8::undefined(scope).into());
    let key: v8::Local<v8::Data> = frames_key(scope)?.into();
    // SAFETY: on QuickJS a private key is a symbol, which `check_layouts` has seen.
    let key = unsafe { std::mem::transmute::<v8::Local<v8::Data>, v8::Local<v8::Name>>(key) };
    prototype
        .to_object(scope)?
        .define_property(scope, key, &accessor)
}

#[cfg(feature = "quickjs")]
fn mend_message(scope: &mut v8::PinScope, call: v8::FunctionCallbackArguments, _: v8::ReturnValue) {
    v8::tc_scope!(let scope, scope);
    let Some(key) = v8::String::new(scope, "message") else {
        return;
    };
    let message = call.this().get(scope, key.into());
    if !message.is_some_and(|message| message.is_string()) {
        let text = message.and_then(|message| v8::json::stringify(scope, message));
        scope.reset();
        let text = text.unwrap_or(v8::String::empty(scope));
        call.this()
            .create_data_property(scope, key.into(), text.into());
    }
}
