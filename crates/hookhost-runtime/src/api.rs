//! What `js/host/api.js` hands to Rust.

use deno_core::v8;

pub(crate) struct Api {
    pub(crate) install: v8::Global<v8::Function>,
    pub(crate) new_context: v8::Global<v8::Function>,
    pub(crate) await_result: v8::Global<v8::Function>,
    pub(crate) fail: v8::Global<v8::Function>,
    pub(crate) task: v8::Global<v8::Function>,
    pub(crate) stringify: v8::Global<v8::Function>,
    pub(crate) spin: v8::Global<v8::Function>,
    pub(crate) restore_built_ins: v8::Global<v8::Function>,
    pub(crate) forget_modules: v8::Global<v8::Function>,
    pub(crate) payloads: v8::Global<v8::Array>,
    #[cfg_attr(not(feature = "quickjs"), expect(dead_code))]
    pub(crate) plain_prototype: v8::Global<v8::Value>,
}
