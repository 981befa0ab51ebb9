//! Where an agent looks for settings when it is started in a folder.

use std::path::{Path, PathBuf};

use hookhost::discovery::{Environment, Worktree, project_root};
use hookhost_bridge::agent_settings::{Base, Coverage, HomeVariable, Layer, Settings};

pub(crate) struct Places {
    pub(crate) environment: Environment,
    pub(crate) folder: PathBuf,
    /// The root of the folder's checkout, or the folder itself outside git.
    pub(crate) root: PathBuf,
    /// The main checkout in a linked worktree, and otherwise the root.
    pub(super) repository: PathBuf,
}

impl Places {
    pub(crate) fn of(folder: &Path, environment: Environment) -> miette::Result<Self> {
        let root = project_root(folder)?;
        let main = Worktree::at(&root).and_then(|it| it.main_checkout().map(Path::to_owned));
        Ok(Self {
            environment,
            folder: folder.to_owned(),
            repository: main.unwrap_or_else(|| root.clone()),
            root,
        })
    }

    /// The folders that need the project's file for the agent to be guarded here, the root first.
    pub(crate) fn project_folders(&self, settings: &Settings) -> Vec<PathBuf> {
        let other = match settings.coverage {
            Coverage::Folder => &self.folder,
            Coverage::Checkout => &self.root,
            Coverage::Repository => &self.repository,
        };
        let mut folders = vec![self.root.clone(), other.clone()];
        folders.dedup();
        folders
    }

    /// The folder, those above it in its checkout, and the main checkout.
    pub(crate) fn around(&self) -> impl Iterator<Item = &Path> {
        self.up_to_root().chain([self.repository.as_path()])
    }

    pub(crate) fn up_to_root(&self) -> impl Iterator<Item = &Path> {
        (self.folder.ancestors()).take_while(|it| it.starts_with(&self.root))
    }

    /// The files in which the agent looks for hooks when it starts here. They need not exist.
    pub(crate) fn hook_files(&self, settings: &Settings) -> Vec<PathBuf> {
        let project = match settings.coverage {
            Coverage::Folder => Some(&self.folder),
            Coverage::Checkout => Some(&self.root),
            Coverage::Repository => Some(&self.repository).filter(|_| {
                self.root
                    .join(settings.project_file)
                    .with_file_name("")
                    .is_dir()
            }),
        };
        let mut files = vec![self.global_file(settings)];
        files.extend(project.map(|it| it.join(settings.project_file)));
        // An agent that keeps hooks among its settings takes them from each layer.
        if settings
            .layers
            .iter()
            .any(|it| it.1 == settings.project_file)
        {
            files.extend(
                settings
                    .layers
                    .iter()
                    .flat_map(|it| self.files_of(*it, settings)),
            );
        }
        files
    }

    /// The agent's own folder.
    pub(crate) fn home(&self, settings: &Settings) -> PathBuf {
        let named = |variable| {
            self.environment
                .var(variable)
                .map(|it| self.folder.join(it))
        };
        let moved = settings.home_variable.and_then(|variable| match variable {
            HomeVariable::Folder(name) => named(name),
            HomeVariable::Parent(name) => Some(named(name)?.join(settings.home)),
        });
        moved.unwrap_or_else(|| self.environment.home().join(settings.home))
    }

    pub(crate) fn global_file(&self, settings: &Settings) -> PathBuf {
        self.home(settings).join(settings.global_file)
    }

    /// The user's own list of MCP servers.
    pub(crate) fn global_servers(&self, settings: &Settings) -> PathBuf {
        let is_moved = settings.home_variable.is_some_and(|variable| {
            let (HomeVariable::Folder(name) | HomeVariable::Parent(name)) = variable;
            self.environment.var(name).is_some()
        });
        match settings.servers.is_beside_home && !is_moved {
            true => self.environment.home().join(settings.servers.global_file),
            false => self.home(settings).join(settings.servers.global_file),
        }
    }

    /// The files of a layer, which need not exist.
    pub(super) fn files_of(&self, Layer(base, path): Layer, settings: &Settings) -> Vec<PathBuf> {
        let path = match base {
            Base::Machine(variable) => {
                let named = variable.and_then(|name| self.environment.var(name));
                named.unwrap_or(path.as_ref()).into()
            }
            Base::User => self.home(settings).join(path),
            Base::Folder => self.folder.join(path),
            Base::Checkout => self.root.join(path),
            Base::Repository => self.repository.join(path),
        };
        let Ok(listing) = path.read_dir() else {
            return vec![path];
        };
        let mut files = Vec::from_iter(listing.flatten().map(|entry| entry.path()));
        files.retain(|file| file.extension().is_some_and(|it| it == "json"));
        files.sort();
        files
    }

    /// The first program of this name on the `PATH`.
    pub(crate) fn program(&self, name: &str) -> Option<PathBuf> {
        let folders = std::env::split_paths(self.environment.var("PATH")?);
        folders.map(|dir| dir.join(name)).find(|it| it.is_file())
    }
}
