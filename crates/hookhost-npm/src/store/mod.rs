mod folders;
mod packages;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::config::{Config, Env};
use crate::error::{At, Error};
use crate::files;
use crate::installer::{Installer, Job, Settings};
use crate::locks::{Guide, Lockfile};
use crate::manifest::Dependencies;
use crate::native::NativeInstaller;
use crate::progress::{Activity, Listener, Progress};
use crate::staging::Staging;
use crate::trees::{Installed, Trees};

/// The installed packages in a cache folder, and the means to add more.
///
/// Making or cloning one costs no I/O. Any number of tasks and processes may use one cache at
/// once. The futures need a tokio runtime with its drivers enabled, and dropping one cancels it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Store {
    trees: Trees,
    installer: Arc<dyn Installer>,
    /// The only installer that can follow a lock.
    native: Arc<NativeInstaller>,
    lockfile: Option<Arc<Lockfile>>,
    offline: bool,
    env: Env,
    home: Option<PathBuf>,
    project: Option<PathBuf>,
    timeout: Duration,
    listener: Listener,
}

/// The outcome of [`Store::update`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Update {
    /// The version the spec stood for before, if it was installed.
    pub previous: Option<String>,
    /// What it stands for now.
    pub installed: Installed,
}

/// How closely what is already installed is looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Check {
    /// Cheap enough for every start.
    Presence,
    /// Damage is found and repaired.
    EveryFile,
}

impl Store {
    /// A store in `<cache_root>/opencode/node_modules`. `cache_root` is what `XDG_CACHE_HOME`
    /// names, usually `~/.cache`.
    pub fn new(cache_root: impl AsRef<Path>) -> Self {
        let native = Arc::new(NativeInstaller::default());
        Self {
            trees: Trees::new(&absolute(cache_root.as_ref())),
            installer: native.clone(),
            native,
            lockfile: None,
            offline: false,
            env: Env::default(),
            home: None,
            project: None,
            timeout: Duration::from_secs(600),
            listener: Listener(Arc::new(|_| {})),
        }
    }

    /// Sets the installer. The default is [`NativeInstaller`].
    pub fn installer(mut self, installer: Arc<dyn Installer>) -> Self {
        self.installer = installer;
        self
    }

    /// Forbids every connection. What was downloaded before can still be installed. The npm
    /// setting `offline` does the same.
    pub fn offline(mut self, offline: bool) -> Self {
        self.offline = offline;
        self
    }

    /// Sets the environment: `npm_config_*`, proxies, certificates, `${NAME}` in `.npmrc`, and all
    /// that `bun` sees. The default is empty, not the process's.
    pub fn env(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()));
        self.env = Env(Arc::new(variables.collect()));
        self
    }

    /// Sets the home folder, whose `.npmrc` is read. The default is none.
    pub fn home(mut self, home: impl AsRef<Path>) -> Self {
        self.home = Some(absolute(home.as_ref()));
        self
    }

    /// Sets the project folder. Its `.npmrc` is read, and relative `file:` specs start there.
    pub fn project(mut self, project: impl AsRef<Path>) -> Self {
        self.project = Some(absolute(project.as_ref()));
        self
    }

    /// Limits one install. The default is 10 minutes. No server is waited for longer than half of it.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets a callback for [`Progress`]. It is called from any thread and must not block.
    pub fn on_progress(mut self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.listener = Listener(Arc::new(callback));
        self
    }

    /// Installs each package exactly as `lockfile` has it, and refuses one that it lacks.
    #[doc(hidden)]
    pub fn following(mut self, lockfile: Arc<Lockfile>) -> Self {
        self.lockfile = Some(lockfile);
        self
    }

    /// Reports an install's start and end, and holds it to the deadline.
    async fn supervise<T>(
        &self,
        subject: &str,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let activity = Activity::start(&self.listener, subject);
        let result = self.in_time(subject, work).await;
        activity.finish(result.is_ok());
        result
    }

    async fn in_time<T>(
        &self,
        subject: &str,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        (tokio::time::timeout(self.timeout, work).await).unwrap_or_else(|_| {
            Err(Error::Timeout {
                subject: subject.to_owned(),
                limit: self.timeout,
            })
        })
    }

    /// A job that has no folder until it is [staged](Self::stage).
    fn job(&self, subject: &str, wanted: Dependencies, guide: Guide, config: Config) -> Job {
        Job {
            subject: subject.to_owned(),
            folder: PathBuf::new(),
            wanted,
            guide,
            settings: Settings {
                offline: self.is_offline(&config),
                config,
                downloads: self.trees.own_folder().join("downloads"),
                timeout: self.timeout,
            },
            listener: self.listener.clone(),
        }
    }

    /// Has an installer build a tree below `own_folder`, and checks that it did.
    async fn stage(&self, mut job: Job, own_folder: PathBuf) -> Result<Staging, Error> {
        let staging = files::blocking(move || Staging::create(&own_folder)).await?;
        job.folder = staging.tree();
        if job.guide.is_exact {
            self.native.install(&job).await?;
        } else if !job.wanted.specs.is_empty() {
            self.installer.install(&job).await?;
        }
        let node_modules = job.folder.join("node_modules");
        std::fs::create_dir_all(&node_modules).at(&node_modules)?;
        for (name, spec) in &job.wanted.specs {
            if !job.wanted.optional.contains(name)
                && !node_modules.join(name).join("package.json").is_file()
            {
                return Err(Error::Failed(format!(
                    "{spec} has no package.json, or is not made for this platform"
                )));
            }
        }
        Ok(staging)
    }

    /// The settings for the cache or for a config folder. A project has no say over a folder
    /// outside it, such as the global one, which other projects load from.
    fn config(&self, folder: Option<&Path>) -> Result<Config, Error> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let is_within = |project: &Path, folder: &Path| {
            folder.starts_with(project) || real(folder).starts_with(real(project))
        };
        let project = self
            .project
            .as_deref()
            .filter(|project| folder.is_none_or(|folder| is_within(project, folder)));
        let folders: Vec<&Path> = project.into_iter().chain(folder).collect();
        Config::load(&self.env, self.home.as_deref(), &folders)
    }

    fn is_offline(&self, config: &Config) -> bool {
        self.offline || config.flag("offline") == Some(true)
    }
}

/// What is installed works either way, and may be in a folder that cannot be written.
fn note_if_still_shared(unshared: Result<(), Error>) {
    if let Err(error) = unshared {
        tracing::debug!(%error, "cannot replace hard links with copies");
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
