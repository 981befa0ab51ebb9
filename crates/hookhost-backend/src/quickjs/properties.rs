//! An object's properties as QuickJS lays them out.
//!
//! Its API takes microseconds to read what can be compared here in a fraction of one, and has no way
//! to make a property configurable again. The layouts of an object and its shape are checked
//! against the API when an engine starts.

use std::ffi::c_void;
use std::slice;

use super::sys;
use super::value::{Key, Realm, Value};

const EXTENSIBLE: u8 = 1 << 1;
/// Among the bit fields of a [`Name`].
const CONFIGURABLE: u32 = sys::JS_PROP_CONFIGURABLE.cast_unsigned() << 26;

/// How a `JSObject` begins.
#[repr(C)]
struct Object {
    link: [usize; 2],
    flags: [u8; 2],
    class: u16,
    shape: *mut Shape,
    values: *const Slot,
}

/// A `JSShape`. A hash table follows it, and then the names.
#[repr(C)]
struct Shape {
    link: [usize; 2],
    is_hashed: u8,
    hash: u32,
    hash_mask: u32,
    capacity: u32,
    count: u32,
    deleted: u32,
    next: usize,
    prototype: Prototype,
}

/// The address of an object, or null.
type Prototype = *mut c_void;
/// A `JSShapeProperty`: bit fields, which hold the flags, and an atom.
type Name = [u32; 2];
/// A `JSProperty`: a value, or a getter and a setter.
type Slot = [u64; 2];

/// An object that something else keeps alive.
#[derive(Clone, Copy)]
struct Properties(*mut Object);

impl Properties {
    fn of(value: &Value<'_>) -> Option<Self> {
        Some(Self(value.address()?.cast()))
    }

    /// # Safety
    /// The object must be alive, and the engine must not run while the result is in use.
    unsafe fn parts<'a>(self) -> (&'a mut Object, Prototype, &'a mut [Name], &'a [Slot]) {
        // SAFETY: an object has a name and a slot for each of its shape's `count` properties.
        unsafe {
            let (shape, values) = ((*self.0).shape, (*self.0).values);
            let (count, buckets) = ((*shape).count as usize, (*shape).hash_mask as usize + 1);
            let names = shape.add(1).cast::<u32>().add(buckets).cast::<Name>();
            (
                &mut *self.0,
                (*shape).prototype,
                slice::from_raw_parts_mut(names, count),
                slice::from_raw_parts(values, count),
            )
        }
    }
}

/// Whether [`Object`] and [`Shape`] describe `value`, an object that is no proxy and has a prototype.
pub(super) fn has_expected_layout(value: &Value<'_>) -> bool {
    let (Some(Properties(object)), Ok(prototype)) = (Properties::of(value), value.prototype())
    else {
        return false;
    };
    // SAFETY: `value` keeps the object alive, and any object is longer than its class's end. The
    // shape follows the class. Its prototype, the last field, moves if any other does.
    unsafe {
        u32::from((*object).class) == sys::JS_GetClassID(value.raw)
            && Some((*(*object).shape).prototype) == prototype.address()
    }
}

/// Whether names, slots and flags are where they are looked for. `object` must be empty.
pub(super) fn has_expected_properties<'s>(
    realm: Realm<'s>,
    object: &Value<'s>,
    freeze: impl FnOnce(),
) -> bool {
    const NUMBER: f64 = 0.5;
    let (Ok(key), Some(properties)) = (realm.key("sample"), Properties::of(object)) else {
        return false;
    };
    let reads_back = |is_frozen: bool| {
        // SAFETY: `object` keeps it alive, and `has_expected_layout` has seen its shape.
        let (object, _, names, values) = unsafe { properties.parts() };
        let ([[bits, atom]], [[value, _]]) = (&*names, values) else {
            return false;
        };
        (*atom, *value) == (key.atom, NUMBER.to_bits())
            && (bits & CONFIGURABLE == 0) == is_frozen
            && (object.flags[0] & EXTENSIBLE == 0) == is_frozen
    };
    object.define(&key, realm.float(NUMBER)).is_ok() && reads_back(false) && {
        freeze();
        reads_back(true)
    }
}

/// What an object's prototype and some of its properties were, bit for bit.
pub(crate) struct Snapshot {
    object: Properties,
    prototype: Prototype,
    /// Where the properties start, or `None` if they are all that it had.
    start: Option<usize>,
    names: Vec<Name>,
    values: Vec<Slot>,
}

impl Snapshot {
    /// Of all properties, or of `only` one. `None` if there is no such object or property.
    ///
    /// # Safety
    /// The object must outlive every use of the result, which must be on this thread.
    pub(crate) unsafe fn take(value: &Value<'_>, only: Option<&Key<'_>>) -> Option<Self> {
        let object = Properties::of(value)?;
        // SAFETY: `value` keeps the object alive.
        let (_, prototype, names, values) = unsafe { object.parts() };
        let start = match only {
            Some(key) => Some(position(names, key)?),
            None => None,
        };
        let range = start.map_or(0..names.len(), |start| start..start + 1);
        Some(Self {
            object,
            prototype,
            start,
            names: names[range.clone()].to_vec(),
            values: values[range].to_vec(),
        })
    }

    /// Whether nothing has changed. It can be false although all is as it was.
    #[inline]
    pub(crate) fn holds(&self) -> bool {
        // SAFETY: see `take`.
        let (_, prototype, names, values) = unsafe { self.object.parts() };
        let range = self.start.map_or(0..names.len(), |start| start..start + 1);
        prototype == self.prototype
            && range.end <= names.len()
            && names[range.clone()].as_flattened() == self.names.as_flattened()
            && values[range].as_flattened() == self.values.as_flattened()
    }
}

/// An object's own property, if that is an integer. It neither allocates nor runs code.
///
/// # Safety
/// The value must be alive.
pub(super) unsafe fn own_integer(value: sys::JSValue, name: sys::JSAtom) -> Option<i32> {
    if value.tag() != sys::JS_TAG_OBJECT {
        return None;
    }
    // SAFETY: the tag says which field is set, and the caller holds the value.
    let (_, _, names, values) = unsafe { Properties(value.u.ptr.cast()).parts() };
    let [bits, tag] = values[names.iter().position(|[_, atom]| *atom == name)?];
    match tag as i32 {
        sys::JS_TAG_INT => Some(bits as i32),
        sys::JS_TAG_FLOAT64 => Some(f64::from_bits(bits) as i32),
        _ => None,
    }
}

impl Value<'_> {
    /// Makes an object extensible again, and its property `key` configurable.
    ///
    /// # Safety
    /// It must not be a property that the engine made non-configurable, such as an array's length.
    pub(crate) unsafe fn unlock(&self, key: &Key<'_>) {
        let Some(object) = Properties::of(self) else {
            return;
        };
        // SAFETY: `self` keeps the object alive.
        let (object, _, names, _) = unsafe { object.parts() };
        object.flags[0] |= EXTENSIBLE;
        if let Some(at) = position(names, key) {
            names[at][0] |= CONFIGURABLE;
        }
    }
}

fn position(names: &[Name], key: &Key<'_>) -> Option<usize> {
    names.iter().position(|[_, atom]| *atom == key.atom)
}
