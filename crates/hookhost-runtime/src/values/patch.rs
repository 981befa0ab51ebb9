//! Changes to JSON. Collecting them first lets a comparison fail with nothing changed, and applying
//! them in place spares copying all that stayed the same.

use hookhost_bus::Object;
use serde_json::Value as Json;

pub(super) enum Change {
    Set(Json),
    Fields(FieldsPatch),
    Items(Patch<Json>),
}

/// Turns one object or array into another.
#[derive(Default)]
pub(crate) struct Patch<Entry> {
    /// How many of the first entries stay where they are.
    pub(super) kept: usize,
    /// Changes within those, by rising position.
    pub(super) changes: Vec<(usize, Change)>,
    /// What follows them.
    pub(super) added: Vec<Entry>,
}

pub(crate) type FieldsPatch = Patch<(String, Json)>;

impl Change {
    fn apply(self, json: &mut Json) {
        match (self, json) {
            (Self::Fields(patch), Json::Object(fields)) => patch.apply(fields),
            (Self::Items(patch), Json::Array(items)) => patch.apply(items),
            (Self::Set(new), json) => *json = new,
            // Anything else was compared as if it were empty.
            (Self::Fields(patch), json) => *json = Object::from_iter(patch.added).into(),
            (Self::Items(patch), json) => *json = patch.added.into(),
        }
    }

    pub(super) fn applied_to(self, old: Option<&Json>) -> Json {
        let old = old.filter(|_| !matches!(self, Self::Set(_)));
        let mut json = old.cloned().unwrap_or_default();
        self.apply(&mut json);
        json
    }
}

impl<Entry> Patch<Entry> {
    /// `None` if it leaves all of `length` entries as they are.
    #[inline]
    pub(super) fn if_it_changes(self, length: usize) -> Option<Self> {
        let is_same = self.kept == length && self.changes.is_empty() && self.added.is_empty();
        (!is_same).then_some(self)
    }
}

impl FieldsPatch {
    pub(crate) fn apply(self, fields: &mut Object) {
        if self.kept < fields.len() {
            *fields = std::mem::take(fields).into_iter().take(self.kept).collect();
        }
        apply_each(self.changes, fields.values_mut());
        fields.extend(self.added);
    }
}

impl Patch<Json> {
    fn apply(self, items: &mut Vec<Json>) {
        items.truncate(self.kept);
        apply_each(self.changes, items.iter_mut());
        items.extend(self.added);
    }
}

fn apply_each<'a>(changes: Vec<(usize, Change)>, values: impl Iterator<Item = &'a mut Json>) {
    let mut values = values.enumerate();
    for (position, change) in changes {
        if let Some((_, value)) = values.find(|(at, _)| *at == position) {
            change.apply(value);
        }
    }
}
