//! `hookhost.jsonc`: our own settings, since OpenCode's config is not ours to extend.

use std::path::PathBuf;

use serde_json::Value;

use super::{Config, Document, isolate, syntax};
use crate::discovery::{DEFAULT_MAX_CONFIG_SIZE, DEFAULT_MAX_DEPTH};
use crate::isolation::Isolation;
use crate::{Environment, Error, OriginKind, files};

pub(crate) const FILE_NAMES: [&str; 2] = ["hookhost.json", "hookhost.jsonc"];

const WITHHOLD: &str = "withholdUncheckedResults";
const SHELL_FILES: &str = "shellFiles";
const PROTECT: &str = "protect";
const REQUIRE_PIN: &str = "requirePin";
const ISOLATE: &str = "isolate";
const KEYS: [&str; 5] = [WITHHOLD, SHELL_FILES, PROTECT, REQUIRE_PIN, ISOLATE];

/// The settings files taken together. Any of them can tighten a setting, and none can loosen what
/// another has set.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// A tool's result is kept from the model if a plugin that checks results fails.
    pub withhold_unchecked_results: bool,
    /// Path guards also judge the files that shell commands name.
    pub shell_files: bool,
    /// An agent needs the user's consent to change its own guards. Only the user and the
    /// administrator can turn this off.
    pub protect: bool,
    /// Some file has turned `protect` on, so no other turns it off.
    insists_on_protection: bool,
    /// Asked through [`Plan::grants`](crate::Plan::grants).
    pub(crate) isolation: Isolation,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            withhold_unchecked_results: false,
            shell_files: false,
            protect: true,
            insists_on_protection: false,
            isolation: Isolation::default(),
        }
    }
}

impl Settings {
    /// Sets what is assumed of a file that cannot be read.
    pub(crate) fn assume_strictest(&mut self) {
        self.withhold_unchecked_results = true;
        self.shell_files = true;
        self.protect = true;
        self.insists_on_protection = true;
    }

    /// Takes in a file from a folder of this `kind`, and gives what in it has no effect there.
    pub(crate) fn add(&mut self, file: &Config, kind: OriginKind) -> Option<&'static str> {
        let is_on = |key: &str| file.settings.get(key) == Some(&Value::Bool(true));
        self.withhold_unchecked_results |= is_on(WITHHOLD);
        self.shell_files |= is_on(SHELL_FILES);
        self.insists_on_protection |= is_on(PROTECT);
        // A project can set the variables that name other config folders.
        let is_trusted_place = matches!(kind, OriginKind::GlobalConfig | OriginKind::ManagedConfig);
        let turns_off = file.settings.get(PROTECT) == Some(&Value::Bool(false));
        self.protect =
            self.insists_on_protection || self.protect && !(turns_off && is_trusted_place);
        if is_trusted_place {
            None
        } else if turns_off {
            Some(
                "its `protect` is off, which counts only in your own or the administrator's settings",
            )
        } else {
            let idle = "its `requirePin` counts only in your own or the administrator's settings";
            is_on(REQUIRE_PIN).then_some(idle)
        }
    }

    /// The settings file that lets only pinned projects run, if one does. This must be known before
    /// a project is read, and so before the other settings are.
    #[doc(hidden)]
    pub fn requiring_pins(environment: &Environment) -> Option<PathBuf> {
        let users = [
            environment.config_dir().join("opencode"),
            environment.home().join(".opencode"),
        ];
        let folders = environment.managed_dir.iter().chain(&users);
        let mut paths = folders.flat_map(|folder| FILE_NAMES.map(|name| folder.join(name)));
        paths.find(|path| {
            let text = files::read_text(path, DEFAULT_MAX_CONFIG_SIZE)
                .ok()
                .flatten();
            let text = &text.unwrap_or_default();
            // To assume the strictest of any broken file would turn the guards of trusted projects off.
            parse(Document { path, text }, DEFAULT_MAX_DEPTH)
                .map_or(text.contains(REQUIRE_PIN), |it| {
                    it.settings.get(REQUIRE_PIN) == Some(&Value::Bool(true))
                })
        })
    }
}

pub(crate) fn parse(document: Document<'_>, max_depth: usize) -> Result<Config, Error> {
    let mut config = Config::default();
    let masked = syntax::mask(document, max_depth)?;
    if masked.trim().is_empty() {
        return Ok(config);
    }
    for property in &syntax::parse(document, &masked)?.properties {
        match property.name.as_str() {
            "$schema" => {}
            ISOLATE => (config.isolate).extend(isolate::parse(document, &property.value)?),
            key if KEYS.contains(&key) => {
                (config.settings).insert(key.into(), document.switch(property)?.into());
            }
            _ => return Err(document.unknown_key(property, "setting", &KEYS)),
        }
    }
    Ok(config)
}
