//! Packages from npm.

use std::path::Path;

use async_trait::async_trait;
use futures::future::{join, join_all};
use hookhost_discovery::{Plan, Source};
use hookhost_npm::{Check, Installed, PackageSpec, Store};

use super::{Package, Packages, installation, source, specs};
use crate::{Builder, Installation, provided};

pub(super) struct Stores {
    /// For the user's own plugins, which a project's `.npmrc` must not redirect.
    user: Store,
    project: Store,
    project_sources: Vec<Source>,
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
        let root = (plan.pin.as_ref()).map_or_else(|| root.clone(), |it| it.locate(root));
        Self {
            project: user.clone().project(root),
            project_sources: own.map(|plugin| plugin.source.clone()).collect(),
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

    async fn provide(&self, spec: &str, check: Check) -> Result<(Installed, bool), String> {
        self.store(spec)
            .provide(&parse(spec)?, check)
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
        let in_project = folder.starts_with(plan.worktree.as_ref().unwrap_or(&plan.directory))
            || plan.main_checkout.iter().any(|it| folder.starts_with(it));
        let store = if in_project {
            &self.project
        } else {
            &self.user
        };
        let installed = store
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
        self.store(spec).installed(&spec.parse().ok()?).map(package)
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
        let update = async {
            self.store(spec)
                .update(&parse(spec)?)
                .await
                .map_err(|error| error.to_string())
        };
        let update = update.await;
        let previous = update
            .as_ref()
            .ok()
            .and_then(|update| update.previous.clone());
        let version = update.map(|update| Some(update.installed.version));
        let outcome = version.map(|version| (version != previous, version));
        Installation {
            previous,
            ..installation(source(spec).to_string(), outcome)
        }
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

fn parse(spec: &str) -> Result<PackageSpec, String> {
    spec.parse()
        .map_err(|error: hookhost_npm::SpecError| error.to_string())
}
