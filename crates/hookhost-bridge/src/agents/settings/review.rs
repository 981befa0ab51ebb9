//! Finding out whether an agent would run the hooks in a file.

use std::path::PathBuf;

use serde_json::Value;

/// A file whose settings can switch hooks off. A folder stands for the JSON files in it.
#[derive(Clone, Copy, Debug)]
pub struct Layer(pub Base, pub &'static str);

/// Where the path of a [`Layer`] starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// Nowhere: the path is absolute, and this variable may name another.
    Machine(Option<&'static str>),
    /// The agent's own folder.
    User,
    /// The folder that the agent is started in.
    Folder,
    /// The root of that folder's checkout.
    Checkout,
    /// The main checkout of its repository.
    Repository,
}

/// A settings file, read.
#[derive(Clone, Debug)]
pub struct Document {
    /// Where it is.
    pub file: PathBuf,
    /// Whose it is.
    pub base: Base,
    /// What it holds.
    pub value: Value,
}

/// The file with our hooks, among the other settings that the agent reads.
#[derive(Debug)]
pub struct Review<'a> {
    /// The file with our hooks.
    pub written: &'a Document,
    /// JSON pointers to our hooks in it.
    pub ours: &'a [String],
    /// Those of the agent's layers that exist, in their order.
    pub layers: &'a [Document],
}

/// Why an agent would not run our hooks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    /// The file at fault.
    pub file: PathBuf,
    /// A JSON pointer to the place in it.
    pub pointer: String,
    /// What is wrong with the value there.
    pub fault: String,
    /// What to do about it.
    pub fix: String,
}

/// What a value must be.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Text,
    Switch,
    Number,
    WholeNumber,
    List,
    Object,
    OneOf(&'static [&'static str]),
}

impl Kind {
    fn fits(self, value: &Value) -> bool {
        match self {
            Self::Text => value.is_string(),
            Self::Switch => value.is_boolean(),
            Self::Number => value.is_number(),
            Self::WholeNumber => value.is_u64(),
            Self::List => value.is_array(),
            Self::Object => value.is_object(),
            Self::OneOf(words) => words.iter().any(|word| value == word),
        }
    }

    fn name(self) -> String {
        match self {
            Self::Text => "a string".into(),
            Self::Switch => "true or false".into(),
            Self::Number => "a number".into(),
            Self::WholeNumber => "a whole number".into(),
            Self::List => "an array".into(),
            Self::Object => "an object".into(),
            Self::OneOf(words) => format!("one of \"{}\"", words.join("\", \"")),
        }
    }
}

/// What an agent asks of every hook of an event, or else rejects the file.
pub(crate) struct Strictness {
    pub(crate) types: &'static [&'static str],
    pub(crate) timeout: Kind,
    pub(crate) group_needs_hooks: bool,
}

impl Document {
    /// The value at `pointer` switches hooks off.
    pub(crate) fn switches_off(&self, pointer: &str) -> Objection {
        self.objection(pointer, "switches the hooks off", "remove it")
    }

    /// The value at `pointer` makes the agent reject this file.
    pub(crate) fn voided_by(&self, pointer: &str, fault: &str, fix: &str) -> Objection {
        self.objection(pointer, &format!("{fault}, so the file is rejected"), fix)
    }

    /// Objects if there is a value at `pointer`, and it is of another kind.
    pub(crate) fn expect(&self, pointer: &str, kind: Kind) -> Option<Objection> {
        let fix = format!("make it {}", kind.name());
        (!kind.fits(self.value.pointer(pointer)?))
            .then(|| self.voided_by(pointer, "has the wrong shape", &fix))
    }

    /// Checks the user's own hooks of an event, in a [`Grouped`](super::Shape::Grouped) file.
    pub(crate) fn expect_groups(&self, event: &str, rules: &Strictness) -> Vec<Objection> {
        let groups = format!("/hooks/{event}");
        let mut found = Vec::from_iter(self.expect(&groups, Kind::List));
        for group in self.items(&groups) {
            let hooks = format!("{group}/hooks");
            found.extend(self.expect(&group, Kind::Object));
            found.extend(self.expect(&format!("{group}/matcher"), Kind::Text));
            found.extend(match rules.group_needs_hooks {
                true => self.require(&group, "hooks", Kind::List),
                false => self.expect(&hooks, Kind::List),
            });
            for hook in self.items(&hooks) {
                found.extend(self.expect(&hook, Kind::Object));
                found.extend(self.require(&hook, "type", Kind::OneOf(rules.types)));
                found.extend(self.expect(&format!("{hook}/timeout"), rules.timeout));
                if self.value.pointer(&format!("{hook}/type")) == Some(&"command".into()) {
                    found.extend(self.require(&hook, "command", Kind::Text));
                }
            }
        }
        found
    }

    /// Checks the frame of a [`Flat`](super::Shape::Flat) file.
    pub(crate) fn expect_flat_file(&self) -> Vec<Objection> {
        let version = (self.value["version"] != 1)
            .then(|| self.voided_by("/version", "is unknown", "make it 1"));
        let events = self.members("/hooks");
        (events.filter_map(|(_, pointer)| self.expect(&pointer, Kind::List)))
            .chain(version)
            .collect()
    }

    /// The keys of the object at `pointer`, each with its own pointer.
    pub(crate) fn members(&self, pointer: &str) -> impl Iterator<Item = (&str, String)> {
        let object = self.value.pointer(pointer).and_then(Value::as_object);
        object.into_iter().flatten().map(move |(key, _)| {
            let escaped = key.replace('~', "~0").replace('/', "~1");
            (key.as_str(), format!("{pointer}/{escaped}"))
        })
    }

    /// Pointers to the items of the list at `pointer`.
    pub(crate) fn items(&self, pointer: &str) -> Vec<String> {
        let list = self.value.pointer(pointer).and_then(Value::as_array);
        let indices = 0..list.map_or(0, Vec::len);
        indices.map(|index| format!("{pointer}/{index}")).collect()
    }

    fn require(&self, object: &str, key: &str, kind: Kind) -> Option<Objection> {
        if self.value.pointer(object)?.as_object()?.contains_key(key) {
            return self.expect(&format!("{object}/{key}"), kind);
        }
        let fix = format!("add it as {}", kind.name());
        Some(self.voided_by(object, &format!("has no `{key}`"), &fix))
    }

    fn objection(&self, pointer: &str, fault: &str, fix: &str) -> Objection {
        Objection {
            file: self.file.clone(),
            pointer: pointer.into(),
            fault: fault.into(),
            fix: fix.into(),
        }
    }
}

/// Objects if the last of `layers` that sets the switch at `pointer` sets it to `off`.
pub(crate) fn switch<'a>(
    layers: impl IntoIterator<Item = &'a Document>,
    pointer: &str,
    off: bool,
) -> Option<Objection> {
    let setting = |layer: &'a Document| Some((layer, layer.value.pointer(pointer)?.as_bool()?));
    let (layer, value) = layers.into_iter().filter_map(setting).last()?;
    (value == off).then(|| layer.switches_off(pointer))
}

/// Whether the value of a variable turns something on.
pub fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "on"]
        .iter()
        .any(|word| value.trim().eq_ignore_ascii_case(word))
}
