//! Keeps a module's text out of `v8x`, which would hold three copies of it for ever.
//!
//! `v8x` is given a short stand-in, which ends in a hash of the text. When it has QuickJS compile
//! that, the text takes its place. It caches the bytecode by the stand-in, and so by the text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_char, c_int};
use std::rc::{Rc, Weak};
use std::slice;
use std::sync::OnceLock;

use deno_core::v8;
use xxhash_rust::xxh3::xxh3_128;

use super::offsets::OFFSETS;
use super::sys::{JSContext, JSValue};
use super::value::Realm;
use crate::error::LayoutError;

/// The `eval_internal` of a `JSContext`.
type Compiler = unsafe extern "C" fn(
    context: *mut JSContext,
    this: JSValue,
    text: *const c_char,
    length: usize,
    name: *const c_char,
    line: c_int,
    flags: c_int,
    scope: c_int,
) -> JSValue;

/// The end of a stand-in. It is a syntax error, so one whose text is gone cannot run or be cached.
type Tag = [u8; 33];

static ORIGINAL: OnceLock<Compiler> = OnceLock::new();

thread_local! {
    /// Each ends in the NUL that QuickJS needs.
    static TEXTS: RefCell<HashMap<Tag, Weak<String>>> = RefCell::default();
}

/// Can be compiled in place of a module's text, on this thread, until it is dropped.
pub struct StandIn {
    tag: Tag,
    text: Rc<String>,
}

impl StandIn {
    /// Takes the text of a module.
    pub fn new(mut text: String) -> Self {
        let mut tag = [0; _];
        tag.copy_from_slice(format!("@{:032x}", xxh3_128(text.as_bytes())).as_bytes());
        text.push('\0');
        let text = TEXTS.with_borrow_mut(|texts| {
            let known = texts.get(&tag).and_then(Weak::upgrade);
            let text = known.unwrap_or_else(|| Rc::new(text));
            texts.insert(tag, Rc::downgrade(&text));
            text
        });
        Self { tag, text }
    }

    /// What to give the engine. `outline` must show `v8x` the text's imports and top-level `await`.
    pub fn source(&self, outline: &str) -> String {
        // On a line of its own, in case the outline ends in a comment.
        [outline, "\n", &String::from_utf8_lossy(&self.tag)].concat()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        if Rc::strong_count(&self.text) == 1 {
            let _thread_is_ending = TEXTS.try_with(|texts| texts.borrow_mut().remove(&self.tag));
        }
    }
}

/// Has this engine compile texts in place of their stand-ins.
pub(crate) fn accept_stand_ins(scope: &v8::PinScope) -> Result<(), LayoutError> {
    let unknown = || LayoutError("the compiler of QuickJS");
    let at = OFFSETS.compiler.ok_or_else(unknown)?;
    // SAFETY: that is where it is in any context, and all contexts begin with the same one.
    unsafe {
        let words = Realm::of(scope).context.cast::<usize>();
        let field = words.add(at).cast::<Option<Compiler>>();
        let original = (*field).ok_or_else(unknown)?;
        ORIGINAL.get_or_init(|| original);
        *field = Some(compile);
    }
    Ok(())
}

unsafe extern "C" fn compile(
    context: *mut JSContext,
    this: JSValue,
    text: *const c_char,
    length: usize,
    name: *const c_char,
    line: c_int,
    flags: c_int,
    scope: c_int,
) -> JSValue {
    // SAFETY: QuickJS passes a text of that length.
    let given = unsafe { slice::from_raw_parts(text.cast::<u8>(), length) };
    let real = given
        .last_chunk()
        .and_then(|tag: &Tag| TEXTS.with_borrow(|texts| texts.get(tag)?.upgrade()));
    let (text, length) = match &real {
        Some(real) => (real.as_ptr().cast(), real.len() - 1),
        None => (text, length),
    };
    // SAFETY: the original was kept before this took its place, and `real` outlives the call.
    unsafe { ORIGINAL.wait()(context, this, text, length, name, line, flags, scope) }
}
