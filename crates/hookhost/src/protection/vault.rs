//! The files that decide which guards run, and what they do.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hookhost_discovery::{Environment, Plan};

use crate::Builder;
use crate::config_folder::{self, CODE, CONFIGS, OTHER_FILES, PACKAGES};
use crate::imports::{SCRIPT_ENDINGS, is_script, local_closure};
use crate::links::real_path;

#[derive(Clone, Copy)]
enum Role {
    Code,
    Config,
    Packages,
    State,
    /// A `.git` that is not there yet.
    Fence,
    /// The embedder has named it.
    Hooks,
}

/// A protected file or folder.
#[derive(Clone)]
pub(super) struct Protected {
    pub(super) path: PathBuf,
    role: Role,
}

impl fmt::Display for Protected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = match self.role {
            Role::Code => "part of the plugins' code",
            Role::Config => "part of the plugins' config",
            Role::Packages => "part of the plugins' packages",
            Role::State => "part of hookhost's own data",
            Role::Fence => "which would cut the agent off from the plugins above it",
            Role::Hooks => "on which an agent's hooks depend",
        };
        write!(f, "{}, {role}", self.path.display())
    }
}

/// Every protected path stands for all that is under it, and need not exist.
pub(super) struct Vault {
    pub(super) environment: Environment,
    /// The roots of the project's checkouts, its own first.
    pub(super) roots: Vec<PathBuf>,
    named: Vec<Protected>,
    /// The agent's folder and those around it that are below some of the project's plugins.
    inner_folders: Vec<PathBuf>,
    /// The modules that have loaded. A hook may import more when it runs.
    code: Vec<PathBuf>,
    /// Protected in every folder of the project, since an agent can be started in any.
    relative: Vec<Protected>,
    /// All of those and where their links lead, by [`key`]. Most calls never need it.
    index: OnceLock<BTreeMap<PathBuf, Protected>>,
}

impl Vault {
    pub(super) fn new(options: &Builder, plan: &Plan, code: Vec<PathBuf>) -> Self {
        let environment = &options.environment;
        let of = |role| move |path: PathBuf| Protected { path, role };

        let more = options.protected_files.iter().cloned().map(of(Role::Hooks));
        let (mut named, mut relative): (Vec<_>, Vec<_>) =
            more.partition(|it| it.path.is_absolute());
        relative.extend(in_config_folder(Path::new(config_folder::NAME)));
        relative.extend(CONFIGS.map(|it| of(Role::Config)(it.into())));

        let root = plan.worktree.as_ref().unwrap_or(&plan.directory);
        let roots = Vec::from_iter([root].into_iter().chain(&plan.main_checkout).cloned());
        let upward = (plan.directory.ancestors()).filter(|it| it.starts_with(root));
        for folder in upward.chain(plan.main_checkout.as_deref()) {
            named.extend(relative.iter().map(|it| of(it.role)(folder.join(&it.path))));
        }
        let usual_global = environment.home().join(".config/opencode");
        let folders = plan.config_folders.iter().map(|it| &it.path);
        named.extend(
            folders
                .chain([&usual_global])
                .flat_map(|it| in_config_folder(it)),
        );
        let installed = plan.install_dirs.iter().map(|it| it.join(PACKAGES));
        let downloaded = environment.cache_dir().join("opencode");
        named.extend(installed.chain([downloaded]).map(of(Role::Packages)));
        let own = [
            environment.data_dir(),
            environment.state_dir(),
            environment.cache_dir(),
        ];
        named.extend(own.map(|it| of(Role::State)(it.join("hookhost"))));
        let read = plan.watch.iter().filter(|it| !it.is_dir());
        named.extend(read.cloned().map(of(Role::Config)));
        let origins = plan.plugins.iter().filter(|it| it.origin.is_project());
        let places = Vec::from_iter(origins.filter_map(|it| it.origin.file.as_ref()));
        let is_inner = |folder: &&Path| places.iter().any(|it| !it.starts_with(folder));
        let inner_folders = plan.directory.ancestors().filter(is_inner);
        Self {
            inner_folders: inner_folders.map(Path::to_owned).collect(),
            environment: environment.clone(),
            roots,
            named,
            code,
            relative,
            index: OnceLock::new(),
        }
    }

    /// What a write to this absolute path would change.
    pub(super) fn at(&self, path: &Path) -> Option<Protected> {
        spellings(path).find_map(|path| {
            let key = key(&path);
            let role = key.ancestors().find_map(|it| self.role_of(it))?;
            Some(Protected { path, role })
        })
    }

    /// The protected paths under this folder, each with the way to it from there.
    pub(super) fn under(&self, folder: &Path) -> Vec<(&Protected, PathBuf)> {
        let mut found = Vec::new();
        for folder in spellings(folder).map(|it| key(&it)) {
            let from_there = self.index().range(folder.clone()..);
            for (_, file) in from_there.take_while(|(key, _)| key.starts_with(&folder)) {
                found.push((file, file.path.iter().skip(folder.iter().count()).collect()));
            }
        }
        found
    }

    /// What would go if this file or folder were deleted or moved.
    pub(super) fn within(&self, path: &Path) -> Option<Protected> {
        self.at(path).or_else(|| {
            let mut files = self.under(path).into_iter().map(|(file, _)| file);
            files.find(|it| it.path.exists()).cloned()
        })
    }

    /// Like [`at`](Self::at), but also for a folder such as `.opencode`, which unlike the project's
    /// root is rarely named for another reason than what is protected in it.
    pub(super) fn around(&self, path: &Path) -> Option<Protected> {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_for_settings = name.starts_with(b".") || name == b"opencode";
        match is_for_settings && !self.holds_project(path) {
            true => self.within(path),
            false => self.at(path),
        }
    }

    /// What a new repository in this folder would change. Plugins are looked for up to the nearest.
    pub(super) fn fenced(&self, folder: &Path) -> Option<Protected> {
        let (path, role) = (folder.join(".git"), Role::Fence);
        let is_inner = spellings(folder).any(|it| self.inner_folders.contains(&it));
        (is_inner && !path.exists()).then_some(Protected { path, role })
    }

    pub(super) fn holds_project(&self, folder: &Path) -> bool {
        spellings(folder).any(|folder| self.roots.iter().any(|root| root.starts_with(&folder)))
    }

    fn role_of(&self, key: &Path) -> Option<Role> {
        let by_name = || {
            let found = self.relative.iter().find(|it| key.ends_with(&it.path))?;
            let is_in_project = self.roots.iter().any(|it| key.starts_with(self::key(it)));
            is_in_project.then_some(found)
        };
        Some(self.index().get(key).or_else(by_name)?.role)
    }

    fn index(&self) -> &BTreeMap<PathBuf, Protected> {
        self.index.get_or_init(|| {
            let mut index = BTreeMap::new();
            let code = local_closure(&self.code).into_iter().flat_map(with_shadows);
            // An import that finds nothing may name a folder, even the project's.
            let code = code.filter(|it| !it.is_dir()).map(|path| Protected {
                path,
                role: Role::Code,
            });
            for Protected { path, role } in code.chain(self.named.clone()) {
                for path in spellings(&path) {
                    index.entry(key(&path)).or_insert(Protected { path, role });
                }
            }
            index
        })
    }
}

fn in_config_folder(folder: &Path) -> Vec<Protected> {
    let configs = CONFIGS
        .into_iter()
        .chain(OTHER_FILES)
        .map(|it| (it, Role::Config));
    let names = configs
        .chain(CODE.map(|it| (it, Role::Code)))
        .chain([(PACKAGES, Role::Packages)]);
    Vec::from_iter(names.map(|(name, role)| Protected {
        path: folder.join(name),
        role,
    }))
}

/// Some file systems ignore case.
fn key(path: &Path) -> PathBuf {
    path.as_os_str().to_ascii_lowercase().into()
}

/// The path, and where it leads if that differs.
fn spellings(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let real = real_path(path).filter(|real| real != path);
    [path.to_owned()].into_iter().chain(real)
}

/// A module, and the files that an import of it without an ending could find first.
fn with_shadows(module: PathBuf) -> Vec<PathBuf> {
    let mut files = Vec::new();
    if is_script(&module) || module.extension().is_none() {
        files.extend(SCRIPT_ENDINGS.map(|it| module.with_extension(it)));
    }
    if let Some(folder) = module.parent()
        && module.file_stem().is_some_and(|it| it == "index")
    {
        files.extend(SCRIPT_ENDINGS.map(|it| folder.with_added_extension(it)));
    }
    files.push(module);
    files
}
