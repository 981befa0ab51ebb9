//! Payloads on their way into and out of the engine.
//!
//! QuickJS parses and prints JSON a character at a time. So there, objects are built directly, and on
//! the way back they are compared with the original: only what a plugin changed is converted, and
//! the rest keeps its exact form, such as `1.0` or an integer past 2^53. The result is what
//! `JSON.stringify` would give, which is how V8 is asked.

mod budget;
mod build;
mod compare;
mod patch;

use deno_core::v8;
use hookhost_bus::{Failure, Limits, Object};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::budget::Budget;
use self::build::Builder;
use self::compare::Comparer;
pub(crate) use self::patch::FieldsPatch;
use super::json;
use super::state::Api;
use crate::quickjs::{self, Realm, Thrown};

type Local<'s> = v8::Local<'s, v8::Value>;

/// Why a conversion stopped.
pub(super) enum Unconvertible {
    /// A getter or `toJSON` threw or was terminated, or the heap is full. The exception is pending.
    Threw,
    Refused(Failure),
}

impl From<Failure> for Unconvertible {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

impl From<Thrown> for Unconvertible {
    fn from(_: Thrown) -> Self {
        Self::Threw
    }
}

pub(super) fn write<'s>(
    scope: &v8::PinScope<'s, '_>,
    limits: &Limits,
    value: &Value,
) -> Result<Local<'s>, Failure> {
    if !quickjs::IN_USE {
        return write_as_json(scope, limits, value);
    }
    built(scope, Builder::new(Realm::of(scope), limits).value(value))
}

#[inline]
pub(super) fn write_object<'s>(
    scope: &v8::PinScope<'s, '_>,
    limits: &Limits,
    object: &Object,
) -> Result<Local<'s>, Failure> {
    if !quickjs::IN_USE {
        return write_as_json(scope, limits, object);
    }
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

fn write_as_json<'s>(
    scope: &v8::PinScope<'s, '_>,
    limits: &Limits,
    value: &impl Serialize,
) -> Result<Local<'s>, Failure> {
    let text = v8::String::new(scope, &json::write(value, limits)?);
    text.and_then(|text| v8::json::parse(scope, text))
        .ok_or_else(no_room)
}

#[inline]
pub(super) fn write_text<'s>(
    scope: &v8::PinScope<'s, '_>,
    limits: &Limits,
    text: &str,
) -> Result<Local<'s>, Failure> {
    Budget::new(limits).spend(text.len())?;
    v8::String::new(scope, text)
        .map(Into::into)
        .ok_or_else(no_room)
}

/// Half of a surrogate pair becomes U+FFFD.
#[inline]
pub(super) fn read_text(
    scope: &v8::PinScope,
    limits: &Limits,
    text: v8::Local<v8::String>,
) -> Result<String, Failure> {
    // `to_rust_string_lossy` takes several more passes over the text on QuickJS.
    let length = text.utf8_length(scope);
    Budget::new(limits).spend(length)?;
    let mut bytes = vec![0; length];
    let written = text.write_utf8_v2(scope, &mut bytes, v8::WriteFlags::kReplaceInvalidUtf8, None);
    bytes.truncate(written);
    String::from_utf8(bytes).map_err(|error| Failure::Broken(error.to_string()))
}

/// What turns `old` into the object, or `None` if it is that already.
#[inline]
pub(super) fn changed_fields<'s>(
    scope: &v8::PinScope<'s, '_>,
    api: &Api,
    limits: &Limits,
    object: Local<'s>,
    old: &Object,
) -> Result<Option<FieldsPatch>, Unconvertible> {
    if !quickjs::IN_USE {
        let new: Option<Object> = read_as_json(scope, api, &mut Budget::new(limits), object)?;
        return Ok(new.map(|fields| FieldsPatch {
            added: fields.into_iter().collect(),
            ..FieldsPatch::default()
        }));
    }
    Comparer::new(scope, api, limits)?.changed_fields(&Realm::of(scope).value(&object), old)
}

/// Follows the engine's own rules. `None` stands for `undefined`, a function or a symbol.
fn read_as_json<'s, T: DeserializeOwned>(
    scope: &v8::PinScope<'s, '_>,
    api: &Api,
    budget: &mut Budget,
    value: Local<'s>,
) -> Result<Option<T>, Unconvertible> {
    let stringify = v8::Local::new(scope, &api.stringify);
    let text = stringify.call(scope, value, &[value]).ok_or(Thrown)?;
    let Ok(text) = text.try_cast() else {
        return Ok(None);
    };
    let text = read_text(scope, budget.limits, text)?;
    budget.spend(text.len())?;
    Ok(Some(json::read_part(&text, budget.levels, budget.limits)?))
}

#[cold]
fn no_room() -> Failure {
    Failure::Broken("the payload does not fit in the engine".into())
}
