//! The list of what was approved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::config_folder::PACKAGES;

/// The module resolver knows a copy by this file, and keeps its imports inside it.
const FILE_NAME: &str = ".hookhost-pin.json";
const VERSION: u32 = 1;

/// Digests, by absolute path in the project.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    version: u32,
    /// Files and links outside `node_modules`.
    pub(super) files: BTreeMap<PathBuf, String>,
    /// Each of a package's whole folder.
    packages: BTreeMap<PathBuf, String>,
}

impl Manifest {
    pub(super) fn new(digests: BTreeMap<PathBuf, String>) -> Self {
        let mut manifest = Self {
            version: VERSION,
            ..Self::default()
        };
        for (path, own) in digests {
            match package_of(&path) {
                None => drop(manifest.files.insert(path, own)),
                Some(package) => {
                    let so_far = manifest.packages.entry(package).or_default();
                    *so_far = digest(format!("{so_far} {own} {}", path.display()).as_bytes());
                }
            }
        }
        manifest
    }

    pub(super) fn path(copy: &Path) -> PathBuf {
        copy.join(FILE_NAME)
    }

    pub(super) fn read(copy: &Path) -> io::Result<Self> {
        let manifest: Self = serde_json::from_slice(&fs::read(Self::path(copy))?)?;
        match manifest.version {
            VERSION => Ok(manifest),
            other => Err(io::Error::other(format!(
                "it has format {other}, not {VERSION}"
            ))),
        }
    }

    pub(super) fn write(&self, copy: &Path) -> io::Result<()> {
        fs::create_dir_all(copy)?;
        fs::write(Self::path(copy), serde_json::to_vec_pretty(self)?)
    }

    /// A short digest of all that it lists.
    pub(super) fn id(&self) -> String {
        let entries = self.files.iter().chain(&self.packages);
        let lines = entries.map(|(path, digest)| format!("{}\0{digest}\0", path.display()));
        digest(String::from_iter(lines).as_bytes())[..32].to_owned()
    }

    pub(super) fn get(&self, path: &Path) -> Option<&String> {
        self.files.get(path).or_else(|| self.packages.get(path))
    }

    pub(super) fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Path> {
        let maps = [&self.files, &self.packages, &other.files, &other.packages];
        let paths = BTreeSet::from_iter(maps.into_iter().flat_map(BTreeMap::keys));
        (paths.into_iter().map(PathBuf::as_path)).filter(|it| self.get(it) != other.get(it))
    }
}

pub(super) fn digest(bytes: &[u8]) -> String {
    String::from_iter(Sha256::digest(bytes).iter().map(|it| format!("{it:02x}")))
}

pub(super) fn digest_of_link(target: &Path) -> String {
    format!("link to {}", target.display())
}

/// The outermost package that holds `path`.
fn package_of(path: &Path) -> Option<PathBuf> {
    let at = path.iter().position(|part| part == PACKAGES)?;
    let is_scoped = path
        .iter()
        .nth(at + 1)?
        .as_encoded_bytes()
        .starts_with(b"@");
    Some(path.iter().take(at + 2 + usize::from(is_scoped)).collect())
}
