//! The entry point and its settings.

use std::path::PathBuf;

use serde_json::Value;

use crate::{Environment, Error, Grants, LastGood, Plan, Source, files, planner};

pub(crate) const DEFAULT_MAX_CONFIG_SIZE: u64 = 4 << 20;
pub(crate) const DEFAULT_MAX_DEPTH: usize = 128;

/// Whose plugins may load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// The user's and the project's.
    #[default]
    All,
    /// The user's only. Nothing of the project is substituted, merged or installed, and its faults
    /// are no error. What it would load is reported as [`Untrusted`](crate::SkipReason::Untrusted).
    GlobalOnly,
    /// The project's and those that variables name, but none from the user's or the machine's
    /// folders, or from a worktree's main checkout. A project's tests use this, to give the same
    /// result for everyone. Of the settings in those folders, only `isolate` counts.
    NoGlobal,
    /// Only those that the program [names](Discovery::plugin). No config or settings file is read.
    NamedOnly,
}

impl Scope {
    pub(crate) fn has_project(self) -> bool {
        matches!(self, Self::All | Self::NoGlobal)
    }
}

/// Finds the plugins of one working directory. It only reads, and can be run again.
#[derive(Clone, Debug)]
#[must_use]
pub struct Discovery {
    directory: PathBuf,
    environment: Option<Environment>,
    pub(crate) scope: Scope,
    pub(crate) require_trust: bool,
    pub(crate) max_config_size: u64,
    pub(crate) max_depth: usize,
    pub(crate) only: Vec<PathBuf>,
    pub(crate) keeps_disabled: bool,
    pub(crate) last_good: Option<LastGood>,
    pub(crate) named: Vec<(Source, Option<Value>)>,
    pub(crate) isolated: Vec<(String, Grants)>,
}

impl Discovery {
    /// Looks from `directory`, as OpenCode would if it were started there.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            environment: None,
            scope: Scope::All,
            require_trust: false,
            max_config_size: DEFAULT_MAX_CONFIG_SIZE,
            max_depth: DEFAULT_MAX_DEPTH,
            only: Vec::new(),
            keeps_disabled: false,
            last_good: None,
            named: Vec::new(),
            isolated: Vec::new(),
        }
    }

    /// Uses this home and these variables in place of the process's.
    pub fn environment(mut self, environment: Environment) -> Self {
        self.environment = Some(environment);
        self
    }

    /// Chooses whose plugins may load. The default is [`Scope::All`].
    pub fn scope(mut self, scope: Scope) -> Self {
        self.scope = scope;
        self
    }

    /// Whatever the scope, leaves out what the user's [`TrustStore`](crate::TrustStore) does not
    /// trust, as [`Scope::GlobalOnly`] does. A pinned project is planned from its approved copy.
    pub fn require_trust(mut self, require_trust: bool) -> Self {
        self.require_trust = require_trust;
        self
    }

    /// Plans these files and package folders, given by their real paths, and no other plugins.
    /// With none, nothing changes.
    #[doc(hidden)]
    pub fn only(mut self, paths: Vec<PathBuf>) -> Self {
        self.only = paths;
        self
    }

    /// Adds a plugin that no config names, after all but the administrator's. No scope, trust
    /// decision or variable leaves it out.
    ///
    /// A relative path starts at the working directory that is searched.
    pub fn plugin(mut self, source: Source, options: Option<Value>) -> Self {
        self.named.push((source, options));
        self
    }

    /// Isolates a plugin as a key of `isolate` in the user's own settings would, whatever the scope.
    pub fn isolate(mut self, id: impl Into<String>, grants: Grants) -> Self {
        self.isolated.push((id.into(), grants));
        self
    }

    /// Plans the plugins that the user has disabled too, for a record that must outlast the switch.
    #[doc(hidden)]
    pub fn keep_disabled(mut self) -> Self {
        self.keeps_disabled = true;
        self
    }

    /// Limits the bytes of one config, and those substituted into it. The default is 4 MiB.
    pub fn max_config_size(mut self, bytes: u64) -> Self {
        self.max_config_size = bytes;
        self
    }

    /// Limits how deeply a config may nest. The default is 128; the parser stops at about 256.
    pub fn max_depth(mut self, levels: usize) -> Self {
        self.max_depth = levels;
        self
    }

    /// Plans around configs that are broken, emptied or gone, with the [`Plan::last_good`] of an
    /// earlier plan. Each is reported in [`Plan::gaps`], and none is an error.
    #[doc(hidden)]
    pub fn last_good(mut self, last_good: LastGood) -> Self {
        self.last_good = Some(last_good);
        self
    }

    /// Reads every source and returns the plan.
    ///
    /// # Errors
    ///
    /// If the directory does not exist, a folder cannot be listed, or a config is broken. As in
    /// OpenCode, a broken file in `~/.config/opencode` is no error: it is reported as
    /// [`BrokenConfig`](crate::SkipReason::BrokenConfig).
    pub fn run(&self) -> Result<Plan, Error> {
        let directory = files::real_dir(&self.directory)?;
        match &self.environment {
            Some(environment) => planner::plan(self, environment, &directory),
            None => planner::plan(self, &Environment::from_process(), &directory),
        }
    }
}
