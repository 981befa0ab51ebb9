use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;

use crate::config::Config;
use crate::error::Error;
use crate::locks::Guide;
use crate::manifest::Dependencies;
use crate::progress::Listener;

/// Marks a tree that lacks an optional package which may be there next time.
pub(crate) const INCOMPLETE: &str = "incomplete";

/// Fills a staging folder from a set of dependencies.
///
/// The [`Store`](crate::Store) does the rest: it decides when to install, enforces the deadline by
/// dropping the future, and moves the result into place. A tree that a lock file pins is always
/// built by the [`NativeInstaller`](crate::NativeInstaller).
#[async_trait]
pub trait Installer: Debug + Send + Sync {
    /// Creates `node_modules` in [`Job::folder`], with each dependency under its name. It must run
    /// no install scripts, and any link inside the folder must be relative.
    async fn install(&self, job: &Job) -> Result<(), Error>;
}

/// What an [`Installer`] is asked for.
#[derive(Debug, Clone)]
pub struct Job {
    pub(crate) subject: String,
    pub(crate) folder: PathBuf,
    pub(crate) wanted: Dependencies,
    pub(crate) guide: Guide,
    pub(crate) settings: Settings,
    pub(crate) listener: Listener,
}

/// How packages are fetched. Jobs with equal settings can share their downloads.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Settings {
    pub(crate) config: Config,
    pub(crate) downloads: PathBuf,
    pub(crate) offline: bool,
    pub(crate) timeout: Duration,
}

impl Job {
    /// The empty folder to fill.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A `package.json` that lists the dependencies, with absolute `file:` paths.
    pub fn package_json(&self) -> String {
        let mut manifest =
            serde_json::json!({ "private": true, "overrides": self.wanted.overrides });
        for (name, spec) in &self.wanted.specs {
            let table = if self.wanted.optional.contains(name) {
                "optionalDependencies"
            } else {
                "dependencies"
            };
            manifest[table][name] = spec.requirement().into();
        }
        manifest.to_string()
    }

    /// Whether the network is off limits.
    pub fn offline(&self) -> bool {
        self.settings.offline
    }

    pub(crate) fn offline_error(&self) -> Error {
        let specs: Vec<String> = self
            .wanted
            .specs
            .values()
            .map(ToString::to_string)
            .collect();
        Error::Offline {
            missing: specs.join(", "),
        }
    }
}
