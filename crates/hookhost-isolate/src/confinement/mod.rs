//! What the kernel keeps a worker to. Nothing here knows the engine.
//!
//! The host makes a [`Confinement`], starts the worker's program with its
//! [`environment`](Confinement::environment), and sends it over. The program
//! [applies](Confinement::apply) it to itself, and on Linux that splits it in two:
//!
//! ```text
//!   host ──▶ warden ──▶ worker ──▶ the plugin's children, wherever they move
//! ```
//!
//! The process that the host started stays behind as the *warden*, out of the plugin's reach. When
//! the worker ends, the host dies or the warden gets `SIGTERM`, it kills every process below it, and
//! then ends as the worker did. So the host ends a worker with `SIGTERM`, needs no lifeline for it,
//! and finds its memory in the warden's descendants. `SIGKILL` would end only those two processes.

mod reach;
mod refusal;
#[cfg_attr(
    all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "elsewhere.rs"
)]
mod system;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;

use hookhost_discovery::{Environment, Grants};
use serde::{Deserialize, Serialize};

use self::reach::Reach;
pub use self::refusal::Lack;

/// The variables that every plugin sees, besides `HOME` and `TMPDIR`.
const COMMON_VARIABLES: [&str; 3] = ["PATH", "LANG", "TZ"];

/// The places that a plugin has without any grant. All paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct Places {
    /// The project's root, to read.
    pub project: PathBuf,
    /// The files and folders of the plugin's code and of the packages that it imports, to read.
    pub code: Vec<PathBuf>,
    /// Its `TMPDIR`, to write.
    pub temporary: PathBuf,
    /// Its other folders to write: data, caches. No other plugin, and no host, may run what is there.
    pub own: Vec<PathBuf>,
}

/// All that one worker may reach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confinement {
    grants: Grants,
    /// Where relative paths in errors are taken to start.
    directory: PathBuf,
    home: PathBuf,
    temporary: PathBuf,
    reach: Reach,
}

/// Why a process could not be confined. It displays as a phrase for the user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system lacks something, which this says.
    #[error(
        r#"it cannot be confined, as {0}; `"confine": false` would run it with all your rights"#
    )]
    Unsupported(String),
    /// A step failed.
    #[error("it cannot be confined: failed to {step}: {cause}")]
    Failed {
        /// What was tried.
        step: String,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    fn failed<E: Into<io::Error>>(step: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |cause| Self::Failed {
            step: step.into(),
            cause: cause.into(),
        }
    }
}

impl Confinement {
    /// Works out what `grants` and `places` come to for the user of `environment`. It reads the disk.
    pub fn new(grants: &Grants, places: &Places, environment: &Environment) -> Self {
        Self {
            grants: grants.clone(),
            directory: places.project.clone(),
            home: environment.home().to_owned(),
            temporary: places.temporary.clone(),
            reach: Reach::new(grants, places, environment),
        }
    }

    /// The grants that it was made of.
    pub fn grants(&self) -> &Grants {
        &self.grants
    }

    /// Whether the worker may read this file or folder.
    pub fn reads(&self, path: &std::path::Path) -> bool {
        !self.grants.confine || self.reach.reads(path)
    }

    /// All the variables to start the worker with, taken from the `host`'s.
    pub fn environment(&self, host: &Environment) -> Vec<(OsString, OsString)> {
        let owned = |(name, value): (&OsStr, &OsStr)| (name.to_owned(), value.to_owned());
        if !self.grants.confine {
            return host.vars().map(owned).collect();
        }
        let mut variables = vec![
            ("HOME".into(), self.home.clone().into()),
            ("TMPDIR".into(), self.temporary.clone().into()),
        ];
        // Git gives up if it finds a config that it may not read.
        let git_configs = [".gitconfig", ".config/git/config"].map(|it| self.home.join(it));
        if (git_configs.iter()).any(|it| it.exists() && !self.reach.reads(it)) {
            let readable = git_configs.into_iter().find(|it| self.reach.reads(it));
            let config = readable.unwrap_or_else(|| "/dev/null".into());
            variables.push(("GIT_CONFIG_GLOBAL".into(), config.into()));
        }
        let granted = self.grants.env.iter().map(String::as_str);
        for name in COMMON_VARIABLES.into_iter().chain(granted) {
            if variables.iter().all(|(it, _)| it != name) {
                variables.extend(host.vars().find(|(it, _)| *it == name).map(owned));
            }
        }
        variables
    }

    /// Confines this process and all that it starts, for good. It must have no other thread yet.
    /// Call this for `confine: false` too, which gets only the warden.
    ///
    /// On Linux it returns in a new process, as the [module](self) says. Descriptors above 2 are
    /// closed unless they are close-on-exec, which none that was inherited is. The plugin's own
    /// folders are created.
    ///
    /// # Errors
    ///
    /// If any part cannot be enforced. The process must then run no plugin.
    pub fn apply(&self) -> Result<(), Error> {
        self.apply_as_on(i32::MAX)
    }

    /// As [`apply`](Self::apply) would on a kernel whose Landlock is no newer than this version.
    ///
    /// # Errors
    ///
    /// As `apply`.
    pub fn apply_as_on(&self, newest_landlock: i32) -> Result<(), Error> {
        system::apply(self, newest_landlock)
    }

    /// The grant that would allow what this error, or a child's complaint, says was refused.
    pub fn lack(&self, text: &str) -> Option<Lack> {
        refusal::lack(self, text).filter(|_| self.grants.confine)
    }
}
