//! Converts payloads through JSON text, which V8 is quick at.

use deno_core::v8;
use hookhost_bus::{Failure, Limits, Object};
use serde::Serialize;

pub(crate) use self::write as write_object;
use super::json;
use super::{Budget, FieldsPatch, Local, Unconvertible, no_room, read_as_json};
use crate::api::Api;

pub(crate) fn write<'s>(
    scope: &v8::PinScope<'s, '_>,
    limits: &Limits,
    value: &impl Serialize,
) -> Result<Local<'s>, Failure> {
    let text = v8::String::new(scope, &json::write(value, limits)?);
    text.and_then(|text| v8::json::parse(scope, text))
        .ok_or_else(no_room)
}

/// A patch that replaces every field.
#[inline]
pub(crate) fn changed_fields<'s>(
    scope: &v8::PinScope<'s, '_>,
    api: &Api,
    limits: &Limits,
    object: Local<'s>,
    _old: &Object,
) -> Result<Option<FieldsPatch>, Unconvertible> {
    let new: Option<Object> = read_as_json(scope, api, &mut Budget::new(limits), object)?;
    Ok(new.map(|fields| FieldsPatch {
        added: fields.into_iter().collect(),
        ..FieldsPatch::default()
    }))
}
