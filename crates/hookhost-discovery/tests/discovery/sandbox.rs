use std::fs;
use std::path::{Path, PathBuf};

use hookhost_discovery::{Discovery, Environment, Error, Plan, Source};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const GLOBAL: &str = "home/.config/opencode";

/// A folder with an awkward name that holds `home/` and the git checkout `project/`.
pub(crate) struct Sandbox {
    _dir: TempDir,
    root: PathBuf,
    pub(crate) environment: Environment,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let dir = TempDir::with_prefix("it's #1 100% \u{e9} ").unwrap();
        let root = dir.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("project/.git")).unwrap();
        Self {
            environment: Environment::with_home(root.join("home")),
            root,
            _dir: dir,
        }
    }

    pub(crate) fn var(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.environment = self.environment.with_var(name, value.as_ref());
        self
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub(crate) fn file(&self, relative: &str) -> Source {
        Source::File(self.path(relative))
    }

    fn place(&self, relative: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::write(self.place(relative), content).unwrap();
    }

    /// Creates empty files in `dir`.
    pub(crate) fn touch(&self, dir: &str, names: &[&str]) {
        for name in names {
            self.write(&format!("{dir}/{name}"), "");
        }
    }

    pub(crate) fn link(&self, relative: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.place(relative)).unwrap();
    }

    /// Writes a config that holds only this `plugin` list.
    pub(crate) fn list(&self, relative: &str, entries: Value) {
        self.write(relative, json!({ "plugin": entries }).to_string());
    }

    pub(crate) fn discovery(&self, directory: &str) -> Discovery {
        Discovery::new(self.path(directory)).environment(self.environment.clone())
    }

    pub(crate) fn plan(&self) -> Plan {
        self.discovery("project").run().unwrap()
    }

    /// Discovers with this text as the project's config.
    pub(crate) fn load(&self, config: impl AsRef<[u8]>) -> Result<Plan, Error> {
        self.write("project/opencode.json", config);
        self.discovery("project").run()
    }
}

pub(crate) fn ids(plan: &Plan) -> Vec<&str> {
    plan.plugins.iter().map(|it| it.id.as_str()).collect()
}

/// The last part of each skipped source.
pub(crate) fn skipped(plan: &Plan) -> Vec<String> {
    let sources = plan.skipped.iter().map(|it| it.source.to_string());
    sources
        .map(|it| it.rsplit('/').next().unwrap().into())
        .collect()
}
