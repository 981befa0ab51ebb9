//! Notices, in a fraction of a microsecond, that code has changed the language's built-ins.
//!
//! Only QuickJS has a quick way to tell. On V8, JavaScript has to compare them itself.

#[cfg(feature = "quickjs")]
use std::cell::RefCell;
#[cfg(feature = "quickjs")]
use std::rc::Rc;

use deno_core::{op2, v8};

#[cfg(feature = "quickjs")]
use crate::quickjs::{Realm, Snapshot};

/// The built-ins of one engine, as `op_hookhost_watch_built_ins` last saw them.
#[derive(Default)]
pub struct BuiltIns {
    #[cfg(feature = "quickjs")]
    snapshots: RefCell<Vec<Snapshot>>,
}

#[cfg(feature = "quickjs")]
impl BuiltIns {
    /// It can be true although all is as it was.
    pub fn have_changed(&self) -> bool {
        !self.snapshots.borrow().iter().all(Snapshot::holds)
    }

    /// The objects are about to be freed.
    pub(crate) fn forget(&self) {
        self.snapshots.take();
    }

    fn may_have_changed(scope: &v8::PinScope) -> bool {
        (scope.get_slot::<Rc<Self>>()).is_some_and(|built_ins| built_ins.have_changed())
    }

    fn watch(scope: &v8::PinScope, objects: v8::Local<v8::Array>, names: v8::Local<v8::Array>) {
        let Some(built_ins) = scope.get_slot::<Rc<Self>>() else {
            return;
        };
        let realm = Realm::of(scope);
        let items = |list: v8::Local<v8::Array>| {
            let (length, list) = (list.length(), realm.value(&list));
            (0..length).flat_map(move |index| list.item(index))
        };
        let global = realm.value(&scope.get_current_context().global(scope));
        // SAFETY: the module that passes these objects holds them for as long as the engine runs,
        // and the snapshots are forgotten before it ends.
        let take = |object: &_, only: Option<&_>| unsafe { Snapshot::take(object, only) };
        let whole = items(objects).filter_map(|object| take(&object, None));
        let globals = items(names).filter_map(|name| take(&global, Some(&name.to_key().ok()?)));
        built_ins.snapshots.replace(whole.chain(globals).collect());
    }

    fn unlock(scope: &v8::PinScope, object: v8::Local<v8::Value>, key: v8::Local<v8::Value>) {
        let realm = Realm::of(scope);
        match realm.value(&key).to_key() {
            // SAFETY: only properties that were configurable or absent at the start are restored.
            Ok(key) => unsafe { realm.value(&object).unlock(&key) },
            Err(thrown) => realm.recover(thrown),
        }
    }
}

#[cfg(not(feature = "quickjs"))]
impl BuiltIns {
    /// No change is noticed from Rust.
    pub fn have_changed(&self) -> bool {
        false
    }

    fn may_have_changed(_: &v8::PinScope) -> bool {
        true
    }

    fn watch(_: &v8::PinScope, _: v8::Local<v8::Array>, _: v8::Local<v8::Array>) {}

    fn unlock(_: &v8::PinScope, _: v8::Local<v8::Value>, _: v8::Local<v8::Value>) {}
}

/// Takes `objects`, and the global object's properties of these `names`, to be as they should.
#[op2(fast)]
pub(crate) fn op_hookhost_watch_built_ins(
    scope: &mut v8::PinScope,
    objects: v8::Local<v8::Array>,
    names: v8::Local<v8::Array>,
) {
    BuiltIns::watch(scope, objects, names);
}

#[op2(fast)]
pub(crate) fn op_hookhost_have_built_ins_changed(scope: &mut v8::PinScope) -> bool {
    BuiltIns::may_have_changed(scope)
}

/// Lifts what `Object.freeze` or a non-configurable property has done to a built-in.
#[op2(fast)]
pub(crate) fn op_hookhost_unlock_built_in(
    scope: &mut v8::PinScope,
    object: v8::Local<v8::Value>,
    key: v8::Local<v8::Value>,
) {
    BuiltIns::unlock(scope, object, key);
}
