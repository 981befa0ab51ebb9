//! What differs between two approvals, for the user to read.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::manifest_of;
use crate::imports;

/// A file, a link or a package that is not as it was approved.
#[derive(Debug)]
pub struct Change {
    /// Its place in the project.
    pub path: PathBuf,
    /// Its approved copy, unless it is new.
    pub before: Option<PathBuf>,
    /// Its copy in the draft, unless it is gone.
    pub after: Option<PathBuf>,
}

impl Change {
    /// Its text before and after, unless it is a package or a binary file. A script always has
    /// one, so that no odd byte can hide an edit.
    pub fn texts(&self) -> Option<[String; 2]> {
        let text = |copy: &Option<PathBuf>| {
            let bytes = copy
                .as_ref()
                .map(fs::read)
                .transpose()
                .ok()?
                .unwrap_or_default();
            let is_text = imports::is_script(&self.path) || !bytes.contains(&0);
            is_text.then(|| String::from_utf8_lossy(&bytes).into_owned())
        };
        Some([text(&self.before)?, text(&self.after)?])
    }

    /// Whether it is a whole package in a `node_modules`.
    pub fn is_package(&self) -> bool {
        !imports::is_local(&self.path)
    }

    /// The versions of a package before and after. Either is empty if there is none.
    pub fn versions(&self) -> [String; 2] {
        [&self.before, &self.after].map(|copy| {
            let manifest = copy.as_deref().map(manifest_of).unwrap_or_default();
            manifest["version"].as_str().unwrap_or_default().to_owned()
        })
    }

    /// The files that differ in a package which has kept its version. No install does that, and
    /// git does not show it.
    pub fn edits_in_package(&self) -> Vec<Self> {
        let ([old, new], Some(before), Some(after)) = (self.versions(), &self.before, &self.after)
        else {
            return Vec::new();
        };
        if old != new || !self.is_package() {
            return Vec::new();
        }
        let names = BTreeSet::from_iter(files_in(before).chain(files_in(after)));
        let change = |name: PathBuf| {
            let [old, new] =
                [before, after].map(|it| Some(it.join(&name)).filter(|it| it.exists()));
            let read = |file: &Option<PathBuf>| fs::read(file.as_ref()?).ok();
            (read(&old) != read(&new)).then(|| Self {
                path: self.path.join(name),
                before: old,
                after: new,
            })
        };
        names.into_iter().filter_map(change).collect()
    }

    /// Whether it is a script that asks where its own file is, which will be in the copy.
    pub fn uses_own_path(&self) -> bool {
        !self.is_package()
            && imports::is_script(&self.path)
            && self
                .texts()
                .is_some_and(|[_, after]| imports::uses_own_path(&after))
    }
}

/// Their paths from `folder`.
fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build();
    let files = walk
        .flatten()
        .filter(|it| it.depth() > 0 && it.path().is_file());
    files.filter_map(move |it| Some(it.path().strip_prefix(folder).ok()?.to_owned()))
}
