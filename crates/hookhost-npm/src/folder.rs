//! A config folder's `node_modules`, which we may share with OpenCode, npm or the user.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{At, Error};
use crate::files;
use crate::installer::INCOMPLETE;
use crate::inventory::{self, Inventory};
use crate::locks::PackageLock;
use crate::manifest::{Dependencies, Manifest};
use crate::spec::{PackageSpec, Source};
use crate::staging::{self, OWN_FOLDER, Staging};
use crate::tree::ROOT;

/// What we last did to the folder.
#[derive(Default, Serialize, Deserialize)]
struct State {
    /// Set while entries are being moved, so that a killed install is done again.
    unfinished: bool,
    /// The fingerprint of each dependency's spec.
    requested: BTreeMap<String, String>,
    /// The optional dependencies that could not be had.
    skipped: BTreeSet<String>,
    overrides: Map<String, Value>,
    /// The entries we made, with versions: one that has another version now is no longer ours.
    owned: BTreeSet<(String, Option<String>)>,
    /// None of our files is a hard link, as earlier releases made them.
    #[serde(default)]
    unshared: bool,
    /// The digest of the `package-lock.json` that was followed.
    #[serde(default)]
    package_lock: Option<String>,
    /// An optional package is missing that may be there next time.
    #[serde(default)]
    incomplete: bool,
}

#[derive(Clone)]
pub(crate) struct Folder {
    path: PathBuf,
    node_modules: PathBuf,
    pub(crate) wanted: Dependencies,
    pub(crate) package_lock: Option<PackageLock>,
    fingerprints: BTreeMap<String, String>,
}

impl Folder {
    /// Reads the folder's `package.json`, if it has one.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>, Error> {
        let mut wanted = match Manifest::read(path) {
            Err(error) if files::is_missing(&error) => return Ok(None),
            manifest => manifest?.dependencies()?,
        };
        let mut fingerprints = BTreeMap::new();
        for (name, spec) in &wanted.specs {
            match files::fingerprint(spec) {
                Err(error) if files::is_missing(&error) && wanted.optional.contains(name) => None,
                fingerprint => fingerprints.insert(name.clone(), fingerprint?),
            };
        }
        wanted
            .specs
            .retain(|name, _| fingerprints.contains_key(name));
        Ok(Some(Self {
            path: path.to_owned(),
            node_modules: path.join("node_modules"),
            wanted,
            package_lock: None,
            fingerprints,
        }))
    }

    pub(crate) fn own_folder(&self) -> PathBuf {
        self.node_modules.join(OWN_FOLDER)
    }

    /// Whether `node_modules` already holds what is wanted, whoever put it there.
    pub(crate) fn is_current(&self) -> bool {
        let state = self.state();
        let follows = |lock: &PackageLock| {
            let followed = state.as_ref().and_then(|it| it.package_lock.as_ref());
            followed == Some(&lock.digest) || lock.is_followed_in(&self.path, &self.wanted)
        };
        if !self.package_lock.as_ref().is_none_or(follows) {
            return false;
        }
        let Some(state) = state else {
            return self
                .wanted
                .specs
                .iter()
                .all(|(name, spec)| self.was_installed_by_another(name, spec));
        };
        let is_met = |(name, spec): (&String, &PackageSpec)| match state.requested.get(name) {
            None => self.was_installed_by_another(name, spec),
            Some(before) if Some(before) != self.fingerprints.get(name) => {
                self.satisfies(name, spec) == Some(true)
            }
            Some(_) if state.skipped.contains(name) => true,
            Some(_) => self.is_owned(&state, name) || self.satisfies(name, spec) != Some(false),
        };
        !state.unfinished
            && state.overrides == self.wanted.overrides
            && state
                .requested
                .keys()
                .all(|name| self.wanted.specs.contains_key(name))
            && state.owned.iter().all(|(name, version)| {
                version.is_none() || self.node_modules.join(name).join("package.json").exists()
            })
            && self.wanted.specs.iter().all(is_met)
    }

    /// Whether a file of a package that we installed is gone.
    pub(crate) fn has_lost_a_file(&self) -> bool {
        let Some((state, inventory)) = self.state().zip(Inventory::read(&self.inventory_path()))
        else {
            return false;
        };
        let is_ours = |file: &Path| {
            let mut names = state.owned.iter().map(|(name, _)| name);
            names.any(|name| file.starts_with(name) && self.is_owned(&state, name))
        };
        let mut files = inventory.names();
        files.any(|file| !self.node_modules.join(file).exists() && is_ours(file))
    }

    pub(crate) fn lacks_an_optional_package(&self) -> bool {
        self.state().is_some_and(|it| it.incomplete)
    }

    pub(crate) fn may_be_shared(&self) -> bool {
        self.state()
            .is_some_and(|it| !it.unshared && !it.unfinished)
    }

    /// Replaces the hard links among our files with copies. What was edited stays as it is.
    pub(crate) async fn unshare(self) -> Result<(), Error> {
        let lock = self.lock().await?;
        files::blocking(move || {
            let _lock = lock;
            let Some(mut state) = self.state() else {
                return Ok(());
            };
            let staging = Staging::create(&self.own_folder())?;
            let owned = state.owned.iter().map(|(name, _)| name);
            let folders = owned
                .filter(|name| self.is_owned(&state, name))
                .map(|name| self.node_modules.join(name))
                .chain([self.own_folder().join("tree")]);
            for folder in folders.filter(|it| it.is_dir() && !it.is_symlink()) {
                files::unshare(&folder)?;
            }
            Inventory::take(&self.node_modules)?.write(&self.inventory_path())?;
            state.unshared = true;
            staging.write_json(&self.state_path(), &state)
        })
        .await
    }

    /// Keeps other processes out until the file is dropped.
    pub(crate) async fn lock(&self) -> Result<File, Error> {
        if self.node_modules.is_symlink() {
            return Err(Error::Failed(format!(
                "{} is a link to a folder that others use; install the dependencies there, or remove the link",
                self.node_modules.display()
            )));
        }
        if fs::create_dir(&self.node_modules).is_ok() {
            let ignore = self.node_modules.join(".gitignore");
            fs::write(&ignore, "*\n").at(&ignore)?;
        }
        staging::lock(&self.own_folder().join("folder.lock")).await
    }

    /// Replaces our entries with the staged ones. Others' entries stay where they are, except a
    /// version that `package.json` or its lock does not accept, which is set aside.
    pub(crate) fn adopt(&self, staging: &Staging) -> Result<(), Error> {
        let mut staged = staging.tree().join("node_modules");
        let mut state = self.state().unwrap_or_default();
        let stale: BTreeSet<String> = state
            .owned
            .iter()
            .map(|(name, _)| name.clone())
            .filter(|name| self.is_owned(&state, name))
            .collect();

        let mut incoming = BTreeSet::new();
        let mut displaced = Vec::new();
        let mut clashes = false;
        for name in files::entries(&staged)? {
            let version = version_in(&staged, &name);
            let path = self.node_modules.join(&name);
            if path.parent().is_some_and(Path::is_symlink) {
                clashes = true;
                continue;
            }
            if files::is_taken(&path) && !stale.contains(&name) {
                let is_outdated = |spec| match self.satisfies(&name, spec) {
                    Some(satisfies) => !satisfies,
                    None => {
                        version != version_in(&self.node_modules, &name)
                            || matches!(spec.source, Source::Path(_))
                    }
                };
                let differs = version != version_in(&self.node_modules, &name);
                let is_locked_out = differs && self.is_locked_at(&name, version.as_deref());
                if !is_locked_out && !self.wanted.specs.get(&name).is_some_and(is_outdated) {
                    clashes |= differs;
                    continue;
                }
                displaced.push(name.clone());
            }
            incoming.insert((name, version));
        }
        let skipped = self
            .wanted
            .optional
            .iter()
            .filter(|name| !staged.join(name).exists())
            .cloned()
            .collect();

        let incomplete = staging.tree().join(INCOMPLETE).exists();

        // Until it is set aside, an entry to be displaced must not count as ours.
        state.unfinished = true;
        staging.write_json(&self.state_path(), &state)?;
        for name in &displaced {
            let aside = self
                .own_folder()
                .join("displaced")
                .join(staging.name())
                .join(name);
            files::move_to(&self.node_modules.join(name), &aside)?;
            tracing::warn!(
                "package.json asks for another {name}; the old one is now in {}",
                aside.display()
            );
        }
        state.owned.extend(incoming.iter().cloned());
        staging.write_json(&self.state_path(), &state)?;

        Inventory::take(&staged)?.write(&self.inventory_path())?;

        let private_tree = self.own_folder().join("tree");
        for name in &stale {
            staging.discard(&self.node_modules.join(name))?;
        }
        staging.discard(&private_tree)?;
        if clashes {
            // Beside others' versions our packages would find the wrong dependencies. They stay
            // together in a tree of their own and are linked to.
            files::move_to(&staging.tree(), &private_tree)?;
            staged = private_tree.join("node_modules");
        }
        for (name, _) in &incoming {
            let place = if clashes { files::link } else { files::move_to };
            place(&staged.join(name), &self.node_modules.join(name))?;
        }

        let state = State {
            unfinished: false,
            requested: self.fingerprints.clone(),
            skipped,
            overrides: self.wanted.overrides.clone(),
            owned: incoming,
            unshared: true,
            package_lock: self.package_lock.as_ref().map(|it| it.digest.clone()),
            incomplete,
        };
        staging.write_json(&self.state_path(), &state)
    }

    fn is_locked_at(&self, name: &str, version: Option<&str>) -> bool {
        let locked = (self.package_lock.as_ref()).and_then(|it| it.guide.tree.find(ROOT, name));
        locked.is_some_and(|(_, node)| Some(node.version.as_str()) == version)
    }

    fn was_installed_by_another(&self, name: &str, spec: &PackageSpec) -> bool {
        // A copy of a local folder may be out of date; a link to it cannot be.
        let may_be_stale =
            matches!(spec.source, Source::Path(_)) && !self.node_modules.join(name).is_symlink();
        !may_be_stale && self.satisfies(name, spec) != Some(false)
    }

    /// Whether the entry meets `spec`. For a tag, URL or path, an entry that exists cannot tell.
    fn satisfies(&self, name: &str, spec: &PackageSpec) -> Option<bool> {
        let Ok(manifest) = Manifest::read(&self.node_modules.join(name)) else {
            return Some(false);
        };
        spec.accepts(
            manifest.text("name").unwrap_or_default(),
            manifest.version(),
        )
    }

    fn is_owned(&self, state: &State, name: &str) -> bool {
        let path = self.node_modules.join(name);
        let is_our_link =
            fs::read_link(path).is_ok_and(|target| target.iter().any(|part| part == OWN_FOLDER));
        is_our_link
            || state
                .owned
                .contains(&(name.to_owned(), version_in(&self.node_modules, name)))
    }

    fn inventory_path(&self) -> PathBuf {
        self.own_folder().join(inventory::FILE_NAME)
    }

    fn state_path(&self) -> PathBuf {
        self.own_folder().join("state.json")
    }

    /// A state that cannot be read counts as unfinished, and as owning nothing.
    fn state(&self) -> Option<State> {
        let state = serde_json::from_slice::<State>(&fs::read(self.state_path()).ok()?).ok();
        let is_inside = |name: &str| {
            Path::new(name)
                .components()
                .all(|part| matches!(part, std::path::Component::Normal(_)))
        };
        let state = state.filter(|state| {
            state
                .owned
                .iter()
                .all(|(name, _)| !name.is_empty() && is_inside(name))
        });
        Some(state.unwrap_or(State {
            unfinished: true,
            ..State::default()
        }))
    }
}

fn version_in(node_modules: &Path, name: &str) -> Option<String> {
    Manifest::read(&node_modules.join(name))
        .ok()
        .map(|manifest| manifest.version().to_owned())
}
