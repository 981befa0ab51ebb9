//! Payloads on their way into and out of the engine, as values rather than text.
//!
//! QuickJS parses and prints JSON a character at a time, and handing a string to Rust is slower
//! still. So objects are built directly, and on the way back they are compared with the original:
//! only what a plugin changed is converted, and the rest keeps its exact form, such as `1.0` or an
//! integer past 2^53. The result is what `JSON.stringify` would give.

use deno_core::v8;
use hookhost_bus::script::Failure;
use hookhost_bus::{Limits, Object};
use serde_json::Value;

use super::json;
use super::state::Api;

type Local<'s> = v8::Local<'s, v8::Value>;

/// What is left of the payload limits. Sizes are those of compact JSON, less its escapes.
pub(super) struct Budget<'a> {
    limits: &'a Limits,
    bytes: usize,
    levels: usize,
}

impl<'a> Budget<'a> {
    #[inline]
    pub(super) fn new(limits: &'a Limits) -> Self {
        Self {
            limits,
            bytes: limits.max_payload,
            levels: limits.max_depth,
        }
    }

    /// Charges for some bytes and the punctuation around them.
    #[inline]
    fn spend(&mut self, bytes: usize) -> Result<(), Failure> {
        self.bytes = self
            .bytes
            .checked_sub(bytes + 2)
            .ok_or_else(|| json::too_large(self.limits))?;
        Ok(())
    }

    #[inline]
    fn descend(&mut self) -> Result<(), Failure> {
        self.levels = self
            .levels
            .checked_sub(1)
            .ok_or_else(|| json::too_deep(self.limits))?;
        self.spend(0)
    }

    pub(super) fn write<'s>(
        &mut self,
        scope: &v8::PinScope<'s, '_>,
        value: &Value,
    ) -> Result<Local<'s>, Failure> {
        let scalar = match value {
            Value::String(text) => return self.write_text(scope, text).map(Into::into),
            Value::Object(object) => return self.write_object(scope, object),
            Value::Array(items) => {
                self.descend()?;
                let items = items
                    .iter()
                    .map(|item| self.write(scope, item))
                    .collect::<Result<Vec<_>, _>>()?;
                self.levels += 1;
                return Ok(v8::Array::new_with_elements(scope, &items).into());
            }
            Value::Null => v8::null(scope).into(),
            Value::Bool(flag) => v8::Boolean::new(scope, *flag).into(),
            Value::Number(number) => match number
                .as_i64()
                .and_then(|number| i32::try_from(number).ok())
            {
                Some(small) => v8::Integer::new(scope, small).into(),
                None => v8::Number::new(scope, number.as_f64().unwrap_or_default()).into(),
            },
        };
        self.spend(0).map(|()| scalar)
    }

    pub(super) fn write_object<'s>(
        &mut self,
        scope: &v8::PinScope<'s, '_>,
        fields: &Object,
    ) -> Result<Local<'s>, Failure> {
        self.descend()?;
        let object = v8::Object::new(scope);
        for (key, value) in fields {
            let (key, value) = (self.write_text(scope, key)?, self.write(scope, value)?);
            // Unlike an assignment, this makes `__proto__` a key like any other.
            object
                .create_data_property(scope, key.into(), value)
                .ok_or_else(no_room)?;
        }
        self.levels += 1;
        Ok(object.into())
    }

    #[inline]
    pub(super) fn write_text<'s>(
        &mut self,
        scope: &v8::PinScope<'s, '_>,
        text: &str,
    ) -> Result<v8::Local<'s, v8::String>, Failure> {
        self.spend(text.len())?;
        v8::String::new(scope, text).ok_or_else(no_room)
    }

    /// Half of a surrogate pair becomes U+FFFD.
    #[inline]
    pub(super) fn read_text(
        &mut self,
        scope: &v8::PinScope,
        text: v8::Local<v8::String>,
    ) -> Result<String, Failure> {
        // `to_rust_string_lossy` takes several more passes over the text on this backend.
        let length = text.utf8_length(scope);
        self.spend(length)?;
        let mut bytes = vec![0; length];
        let written =
            text.write_utf8_v2(scope, &mut bytes, v8::WriteFlags::kReplaceInvalidUtf8, None);
        bytes.truncate(written);
        String::from_utf8(bytes).map_err(|error| Failure::Broken(error.to_string()))
    }
}

/// What a JavaScript value is, next to the JSON that stood in its place.
enum Read {
    Same,
    Changed(Value),
    /// `undefined`, a function or a symbol.
    Absent,
}

/// Why reading stopped.
pub(super) enum Unreadable {
    /// A getter or `toJSON` threw, or was terminated. The exception is pending.
    Threw,
    Refused(Failure),
}

impl From<Failure> for Unreadable {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

pub(super) struct Reader<'a, 's> {
    budget: Budget<'a>,
    keys: v8::Local<'s, v8::Function>,
    api: &'a Api,
    plain_prototype: Local<'s>,
    to_json: Local<'s>,
}

impl<'a, 's> Reader<'a, 's> {
    pub(super) fn new(scope: &v8::PinScope<'s, '_>, api: &'a Api, limits: &'a Limits) -> Self {
        Self {
            budget: Budget::new(limits),
            keys: v8::Local::new(scope, &api.keys),
            api,
            plain_prototype: v8::Local::new(scope, &api.plain_prototype),
            to_json: v8::Local::new(scope, &api.to_json),
        }
    }

    /// The object's fields, or `None` if they are still those of `old`.
    pub(super) fn changed_fields(
        &mut self,
        scope: &v8::PinScope<'s, '_>,
        object: v8::Local<'s, v8::Object>,
        old: &Object,
    ) -> Result<Option<Object>, Unreadable> {
        self.budget.descend()?;
        let keys = self.keys.call(scope, object.into(), &[object.into()]);
        let keys = keys
            .and_then(|keys| keys.try_cast::<v8::Array>().ok())
            .ok_or(Unreadable::Threw)?;
        let count = keys.length();
        // Nothing is built while the fields are the old ones in the old order.
        let (mut unchanged, mut changed) = (0, None::<Object>);
        let mut in_order = old.iter();
        for index in 0..count {
            let key = keys
                .get_index(scope, index)
                .and_then(|key| key.try_cast::<v8::String>().ok());
            let key = key.ok_or(Unreadable::Threw)?;
            let value = object.get(scope, key.into()).ok_or(Unreadable::Threw)?;
            let expected = match in_order.next() {
                Some((name, before)) if self.is_text(scope, key, name)? => Some((name, before)),
                _ => None,
            };
            let moved = expected
                .is_none()
                .then(|| self.budget.read_text(scope, key))
                .transpose()?;
            let before = expected
                .map(|(_, before)| before)
                .or_else(|| old.get(moved.as_ref()?));
            let read = self.read(scope, value, before)?;
            if changed.is_none() && expected.is_some() && matches!(read, Read::Same) {
                unchanged += 1;
                continue;
            }
            let fields =
                changed.get_or_insert_with(|| first_fields(old, unchanged, count as usize));
            let value = match read {
                Read::Same => before.cloned(),
                Read::Changed(value) => Some(value),
                Read::Absent => None,
            };
            if let Some((name, value)) = moved.or_else(|| Some(expected?.0.clone())).zip(value) {
                fields.insert(name, value);
            }
        }
        self.budget.levels += 1;
        Ok(changed
            .or_else(|| (unchanged < old.len()).then(|| first_fields(old, unchanged, unchanged))))
    }

    fn changed_items(
        &mut self,
        scope: &v8::PinScope<'s, '_>,
        array: v8::Local<'s, v8::Array>,
        old: &[Value],
    ) -> Result<Option<Vec<Value>>, Unreadable> {
        self.budget.descend()?;
        let count = array.length() as usize;
        if count.saturating_mul(2) > self.budget.bytes {
            return Err(json::too_large(self.budget.limits).into());
        }
        let mut changed = None::<Vec<Value>>;
        for index in 0..count {
            let item = array
                .get_index(scope, index as u32)
                .ok_or(Unreadable::Threw)?;
            let item = match self.read(scope, item, old.get(index))? {
                Read::Same if changed.is_none() => continue,
                Read::Same => old[index].clone(),
                Read::Changed(item) => item,
                Read::Absent => Value::Null,
            };
            changed
                .get_or_insert_with(|| old[..index].to_vec())
                .push(item);
        }
        self.budget.levels += 1;
        Ok(changed.or_else(|| (count < old.len()).then(|| old[..count].to_vec())))
    }

    /// Gives [`Read::Same`] only if there is an `old` value.
    fn read(
        &mut self,
        scope: &v8::PinScope<'s, '_>,
        value: Local<'s>,
        old: Option<&Value>,
    ) -> Result<Read, Unreadable> {
        if let Ok(text) = value.try_cast::<v8::String>() {
            return Ok(match old {
                Some(Value::String(old)) if self.is_text(scope, text, old)? => Read::Same,
                _ => Read::Changed(self.budget.read_text(scope, text)?.into()),
            });
        }
        let or_same = |changed: Option<Value>, was_alike: bool, empty: Value| match changed {
            None if was_alike => Read::Same,
            changed => Read::Changed(changed.unwrap_or(empty)),
        };
        if let Ok(array) = value.try_cast::<v8::Array>() {
            let old = old.and_then(Value::as_array);
            let changed = self.changed_items(scope, array, old.map_or(&[], Vec::as_slice))?;
            return Ok(or_same(
                changed.map(Value::Array),
                old.is_some(),
                Value::Array(Vec::new()),
            ));
        }
        if let Some(object) = self.as_plain_object(scope, value)? {
            return Ok(match old {
                Some(Value::Object(old)) => or_same(
                    self.changed_fields(scope, object, old)?.map(Value::Object),
                    true,
                    Value::Null,
                ),
                _ => Read::Changed(
                    self.changed_fields(scope, object, &Object::new())?
                        .unwrap_or_default()
                        .into(),
                ),
            });
        }
        self.budget.spend(0)?;
        let new = if let Ok(number) = value.try_cast::<v8::Number>() {
            if old.and_then(Value::as_f64) == Some(number.value()) {
                return Ok(Read::Same);
            }
            json_number(number.value())
        } else if value.is_boolean() {
            value.is_true().into()
        } else if value.is_null() {
            Value::Null
        } else if value.is_undefined() {
            return Ok(Read::Absent);
        } else {
            let Some(stringified) = self.stringified(scope, value)? else {
                return Ok(Read::Absent);
            };
            stringified
        };
        Ok(if old == Some(&new) {
            Read::Same
        } else {
            Read::Changed(new)
        })
    }

    /// An object whose JSON is just its fields.
    fn as_plain_object(
        &self,
        scope: &v8::PinScope<'s, '_>,
        value: Local<'s>,
    ) -> Result<Option<v8::Local<'s, v8::Object>>, Unreadable> {
        let Some(object) = value
            .try_cast::<v8::Object>()
            .ok()
            .filter(|object| !object.is_proxy())
        else {
            return Ok(None);
        };
        if !object
            .get_prototype(scope)
            .is_some_and(|prototype| prototype.strict_equals(self.plain_prototype))
        {
            return Ok(None);
        }
        let to_json = object.get(scope, self.to_json).ok_or(Unreadable::Threw)?;
        Ok(to_json.is_undefined().then_some(object))
    }

    /// Dates, class instances and the like follow the engine's own rules.
    #[cold]
    fn stringified(
        &mut self,
        scope: &v8::PinScope<'s, '_>,
        value: Local<'s>,
    ) -> Result<Option<Value>, Unreadable> {
        let stringify = v8::Local::new(scope, &self.api.stringify);
        let text = stringify
            .call(scope, value, &[value])
            .ok_or(Unreadable::Threw)?;
        let Ok(text) = text.try_cast::<v8::String>() else {
            return Ok(None);
        };
        Ok(Some(json::read(
            &self.budget.read_text(scope, text)?,
            self.budget.limits,
        )?))
    }

    /// Handing text to the engine and comparing there is several times faster than the reverse.
    #[inline]
    fn is_text(
        &mut self,
        scope: &v8::PinScope<'s, '_>,
        text: v8::Local<'s, v8::String>,
        old: &str,
    ) -> Result<bool, Failure> {
        let is_same = v8::String::new(scope, old)
            .ok_or_else(no_room)?
            .strict_equals(text.into());
        if is_same {
            self.budget.spend(old.len())?;
        }
        Ok(is_same)
    }
}

fn first_fields(old: &Object, count: usize, capacity: usize) -> Object {
    let mut fields = Object::with_capacity(capacity);
    fields.extend(
        old.iter()
            .take(count)
            .map(|(key, value)| (key.clone(), value.clone())),
    );
    fields
}

/// A whole number has no fraction in JSON, and one that is not finite is `null`.
fn json_number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < i64::MAX as f64 {
        (number as i64).into()
    } else {
        number.into()
    }
}

#[cold]
fn no_room() -> Failure {
    Failure::Broken("the payload does not fit in the engine".into())
}
