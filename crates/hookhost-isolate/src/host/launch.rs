//! What a worker is started with.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use hookhost_bus::Limits;
use hookhost_discovery::{Environment, Grants};
use hookhost_js::apart::own_bytecode_variable;
use hookhost_js::{Config, Module, SourceFile};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::confinement::{Confinement, Places};
use crate::wire::Setup;

/// The engine does not start in less.
const SMALLEST_HEAP: usize = 16 << 20;

/// One plugin to isolate.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The worker program.
    pub program: PathBuf,
    /// What to load.
    pub module: Module,
    /// What it may do.
    pub grants: Grants,
    /// Its package's name or its own path, which its folders are named for.
    pub identity: String,
    /// The files and folders of its code, outside the project.
    pub code: Vec<PathBuf>,
    /// The folders whose `node_modules` serve the packages that it does not have.
    pub fallback_roots: Vec<PathBuf>,
    /// The user's home and folders.
    pub environment: Environment,
}

/// A [`Launch`], worked out. It is the same for each restart.
pub(super) struct Prepared {
    pub(super) program: PathBuf,
    pub(super) variables: Vec<(OsString, OsString)>,
    pub(super) setup: Setup,
    /// The plugin's file, as it was named.
    pub(super) entry: PathBuf,
    /// That file as the host found it, unless it is a package's.
    pub(super) source: Option<SourceFile>,
    /// The folders that are the plugin's own to write.
    pub(super) own: Vec<PathBuf>,
}

impl Launch {
    pub(super) fn prepare(self, config: &Config) -> Result<(Prepared, TempDir), String> {
        if !cfg!(target_os = "linux") {
            return Err(
                "it is isolated, which only Linux can enforce; take it out of `isolate` \
                        to run it with all your rights"
                    .into(),
            );
        }
        if crate::worker::was_asked() {
            return Err("this program was started as a worker, and must call \
                        `hookhost::run_as_worker` first in `main`"
                .into());
        }
        let (context, settings, module) = (&config.context, config.bus.settings(), self.module);
        let path = fs::canonicalize(&module.path)
            .map_err(|cause| format!("cannot read {}: {cause}", module.path.display()))?;
        let temporary = tempfile::Builder::new()
            .prefix("hookhost-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()
            .map_err(|cause| format!("cannot make its temporary folder: {cause}"))?;
        let folder = |base: PathBuf, key: &str| {
            base.join("hookhost/isolated")
                .join(folder_name(&module.id, key))
        };
        let data = folder(self.environment.data_dir(), &self.identity);
        // Its variables are fixed, so this is how a plugin finds that folder.
        symlink(&data, temporary.path().join("hookhost-data"))
            .map_err(|cause| format!("cannot link its data folder: {cause}"))?;
        // What a plugin leaves in its cache must not come to run with wider grants.
        let key = format!("{} {}", self.identity, self.grants);
        let cache_dir = folder(self.environment.cache_dir(), &key);

        let git_root = (context.project().vcs()).map(|_| context.worktree().to_owned());
        let places = Places {
            project: (git_root.clone()).unwrap_or_else(|| context.directory().to_owned()),
            code: [&self.code[..], &self.fallback_roots].concat(),
            temporary: temporary.path().to_owned(),
            own: vec![data, cache_dir.clone()],
        };
        let seen = (context.variables().all().into_iter()).fold(
            Environment::with_home(self.environment.home()),
            |all, (name, value)| all.with_var(name, value),
        );
        let confinement = Confinement::new(&self.grants, &places, &seen);
        let mut variables = confinement.environment(&seen);
        let (name, bytecode) = own_bytecode_variable(&cache_dir);
        variables.push((name.into(), bytecode.into()));
        let own = places.own.iter().chain([&places.temporary]);
        let setup = Setup {
            confinement,
            limits: within(settings.limits, &self.grants),
            id: module.id.to_string(),
            path,
            options: module.options,
            tool_name: module.tool_name,
            prefer_setup: config.prefer_setup,
            skip_setup: config.skip_setup,
            directory: context.directory().to_owned(),
            git_root,
            project_time: context.project().time(),
            home: settings.home.clone(),
            server_url: context.server_url().to_string(),
            cache_dir,
            fallback_roots: self.fallback_roots,
            stands_in: context.shell_stand_in().is_some(),
        };
        let prepared = Prepared {
            program: self.program,
            variables,
            source: SourceFile::read(&setup.path),
            setup,
            entry: module.path,
            own: own.cloned().collect(),
        };
        Ok((prepared, temporary))
    }
}

/// The heap may take all of the plugin's memory, unless the host's limit on heaps was lowered.
fn within(mut limits: Limits, grants: &Grants) -> Limits {
    let memory = usize::try_from(grants.memory).unwrap_or(usize::MAX);
    limits.max_heap = match limits.max_heap < Limits::default().max_heap {
        true => limits.max_heap.min(memory.max(SMALLEST_HEAP)),
        false => memory.max(SMALLEST_HEAP),
    };
    limits
}

fn folder_name(id: &str, key: &str) -> String {
    // A clash of ids adds what is before a colon or a slash, which must not move the folder.
    let id = id.rsplit([':', '/']).next().unwrap_or(id);
    let is_plain = |it: &char| it.is_ascii_alphanumeric() || matches!(it, '-' | '_');
    let mut name = String::from_iter(id.chars().filter(is_plain).take(40).chain(['.']));
    for byte in &Sha256::digest(key)[..12] {
        let _infallible = write!(name, "{byte:02x}");
    }
    name
}
