//! The declarations of `quickjs.h`, and the few facts that it leaves out.

use std::ffi::c_int;

pub(super) use super::bindings::*;

/// `v8x`'s own tag, for a handle to a context.
pub(super) const TAG_CONTEXT: c_int = 0x7632;
pub(super) const CLASS_OBJECT: JSClassID = 1;
pub(super) const CLASS_ARRAY: JSClassID = 2;

impl JSValue {
    /// The macro `JS_VALUE_GET_TAG`.
    #[inline]
    pub(super) fn tag(self) -> c_int {
        self.tag as c_int
    }
}
