//! Converts payloads through QuickJS's own API.

use deno_core::v8;
use hookhost_backend::quickjs::{self, Realm, Thrown};
use hookhost_bus::{Failure, Limits, Object};
use serde_json::Value;

use super::build::Builder;
use super::compare::Comparer;
use super::{FieldsPatch, Local, Unconvertible, no_room};
use crate::api::Api;

impl From<Thrown> for Unconvertible {
    fn from(_: Thrown) -> Self {
        Self::Threw
    }
}

pub(crate) fn write<'s>(
    scope: &v8::PinScope<'s, '_>,
    limits: &Limits,
    value: &Value,
) -> Result<Local<'s>, Failure> {
    built(scope, Builder::new(Realm::of(scope), limits).value(value))
}

#[inline]
pub(crate) fn write_object<'s>(
    scope: &v8::PinScope<'s, '_>,
    limits: &Limits,
    object: &Object,
) -> Result<Local<'s>, Failure> {
    built(scope, Builder::new(Realm::of(scope), limits).object(object))
}

#[inline]
fn built<'s>(
    scope: &v8::PinScope<'s, '_>,
    value: Result<quickjs::Value<'s>, Unconvertible>,
) -> Result<Local<'s>, Failure> {
    match value {
        Ok(value) => Ok(value.to_local(scope)),
        Err(Unconvertible::Refused(failure)) => Err(failure),
        Err(Unconvertible::Threw) => {
            Realm::of(scope).recover(Thrown);
            Err(no_room())
        }
    }
}

/// What turns `old` into the object, or `None` if it is that already.
#[inline]
pub(crate) fn changed_fields<'s>(
    scope: &v8::PinScope<'s, '_>,
    api: &Api,
    limits: &Limits,
    object: Local<'s>,
    old: &Object,
) -> Result<Option<FieldsPatch>, Unconvertible> {
    Comparer::new(scope, api, limits)?.changed_fields(&Realm::of(scope).value(&object), old)
}
