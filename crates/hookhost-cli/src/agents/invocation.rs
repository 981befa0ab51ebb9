//! How an agent is to run us.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use miette::miette;

use super::settings::Places;
use super::{flags, program};

/// The flags that are about this run of `setup`. All others are written into the hook's command.
const OWN_FLAGS: [&str; 5] = ["project", "json", "dry_run", "remove", "global"];

#[derive(Clone)]
pub(crate) struct Invocation {
    pub(crate) program: String,
    pub(crate) flags: Vec<String>,
    pub(crate) deadline: Duration,
}

impl Invocation {
    /// This program, with the flags that were given to `setup` but for those in `except`.
    pub(crate) fn given(
        places: &Places,
        deadline: Duration,
        except: &[&str],
    ) -> miette::Result<Self> {
        let text = |word: OsString| {
            let unwritable =
                |word| miette!("{word:?} is not UTF-8, so a settings file cannot hold it");
            word.into_string().map_err(unwritable)
        };
        let flags = flags::given(&[&OWN_FLAGS, except].concat());
        Ok(Self {
            program: text(program::name(places)?.into())?,
            flags: flags.into_iter().map(text).collect::<Result<_, _>>()?,
            deadline,
        })
    }

    /// Whether `setup` was given any flag for the hooks.
    pub(crate) fn is_customised() -> bool {
        !flags::given(&OWN_FLAGS).is_empty()
    }

    /// The reverse of [`words`](Self::words).
    pub(crate) fn from_words(
        words: Vec<String>,
        start: &[&str],
        deadline: Duration,
    ) -> Option<Self> {
        let mut words = words.into_iter();
        Some(Self {
            program: words.next()?,
            flags: words
                .filter(|word| !start.contains(&word.as_str()))
                .collect(),
            deadline,
        })
    }

    /// With the program of `given` in place of a full path, which may be that of an earlier release
    /// that passes the new events unheard. A name or a relative path is the team's choice.
    pub(crate) fn upgraded(mut self, given: &Self) -> Self {
        if Path::new(&self.program).is_absolute() {
            self.program.clone_from(&given.program);
        }
        self
    }

    /// For a file of the user's own, where the home folder need not be left to a shell.
    pub(crate) fn personal(mut self, places: &Places) -> Self {
        let kept = program::kept_path(&places.environment);
        if let Some(path) = kept.to_str().filter(|_| self.program == program::KEPT) {
            path.clone_into(&mut self.program);
        }
        self
    }

    /// The program, the words of `start`, and the flags.
    pub(crate) fn words(&self, start: &[&str]) -> Vec<String> {
        let start = start.iter().map(ToString::to_string);
        let words = [self.program.clone()].into_iter().chain(start);
        words.chain(self.flags.iter().cloned()).collect()
    }
}
