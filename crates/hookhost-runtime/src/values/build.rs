//! Builds QuickJS values from JSON values.

use hookhost_backend::quickjs::{Realm, Value};
use hookhost_bus::{Limits, Object};
use serde_json::Value as Json;

use super::{Budget, Unconvertible};

pub(super) struct Builder<'a, 's> {
    realm: Realm<'s>,
    budget: Budget<'a>,
}

impl<'a, 's> Builder<'a, 's> {
    pub(super) fn new(realm: Realm<'s>, limits: &'a Limits) -> Self {
        let budget = Budget::new(limits);
        Self { realm, budget }
    }

    pub(super) fn value(&mut self, json: &Json) -> Result<Value<'s>, Unconvertible> {
        let realm = self.realm;
        let scalar = match json {
            Json::Object(fields) => return self.object(fields),
            Json::Array(items) => return self.array(items),
            Json::String(text) => {
                self.budget.spend(text.len())?;
                return Ok(realm.text(text)?);
            }
            Json::Null => realm.null(),
            Json::Bool(flag) => realm.boolean(*flag),
            Json::Number(number) => match number.as_i64().map(i32::try_from) {
                Some(Ok(small)) => realm.integer(small),
                _ => realm.float(number.as_f64().unwrap_or_default()),
            },
        };
        self.budget.spend_scalar(json)?;
        Ok(scalar)
    }

    pub(super) fn object(&mut self, fields: &Object) -> Result<Value<'s>, Unconvertible> {
        self.budget.descend()?;
        let object = self.realm.object()?;
        for (name, value) in fields {
            self.budget.spend(name.len())?;
            object.define(&self.realm.key(name)?, self.value(value)?)?;
        }
        self.budget.ascend();
        Ok(object)
    }

    fn array(&mut self, items: &[Json]) -> Result<Value<'s>, Unconvertible> {
        self.budget.descend()?;
        let items = items.iter().map(|item| self.value(item));
        let items = items.collect::<Result<_, _>>()?;
        self.budget.ascend();
        Ok(self.realm.array(items)?)
    }
}
