//! Packages from npm.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use futures::future::{join, join_all};
use hookhost_discovery::{Pin, Plan, Source};
use hookhost_npm::{Check, Installed, PackageSpec, Store};

use super::locks::{LockScope, Locking, Locks};
use super::{Package, Packages, installation, source, specs};
use crate::{Builder, Error, Installation, provided};

pub(super) struct Stores {
    /// For the user's own plugins, which a project's `.npmrc` must not redirect.
    user: Store,
    project: Store,
    project_sources: Vec<Source>,
    /// The project's pin, and the folder from which its approved specs name local paths.
    pin: Option<(Pin, PathBuf)>,
    locks: Locks,
}

impl Builder {
    /// Writes the `hookhost.lock` that pins the npm plugins, and installs what it pins.
    ///
    /// # Errors
    /// As for [`plan`](Self::plan). A plugin that cannot be pinned is an item of the result.
    #[doc(hidden)]
    pub async fn lock(&self, scope: LockScope) -> Result<Locking, Error> {
        let plan = self.clone().require_trust(false).plan()?;
        let stores = Stores::new(self, &plan);
        let store = match scope {
            LockScope::Project => &stores.project,
            LockScope::Global => &stores.user,
        };
        Locking::run(scope, &plan, &self.environment, store).await
    }
}

impl Stores {
    pub(super) fn new(builder: &Builder, plan: &Plan) -> Self {
        let (options, environment) = (builder.packages.clone(), &builder.environment);
        let mut user = Store::new(environment.cache_dir())
            .home(environment.home())
            .env(environment.vars())
            .offline(options.offline);
        if let Some(installer) = options.installer {
            user = user.installer(installer);
        }
        if let Some(listener) = options.on_progress {
            user = user.on_progress(move |progress| listener(progress));
        }
        let own = plan
            .plugins
            .iter()
            .filter(|plugin| plugin.origin.is_project());
        let root = plan.worktree.as_ref().unwrap_or(&plan.directory);
        let pin = (plan.pin.clone()).map(|pin| {
            let root = pin.approved_as(root);
            (pin, root)
        });
        let root = (plan.pin.as_ref()).map_or_else(|| root.clone(), |it| it.locate(root));
        Self {
            project: user.clone().project(root),
            project_sources: own.map(|plugin| plugin.source.clone()).collect(),
            pin,
            locks: Locks::read(plan, environment),
            user,
        }
    }

    fn store(&self, spec: &str) -> &Store {
        if self.project_sources.contains(&source(spec)) {
            &self.project
        } else {
            &self.user
        }
    }

    fn folder_store(&self, folder: &Path, plan: &Plan) -> &Store {
        let root = plan.worktree.as_ref().unwrap_or(&plan.directory);
        let mut checkouts = [root].into_iter().chain(&plan.main_checkout);
        match checkouts.any(|it| folder.starts_with(it)) {
            true => &self.project,
            false => &self.user,
        }
    }

    /// A local package of a pinned project comes from the approved copy.
    fn parse(&self, text: &str) -> Result<PackageSpec, String> {
        let mut spec = (text.parse::<PackageSpec>()).map_err(|error| error.to_string())?;
        if let (Some((pin, root)), Some(path)) = (&self.pin, spec.local_path_mut())
            && self.project_sources.contains(&source(text))
        {
            *path = pin.locate(&root.join(&path));
        }
        Ok(spec)
    }

    /// The store of a spec, bound to its lock if it has one.
    fn locked_store(&self, spec: &str) -> Result<Store, String> {
        let store = self.store(spec).clone();
        Ok(match self.locks.of(spec) {
            Some(lock) => store.following(lock.content.clone()?),
            None => store,
        })
    }

    async fn provide(&self, spec: &str, check: Check) -> Result<(Installed, bool), String> {
        self.locked_store(spec)?
            .provide(&self.parse(spec)?, check)
            .await
            .map_err(|error| error.to_string())
    }

    /// Works on every package and folder of the plan at once.
    async fn provide_all(&self, plan: &Plan, check: Check) -> Vec<Installation> {
        let packages = join_all(specs(plan).map(|spec| self.install_package(spec, check)));
        let folders = join_all(
            plan.install_dirs
                .iter()
                .map(|folder| self.install_folder(folder, plan, check)),
        );
        let (mut packages, folders) = join(packages, folders).await;
        packages.extend(folders);
        packages
    }

    async fn install_package(&self, spec: &str, check: Check) -> Installation {
        let provided = self.provide(spec, check).await;
        installation(
            source(spec).to_string(),
            provided.map(|(package, changed)| (changed, Some(package.version))),
        )
    }

    async fn install_folder(&self, folder: &Path, plan: &Plan, check: Check) -> Installation {
        let installed = (self.folder_store(folder, plan))
            .provide_folder(folder, check)
            .await
            .map_err(|error| error.to_string());
        installation(
            folder.join("package.json").display().to_string(),
            installed.map(|changed| (changed, None)),
        )
    }
}

#[async_trait]
impl Packages for Stores {
    fn installed(&self, spec: &str) -> Option<Package> {
        let store = self.locked_store(spec).ok()?;
        store.installed(&self.parse(spec).ok()?).map(package)
    }

    async fn fetch(&self, spec: &str) -> Result<Package, String> {
        Ok(package(self.provide(spec, Check::Presence).await?.0))
    }

    async fn install(&self, plan: &Plan) -> Vec<Installation> {
        self.provide_all(plan, Check::Presence).await
    }

    async fn repair(&self, plan: &Plan) -> Vec<Installation> {
        let mut installations = self.provide_all(plan, Check::EveryFile).await;
        for spec in provided::SPECS
            .into_iter()
            .filter(|it| self.installed(it).is_some())
        {
            let installation = self.install_package(spec, Check::EveryFile).await;
            if installation.changed || installation.error.is_some() {
                installations.push(installation);
            }
        }
        installations
    }

    async fn update(&self, spec: &str) -> Installation {
        let (store, lock) = (self.store(spec), self.locks.of(spec));
        if let Some(lock) = lock.filter(|it| !it.is_movable) {
            let file = lock.place.file.display();
            tracing::info!("{} stays as {file} has it", source(spec));
            return self.install_package(spec, Check::Presence).await;
        }
        let update = async {
            let spec = self.parse(spec)?;
            if let Some(lock) = lock {
                return lock.update(&spec, store).await;
            }
            let update = (store.update(&spec).await).map_err(|error| error.to_string())?;
            let version = Some(update.installed.version);
            Ok((update.previous.clone(), version != update.previous, version))
        };
        let update = update.await;
        Installation {
            previous: update.as_ref().ok().and_then(|it| it.0.clone()),
            ..installation(source(spec).to_string(), update.map(|it| (it.1, it.2)))
        }
    }

    fn local_path(&self, spec: &str) -> Option<PathBuf> {
        self.parse(spec).ok()?.local_path_mut().cloned()
    }

    fn lacks_packages(&self, folder: &Path, plan: &Plan) -> bool {
        !self.folder_store(folder, plan).has_installed_folder(folder)
    }

    fn lock_of(&self, spec: &str) -> Option<PathBuf> {
        Some(self.locks.of(spec)?.place.file.clone())
    }

    fn lock_files(&self, plan: &Plan) -> Vec<PathBuf> {
        let of_folders = (plan.install_dirs.iter()).map(|it| it.join("package-lock.json"));
        self.locks.files.iter().cloned().chain(of_folders).collect()
    }
}

fn package(installed: Installed) -> Package {
    Package {
        name: installed.name,
        version: installed.version,
        directory: installed.directory,
        root: installed.root,
    }
}
