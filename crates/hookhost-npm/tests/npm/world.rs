//! A scratch machine: a home, a project, a cache and a registry.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};
use std::time::Duration;

use hookhost_npm::{Error, Installed, PackageSpec, Store};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::registry::Registry;

pub(crate) struct World {
    root: TempDir,
    pub(crate) registry: Registry,
}

impl World {
    pub(crate) fn new() -> Self {
        static LISTEN: Once = Once::new();
        LISTEN.call_once(|| {
            let log = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN);
            tracing::subscriber::set_global_default(log.with_writer(|| Warnings).finish()).unwrap();
        });
        let world = Self {
            root: TempDir::with_prefix("npm #1 é ").unwrap(),
            registry: Registry::start(),
        };
        world.write("home/.npmrc", format!("registry={}", world.registry.url()));
        world
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Gives the user these settings besides the registry.
    pub(crate) fn npmrc(&self, settings: &str) {
        let registry = self.registry.url();
        self.write("home/.npmrc", format!("registry={registry}\n{settings}"));
    }

    /// Serves other files as this version, and lists their checksum.
    pub(crate) fn republish(&self, id: &str) {
        (self.registry).publish(manifest(id, json!({})), &[("index.js", "replaced")]);
    }

    pub(crate) fn store(&self) -> Store {
        store_in(self.root.path())
    }

    /// Publishes `name@version` with further `package.json` fields, and returns its tarball's path.
    pub(crate) fn publish(&self, id: &str, fields: Value) -> String {
        self.registry
            .publish(manifest(id, fields), &[("index.js", id)])
    }

    pub(crate) async fn install(&self, text: &str) -> Result<Installed, Error> {
        self.store().install(&spec(text)).await
    }

    pub(crate) async fn failure(&self, text: &str) -> String {
        let error = self.install(text).await.unwrap_err().to_string();
        assert_eq!(self.store().installed(&spec(text)), None);
        error
    }

    /// Writes the `package.json` of the project's config folder, and returns the folder.
    pub(crate) fn config_folder(&self, manifest: Value) -> PathBuf {
        self.write("project/.opencode/package.json", manifest.to_string());
        self.path("project/.opencode")
    }
}

static WARNINGS: Mutex<String> = Mutex::new(String::new());

struct Warnings;

impl std::io::Write for Warnings {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        *WARNINGS.lock().unwrap() += &*String::from_utf8_lossy(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The warnings that hold `text`. All tests share them, so it must be unique to one.
pub(crate) fn warnings(text: &str) -> String {
    let all = WARNINGS.lock().unwrap();
    all.split_inclusive('\n')
        .filter(|it| it.contains(text))
        .collect()
}

pub(crate) fn store_in(root: &Path) -> Store {
    Store::new(root.join("cache"))
        .home(root.join("home"))
        .project(root.join("project"))
}

pub(crate) fn spec(text: &str) -> PackageSpec {
    text.parse().unwrap()
}

pub(crate) fn manifest(id: &str, mut fields: Value) -> Value {
    let (name, version) = id.rsplit_once('@').unwrap();
    fields["name"] = json!(name);
    fields["version"] = json!(version);
    fields
}

/// Follows a chain of imports from `start` by Node's rules.
pub(crate) fn find(start: &Path, chain: &[&str]) -> Option<PathBuf> {
    chain
        .iter()
        .try_fold(start.canonicalize().unwrap(), |from, name| {
            from.ancestors()
                .find_map(|folder| folder.join("node_modules").join(name).canonicalize().ok())
        })
}

/// The `name@version` at the end of a chain of imports, or "missing".
pub(crate) fn imported(start: &Path, chain: &[&str]) -> String {
    find(start, chain).map_or("missing".to_owned(), |folder| {
        let manifest: Value =
            serde_json::from_slice(&fs::read(folder.join("package.json")).unwrap()).unwrap();
        format!(
            "{}@{}",
            manifest["name"].as_str().unwrap(),
            manifest["version"].as_str().unwrap()
        )
    })
}

pub(crate) async fn eventually(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait)
        .await
        .expect("the condition never held");
}

#[track_caller]
pub(crate) fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}
