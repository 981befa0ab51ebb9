//! Payloads on their way into and out of the engine.
//!
//! QuickJS parses and prints JSON a character at a time. So there, objects are built directly, and on
//! the way back they are compared with the original: only what a plugin changed is converted, and
//! the rest keeps its exact form, such as `1.0` or an integer past 2^53. The result is what
//! `JSON.stringify` would give, which is how V8 is asked.

#[cfg_attr(not(feature = "quickjs"), allow(dead_code))]
mod budget;
#[cfg(feature = "quickjs")]
mod build;
#[cfg(feature = "quickjs")]
mod compare;
#[cfg_attr(feature = "quickjs", path = "directly.rs")]
#[cfg_attr(not(feature = "quickjs"), path = "as_text.rs")]
mod convert;
pub(crate) mod json;
#[cfg_attr(not(feature = "quickjs"), allow(dead_code))]
mod patch;

use deno_core::v8;
use hookhost_bus::{Failure, Limits};
use serde::de::DeserializeOwned;

use self::budget::Budget;
pub(crate) use self::convert::{changed_fields, write, write_object};
pub(crate) use self::patch::FieldsPatch;
use crate::api::Api;

type Local<'s> = v8::Local<'s, v8::Value>;

/// Why a conversion stopped.
pub(crate) enum Unconvertible {
    /// A getter or `toJSON` threw or was terminated, or the heap is full. The exception is pending.
    Threw,
    Refused(Failure),
}

impl From<Failure> for Unconvertible {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

#[inline]
pub(crate) fn write_text<'s>(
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
pub(crate) fn read_text(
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

/// Follows the engine's own rules. `None` stands for `undefined`, a function or a symbol.
fn read_as_json<'s, T: DeserializeOwned>(
    scope: &v8::PinScope<'s, '_>,
    api: &Api,
    budget: &mut Budget,
    value: Local<'s>,
) -> Result<Option<T>, Unconvertible> {
    let stringify = v8::Local::new(scope, &api.stringify);
    let text = stringify
        .call(scope, value, &[value])
        .ok_or(Unconvertible::Threw)?;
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
