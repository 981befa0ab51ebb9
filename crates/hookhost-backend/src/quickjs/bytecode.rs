//! Scripts to bytecode and back.

use std::ffi::CString;
use std::slice;

use super::{Realm, Thrown, Value, sys};

impl<'s> Realm<'s> {
    /// Compiles a strict script. The bytecode has line numbers, but not the text of its functions,
    /// which would be most of it.
    pub(crate) fn compile(self, name: &str, source: String) -> Option<Vec<u8>> {
        let (name, source) = (CString::new(name).ok()?, CString::new(source).ok()?);
        let (context, length, mut size) = (self.context, source.count_bytes(), 0);
        let flags = sys::EVAL_STRICT_COMPILE_ONLY;
        // SAFETY: the context is live, and both texts end in the NUL that it needs.
        let script =
            unsafe { sys::JS_Eval(context, source.as_ptr(), length, name.as_ptr(), flags) };
        let script = self.own(script).map_err(|it| self.recover(it)).ok()?;
        // SAFETY: the block has `size` bytes, and is ours to free.
        unsafe {
            let flags = sys::BYTECODE | sys::STRIP_SOURCE;
            let block = sys::JS_WriteObject(context, &mut size, script.raw, flags);
            if block.is_null() {
                self.recover(Thrown);
                return None;
            }
            let bytecode = slice::from_raw_parts(block, size).to_vec();
            sys::js_free(context, block.cast());
            Some(bytecode)
        }
    }

    /// Runs a compiled script, and gives the value of its last expression.
    ///
    /// # Safety
    /// The bytes must be what [`compile`](Self::compile) gave: the engine does not verify them.
    pub(crate) unsafe fn run(self, bytecode: &[u8]) -> Option<Value<'s>> {
        let (bytes, size) = (bytecode.as_ptr(), bytecode.len());
        // SAFETY: the caller vouches for the bytes. Running takes over the script's reference.
        let value = unsafe {
            self.own(sys::JS_ReadObject(self.context, bytes, size, sys::BYTECODE))
                .and_then(|script| self.own(sys::JS_EvalFunction(self.context, script.into_raw())))
        };
        value.map_err(|it| self.recover(it)).ok()
    }
}
