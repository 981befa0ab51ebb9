use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::config::{self, Config, Env};
use crate::error::{At, Error};
use crate::files;
use crate::folder::Folder;
use crate::installer::{Installer, Job, Settings};
use crate::manifest::Dependencies;
use crate::native::NativeInstaller;
use crate::progress::{Activity, Listener, Progress};
use crate::spec::{PackageSpec, Source};
use crate::staging::Staging;
use crate::trees::{Installed, Trees, UNNAMED};

/// The installed packages in a cache folder, and the means to add more.
///
/// Making or cloning one costs no I/O. Any number of tasks and processes may use one cache at
/// once. The futures need a tokio runtime with its drivers enabled, and dropping one cancels it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Store {
    trees: Trees,
    installer: Arc<dyn Installer>,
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
        Self {
            trees: Trees::new(&absolute(cache_root.as_ref())),
            installer: Arc::new(NativeInstaller::default()),
            offline: false,
            env: Env::default(),
            home: None,
            project: None,
            timeout: Duration::from_secs(300),
            listener: Listener(Arc::new(|_| {})),
        }
    }

    /// Sets the installer. The default is [`NativeInstaller`].
    pub fn installer(mut self, installer: Arc<dyn Installer>) -> Self {
        self.installer = installer;
        self
    }

    /// Forbids every connection. What was downloaded before can still be installed.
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

    /// Limits one install. The default is 5 minutes; a stalled request fails after 20 seconds, or
    /// after half of this limit if that is less.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets a callback for [`Progress`]. It is called from any thread and must not block.
    pub fn on_progress(mut self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.listener = Listener(Arc::new(callback));
        self
    }

    /// What `spec` was installed as, if it was. This makes no request.
    pub fn installed(&self, spec: &PackageSpec) -> Option<Installed> {
        self.trees.find(&self.key(&self.anchor(spec)).ok()?)
    }

    /// Installs `spec` unless it is installed, and repairs it if a file was lost or changed. A tag
    /// or range keeps its version until [`update`](Self::update).
    pub async fn install(&self, spec: &PackageSpec) -> Result<Installed, Error> {
        Ok(self.provide(spec, Check::EveryFile).await?.0)
    }

    /// Like [`install`](Self::install), and tells whether anything had to be installed.
    #[doc(hidden)]
    pub async fn provide(
        &self,
        spec: &PackageSpec,
        check: Check,
    ) -> Result<(Installed, bool), Error> {
        let Some(installed) = self.installed(spec) else {
            return Ok((self.resolve(spec).await?, true));
        };
        if installed.may_be_shared() {
            let tree = installed.clone();
            note_if_still_shared(files::blocking(move || tree.unshare()).await);
        }
        if check == Check::Presence {
            return Ok((installed, false));
        }
        let tree = installed.clone();
        let is_whole = move || Ok(tree.inventory().map(|it| it.matches(&tree.node_modules())));
        match files::blocking(is_whole).await? {
            Some(true) => Ok((installed, false)),
            Some(false) => self.rebuild(spec, &installed).await,
            // Only a second copy can show what it lacks. Without one, it is taken to be whole.
            None => Ok((self.rebuild(spec, &installed).await).unwrap_or((installed, false))),
        }
    }

    /// Resolves `spec` afresh and installs the result. If that fails, the old version stays in use.
    pub async fn update(&self, spec: &PackageSpec) -> Result<Update, Error> {
        if self.offline && !matches!(spec.source, Source::Path(_)) {
            return Err(Error::Offline {
                missing: format!("the newest {spec}"),
            });
        }
        let previous = self.installed(spec).map(|installed| installed.version);
        Ok(Update {
            previous,
            installed: self.resolve(spec).await?,
        })
    }

    /// Installs the dependencies in `folder`'s `package.json` into its own `node_modules`, and
    /// tells whether anything had to be installed. A folder without that file needs nothing.
    pub async fn install_folder(&self, folder: impl AsRef<Path>) -> Result<bool, Error> {
        self.provide_folder(folder.as_ref(), Check::Presence).await
    }

    /// Like [`install_folder`](Self::install_folder). A file that was edited there is no damage.
    #[doc(hidden)]
    pub async fn provide_folder(&self, folder: &Path, check: Check) -> Result<bool, Error> {
        let path = absolute(folder);
        let Some(folder) = Folder::read(&path)? else {
            return Ok(false);
        };
        if folder.may_be_shared() {
            note_if_still_shared(folder.clone().unshare().await);
        }
        let is_complete =
            || folder.is_current() && (check == Check::Presence || !folder.has_lost_a_file());
        if is_complete() {
            return Ok(false);
        }
        let subject = path.display().to_string();
        self.supervise(&subject, async {
            let lock = folder.lock().await?;
            if is_complete() {
                return Ok(false);
            }
            let config = self.config(Some(&path))?;
            let staging = self
                .stage(&subject, folder.own_folder(), folder.wanted.clone(), config)
                .await?;
            let folder = folder.clone();
            files::blocking(move || {
                let _lock = lock;
                folder.adopt(&staging).map(|()| true)
            })
            .await
        })
        .await
    }

    async fn resolve(&self, spec: &PackageSpec) -> Result<Installed, Error> {
        let subject = spec.to_string();
        self.supervise(&subject, async {
            // Taken first, so that a local folder that changes meanwhile is copied again.
            let key = self.key(&self.anchor(spec))?;
            let staging = self.stage_package(&subject, spec).await?;
            Ok(self.publish(staging, spec, key).await?.0)
        })
        .await
    }

    /// Builds the installed version again, from earlier downloads if they give what it had.
    async fn rebuild(
        &self,
        spec: &PackageSpec,
        installed: &Installed,
    ) -> Result<(Installed, bool), Error> {
        let (subject, pinned) = (spec.to_string(), spec.clone().pinned_to(&installed.version));
        let is_as_before = |staging: &Staging| {
            let staged = staging.tree().join("node_modules");
            installed.inventory().is_none_or(|it| it.matches(&staged))
        };
        self.supervise(&subject, async {
            let key = self.key(&self.anchor(spec))?;
            let offline = self.clone().offline(true);
            let staging = match offline.stage_package(&subject, &pinned).await {
                Ok(staging) if self.offline || is_as_before(&staging) => staging,
                _ => self.stage_package(&subject, &pinned).await?,
            };
            // The downloads of earlier releases have no inventory, and may have lost the same file.
            let staged = staging.tree().join("node_modules");
            if self.offline && (installed.inventory()).is_some_and(|it| it.shows_damage_in(&staged))
            {
                let missing = subject.clone();
                return Err(Error::Offline { missing });
            }
            self.publish(staging, spec, key).await
        })
        .await
    }

    async fn stage_package(&self, subject: &str, spec: &PackageSpec) -> Result<Staging, Error> {
        let name = spec.name().unwrap_or(UNNAMED).to_owned();
        let wanted = Dependencies {
            specs: [(name, self.anchor(spec))].into(),
            ..Dependencies::default()
        };
        self.stage(subject, self.trees.own_folder(), wanted, self.config(None)?)
            .await
    }

    async fn publish(
        &self,
        staging: Staging,
        spec: &PackageSpec,
        key: String,
    ) -> Result<(Installed, bool), Error> {
        let (spec, trees) = (self.anchor(spec), self.trees.clone());
        let mut origin = self.project_registries()?;
        if let Source::Registry { package, .. } = &spec.source {
            let registries = self.config(None)?.registries()?;
            origin += registries.get_registry_url(package).as_str();
        }
        files::blocking(move || trees.publish(&staging, &spec, &key, &origin)).await
    }

    /// Reports an install's start and end, and holds it to the deadline.
    async fn supervise<T>(
        &self,
        subject: &str,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let activity = Activity::start(&self.listener, subject);
        let result = tokio::time::timeout(self.timeout, work)
            .await
            .unwrap_or_else(|_| {
                Err(Error::Timeout {
                    subject: subject.to_owned(),
                    limit: self.timeout,
                })
            });
        activity.finish(result.is_ok());
        result
    }

    /// Has the installer build a tree below `own_folder`, and checks that it did.
    async fn stage(
        &self,
        subject: &str,
        own_folder: PathBuf,
        wanted: Dependencies,
        config: Config,
    ) -> Result<Staging, Error> {
        let staging = files::blocking(move || Staging::create(&own_folder)).await?;
        let job = Job {
            subject: subject.to_owned(),
            folder: staging.tree(),
            wanted,
            settings: Settings {
                config,
                downloads: self.trees.own_folder().join("downloads"),
                offline: self.offline,
                timeout: self.timeout,
            },
            listener: self.listener.clone(),
        };
        if !job.wanted.specs.is_empty() {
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

    fn anchor(&self, spec: &PackageSpec) -> PackageSpec {
        match (&spec.source, &self.project) {
            (Source::Path(_), Some(project)) => spec.clone().relative_to(project),
            (Source::Path(_), None) => spec.clone().relative_to(&absolute(Path::new("."))),
            _ => spec.clone(),
        }
    }

    /// Names a spec's record. What a project's own registry serves must not reach other projects.
    fn key(&self, spec: &PackageSpec) -> Result<String, Error> {
        Ok(files::digest(
            files::fingerprint(spec)? + self.project_registries()?.as_str(),
        ))
    }

    fn project_registries(&self) -> Result<String, Error> {
        let project = self
            .project
            .as_deref()
            .filter(|project| Some(*project) != self.home.as_deref());
        project.map_or(Ok(String::new()), |project| {
            config::registries_chosen_in(project, &self.env)
        })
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
