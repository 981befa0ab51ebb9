//! Configs hold keys, often taken from variables that an isolated plugin is not to see.

use hookhost_bus::{HookKind, HookPoint};
use serde_json::Value;

/// Where OpenCode's config, its providers and its models keep them.
const PLACES: [&str; 7] = [
    "apiKey",
    "key",
    "headers",
    "env",
    "environment",
    "oauth",
    "options",
];

/// Whether a hook is handed the config, a provider, or what other plugins have added to a request
/// or to a shell's variables.
pub(super) fn are_shown_at(point: &HookPoint) -> bool {
    matches!(
        point,
        HookPoint::Flat(
            HookKind::Config
                | HookKind::ChatParams
                | HookKind::ChatHeaders
                | HookKind::SmallModel
                | HookKind::CompactionAutocontinue
                | HookKind::ShellEnv
        )
    )
}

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
            servers if name == "mcp" => {
                withhold(servers);
                withhold_addresses(servers);
            }
            other => withhold(other),
        }
    }
}

/// An MCP server often has its token in its URL, or among its program's arguments.
fn withhold_addresses(servers: &mut Value) {
    for (name, value) in servers.as_object_mut().into_iter().flatten() {
        match (name.as_str(), value) {
            ("url", Value::String(url)) => url.clear(),
            ("command", Value::Array(words)) => words.truncate(1),
            (_, other) => withhold_addresses(other),
        }
    }
}
