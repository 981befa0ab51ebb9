//! Installing what a plan needs.

use std::path::Path;
use std::sync::Arc;

use futures::future::{join, join_all};
use hookhost_discovery::{Plan, Source};
use hookhost_npm::{Check, Installer, PackageSpec, Progress, Store};

use crate::{Builder, Installation, provided};

#[derive(Clone, Default)]
pub(crate) struct PackageOptions {
    pub(crate) offline: bool,
    pub(crate) installer: Option<Arc<dyn Installer>>,
    pub(crate) on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

pub(crate) use hookhost_npm::Installed as Package;

pub(crate) struct Packages {
    /// For the user's own plugins, which a project's `.npmrc` must not redirect.
    user: Store,
    project: Store,
    project_sources: Vec<Source>,
}

impl Packages {
    pub(crate) fn new(builder: &Builder, plan: &Plan) -> Self {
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

    pub(crate) fn installed(&self, spec: &str) -> Option<Package> {
        self.store(spec).installed(&spec.parse().ok()?)
    }

    pub(crate) async fn fetch(&self, spec: &str) -> Result<Package, String> {
        Ok(self.provide(spec, Check::Presence).await?.0)
    }

    async fn provide(&self, spec: &str, check: Check) -> Result<(Package, bool), String> {
        self.store(spec)
            .provide(&parse(spec)?, check)
            .await
            .map_err(|error| error.to_string())
    }

    /// Installs what is missing of the plan.
    pub(crate) async fn install(&self, plan: &Plan) -> Vec<Installation> {
        self.provide_all(plan, Check::Presence).await
    }

    /// Also repairs what is damaged, which takes a look at every file.
    pub(crate) async fn repair(&self, plan: &Plan) -> Vec<Installation> {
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

    pub(crate) async fn update(&self, spec: &str) -> Installation {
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

fn specs(plan: &Plan) -> impl Iterator<Item = &str> {
    plan.plugins
        .iter()
        .filter_map(|plugin| match &plugin.source {
            Source::Package(spec) => Some(spec.as_str()),
            _ => None,
        })
}

/// Unlike the spec itself, this displays without credentials.
fn source(spec: &str) -> Source {
    Source::Package(spec.to_owned())
}

fn parse(spec: &str) -> Result<PackageSpec, String> {
    spec.parse()
        .map_err(|error: hookhost_npm::SpecError| error.to_string())
}

fn installation(subject: String, outcome: Result<(bool, Option<String>), String>) -> Installation {
    let error = outcome.as_ref().err().cloned();
    let (changed, version) = outcome.unwrap_or_default();
    Installation {
        subject,
        changed,
        previous: None,
        version,
        error,
    }
}
