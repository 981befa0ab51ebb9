//! The data of one dispatch.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::hooks::Hook;
use crate::shell::ShellReader;
use crate::{HookKind, Overseer};

/// A JSON object.
pub type Object = serde_json::Map<String, Value>;

/// A hook's read-only `input` and changeable `output`, as JSON.
///
/// The types in [`hooks`](crate::hooks) are views of this, so a field they do not know is never
/// lost. Cloning is cheap: the objects are shared until one side changes them.
#[derive(Clone)]
pub struct Payload {
    kind: HookKind,
    pub(crate) input: Arc<Object>,
    pub(crate) output: Arc<Object>,
    /// Lent by the bus, so that a Rust guard can have a command parsed. It is no part of the data.
    pub(crate) shell_reader: Option<Arc<ShellReader>>,
    /// For the next dispatch only. It is no part of the data either.
    pub(crate) overseer: Option<Arc<dyn Overseer>>,
}

impl PartialEq for Payload {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.input, &self.output) == (other.kind, &other.input, &other.output)
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Payload")
            .field("kind", &self.kind)
            .field("input", &self.input)
            .field("output", &self.output)
            .finish_non_exhaustive()
    }
}

/// JSON that does not have the shape of its hook.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{field}` of a `{kind}` hook must be {expected}")]
#[non_exhaustive]
pub struct PayloadError {
    /// The hook.
    pub kind: HookKind,
    /// The field at fault, such as `input.tool`.
    pub field: &'static str,
    /// What belongs there, such as "a string".
    pub expected: &'static str,
}

impl Payload {
    /// Takes a hook's two arguments as a flat plugin gets them. `null` stands for `{}`.
    ///
    /// The `config` hook has one argument, which handlers change: pass it as `input`, and read it
    /// back from [`output`](Self::output).
    ///
    /// # Errors
    /// If an argument is not an object, or lacks the field that says which handlers it is for.
    pub fn new(kind: HookKind, input: Value, output: Value) -> Result<Self, PayloadError> {
        let invalid = |field, expected| PayloadError {
            kind,
            field,
            expected,
        };
        let object = |value, field| match value {
            Value::Null => Ok(Object::new()),
            Value::Object(object) => Ok(object),
            _ => Err(invalid(field, "an object")),
        };
        let (input, output) = (object(input, "input")?, object(output, "output")?);
        let selector = match kind {
            HookKind::Config => return Ok(Self::from_objects(kind, Object::new(), input)),
            HookKind::Event => Some((
                "input.event.type",
                input.get("event").and_then(|event| event.get("type")),
            )),
            HookKind::ToolCall | HookKind::ToolResult => Some(("input.tool", input.get("tool"))),
            HookKind::CommandCall => Some(("input.command", input.get("command"))),
            _ => None,
        };
        match selector {
            Some((field, value)) if !value.is_some_and(Value::is_string) => {
                Err(invalid(field, "a string"))
            }
            _ => Ok(Self::from_objects(kind, input, output)),
        }
    }

    pub(crate) fn from_objects(kind: HookKind, input: Object, output: Object) -> Self {
        Self {
            kind,
            input: Arc::new(input),
            output: Arc::new(output),
            shell_reader: None,
            overseer: None,
        }
    }

    /// Which hook this is.
    pub fn kind(&self) -> HookKind {
        self.kind
    }

    /// What the hook is about.
    pub fn input(&self) -> &Object {
        &self.input
    }

    /// What handlers may change, and the host reads back.
    pub fn output(&self) -> &Object {
        &self.output
    }

    /// The output, to change it.
    pub fn output_mut(&mut self) -> &mut Object {
        Arc::make_mut(&mut self.output)
    }

    /// Gives up the payload for its output.
    pub fn into_output(self) -> Object {
        Arc::unwrap_or_clone(self.output)
    }

    /// The typed view, if this is that hook.
    pub fn downcast_ref<H: Hook>(&self) -> Option<&H> {
        (self.kind == H::KIND).then(|| H::view(self))
    }

    /// Has `overseer` follow the next dispatch.
    #[doc(hidden)]
    pub fn oversee(&mut self, overseer: Arc<dyn Overseer>) {
        self.overseer = Some(overseer);
    }

    pub(crate) fn input_mut(&mut self) -> &mut Object {
        Arc::make_mut(&mut self.input)
    }

    pub(crate) fn input_field(&self, key: &str) -> &Value {
        field(&self.input, key)
    }

    pub(crate) fn output_field(&self, key: &str) -> &Value {
        field(&self.output, key)
    }

    pub(crate) fn input_text(&self, key: &str) -> &str {
        self.input_field(key).as_str().unwrap_or_default()
    }

    pub(crate) fn output_text(&self, key: &str) -> &str {
        self.output_field(key).as_str().unwrap_or_default()
    }

    pub(crate) fn output_field_mut(&mut self, key: &str) -> &mut Value {
        self.output_mut().entry(key).or_insert(Value::Null)
    }

    pub(crate) fn output_list(&self, key: &str) -> &[Value] {
        self.output_field(key).as_array().map_or(&[], Vec::as_slice)
    }

    /// The list under `key`. Anything else there gives way to an empty list.
    pub(crate) fn output_list_mut(&mut self, key: &str) -> &mut Vec<Value> {
        let slot = self.output_field_mut(key);
        loop {
            match slot {
                Value::Array(list) => return list,
                _ => *slot = Value::Array(Vec::new()),
            }
        }
    }

    /// Sets `output[key][name]`. Anything but an object under `key` gives way to one.
    pub(crate) fn set_output_entry(&mut self, key: &str, name: &str, value: impl Into<Value>) {
        let slot = self.output_field_mut(key);
        if !slot.is_object() {
            *slot = Object::new().into();
        }
        slot[name] = value.into();
    }
}

impl AsMut<Payload> for Payload {
    fn as_mut(&mut self) -> &mut Payload {
        self
    }
}

/// The value under `key`, or `null`. Payload objects have a handful of keys, and comparing those
/// is several times faster than hashing one.
pub(crate) fn field<'a>(object: &'a Object, key: &str) -> &'a Value {
    let found = if object.len() <= 8 {
        object
            .iter()
            .find_map(|(name, value)| (name == key).then_some(value))
    } else {
        object.get(key)
    };
    found.unwrap_or(&Value::Null)
}
