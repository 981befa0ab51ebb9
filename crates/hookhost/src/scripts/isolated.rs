//! Running a script in a worker of its own.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use hookhost_bus::Plugin;
use hookhost_discovery::Environment;
use hookhost_isolate::{Isolated, Launch, Workers};
use hookhost_js::auth::{Auth, Provider};
use hookhost_js::{Config, Module};
use parking_lot::Mutex;

use super::engine::{load_failure, source_files};
use super::{Script, SourceFile, own_code};
use crate::Builder;
use crate::guards::judge::LoadFailure;
use crate::guards::version::Isolation;

/// Makes this program a [worker program](Builder::worker_program). Call it first in `main`, before
/// any thread or runtime starts.
///
/// If a host started this process as a worker, it runs that host's plugin and then gives the code to
/// exit with. Otherwise it does nothing.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     if let Some(code) = hookhost::run_as_worker() {
///         return code;
///     }
///     // Your program.
///     std::process::ExitCode::SUCCESS
/// }
/// ```
#[must_use = "a worker must exit with this code"]
pub fn run_as_worker() -> Option<ExitCode> {
    hookhost_isolate::run_if_asked(crate::links::real_path)
}

/// A host's workers, and what each new one is told.
pub(super) struct Apart {
    pub(super) workers: Workers,
    program: Option<PathBuf>,
    environment: Environment,
    fallback_roots: Mutex<Vec<PathBuf>>,
}

impl Apart {
    pub(super) fn new(builder: &Builder, config: Config) -> Self {
        Self {
            workers: Workers::new(config),
            program: builder.worker_program.clone(),
            environment: builder.environment.clone(),
            fallback_roots: Mutex::default(),
        }
    }

    pub(super) fn add_fallback_root(&self, root: PathBuf) {
        let mut roots = self.fallback_roots.lock();
        if !roots.contains(&root) {
            roots.push(root);
        }
    }

    pub(super) async fn load(
        &self,
        module: Module,
        isolation: &Isolation,
    ) -> Result<Arc<dyn Script>, LoadFailure> {
        let unnamed = "it is isolated, and this host has no worker program to run it in; \
                       the host must name one with `Builder::worker_program`";
        let launch = Launch {
            program: self.program.clone().ok_or_else(|| unnamed.to_owned())?,
            code: own_code::of(&module.path, isolation, self.environment.home()),
            module,
            grants: isolation.grants.clone(),
            identity: isolation.identity.clone(),
            fallback_roots: self.fallback_roots.lock().clone(),
            environment: self.environment.clone(),
        };
        Ok(Arc::new(
            self.workers.load(launch).await.map_err(load_failure)?,
        ))
    }
}

impl Script for Isolated {
    fn plugin(&self) -> Plugin {
        self.plugin()
    }

    fn hooks(&self) -> Vec<String> {
        self.summary().hooks.clone()
    }

    fn entry_point(&self) -> Option<String> {
        self.summary().entry_point.clone()
    }

    fn exports_nothing(&self) -> bool {
        self.summary().exports_nothing
    }

    fn warnings(&self) -> Vec<String> {
        self.summary().warnings.clone()
    }

    fn dead_hooks(&self) -> Vec<String> {
        self.summary().dead_hooks.clone()
    }

    fn unserved(&self) -> Vec<String> {
        self.summary().unserved.clone()
    }

    fn removed_tools(&self) -> Vec<String> {
        self.summary().removed_tools.clone()
    }

    fn refusals(&self) -> Vec<String> {
        self.refusals()
    }

    fn refuse_change(&self, what: &str) {
        self.refuse_change(what);
    }

    fn sources(&self) -> Vec<SourceFile> {
        source_files(self.sources())
    }

    fn is_stale(&self) -> bool {
        self.is_stale()
    }

    fn outage(&self) -> Option<String> {
        self.outage()
    }

    fn auth(&self) -> Vec<Auth> {
        self.auth()
    }

    fn providers(&self) -> Vec<Provider> {
        self.providers()
    }
}
