//! Configs hold keys, often taken from variables that an isolated plugin is not to see.

use serde_json::Value;

/// Where OpenCode's config and its list of providers keep them.
const PLACES: [&str; 6] = [
    "apiKey",
    "key",
    "headers",
    "environment",
    "oauth",
    "options",
];

/// Takes the keys out of a config, or out of a reply that is made from one.
pub(super) fn withhold(value: &mut Value) {
    match value {
        Value::Object(fields) => withhold_in(fields),
        Value::Array(items) => items.iter_mut().for_each(withhold),
        _ => {}
    }
}

pub(super) fn withhold_in(fields: &mut hookhost_bus::Object) {
    for (name, value) in fields {
        match value {
            Value::Object(inner) if PLACES.contains(&name.as_str()) => inner.clear(),
            Value::String(text) if PLACES.contains(&name.as_str()) => text.clear(),
            // A plugin with options is listed as `[name, options]`.
            Value::Array(plugins) if name == "plugin" || name == "plugins" => {
                plugins.iter_mut().for_each(withhold);
                (plugins.iter_mut().filter_map(Value::as_array_mut)).for_each(|it| it.truncate(1));
            }
            other => withhold(other),
        }
    }
}
