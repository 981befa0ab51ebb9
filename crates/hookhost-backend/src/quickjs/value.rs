//! Safe handles to QuickJS's values and property keys.
//!
//! Every call below is sound for the same reasons: a [`Realm`] is a live context for as long as its
//! scope, on this thread, and a [`Value`] or [`Key`] owns one reference in that context.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::{ptr, slice};

use deno_core::v8;
use smallvec::SmallVec;

use super::sys::{self, JSValue, JSValueUnion};

/// An exception is pending: code threw or was terminated, or the heap is full.
pub struct Thrown;

/// The context of a scope.
#[derive(Clone, Copy)]
pub struct Realm<'s> {
    pub(super) context: *mut sys::JSContext,
    scope: PhantomData<&'s ()>,
}

/// Any JavaScript value.
pub struct Value<'s> {
    pub(super) raw: JSValue,
    realm: Realm<'s>,
}

/// A property's name. Equal names are one atom.
pub struct Key<'s> {
    pub(super) atom: sys::JSAtom,
    realm: Realm<'s>,
}

/// What a [`Value`] is.
#[expect(missing_docs, reason = "they are JavaScript's own")]
pub enum Kind {
    Text,
    Number(f64),
    Bool(bool),
    Null,
    Undefined,
    Array,
    /// Neither a proxy nor of a built-in class, though its prototype may be any.
    Object,
    Other,
}

#[inline]
pub(super) fn behind<T>(handle: &T) -> JSValue {
    // SAFETY: callers pass what one of `v8x`'s handles points to, which is a `JSValue`.
    unsafe { *ptr::from_ref(handle).cast::<JSValue>() }
}

/// With the rest zeroed, since a `Snapshot` compares whole words.
#[inline]
fn small(number: i32) -> JSValueUnion {
    let mut bits = JSValueUnion { float64: 0.0 };
    bits.int32 = number;
    bits
}

impl<'s> Realm<'s> {
    /// The context that `scope` has entered.
    #[inline]
    pub fn of(scope: &v8::PinScope<'s, '_>) -> Self {
        let handle = behind::<v8::Context>(&scope.get_current_context());
        Self {
            // SAFETY: such a handle holds a pointer, which `check_layouts` has seen.
            context: unsafe { handle.u.ptr }.cast(),
            scope: PhantomData,
        }
    }

    pub(super) fn runtime(self) -> *mut sys::JSRuntime {
        // SAFETY: see the module.
        unsafe { sys::JS_GetRuntime(self.context) }
    }

    /// Takes over a reference that the engine has returned.
    #[inline]
    pub(super) fn own(self, raw: JSValue) -> Result<Value<'s>, Thrown> {
        match raw.tag() {
            sys::JS_TAG_EXCEPTION => Err(Thrown),
            _ => Ok(Value { raw, realm: self }),
        }
    }

    /// The value behind a handle.
    #[inline]
    pub fn value(self, handle: &v8::Value) -> Value<'s> {
        // SAFETY: see the module.
        let raw = unsafe { sys::JS_DupValue(self.context, behind(handle)) };
        Value { raw, realm: self }
    }

    #[inline]
    fn scalar(self, tag: c_int, u: JSValueUnion) -> Value<'s> {
        let raw = JSValue { u, tag: tag.into() };
        Value { raw, realm: self }
    }

    /// `null`.
    #[inline]
    pub fn null(self) -> Value<'s> {
        self.scalar(sys::JS_TAG_NULL, small(0))
    }

    /// `true` or `false`.
    #[inline]
    pub fn boolean(self, flag: bool) -> Value<'s> {
        self.scalar(sys::JS_TAG_BOOL, small(flag.into()))
    }

    /// A number in the form that QuickJS computes with fastest.
    #[inline]
    pub fn integer(self, number: i32) -> Value<'s> {
        self.scalar(sys::JS_TAG_INT, small(number))
    }

    /// Any number.
    #[inline]
    pub fn float(self, number: f64) -> Value<'s> {
        self.scalar(sys::JS_TAG_FLOAT64, JSValueUnion { float64: number })
    }

    /// A copy of `text`.
    #[inline]
    pub fn text(self, text: &str) -> Result<Value<'s>, Thrown> {
        // SAFETY: see the module. The text is copied.
        self.own(unsafe { sys::JS_NewStringLen(self.context, text.as_ptr().cast(), text.len()) })
    }

    /// An empty object.
    #[inline]
    pub fn object(self) -> Result<Value<'s>, Thrown> {
        // SAFETY: see the module.
        self.own(unsafe { sys::JS_NewObject(self.context) })
    }

    /// An array of `items`.
    #[inline]
    pub fn array(self, items: Vec<Value<'s>>) -> Result<Value<'s>, Thrown> {
        let count = items.len().try_into().map_err(|_| Thrown)?;
        let items: Vec<JSValue> = items.into_iter().map(Value::into_raw).collect();
        // SAFETY: see the module. This takes over the items' references, even if it fails.
        self.own(unsafe { sys::JS_NewArrayFrom(self.context, count, items.as_ptr()) })
    }

    /// The key of this name.
    #[inline]
    pub fn key(self, name: &str) -> Result<Key<'s>, Thrown> {
        // The quick way looks its bytes up as Latin-1, and reads the first of them.
        if !name.is_ascii() || name.is_empty() {
            return self.text(name)?.to_key();
        }
        // SAFETY: see the module. The text is copied.
        let atom = unsafe { sys::JS_NewAtomLen(self.context, name.as_ptr().cast(), name.len()) };
        (atom != 0).then(|| Key { atom, realm: self }).ok_or(Thrown)
    }

    /// Takes over a reference to a key.
    pub(super) fn own_key(self, atom: sys::JSAtom) -> Key<'s> {
        Key { atom, realm: self }
    }

    /// Drops the pending exception.
    #[inline]
    pub fn recover(self, _: Thrown) {
        // SAFETY: see the module.
        drop(self.own(unsafe { sys::JS_GetException(self.context) }));
    }
}

impl<'s> Value<'s> {
    #[inline]
    pub(super) fn into_raw(self) -> JSValue {
        ManuallyDrop::new(self).raw
    }

    /// A handle for `deno_core`'s API.
    #[inline]
    pub fn to_local(&self, scope: &v8::PinScope<'s, '_>) -> v8::Local<'s, v8::Value> {
        // SAFETY: a `Local` is a pointer to a `JSValue`, and this one is only copied from.
        let handle = unsafe { std::mem::transmute::<&JSValue, v8::Local<v8::Value>>(&self.raw) };
        v8::Local::new(scope, handle)
    }

    /// Runs no JavaScript.
    #[inline]
    pub fn kind(&self) -> Kind {
        let bits = self.raw.u;
        match self.raw.tag() {
            sys::JS_TAG_STRING | sys::JS_TAG_STRING_ROPE => Kind::Text,
            // SAFETY: the tag says which field is set.
            sys::JS_TAG_INT => Kind::Number(unsafe { bits.int32 }.into()),
            // SAFETY: as above.
            sys::JS_TAG_FLOAT64 => Kind::Number(unsafe { bits.float64 }),
            // SAFETY: as above.
            sys::JS_TAG_BOOL => Kind::Bool(unsafe { bits.int32 } != 0),
            sys::JS_TAG_NULL => Kind::Null,
            sys::JS_TAG_UNDEFINED => Kind::Undefined,
            // SAFETY: see the module.
            sys::JS_TAG_OBJECT => match unsafe { sys::JS_GetClassID(self.raw) } {
                sys::CLASS_OBJECT => Kind::Object,
                sys::CLASS_ARRAY => Kind::Array,
                _ => Kind::Other,
            },
            _ => Kind::Other,
        }
    }

    /// Lends out a string as UTF-8, but for any half of a surrogate pair. ASCII is not copied.
    #[inline]
    pub fn with_bytes<R>(&self, read: impl FnOnce(&[u8]) -> R) -> Result<R, Thrown> {
        let (context, mut length) = (self.realm.context, 0);
        // SAFETY: see the module. The bytes stay until they are freed here.
        unsafe {
            let bytes = sys::JS_ToCStringLen2(context, &mut length, self.raw, false);
            if bytes.is_null() {
                return Err(Thrown);
            }
            let result = read(slice::from_raw_parts(bytes.cast(), length));
            sys::JS_FreeCString(context, bytes);
            Ok(result)
        }
    }

    /// Unlike an assignment, this makes `__proto__` a key like any other.
    #[inline]
    pub fn define(&self, key: &Key<'s>, value: Value<'s>) -> Result<(), Thrown> {
        let (context, flags) = (self.realm.context, sys::JS_PROP_C_W_E);
        // SAFETY: see the module. This takes over the value's reference, even if it fails.
        let outcome = unsafe {
            sys::JS_DefinePropertyValue(context, self.raw, key.atom, value.into_raw(), flags)
        };
        (outcome >= 0).then_some(()).ok_or(Thrown)
    }

    /// A property, which may run a getter.
    #[inline]
    pub fn get(&self, key: &Key<'s>) -> Result<Self, Thrown> {
        // SAFETY: see the module.
        (self.realm).own(unsafe { sys::JS_GetProperty(self.realm.context, self.raw, key.atom) })
    }

    /// An element, which may run a getter.
    #[inline]
    pub fn item(&self, index: u32) -> Result<Self, Thrown> {
        // SAFETY: see the module.
        (self.realm).own(unsafe { sys::JS_GetPropertyUint32(self.realm.context, self.raw, index) })
    }

    /// Its `length`.
    #[inline]
    pub fn length(&self) -> Result<u32, Thrown> {
        let mut length = 0;
        // SAFETY: see the module.
        let outcome = unsafe { sys::JS_GetLength(self.realm.context, self.raw, &mut length) };
        (outcome >= 0).then_some(length as u32).ok_or(Thrown)
    }

    #[inline]
    pub(super) fn prototype(&self) -> Result<Self, Thrown> {
        // SAFETY: see the module.
        let prototype = unsafe { sys::JS_GetPrototype(self.realm.context, self.raw) };
        self.realm.own(prototype)
    }

    /// Whether its prototype is this very object.
    #[inline]
    pub fn has_prototype(&self, expected: &Self) -> Result<bool, Thrown> {
        let prototype = self.prototype()?.address();
        Ok(prototype.is_some() && prototype == expected.address())
    }

    /// Where its `JSObject` is, if it is an object.
    #[inline]
    pub(super) fn address(&self) -> Option<*mut c_void> {
        match self.raw.tag() {
            // SAFETY: the tag says which field is set.
            sys::JS_TAG_OBJECT => Some(unsafe { self.raw.u.ptr }),
            _ => None,
        }
    }

    /// A string or a symbol as a property's name.
    #[inline]
    pub fn to_key(&self) -> Result<Key<'s>, Thrown> {
        let realm = self.realm;
        // SAFETY: see the module.
        let atom = unsafe { sys::JS_ValueToAtom(realm.context, self.raw) };
        (atom != 0).then(|| Key { atom, realm }).ok_or(Thrown)
    }

    /// What `Object.keys` gives.
    #[inline]
    pub fn keys(&self) -> Result<SmallVec<[Key<'s>; 8]>, Thrown> {
        let (realm, mut table, mut count) = (self.realm, ptr::null_mut(), 0);
        let flags = sys::JS_GPN_STRING_MASK | sys::JS_GPN_ENUM_ONLY;
        // SAFETY: see the module. The table is never null, and its atoms' references move out of it.
        unsafe {
            if sys::JS_GetOwnPropertyNames(realm.context, &mut table, &mut count, self.raw, flags)
                < 0
            {
                return Err(Thrown);
            }
            let atoms = slice::from_raw_parts(table, count as usize).iter();
            let keys = atoms.map(|entry| Key {
                atom: entry.atom,
                realm,
            });
            let keys = keys.collect();
            sys::js_free(realm.context, table.cast());
            Ok(keys)
        }
    }
}

impl Drop for Value<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: see the module.
        unsafe { sys::JS_FreeValue(self.realm.context, self.raw) };
    }
}

impl<'s> Key<'s> {
    /// The key as a string.
    #[inline]
    pub fn name(&self) -> Result<Value<'s>, Thrown> {
        // SAFETY: see the module.
        (self.realm).own(unsafe { sys::JS_AtomToString(self.realm.context, self.atom) })
    }
}

impl Drop for Key<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: see the module.
        unsafe { sys::JS_FreeAtom(self.realm.context, self.atom) };
    }
}
