//! Scripts to bytecode and back.

use std::ffi::CString;
use std::slice;

use xxhash_rust::xxh3::xxh3_128;

use super::sys;
use super::value::{Realm, Thrown, Value};

impl<'s> Realm<'s> {
    /// Compiles a strict script. The bytecode has line numbers, but not the text of its functions,
    /// which would be most of it. It ends with its checksum.
    pub fn compile(self, name: &str, source: String) -> Option<Vec<u8>> {
        let (name, source) = (CString::new(name).ok()?, CString::new(source).ok()?);
        let (context, length, mut size) = (self.context, source.count_bytes(), 0);
        let flags = sys::JS_EVAL_FLAG_STRICT | sys::JS_EVAL_FLAG_COMPILE_ONLY;
        // SAFETY: the context is live, and both texts end in the NUL that it needs.
        let script =
            unsafe { sys::JS_Eval(context, source.as_ptr(), length, name.as_ptr(), flags) };
        let script = self.own(script).map_err(|it| self.recover(it)).ok()?;
        // SAFETY: the block has `size` bytes, and is ours to free.
        unsafe {
            let flags = sys::JS_WRITE_OBJ_BYTECODE | sys::JS_WRITE_OBJ_STRIP_SOURCE;
            let block = sys::JS_WriteObject(context, &mut size, script.raw, flags);
            if block.is_null() {
                self.recover(Thrown);
                return None;
            }
            let bytecode = slice::from_raw_parts(block, size);
            let checked = [bytecode, &xxh3_128(bytecode).to_le_bytes()].concat();
            sys::js_free(context, block.cast());
            Some(checked)
        }
    }

    /// Runs what [`compile`](Self::compile) gave, and gives the value of its last expression.
    /// `None` if it throws, or has been damaged since.
    pub fn run(self, compiled: &[u8]) -> Option<Value<'s>> {
        let (bytecode, checksum) = compiled.split_last_chunk()?;
        if xxh3_128(bytecode).to_le_bytes() != *checksum {
            return None;
        }
        let (bytes, size) = (bytecode.as_ptr(), bytecode.len());
        let flags = sys::JS_READ_OBJ_BYTECODE;
        // SAFETY: the engine does not verify bytecode, but the checksum shows that it wrote this.
        // Running takes over the script's reference.
        let value = unsafe {
            self.own(sys::JS_ReadObject(self.context, bytes, size, flags))
                .and_then(|script| self.own(sys::JS_EvalFunction(self.context, script.into_raw())))
        };
        value.map_err(|it| self.recover(it)).ok()
    }
}
