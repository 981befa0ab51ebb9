//! `hookhost.lock`: the tree of each npm plugin, with checksums and without addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Guide;
use crate::error::{At, Error};
use crate::files;
use crate::manifest::Dependencies;
use crate::spec::PackageSpec;
use crate::tree::{Kind, ROOT, Tree};

const VERSION: u64 = 1;

/// A lock file's content.
#[derive(Debug, Clone)]
pub struct Lockfile {
    path: PathBuf,
    command: &'static str,
    plugins: BTreeMap<String, Entry>,
}

/// One plugin's tree, from [`Store::pin`](crate::Store::pin).
#[derive(Debug, Clone, PartialEq)]
pub struct Pins(pub(crate) Arc<Tree>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    lock_version: u64,
    /// By spec as it is shown, which is without credentials.
    plugins: BTreeMap<String, Entry>,
}

/// What every version of the format has.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    lock_version: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    listed_in: BTreeSet<String>,
    packages: Arc<Tree>,
}

impl Lockfile {
    /// The name of the file.
    pub const NAME: &str = "hookhost.lock";

    /// One that pins nothing yet. Errors advise `command` as the way to write it.
    pub fn new(path: &Path, command: &'static str) -> Self {
        Self {
            path: path.to_owned(),
            command,
            plugins: BTreeMap::new(),
        }
    }

    /// Reads the file, if there is one.
    pub fn read(path: &Path, command: &'static str) -> Result<Option<Self>, Error> {
        let Some(text) = super::read(path, command)? else {
            return Ok(None);
        };
        let Header { lock_version } = super::parse(path, &text, command)?;
        if lock_version != VERSION {
            return Err(Error::Lock {
                path: path.to_owned(),
                reason: format!(
                    "it has format {lock_version}, and this hookhost reads format {VERSION}; \
                     upgrade hookhost"
                ),
            });
        }
        let Document { plugins, .. } = super::parse(path, &text, command)?;
        let mut nodes = plugins.values().flat_map(|it| &it.packages.0);
        match nodes.find(|(_, it)| it.integrity.is_none() && it.from != Kind::Folder) {
            Some((place, _)) => Err(super::damaged(
                path,
                &format!("{place} has no checksum"),
                command,
            )),
            None => Ok(Some(Self {
                plugins,
                ..Self::new(path, command)
            })),
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What it has for `spec`.
    pub fn pins(&self, spec: &PackageSpec) -> Option<Pins> {
        Some(Pins(self.plugins.get(&spec.to_string())?.packages.clone()))
    }

    /// The version that it has for `spec`.
    pub fn version(&self, spec: &PackageSpec) -> Option<String> {
        let pins = self.pins(spec)?;
        Some(pins.0.find(ROOT, spec.folder_name())?.1.version.clone())
    }

    /// Pins `spec`, and adds to the configs that are known to list it.
    pub fn set(
        &mut self,
        spec: &PackageSpec,
        pins: Pins,
        configs: impl IntoIterator<Item = String>,
    ) {
        let entry = self.plugins.entry(spec.to_string()).or_default();
        entry.listed_in.extend(configs);
        entry.packages = pins.0;
    }

    /// Keeps each plugin for as long as `still_lists` holds for one of its configs.
    pub fn retain(&mut self, still_lists: impl Fn(&str) -> bool) {
        self.plugins.retain(|_, entry| {
            entry.listed_in.retain(|config| still_lists(config));
            !entry.listed_in.is_empty()
        });
    }

    /// Replaces the file in one step, unless it says the same already. Tells whether it did.
    pub fn write(&self) -> Result<bool, Error> {
        if Self::read(&self.path, self.command)?.is_some_and(|it| it.plugins == self.plugins) {
            return Ok(false);
        }
        let document = Document {
            lock_version: VERSION,
            plugins: self.plugins.clone(),
        };
        let text = serde_json::to_string_pretty(&document).map_err(|it| Error::failed(&it))?;
        // A link to the file stays one.
        let path = (self.path.canonicalize()).unwrap_or_else(|_| self.path.clone());
        files::create_parent(&path)?;
        let mut scratch = files::scratch_beside(&path)?;
        writeln!(scratch, "{text}").at(&path)?;
        scratch.persist(&path).map_err(|it| it.error).at(&path)?;
        Ok(true)
    }

    /// How to install `spec`, or why that cannot be done.
    pub(crate) fn guide(&self, spec: &PackageSpec) -> Result<Guide, Error> {
        let Some(Pins(tree)) = self.pins(spec) else {
            return Err(Error::Lock {
                path: self.path.clone(),
                reason: format!("it does not list {spec}; run `{}`", self.command),
            });
        };
        let guide = Guide {
            tree,
            is_exact: true,
            file: self.path.clone(),
            command: match spec.name() {
                Some(name) => format!("hookhost update {name}"),
                None => "hookhost update".to_owned(),
            },
        };
        let gap = match guide.tree.meets(ROOT, spec.folder_name(), spec) {
            true => guide.tree.gap(&Dependencies::only(spec)),
            false => Some(format!("what it has for {spec} does not match that")),
        };
        match gap {
            Some(gap) => Err(guide.error(&format!("{gap}; restore the file, or"))),
            None => Ok(guide),
        }
    }
}
