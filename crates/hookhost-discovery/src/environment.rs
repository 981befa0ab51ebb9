//! The user's home and variables, as plain data.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

const MANAGED_DIR: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/opencode"
} else {
    "/etc/opencode"
};

/// A home folder and a set of variables. Discovery reads nothing else of the process, so tests
/// and several hosts can each have their own.
#[derive(Clone, PartialEq, Eq)]
pub struct Environment {
    home: PathBuf,
    vars: BTreeMap<OsString, OsString>,
    pub(crate) managed_dir: Option<PathBuf>,
}

impl Environment {
    /// This process's home and variables, and the machine's managed config.
    pub fn from_process() -> Self {
        // A relative home would put the user's config and trust inside whatever folder is open.
        let home = std::env::home_dir().filter(|home| home.is_absolute());
        Self {
            home: home.unwrap_or_else(|| "/".into()),
            vars: std::env::vars_os().collect(),
            managed_dir: Some(MANAGED_DIR.into()),
        }
    }

    /// An environment with this home, no variable but `HOME`, and no managed config.
    pub fn with_home(home: impl Into<PathBuf>) -> Self {
        let home = home.into();
        let home = std::path::absolute(&home).unwrap_or(home);
        Self {
            vars: BTreeMap::from([("HOME".into(), home.clone().into())]),
            home,
            managed_dir: None,
        }
    }

    /// Sets a variable.
    #[must_use]
    pub fn with_var(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.vars.insert(name.into(), value.into());
        self
    }

    /// Sets or, with `None`, removes these variables. An absolute `HOME` moves the home too.
    #[must_use]
    #[doc(hidden)]
    pub fn overlaid<'a>(mut self, vars: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> Self {
        for (name, value) in vars {
            match value {
                Some(value) => self.vars.insert(name.into(), value.into()),
                None => self.vars.remove(OsStr::new(name)),
            };
            if let Some(home) = value.filter(|it| name == "HOME" && Path::new(it).is_absolute()) {
                self.home = home.into();
            }
        }
        self
    }

    /// Sets the folder of the administrator's config, which is read last.
    #[must_use]
    pub fn with_managed_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.managed_dir = Some(dir.into());
        self
    }

    /// The user's home folder.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// A variable's value. An empty variable counts as unset.
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        let value = self.vars.get(OsStr::new(name))?;
        (!value.is_empty()).then_some(value)
    }

    /// Every variable.
    pub fn vars(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.vars.iter().map(|(name, value)| (&**name, &**value))
    }

    /// `$XDG_CONFIG_HOME`, or `~/.config`.
    pub fn config_dir(&self) -> PathBuf {
        self.xdg_root("XDG_CONFIG_HOME", ".config")
    }

    /// `$XDG_CACHE_HOME`, or `~/.cache`.
    pub fn cache_dir(&self) -> PathBuf {
        self.xdg_root("XDG_CACHE_HOME", ".cache")
    }

    /// `$XDG_DATA_HOME`, or `~/.local/share`.
    pub fn data_dir(&self) -> PathBuf {
        self.xdg_root("XDG_DATA_HOME", ".local/share")
    }

    /// `$XDG_STATE_HOME`, or `~/.local/state`.
    pub fn state_dir(&self) -> PathBuf {
        self.xdg_root("XDG_STATE_HOME", ".local/state")
    }

    /// Whether a switch is on, spelled as OpenCode accepts it.
    pub(crate) fn is_on(&self, name: &str) -> bool {
        self.var(name)
            .is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    }

    /// The XDG specification has relative values ignored.
    fn xdg_root(&self, name: &str, default: &str) -> PathBuf {
        self.var(name)
            .map(PathBuf::from)
            .filter(|dir| dir.is_absolute())
            .unwrap_or_else(|| self.home.join(default))
    }
}

/// Leaves the variables out, since they hold secrets.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment")
            .field("home", &self.home)
            .finish_non_exhaustive()
    }
}
