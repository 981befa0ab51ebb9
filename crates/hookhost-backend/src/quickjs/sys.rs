//! Declarations from `quickjs.h`, for 64-bit targets.

use std::ffi::{c_char, c_int, c_void};

pub(super) type Context = *mut c_void;
pub(super) type Atom = u32;

/// A `JSValue`. Its payload is a pointer, the bits of an `f64`, or an `i32` in the low half.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Raw {
    pub(super) payload: u64,
    pub(super) tag: i64,
}

#[repr(C)]
pub(super) struct PropertyEnum {
    is_enumerable: bool,
    pub(super) atom: Atom,
}

pub(super) const TAG_STRING: i64 = -7;
pub(super) const TAG_STRING_ROPE: i64 = -6;
pub(super) const TAG_OBJECT: i64 = -1;
pub(super) const TAG_INT: i64 = 0;
pub(super) const TAG_BOOL: i64 = 1;
pub(super) const TAG_NULL: i64 = 2;
pub(super) const TAG_UNDEFINED: i64 = 3;
pub(super) const TAG_EXCEPTION: i64 = 6;
pub(super) const TAG_FLOAT64: i64 = 8;
/// The backend's own, for a handle to a context.
pub(super) const TAG_CONTEXT: i64 = 0x7632;

pub(super) const CLASS_OBJECT: u32 = 1;
pub(super) const CLASS_ARRAY: u32 = 2;

pub(super) const CONFIGURABLE_WRITABLE_ENUMERABLE: c_int = 0b111;
pub(super) const ENUMERABLE_STRING_KEYS: c_int = 1 | 1 << 4;
pub(super) const EVAL_STRICT_COMPILE_ONLY: c_int = 1 << 3 | 1 << 5;
pub(super) const BYTECODE: c_int = 1;
pub(super) const STRIP_SOURCE: c_int = 1 << 4;

unsafe extern "C" {
    pub(super) fn JS_GetRuntime(context: Context) -> *mut c_void;
    pub(super) fn JS_DupValue(context: Context, value: Raw) -> Raw;
    pub(super) fn JS_FreeValue(context: Context, value: Raw);
    pub(super) fn JS_GetException(context: Context) -> Raw;
    pub(super) fn JS_GetClassID(value: Raw) -> u32;
    pub(super) fn js_free(context: Context, block: *mut c_void);

    pub(super) fn JS_NewStringLen(context: Context, text: *const u8, length: usize) -> Raw;
    pub(super) fn JS_ToCStringLen2(
        context: Context,
        length: &mut usize,
        value: Raw,
        cesu8: bool,
    ) -> *const u8;
    pub(super) fn JS_FreeCString(context: Context, text: *const u8);

    pub(super) fn JS_NewAtomLen(context: Context, text: *const u8, length: usize) -> Atom;
    pub(super) fn JS_ValueToAtom(context: Context, value: Raw) -> Atom;
    pub(super) fn JS_AtomToString(context: Context, atom: Atom) -> Raw;
    pub(super) fn JS_FreeAtom(context: Context, atom: Atom);

    pub(super) fn JS_NewObject(context: Context) -> Raw;
    pub(super) fn JS_NewArrayFrom(context: Context, count: c_int, values: *const Raw) -> Raw;
    pub(super) fn JS_DefinePropertyValue(
        context: Context,
        object: Raw,
        key: Atom,
        value: Raw,
        flags: c_int,
    ) -> c_int;
    pub(super) fn JS_GetProperty(context: Context, object: Raw, key: Atom) -> Raw;
    pub(super) fn JS_GetPropertyUint32(context: Context, object: Raw, index: u32) -> Raw;
    pub(super) fn JS_GetLength(context: Context, object: Raw, length: &mut i64) -> c_int;
    pub(super) fn JS_GetPrototype(context: Context, object: Raw) -> Raw;
    pub(super) fn JS_GetOwnPropertyNames(
        context: Context,
        table: &mut *mut PropertyEnum,
        count: &mut u32,
        object: Raw,
        flags: c_int,
    ) -> c_int;

    pub(super) fn JS_Eval(
        context: Context,
        source: *const c_char,
        length: usize,
        name: *const c_char,
        flags: c_int,
    ) -> Raw;
    pub(super) fn JS_EvalFunction(context: Context, script: Raw) -> Raw;
    pub(super) fn JS_WriteObject(
        context: Context,
        size: &mut usize,
        value: Raw,
        flags: c_int,
    ) -> *mut u8;
    pub(super) fn JS_ReadObject(
        context: Context,
        bytes: *const u8,
        size: usize,
        flags: c_int,
    ) -> Raw;
}
