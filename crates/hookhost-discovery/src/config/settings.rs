//! `hookhost.jsonc`: our own settings, since OpenCode's config is not ours to extend.

use std::path::PathBuf;

use jsonc_parser::ast;
use serde_json::Value;

use super::{Config, Document, span_of, syntax};
use crate::discovery::{DEFAULT_MAX_CONFIG_SIZE, DEFAULT_MAX_DEPTH};
use crate::{Environment, Error, ErrorKind, OriginKind, files};

pub(crate) const FILE_NAMES: [&str; 2] = ["hookhost.json", "hookhost.jsonc"];

const WITHHOLD: &str = "withholdUncheckedResults";
const SHELL_FILES: &str = "shellFiles";
const PROTECT: &str = "protect";
const REQUIRE_PIN: &str = "requirePin";
const KEYS: [&str; 4] = [WITHHOLD, SHELL_FILES, PROTECT, REQUIRE_PIN];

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
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            withhold_unchecked_results: false,
            shell_files: false,
            protect: true,
            insists_on_protection: false,
        }
    }
}

impl Settings {
    /// What is assumed of a file that cannot be read.
    pub(crate) const STRICTEST: Self = Self {
        withhold_unchecked_results: true,
        shell_files: true,
        protect: true,
        insists_on_protection: true,
    };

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
        let invalid = |span, message, fix| document.error(ErrorKind::Invalid, span, message, fix);
        let key = property.name.as_str();
        if key == "$schema" {
            continue;
        }
        if !KEYS.contains(&key) {
            let shown: String = key.chars().take(100).collect();
            let nearest = KEYS.iter().min_by_key(|it| strsim::levenshtein(it, &shown));
            return Err(invalid(
                span_of(&property.name),
                format!("`{}` is not a setting", shown.escape_debug()),
                format!("remove it; the nearest is `{}`", nearest.unwrap_or(&"")),
            ));
        }
        let ast::Value::BooleanLit(switch) = &property.value else {
            let message = format!("`{key}` is not true or false");
            let fix = "write true or false, without quotes".into();
            return Err(invalid(span_of(&property.value), message, fix));
        };
        config.settings.insert(key.into(), switch.value.into());
    }
    Ok(config)
}
