//! Safe handles to QuickJS's values and property keys.
//!
//! Every call below is sound for the same reasons: a [`Realm`] is a live context for as long as its
//! scope, on this thread, and a [`Value`] or [`Key`] owns one reference in that context.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::{ptr, slice};

use deno_core::v8;
use smallvec::SmallVec;

use super::sys::{self, Raw};

/// An exception is pending: code threw or was terminated, or the heap is full.
pub(crate) struct Thrown;

/// The context of a scope.
#[derive(Clone, Copy)]
pub(crate) struct Realm<'s> {
    pub(super) context: sys::Context,
    scope: PhantomData<&'s ()>,
}

pub(crate) struct Value<'s> {
    pub(super) raw: Raw,
    realm: Realm<'s>,
}

/// A property's name. Equal names are one atom.
pub(crate) struct Key<'s> {
    pub(super) atom: sys::Atom,
    realm: Realm<'s>,
}

pub(crate) enum Kind {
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

fn behind<T>(handle: &T) -> Raw {
    const { assert!(!super::IN_USE || size_of::<Raw>() == 2 * size_of::<usize>()) };
    // SAFETY: callers pass what one of the backend's handles points to, which is a `JSValue`.
    unsafe { *ptr::from_ref(handle).cast::<Raw>() }
}

impl<'s> Realm<'s> {
    #[inline]
    pub(crate) fn of(scope: &v8::PinScope<'s, '_>) -> Self {
        let handle = behind::<v8::Context>(&scope.get_current_context());
        assert_eq!(handle.tag, sys::TAG_CONTEXT, "not the pinned backend");
        Self {
            context: ptr::with_exposed_provenance_mut(handle.payload as usize),
            scope: PhantomData,
        }
    }

    /// The `JSRuntime`.
    #[cfg(feature = "quickjs")]
    pub(crate) fn runtime(self) -> *mut std::ffi::c_void {
        // SAFETY: see the module.
        unsafe { sys::JS_GetRuntime(self.context) }
    }

    /// Takes over a reference that the engine has returned.
    #[inline]
    pub(super) fn own(self, raw: Raw) -> Result<Value<'s>, Thrown> {
        match raw.tag {
            sys::TAG_EXCEPTION => Err(Thrown),
            _ => Ok(Value { raw, realm: self }),
        }
    }

    #[inline]
    pub(crate) fn value(self, handle: &v8::Value) -> Value<'s> {
        // SAFETY: see the module.
        let raw = unsafe { sys::JS_DupValue(self.context, behind(handle)) };
        Value { raw, realm: self }
    }

    fn scalar(self, tag: i64, payload: u64) -> Value<'s> {
        let raw = Raw { payload, tag };
        Value { raw, realm: self }
    }

    pub(crate) fn null(self) -> Value<'s> {
        self.scalar(sys::TAG_NULL, 0)
    }

    pub(crate) fn boolean(self, flag: bool) -> Value<'s> {
        self.scalar(sys::TAG_BOOL, flag.into())
    }

    pub(crate) fn integer(self, number: i32) -> Value<'s> {
        self.scalar(sys::TAG_INT, number.cast_unsigned().into())
    }

    pub(crate) fn float(self, number: f64) -> Value<'s> {
        self.scalar(sys::TAG_FLOAT64, number.to_bits())
    }

    #[inline]
    pub(crate) fn text(self, text: &str) -> Result<Value<'s>, Thrown> {
        // SAFETY: see the module. The text is copied.
        self.own(unsafe { sys::JS_NewStringLen(self.context, text.as_ptr(), text.len()) })
    }

    #[inline]
    pub(crate) fn object(self) -> Result<Value<'s>, Thrown> {
        // SAFETY: see the module.
        self.own(unsafe { sys::JS_NewObject(self.context) })
    }

    pub(crate) fn array(self, items: Vec<Value<'s>>) -> Result<Value<'s>, Thrown> {
        let count = items.len().try_into().map_err(|_| Thrown)?;
        let items: Vec<Raw> = items.into_iter().map(Value::into_raw).collect();
        // SAFETY: see the module. This takes over the items' references, even if it fails.
        self.own(unsafe { sys::JS_NewArrayFrom(self.context, count, items.as_ptr()) })
    }

    #[inline]
    pub(crate) fn key(self, name: &str) -> Result<Key<'s>, Thrown> {
        // The quick way looks its bytes up as Latin-1, and reads the first of them.
        if !name.is_ascii() || name.is_empty() {
            return self.text(name)?.to_key();
        }
        // SAFETY: see the module. The text is copied.
        let atom = unsafe { sys::JS_NewAtomLen(self.context, name.as_ptr(), name.len()) };
        (atom != 0).then(|| Key { atom, realm: self }).ok_or(Thrown)
    }

    /// Drops the pending exception.
    pub(crate) fn recover(self, _: Thrown) {
        // SAFETY: see the module.
        drop(self.own(unsafe { sys::JS_GetException(self.context) }));
    }
}

impl<'s> Value<'s> {
    pub(super) fn into_raw(self) -> Raw {
        ManuallyDrop::new(self).raw
    }

    #[inline]
    pub(crate) fn to_local(&self, scope: &v8::PinScope<'s, '_>) -> v8::Local<'s, v8::Value> {
        // SAFETY: a `Local` is a pointer to a `JSValue`, and this one is only copied from.
        let handle = unsafe { std::mem::transmute::<&Raw, v8::Local<v8::Value>>(&self.raw) };
        v8::Local::new(scope, handle)
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        let Raw { payload, tag } = self.raw;
        match tag {
            sys::TAG_STRING | sys::TAG_STRING_ROPE => Kind::Text,
            sys::TAG_INT => Kind::Number((payload as i32).into()),
            sys::TAG_FLOAT64 => Kind::Number(f64::from_bits(payload)),
            sys::TAG_BOOL => Kind::Bool(payload as i32 != 0),
            sys::TAG_NULL => Kind::Null,
            sys::TAG_UNDEFINED => Kind::Undefined,
            // SAFETY: see the module.
            sys::TAG_OBJECT => match unsafe { sys::JS_GetClassID(self.raw) } {
                sys::CLASS_OBJECT => Kind::Object,
                sys::CLASS_ARRAY => Kind::Array,
                _ => Kind::Other,
            },
            _ => Kind::Other,
        }
    }

    /// Lends out a string as UTF-8, but for any half of a surrogate pair. ASCII is not copied.
    #[inline]
    pub(crate) fn with_bytes<R>(&self, read: impl FnOnce(&[u8]) -> R) -> Result<R, Thrown> {
        let (context, mut length) = (self.realm.context, 0);
        // SAFETY: see the module. The bytes stay until they are freed here.
        unsafe {
            let bytes = sys::JS_ToCStringLen2(context, &mut length, self.raw, false);
            if bytes.is_null() {
                return Err(Thrown);
            }
            let result = read(slice::from_raw_parts(bytes, length));
            sys::JS_FreeCString(context, bytes);
            Ok(result)
        }
    }

    /// Unlike an assignment, this makes `__proto__` a key like any other.
    #[inline]
    pub(crate) fn define(&self, key: &Key<'s>, value: Value<'s>) -> Result<(), Thrown> {
        let (context, flags) = (self.realm.context, sys::CONFIGURABLE_WRITABLE_ENUMERABLE);
        // SAFETY: see the module. This takes over the value's reference, even if it fails.
        let outcome = unsafe {
            sys::JS_DefinePropertyValue(context, self.raw, key.atom, value.into_raw(), flags)
        };
        (outcome >= 0).then_some(()).ok_or(Thrown)
    }

    #[inline]
    pub(crate) fn get(&self, key: &Key<'s>) -> Result<Self, Thrown> {
        // SAFETY: see the module.
        (self.realm).own(unsafe { sys::JS_GetProperty(self.realm.context, self.raw, key.atom) })
    }

    #[inline]
    pub(crate) fn item(&self, index: u32) -> Result<Self, Thrown> {
        // SAFETY: see the module.
        (self.realm).own(unsafe { sys::JS_GetPropertyUint32(self.realm.context, self.raw, index) })
    }

    pub(crate) fn length(&self) -> Result<u32, Thrown> {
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

    #[inline]
    pub(crate) fn has_prototype(&self, expected: &Self) -> Result<bool, Thrown> {
        let prototype = self.prototype()?;
        Ok(prototype.raw.tag == sys::TAG_OBJECT && prototype.raw.payload == expected.raw.payload)
    }

    /// A string or a symbol as a property's name.
    pub(crate) fn to_key(&self) -> Result<Key<'s>, Thrown> {
        let realm = self.realm;
        // SAFETY: see the module.
        let atom = unsafe { sys::JS_ValueToAtom(realm.context, self.raw) };
        (atom != 0).then(|| Key { atom, realm }).ok_or(Thrown)
    }

    /// What `Object.keys` gives.
    #[inline]
    pub(crate) fn keys(&self) -> Result<SmallVec<[Key<'s>; 8]>, Thrown> {
        let (realm, mut table, mut count) = (self.realm, ptr::null_mut(), 0);
        let flags = sys::ENUMERABLE_STRING_KEYS;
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
    #[inline]
    pub(crate) fn name(&self) -> Result<Value<'s>, Thrown> {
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
