//! Lets go of what a module holds.
//!
//! QuickJS, `v8x` and `deno_core` each keep every module to the end, and a module keeps its code and
//! its top-level variables. So the record stays, and is emptied. Only references are dropped: whatever
//! else still refers to one of its functions or to its namespace finds that whole.

use std::ffi::{CString, c_int, c_void};
use std::mem::{ManuallyDrop, offset_of};
use std::{ptr, slice};

use deno_core::v8;

use super::stand_in::StandIn;
use super::sys::{self, JSAtom, JSValue, JSValueUnion};
use super::value::Realm;
use crate::error::LayoutError;

/// Values of `JSModuleStatus`.
const UNLINKED: u8 = 0;
const LINKED: u8 = 2;
const EVALUATED: u8 = 5;
/// A value of `JSExportTypeEnum`.
const LOCAL: u32 = 0;

const UNDEFINED: JSValue = JSValue {
    u: JSValueUnion { float64: 0.0 },
    tag: sys::JS_TAG_UNDEFINED as i64,
};

/// How a `JSModuleDef` begins.
#[repr(C)]
struct Module {
    name: JSAtom,
    link: Link,
    requests: Array<c_void>,
    exports: Array<Export>,
    star_exports: Array<c_void>,
    imports: Array<c_void>,
    namespace: JSValue,
    /// Its code, with a reference to each top-level variable once it is linked.
    function: JSValue,
    native_function: *const c_void,
    has_top_level_await: bool,
    is_resolved: bool,
    is_function_made: bool,
    status: u8,
    search_indices: [c_int; 2],
    search_previous: *const Self,
    async_importers: Array<c_void>,
    pending_imports: c_int,
    is_async: bool,
    async_order: i64,
    suspended: *const c_void,
    cycle_root: *const Self,
    promise: JSValue,
    resolvers: [JSValue; 2],
    has_failed: bool,
    error: JSValue,
    /// It stays, since a function finds its `import.meta` here.
    meta: JSValue,
}

#[repr(C)]
struct Link {
    previous: *mut Self,
    next: *mut Self,
}

#[repr(C)]
struct Array<T> {
    items: *mut T,
    count: c_int,
    capacity: c_int,
}

/// A `JSExportEntry`.
#[repr(C)]
struct Export {
    index: c_int,
    /// A `JSVarRef`, if the export is local and linked.
    variable: *mut c_void,
    kind: u32,
    local_name: JSAtom,
    name: JSAtom,
}

/// The head of an engine's ring of modules.
#[derive(Clone, Copy)]
pub(crate) struct ModuleList(*mut Link);

impl ModuleList {
    /// Runs a sample module, by way of a stand-in, and compares it with [`Module`].
    pub(crate) fn find(scope: &v8::PinScope) -> Result<Self, LayoutError> {
        Self::beside_a_sample(Realm::of(scope)).ok_or(LayoutError("a module of QuickJS"))
    }

    fn beside_a_sample(realm: Realm) -> Option<Self> {
        let stand_in = StandIn::new("export const sample = import.meta".into());
        let source = CString::new(stand_in.source("")).ok()?;
        let (context, key) = (realm.context, realm.key("sample").ok()?);
        let flags = sys::JS_EVAL_TYPE_MODULE | sys::JS_EVAL_FLAG_COMPILE_ONLY;
        // SAFETY: both texts end in a NUL. The context keeps the module, whose tag says which field
        // is set. No pointer in it is followed before the fields around that have read back.
        unsafe {
            let (text, length) = (source.as_ptr(), source.count_bytes());
            let compiled = sys::JS_Eval(context, text, length, c"sample".as_ptr(), flags);
            if compiled.tag() != sys::JS_TAG_MODULE {
                return None;
            }
            let promise = realm.own(sys::JS_EvalFunction(context, compiled)).ok()?;
            let place = compiled.u.ptr.cast::<Module>();
            let module = &*place;
            let reads_back = module.name == key.atom
                && (module.exports.count, module.status) == (1, EVALUATED)
                && module.cycle_root == place
                && Some(module.promise.u.ptr) == promise.address()
                && [module.function, module.meta].map(JSValue::tag) == [sys::JS_TAG_OBJECT; 2]
                && [module.namespace, module.error].map(JSValue::tag) == [UNDEFINED.tag(); 2]
                && matches!(*module.exports.items, Export { kind: LOCAL, name, variable, .. }
                    if name == key.atom && !variable.is_null())
                && ptr::eq((*module.link.next).previous, &module.link);
            // It is the latest, so the head follows it.
            reads_back.then_some(Self(module.link.next))
        }
    }
}

/// Empties the modules whose names are chosen. They must not be imported again, nor be imported by
/// one that may be: they would have no exports.
///
/// If one of them still awaits at its top level, all stay whole: its importer has yet to get its
/// exports, which may come from any of the others.
pub fn empty_modules(scope: &v8::PinScope, is_chosen: impl Fn(&str) -> bool) {
    let (realm, Some(&ModuleList(head))) = (Realm::of(scope), scope.get_slot()) else {
        return;
    };
    // SAFETY: `find` has seen the layout. No code runs here, so the ring stays as it is.
    unsafe {
        let mut chosen = Vec::new();
        let mut link = (*head).next;
        while link != head {
            let module = link.byte_sub(offset_of!(Module, link)).cast::<Module>();
            link = (*link).next;
            if !(*module).has_code() {
                continue;
            }
            let name = ManuallyDrop::new(realm.own_key((*module).name)).name();
            let is_named = |name: &[u8]| str::from_utf8(name).is_ok_and(&is_chosen);
            match name.and_then(|name| name.with_bytes(is_named)) {
                Ok(true) => chosen.push(module),
                Ok(false) => {}
                Err(thrown) => realm.recover(thrown),
            }
        }
        if !chosen.iter().all(|&module| (*module).is_at_rest()) {
            return;
        }
        complete_namespaces(realm, chosen.clone());
        for module in chosen {
            (*module).empty(realm);
        }
    }
}

/// QuickJS makes the namespace for an `export * as` when that is first read, which must not be after
/// its module is emptied. Each one that is made may have more of them.
///
/// # Safety
/// They must be modules of `realm`.
unsafe fn complete_namespaces(realm: Realm, mut modules: Vec<*mut Module>) {
    // SAFETY: each module holds its namespace. The imports of one that is linked are linked too, and
    // reading its exports runs no code.
    unsafe {
        let is_ready = |&module: &*mut Module| {
            (*module).status != UNLINKED && (*module).namespace.tag() == sys::JS_TAG_OBJECT
        };
        while let Some(at) = modules.iter().position(is_ready) {
            let namespace = (*modules.swap_remove(at)).namespace;
            let read_all = realm.own(namespace).and_then(|namespace| {
                let namespace = ManuallyDrop::new(namespace);
                (namespace.keys()?.iter()).try_for_each(|key| namespace.get(key).map(drop))
            });
            // A module that did not reach its end has exports that cannot be read.
            read_all.unwrap_or_else(|thrown| realm.recover(thrown));
        }
    }
}

impl Module {
    fn has_code(&self) -> bool {
        self.native_function.is_null() && self.function.tag() != UNDEFINED.tag()
    }

    fn is_at_rest(&self) -> bool {
        matches!(self.status, UNLINKED | LINKED | EVALUATED)
    }

    /// # Safety
    /// It must be a module of `realm` that has code and is at rest.
    unsafe fn empty(&mut self, realm: Realm) {
        // SAFETY: the module owns the exports, and it forgets them.
        unsafe { self.drop_exports(realm) };
        let release = |value: &mut JSValue| drop(realm.own(std::mem::replace(value, UNDEFINED)));
        let code = [&mut self.function, &mut self.namespace];
        // An error holds the functions of its stack trace.
        let outcome = [&mut self.error, &mut self.promise];
        let held = code.into_iter().chain(outcome).chain(&mut self.resolvers);
        held.for_each(release);
        if self.status != EVALUATED {
            // It never ran. As one that has failed, it never will.
            (self.is_resolved, self.is_function_made) = (true, true);
            (self.status, self.has_failed) = (EVALUATED, true);
            self.cycle_root = self;
        }
    }

    /// # Safety
    /// It must be a module of `realm` that still has its function.
    unsafe fn drop_exports(&mut self, realm: Realm) {
        self.star_exports.count = 0;
        let Array { items, count, .. } = self.exports;
        if items.is_null() {
            return;
        }
        // SAFETY: QuickJS has no public way to release a variable. But all references are counted
        // alike, and this is not the last one, since the function has another.
        unsafe {
            for export in slice::from_raw_parts(items, count as usize) {
                drop([export.local_name, export.name].map(|atom| realm.own_key(atom)));
                if export.kind == LOCAL && !export.variable.is_null() {
                    let (ptr, tag) = (export.variable, sys::JS_TAG_OBJECT.into());
                    let u = JSValueUnion { ptr };
                    sys::JS_FreeValue(realm.context, JSValue { u, tag });
                }
            }
            sys::js_free(realm.context, items.cast());
        }
        self.exports = Array {
            items: ptr::null_mut(),
            count: 0,
            capacity: 0,
        };
    }
}
