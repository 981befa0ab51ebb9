//! Compares QuickJS values with the JSON they were built from, and converts what differs.

use deno_core::v8;
use hookhost_backend::lend;
use hookhost_backend::quickjs::{Key, Kind, Realm, Thrown, Value};
use hookhost_bus::{Failure, Limits, Object};
use serde_json::{Number, Value as Json};

use super::patch::{Change, FieldsPatch, Patch};
use super::{Budget, Unconvertible, read_as_json};
use crate::api::Api;

/// What a JavaScript value is, next to the JSON that stood in its place.
enum Read {
    Same,
    Changed(Change),
    /// `undefined`, a function or a symbol.
    Absent,
}

pub(super) struct Comparer<'a, 's, 'i> {
    scope: &'a v8::PinScope<'s, 'i>,
    api: &'a Api,
    budget: Budget<'a>,
    plain_prototype: Value<'s>,
    to_json: Key<'s>,
}

impl<'a, 's, 'i> Comparer<'a, 's, 'i> {
    #[inline]
    pub(super) fn new(
        scope: &'a v8::PinScope<'s, 'i>,
        api: &'a Api,
        limits: &'a Limits,
    ) -> Result<Self, Thrown> {
        let realm = Realm::of(scope);
        Ok(Self {
            scope,
            api,
            budget: Budget::new(limits),
            plain_prototype: realm.value(&lend(scope, &api.plain_prototype)),
            to_json: realm.key("toJSON")?,
        })
    }

    /// What turns `old` into the object, or `None` if it is that already.
    pub(super) fn changed_fields(
        &mut self,
        object: &Value<'s>,
        old: &Object,
    ) -> Result<Option<FieldsPatch>, Unconvertible> {
        self.budget.descend()?;
        let mut patch = FieldsPatch::default();
        let mut in_order = old.iter();
        for (position, key) in object.keys()?.iter().enumerate() {
            let expected = in_order.next();
            let moved = self.changed_text(&key.name()?, expected.map(|(name, _)| name.as_str()))?;
            let (name, before) = match (&moved, expected) {
                (Some(name), _) => (name, old.get(name)),
                (None, Some((name, before))) => (name, Some(before)),
                (None, None) => continue,
            };
            let stays = moved.is_none() && patch.kept == position;
            match self.read(&object.get(key)?, before)? {
                Read::Absent => continue,
                Read::Same if stays => {}
                Read::Changed(change) if stays => patch.changes.push((position, change)),
                Read::Same => (patch.added).extend(before.map(|it| (name.clone(), it.clone()))),
                Read::Changed(change) => {
                    (patch.added).push((name.clone(), change.applied_to(before)))
                }
            }
            patch.kept += usize::from(stays);
        }
        self.budget.ascend();
        Ok(patch.if_it_changes(old.len()))
    }

    fn changed_items(
        &mut self,
        array: &Value<'s>,
        old: &[Json],
    ) -> Result<Option<Patch<Json>>, Unconvertible> {
        self.budget.descend()?;
        let count = array.length()? as usize;
        let mut patch = Patch {
            kept: count.min(old.len()),
            ..Patch::default()
        };
        self.budget.expect_new_items(count - patch.kept)?;
        for position in 0..count {
            let change = match self.read(&array.item(position as u32)?, old.get(position))? {
                Read::Same => continue,
                Read::Changed(change) => change,
                Read::Absent => {
                    self.budget.spend_scalar(&Json::Null)?;
                    Change::Set(Json::Null)
                }
            };
            if position < patch.kept {
                patch.changes.push((position, change));
            } else {
                patch.added.push(change.applied_to(None));
            }
        }
        self.budget.ascend();
        Ok(patch.if_it_changes(old.len()))
    }

    #[inline]
    fn changed_text(
        &mut self,
        text: &Value<'s>,
        old: Option<&str>,
    ) -> Result<Option<String>, Unconvertible> {
        text.with_bytes(|bytes| {
            self.budget.spend(bytes.len())?;
            Ok((old.map(str::as_bytes) != Some(bytes)).then(|| without_surrogates(bytes)))
        })?
    }

    /// Gives [`Read::Same`] only if there is an `old` value.
    fn read(&mut self, value: &Value<'s>, old: Option<&Json>) -> Result<Read, Unconvertible> {
        let changed = match (value.kind(), old) {
            (Kind::Text, _) => {
                let old = old.and_then(Json::as_str);
                let text = self.changed_text(value, old)?;
                text.map(|text| Change::Set(text.into()))
            }
            (Kind::Array, _) if !self.has_to_json(value)? => match old {
                Some(Json::Array(old)) => self.changed_items(value, old)?.map(Change::Items),
                _ => Some(Change::Items(
                    self.changed_items(value, &[])?.unwrap_or_default(),
                )),
            },
            (Kind::Object, _) if self.is_plain(value)? => match old {
                Some(Json::Object(old)) => self.changed_fields(value, old)?.map(Change::Fields),
                _ => {
                    let fields = self.changed_fields(value, &Object::new())?;
                    Some(Change::Fields(fields.unwrap_or_default()))
                }
            },
            (Kind::Number(new), Some(old)) if old.as_f64() == Some(new) => {
                self.budget.spend_scalar(old)?;
                None
            }
            (Kind::Number(new), _) => self.changed_scalar(json_number(new), old)?,
            (Kind::Bool(flag), _) => self.changed_scalar(flag.into(), old)?,
            (Kind::Null, _) => self.changed_scalar(Json::Null, old)?,
            (Kind::Undefined, _) => return Ok(Read::Absent),
            // Dates, class instances and the like. They count as changed, since `==` ignores order.
            _ => {
                let value = value.to_local(self.scope);
                let new = read_as_json(self.scope, self.api, &mut self.budget, value)?;
                return Ok(new.map(Change::Set).map_or(Read::Absent, Read::Changed));
            }
        };
        Ok(changed.map_or(Read::Same, Read::Changed))
    }

    fn changed_scalar(&mut self, new: Json, old: Option<&Json>) -> Result<Option<Change>, Failure> {
        self.budget.spend_scalar(&new)?;
        Ok((old != Some(&new)).then_some(Change::Set(new)))
    }

    /// Whether its JSON is just its fields.
    fn is_plain(&self, object: &Value<'s>) -> Result<bool, Thrown> {
        Ok(object.has_prototype(&self.plain_prototype)? && !self.has_to_json(object)?)
    }

    fn has_to_json(&self, object: &Value<'s>) -> Result<bool, Thrown> {
        let to_json = object.get(&self.to_json)?;
        Ok(!matches!(to_json.kind(), Kind::Undefined))
    }
}

/// Half of a surrogate pair arrives as three invalid bytes, and becomes one U+FFFD.
fn without_surrogates(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.to_owned();
    }
    let mark = |invalid: &[u8]| if invalid == [0xED] { "\u{fffd}" } else { "" };
    let chunks = bytes.utf8_chunks();
    chunks
        .flat_map(|chunk| [chunk.valid(), mark(chunk.invalid())])
        .collect()
}

/// A whole number has no fraction in JSON, and one that is not finite is `null`.
fn json_number(number: f64) -> Json {
    if number.fract() != 0.0 {
        return number.into();
    }
    if number.abs() < 2_f64.powi(53) {
        return (number as i64).into();
    }
    // Past 2^53 a cast gives other digits than JavaScript prints, which are the fewest that suffice.
    let whole = number.to_string().parse().ok().and_then(Number::from_i128);
    whole.map_or_else(|| number.into(), Json::Number)
}
