//! The plugin that passes OpenCode's actions to hookhost.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hookhost::PluginReport;
use hookhost::discovery::Environment;
use serde_json::json;
use sha2::{Digest, Sha256};

macro_rules! modules {
    ($($name:literal),*) => { [$(include_str!(concat!("../../js/forwarder/", $name, ".js"))),*] };
}

/// They are installed as one file, so their top-level names must differ.
const MODULES: &[&str] = &modules![
    "settings",
    "connection",
    "plugins",
    "diagnostics",
    "opencode1",
    "opencode2/names",
    "opencode2/sessions",
    "opencode2/notices",
    "opencode2/history",
    "opencode2/events",
    "opencode2/client",
    "opencode2/prompts",
    "opencode2/calls",
    "opencode2/requests",
    "opencode2/tools",
    "opencode2/config",
    "opencode2/native",
    "opencode2/setup"
];
/// The only module whose exports OpenCode may see, since it takes each for a plugin.
const MAIN: &str = include_str!("../../js/forwarder/main.js");
const SETTINGS_LINE: &str = "const SETTINGS = ";
/// The [`digest`] of each earlier release's forwarder.
const RELEASED: &[&str] = &["ab51cea0abd80b9aed0954749de7584c4549133eeb4dfa22f18144f2624702d1"];

pub(crate) const AGENT: &str = "opencode";
pub(crate) const AGENT_TITLE: &str = "OpenCode";
/// The names of its program, any of which shows that it is installed.
pub(crate) const PROGRAMS: &[&str] = &["opencode", "opencode2"];
/// OpenCode loads a plugin whose name starts with a dot, and we do not.
pub(crate) const PROJECT_FILE: &str = ".opencode/plugins/.hookhost.js";
/// What the plugin asks of our program.
pub(crate) const COMMAND: &[&str] = &["serve", "--nested-only", "--remember-guards"];

/// The variables under which OpenCode does not load the plugin.
pub(crate) fn off_variables(is_global: bool) -> &'static [&'static str] {
    match is_global {
        true => &["OPENCODE_PURE"],
        false => &["OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"],
    }
}

/// Why a plugin's hook never runs in one version of OpenCode, or in both.
pub(crate) fn why_inactive(plugin: &PluginReport, hook: &str) -> Option<&'static str> {
    if matches!(plugin.entry_point.as_deref(), Some("setup" | "effect")) {
        let is_flat = hook.starts_with("tool.execute.") || hook.starts_with("session.");
        return is_flat.then_some("OpenCode 1 does not run it; OpenCode 2 does");
    }
    Some(match hook {
        "permission.ask" => "OpenCode 1 never calls it; OpenCode 2 does",
        "lsp.onDiagnostics"
        | "tui.onInteraction"
        | "auth"
        | "provider"
        | "experimental.provider.small_model"
        | "experimental.compaction.autocontinue" => {
            "OpenCode 2 has no place for it; OpenCode 1 runs it"
        }
        "command.beforeExecute" | "command.execute.before" => {
            "OpenCode 2 calls it only for commands that plugins add"
        }
        "lsp.diagnostics" => "OpenCode has no such hook; OpenCode 1 runs `lsp.onDiagnostics`",
        "tui.interaction" => "OpenCode has no such hook; OpenCode 1 runs `tui.onInteraction`",
        _ => return None,
    })
}

/// Where the plugin goes in a project, or else for the user.
pub(crate) fn path(project: Option<&Path>, environment: &Environment) -> PathBuf {
    match project {
        Some(project) => project.join(PROJECT_FILE),
        None => (environment.config_dir()).join(PROJECT_FILE.trim_start_matches('.')),
    }
}

/// The plugin's text, set to run `command`.
pub(crate) fn source(command: &[String], deadline: Duration) -> String {
    let settings = json!({ "command": command, "deadline": deadline.as_millis() as u64 });
    let inner = MODULES.iter().flat_map(|module| module.lines());
    let inner = inner.map(|line| line.strip_prefix("export ").unwrap_or(line));
    let is_local_import = |line: &str| line.starts_with("import ") && line.contains(" from \".");
    let lines = inner.chain(MAIN.lines());
    lines
        .filter(|line| !is_local_import(line))
        .map(|line| match line.starts_with(SETTINGS_LINE) {
            true => format!("{SETTINGS_LINE}{settings};\n"),
            false => format!("{line}\n"),
        })
        .collect()
}

/// The command and the deadline that a forwarder's [`source`] was given.
pub(crate) fn settings(text: &str) -> Option<(Vec<String>, Duration)> {
    let line = text.lines().find_map(|it| it.strip_prefix(SETTINGS_LINE));
    let json = line.filter(|_| is_ours(text))?.trim_end_matches(';');
    let mut settings: serde_json::Value = serde_json::from_str(json).ok()?;
    let deadline = Duration::from_millis(settings["deadline"].as_u64()?);
    Some((
        serde_json::from_value(settings["command"].take()).ok()?,
        deadline,
    ))
}

/// Whether the code in `text` is as this release or an earlier one wrote it.
pub(crate) fn is_intact(text: &str) -> bool {
    let found = digest(text);
    RELEASED.contains(&found.as_str()) || found == digest(&source(&[], Duration::ZERO))
}

/// The SHA-256 of all lines but the settings.
fn digest(text: &str) -> String {
    let lines = text.trim_start_matches('\u{feff}').lines();
    let code = lines.filter(|it| !it.starts_with(SETTINGS_LINE));
    let bytes = Sha256::digest(String::from_iter(code.flat_map(|it| [it, "\n"])));
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Whether `text` is a forwarder, of this release or another.
pub(crate) fn is_ours(text: &str) -> bool {
    text.contains("Written by `hookhost setup opencode`")
}
