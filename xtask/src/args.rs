//! A task's arguments. Take flags and values first, then words, then call `finish`.

use anyhow::{Result, bail, ensure};

pub(crate) struct Args(Vec<String>);

impl Args {
    pub(crate) fn from_process() -> Self {
        Self(std::env::args().skip(1).collect())
    }

    /// Takes `name`, and says whether it was there.
    pub(crate) fn flag(&mut self, name: &str) -> bool {
        self.0.extract_if(.., |arg| arg == name).count() > 0
    }

    /// Takes `name` and the value after it.
    pub(crate) fn value(&mut self, name: &str) -> Result<Option<String>> {
        let Some(at) = self.0.iter().position(|arg| arg == name) else {
            return Ok(None);
        };
        ensure!(at + 1 < self.0.len(), "{name} needs a value");
        Ok(self.0.drain(at..at + 2).next_back())
    }

    /// Takes the first argument that is no flag.
    pub(crate) fn word(&mut self) -> Option<String> {
        self.0.extract_if(.., |arg| !arg.starts_with('-')).next()
    }

    /// Takes all that is left.
    pub(crate) fn rest(self) -> Vec<String> {
        self.0
    }

    /// Refuses whatever is left.
    pub(crate) fn finish(self) -> Result<()> {
        match self.0.first() {
            Some(arg) => bail!("unexpected argument `{arg}`; see `cargo xtask --help`"),
            None => Ok(()),
        }
    }
}
