//! The files that a folder had when it was filled, by which later damage is found.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{At, Error};
use crate::files;

/// The name of an inventory's file, or the end of it, with the version of its format.
pub(crate) const FILE_NAME: &str = "inventory-1.json";

/// By path within the folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct Inventory(BTreeMap<String, Entry>);

#[derive(Serialize, Deserialize)]
struct Entry {
    size: u64,
    /// While this stays the same, the file need not be read.
    modified: Option<SystemTime>,
    digest: u64,
}

impl Entry {
    fn matches(&self, file: &Path) -> bool {
        fs::metadata(file).is_ok_and(|now| {
            let is_same = || fs::read(file).is_ok_and(|it| xxh3_64(&it) == self.digest);
            now.len() == self.size && (now.modified().ok() == self.modified || is_same())
        })
    }
}

impl Inventory {
    pub(crate) fn take(folder: &Path) -> Result<Self, Error> {
        let mut entries = BTreeMap::new();
        for file in files::files_below(folder, &[])? {
            let Some(name) = file.strip_prefix(folder).ok().and_then(Path::to_str) else {
                continue;
            };
            let metadata = fs::metadata(&file).at(&file)?;
            let entry = Entry {
                size: metadata.len(),
                modified: (metadata.modified().ok()).filter(|time| *time > SystemTime::UNIX_EPOCH),
                digest: xxh3_64(&fs::read(&file).at(&file)?),
            };
            entries.insert(name.to_owned(), entry);
        }
        Ok(Self(entries))
    }

    pub(crate) fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// Replaces the file at `path` in one step.
    pub(crate) fn write(&self, path: &Path) -> Result<(), Error> {
        let text = serde_json::to_vec(self).map_err(|error| Error::failed(&error))?;
        let mut scratch = files::scratch_beside(path)?;
        scratch.write_all(&text).at(path)?;
        scratch
            .into_temp_path()
            .persist(path)
            .map_err(|it| it.error)
            .at(path)
    }

    /// Whether `folder` has each file, unchanged. It may have others too.
    pub(crate) fn matches(&self, folder: &Path) -> bool {
        (self.0.iter()).all(|(name, entry)| entry.matches(&folder.join(name)))
    }

    /// Whether `folder` has one of the packages in the same version, but not each of its files.
    pub(crate) fn shows_damage_in(&self, folder: &Path) -> bool {
        let is_same_package = |file: &Path| {
            let mut manifests = file.ancestors().map(|above| above.join("package.json"));
            let nearest = manifests.find_map(|it| Some((self.0.get(it.to_str()?)?, it)));
            nearest.is_some_and(|(entry, manifest)| entry.matches(&folder.join(manifest)))
        };
        (self.0.iter()).any(|(name, entry)| {
            !entry.matches(&folder.join(name)) && is_same_package(Path::new(name))
        })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(Path::new)
    }
}
