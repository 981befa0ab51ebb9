//! How an agent is to run us.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use miette::{IntoDiagnostic, miette};

use crate::agents::flags;
use crate::agents::settings::Places;

/// The flags that are about this run of `setup`. All others are written into the hook's command.
const OWN_FLAGS: [&str; 5] = ["project", "json", "dry_run", "remove", "global"];

#[derive(Clone)]
pub(super) struct Invocation {
    pub(super) program: String,
    pub(super) flags: Vec<String>,
    pub(super) deadline: Duration,
}

impl Invocation {
    /// This program, with the flags that were given to `setup` but for those in `except`.
    pub(super) fn given(
        places: &Places,
        deadline: Duration,
        except: &[&str],
    ) -> miette::Result<Self> {
        let program = env::current_exe()
            .and_then(fs::canonicalize)
            .into_diagnostic()?;
        let on_path = places
            .program("hookhost")
            .and_then(|it| it.canonicalize().ok());
        // The bare name lets a team share the file, and outlives an upgrade that moves the program.
        let program = match on_path.as_ref() == Some(&program) {
            true => "hookhost".into(),
            false => program,
        };
        let text = |word: OsString| {
            let unwritable =
                |word| miette!("{word:?} is not UTF-8, so a settings file cannot hold it");
            word.into_string().map_err(unwritable)
        };
        let flags = flags::given(&[&OWN_FLAGS, except].concat());
        Ok(Self {
            program: text(program.into())?,
            flags: flags.into_iter().map(text).collect::<Result<_, _>>()?,
            deadline,
        })
    }

    /// Whether `setup` was given any flag for the hooks.
    pub(super) fn is_customised() -> bool {
        !flags::given(&OWN_FLAGS).is_empty()
    }

    /// The reverse of [`words`](Self::words).
    pub(super) fn from_words(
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
    pub(super) fn upgraded(mut self, given: &Self) -> Self {
        if Path::new(&self.program).is_absolute() {
            self.program.clone_from(&given.program);
        }
        self
    }

    /// The program, the words of `start`, and the flags.
    pub(super) fn words(&self, start: &[&str]) -> Vec<String> {
        let start = start.iter().map(ToString::to_string);
        let words = [self.program.clone()].into_iter().chain(start);
        words.chain(self.flags.iter().cloned()).collect()
    }
}
