//! TOML and YAML as Bun reads them, for an import and for its parsers alike.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, VariantAccess};
use serde::{Serialize, Serializer};

/// Parsed data as JavaScript holds it. Unlike JSON it has infinities, and like it, no integers.
#[expect(missing_docs, reason = "they are JavaScript's own")]
pub enum Data {
    Null,
    Boolean(bool),
    Number(f64),
    Text(String),
    List(Vec<Data>),
    Object(Vec<(String, Data)>),
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Boolean(value) => value.serialize(serializer),
            Self::Number(value) => value.serialize(serializer),
            Self::Text(value) => value.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Object(entries) => serializer.collect_map(entries.iter().map(|(k, v)| (k, v))),
        }
    }
}

impl From<toml::Value> for Data {
    fn from(value: toml::Value) -> Self {
        use toml::Value;
        match value {
            Value::Boolean(value) => Self::Boolean(value),
            Value::Integer(value) => Self::Number(value as f64),
            Value::Float(value) => Self::Number(value),
            Value::String(value) => Self::Text(value),
            Value::Datetime(value) => Self::Text(value.to_string()),
            Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Value::Table(table) => {
                Self::Object(table.into_iter().map(|(k, v)| (k, v.into())).collect())
            }
        }
    }
}

/// Reads YAML. The library's own value refuses repeated keys, where Bun lets the last one win.
struct YamlVisitor;

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(YamlVisitor)
    }
}

impl<'de> de::Visitor<'de> for YamlVisitor {
    type Value = Data;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_none<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Data, E> {
        Ok(Data::Boolean(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Data, E> {
        Ok(Data::Number(value as f64))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Data, E> {
        Ok(Data::Number(value as f64))
    }

    fn visit_i128<E>(self, value: i128) -> Result<Data, E> {
        Ok(Data::Number(value as f64))
    }

    fn visit_u128<E>(self, value: u128) -> Result<Data, E> {
        Ok(Data::Number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Data, E> {
        Ok(Data::Number(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Data, E> {
        Ok(Data::Text(value.to_owned()))
    }

    /// A value with a tag of the author's own, which is ignored.
    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<Data, A::Error> {
        tagged.variant::<String>()?.1.newtype_variant()
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Data, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Data::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Data, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<String, Data>()? {
            match value {
                Data::Object(_) | Data::List(_) if key == "<<" => merge(&mut entries, value),
                _ => entries.push((key, value)),
            }
        }
        Ok(Data::Object(entries))
    }
}

/// YAML's `<<` key: adds the entries whose keys are still free.
fn merge(entries: &mut Vec<(String, Data)>, source: Data) {
    match source {
        Data::List(sources) => sources.into_iter().for_each(|each| merge(entries, each)),
        Data::Object(mut added) => {
            added.retain(|(key, _)| entries.iter().all(|(taken, _)| taken != key));
            entries.append(&mut added);
        }
        _ => {}
    }
}
