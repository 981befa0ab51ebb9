//! Compares what this crate takes for granted with what `v8x`'s API says, as an engine starts.

use deno_core::v8;

use super::properties::{has_expected_layout, has_expected_properties};
use super::sys;
use super::value::{Kind, Realm, behind};
use crate::error::LayoutError;
use crate::handles::lend;

pub(crate) fn check_layouts(scope: &v8::PinScope) -> Result<(), LayoutError> {
    let ensure = |holds: bool, what| holds.then_some(()).ok_or(LayoutError(what));
    let context = behind::<v8::Context>(&scope.get_current_context());
    ensure(context.tag() == sys::TAG_CONTEXT, "a context of v8x")?;

    let realm = Realm::of(scope);
    let number: v8::Local<v8::Value> = v8::Number::new(scope, 0.5).into();
    let is_number = |it: &v8::Value| matches!(realm.value(it).kind(), Kind::Number(0.5));
    ensure(is_number(&number), "a local handle of v8x")?;
    let global = v8::Global::new(scope, number);
    ensure(is_number(&lend(scope, &global)), "a global handle of v8x")?;

    let key = behind::<v8::Private>(&v8::Private::new(scope, None));
    ensure(key.tag() == sys::JS_TAG_SYMBOL, "a private key of v8x")?;

    let array = realm.value(&v8::Array::new(scope, 0));
    let handle = v8::Object::new(scope);
    let object = realm.value(&handle);
    let has_classes = matches!((array.kind(), object.kind()), (Kind::Array, Kind::Object));
    ensure(has_classes, "the list of QuickJS's classes")?;
    ensure(has_expected_layout(&array), "an object of QuickJS")?;
    let freeze = || _ = handle.set_integrity_level(scope, v8::IntegrityLevel::Frozen);
    let has_properties = has_expected_properties(realm, &object, freeze);
    ensure(has_properties, "a property of QuickJS")
}
