//! One host's view of the environment. Changing the real one would reach other hosts, and is unsound
//! while any other thread runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fmt};

/// Variables that are set or hidden, on top of the process's environment.
#[doc(hidden)]
#[derive(Clone, Default)]
pub struct Variables {
    own: BTreeMap<String, Option<String>>,
    hides_process: bool,
}

impl Variables {
    /// Sets a variable or, with `None`, hides it.
    pub fn insert(&mut self, name: String, value: Option<String>) {
        self.own.insert(name, value);
    }

    /// Hides the process's whole environment. What was set here stays.
    pub fn hide_process(&mut self) {
        self.hides_process = true;
    }

    /// A variable's value, here or else in the process.
    pub fn get(&self, name: &str) -> Option<OsString> {
        match self.own.get(name) {
            Some(own) => own.as_ref().map(Into::into),
            None if self.hides_process => None,
            None => env::var_os(name),
        }
    }

    /// The home folder: that of `HOME`, or else the user's.
    pub fn home(&self) -> Option<PathBuf> {
        let named = self.get("HOME").filter(|it| !it.is_empty());
        named.map(PathBuf::from).or_else(env::home_dir)
    }

    /// What was set or hidden.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.own.iter().map(|(name, it)| (&**name, it.as_deref()))
    }

    /// The whole environment.
    pub fn all(&self) -> BTreeMap<OsString, OsString> {
        let mut all: BTreeMap<_, _> = env::vars_os().filter(|_| !self.hides_process).collect();
        for (name, value) in self.iter() {
            match value {
                Some(value) => all.insert(name.into(), value.into()),
                None => all.remove(&OsString::from(name)),
            };
        }
        all
    }

    /// Whether a process can have this variable.
    pub fn is_valid(name: &str, value: Option<&str>) -> bool {
        !name.is_empty()
            && !name.contains(['=', '\0'])
            && !value.is_some_and(|it| it.contains('\0'))
    }

    /// The name of a variable that no process can have.
    pub fn first_invalid(&self) -> Option<&str> {
        let invalid = self
            .iter()
            .find(|(name, value)| !Self::is_valid(name, *value));
        invalid.map(|(name, _)| name)
    }
}

/// Leaves the values out, since they hold secrets.
impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.own.keys()).finish()
    }
}
