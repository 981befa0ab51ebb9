//! The plugin that makes nested hooks work inside OpenCode.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hookhost::discovery::Environment;
use serde_json::json;

const SOURCE: &str = include_str!("../../js/opencode-forwarder.js");
const SETTINGS_LINE: &str = "const SETTINGS = ";

/// OpenCode loads a plugin whose name starts with a dot, and we do not.
pub(crate) fn path(project: Option<&Path>, environment: &Environment) -> PathBuf {
    let folder = match project {
        Some(project) => project.join(".opencode"),
        None => environment.config_dir().join("opencode"),
    };
    folder.join("plugins/.hookhost.js")
}

/// The plugin's text, set to run `command`.
pub(crate) fn source(command: &[String], deadline: Duration) -> String {
    let settings = json!({ "command": command, "deadline": deadline.as_millis() as u64 });
    let line = |line: &str| match line.starts_with(SETTINGS_LINE) {
        true => format!("{SETTINGS_LINE}{settings};\n"),
        false => line.to_owned(),
    };
    SOURCE.split_inclusive('\n').map(line).collect()
}

/// Whether `text` is a forwarder, of this release or another.
pub(crate) fn is_ours(text: &str) -> bool {
    text.contains("Written by `hookhost setup opencode`")
}
