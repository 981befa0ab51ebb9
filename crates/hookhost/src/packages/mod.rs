//! Installing what a plan needs.

#[cfg(feature = "npm")]
pub(crate) mod locks;
#[cfg(feature = "npm")]
mod npm;

use std::path::{Path, PathBuf};
#[cfg(feature = "npm")]
use std::sync::Arc;

use async_trait::async_trait;
use hookhost_discovery::{Plan, Source};

use crate::{Builder, Installation};

/// Where the packages of one plan come from.
#[async_trait]
pub(crate) trait Packages: Send + Sync {
    /// This makes no request.
    fn installed(&self, spec: &str) -> Option<Package>;

    /// Installs one package, unless it is there.
    async fn fetch(&self, spec: &str) -> Result<Package, String>;

    /// Installs what is missing of the plan.
    async fn install(&self, plan: &Plan) -> Vec<Installation>;

    /// Also repairs what is damaged, which takes a look at every file.
    async fn repair(&self, plan: &Plan) -> Vec<Installation> {
        self.install(plan).await
    }

    /// Resolves a spec afresh, and moves its lock with it.
    async fn update(&self, spec: &str) -> Installation;

    /// The folder or tarball that a spec names on this machine.
    fn local_path(&self, _spec: &str) -> Option<PathBuf> {
        None
    }

    /// Whether a config folder's `package.json` asks for something that is not installed.
    fn lacks_packages(&self, _folder: &Path, _plan: &Plan) -> bool {
        false
    }

    /// The lock that a spec follows.
    fn lock_of(&self, _spec: &str) -> Option<PathBuf> {
        None
    }

    /// The lock files whose change, creation or removal would change what is installed.
    fn lock_files(&self, _plan: &Plan) -> Vec<PathBuf> {
        Vec::new()
    }
}

pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) directory: PathBuf,
    /// The folder whose `node_modules` holds it and its dependencies.
    pub(crate) root: PathBuf,
}

#[derive(Clone, Default)]
pub(crate) struct PackageOptions {
    pub(crate) offline: bool,
    #[cfg(feature = "npm")]
    pub(crate) installer: Option<Arc<dyn hookhost_npm::Installer>>,
    #[cfg(feature = "npm")]
    pub(crate) on_progress: Option<Arc<dyn Fn(hookhost_npm::Progress) + Send + Sync>>,
}

impl Builder {
    #[cfg(feature = "npm")]
    pub(crate) fn packages_of(&self, plan: &Plan) -> impl Packages + use<> {
        npm::Stores::new(self, plan)
    }

    #[cfg(not(feature = "npm"))]
    pub(crate) fn packages_of(&self, _: &Plan) -> impl Packages + use<> {
        NoInstaller("hookhost was built without its `npm` feature")
    }
}

/// Refuses every package, for this reason.
#[cfg(not(feature = "npm"))]
struct NoInstaller(&'static str);

#[cfg(not(feature = "npm"))]
#[async_trait]
impl Packages for NoInstaller {
    fn installed(&self, _: &str) -> Option<Package> {
        None
    }

    async fn fetch(&self, _: &str) -> Result<Package, String> {
        Err(self.0.into())
    }

    async fn install(&self, plan: &Plan) -> Vec<Installation> {
        futures::future::join_all(specs(plan).map(|spec| self.update(spec))).await
    }

    async fn update(&self, spec: &str) -> Installation {
        installation(source(spec).to_string(), Err(self.0.into()))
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
