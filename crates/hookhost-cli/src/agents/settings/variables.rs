//! The variables that an agent reads from files and hands to its hooks.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use hookhost_bridge::agent_settings::Settings;
use serde_json::Value;

use super::Places;
use super::json::BOM;
use super::review::read;

/// Each variable's value, and the file that sets it.
pub(crate) type Variables = BTreeMap<String, (String, PathBuf)>;

pub(crate) fn variables(settings: &Settings, places: &Places) -> Variables {
    let mut found = Variables::new();
    let folders = places.folder.ancestors().chain([places.environment.home()]);
    let mut files = folders.flat_map(|it| settings.env_files.iter().map(|name| it.join(name)));
    if let Some(file) = files.find(|it| it.is_file()) {
        let text = fs::read_to_string(&file).unwrap_or_default();
        let pairs = text.trim_start_matches(BOM).lines().filter_map(assignment);
        for (name, value) in pairs.filter(|(name, _)| places.environment.var(name).is_none()) {
            found.insert(name.into(), (value.into(), file.clone()));
        }
    }
    let layers = settings.layers.iter().filter(|_| settings.has_env_key);
    for file in layers.flat_map(|it| places.files_of(*it, settings)) {
        let root = read(&file).unwrap_or_default();
        for (name, value) in root["env"].as_object().into_iter().flatten() {
            let text = value
                .as_str()
                .map_or_else(|| Value::to_string(value), Into::into);
            found.insert(name.clone(), (text, file.clone()));
        }
    }
    found
}

/// Reads a line of a `.env` file. A comment gives a name that nothing looks up.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let value = value.trim();
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].split(quote).next()?,
        _ => value.split('#').next()?.trim(),
    };
    Some((name.trim(), value))
}
