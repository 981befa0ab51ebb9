//! What `setup` found before it first wrote each file, so that `--remove` can put that back.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hookhost::discovery::Environment;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::terminal::short_path;

pub(super) struct Ledger {
    path: PathBuf,
    files: BTreeMap<PathBuf, Entry>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    /// Whether the file was there before our hooks.
    is_users: bool,
    /// The deepest of its folders that was there, if that is known.
    base: Option<PathBuf>,
    original: Option<Original>,
}

/// The user's text, where taking our part out does not give it back, as with a file of one line.
#[derive(Serialize, Deserialize)]
struct Original {
    /// The digest of what is left instead. With any other rest, the user has made changes since.
    rest: String,
    text: String,
}

impl Ledger {
    /// Without a usable one, removal is only less exact, so nothing here is an error.
    pub(super) fn open(environment: &Environment) -> Self {
        // The number is its format.
        let path = environment.state_dir().join("hookhost/setup.1.json");
        let files = fs::read(&path).ok();
        let files = files.and_then(|it| serde_json::from_slice(&it).ok());
        Self {
            path,
            files: files.unwrap_or_default(),
        }
    }

    /// The files that `setup` has written, in any project.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    /// Notes a file that has our part already.
    pub(super) fn note(&mut self, file: &Path) {
        self.files.entry(file.to_owned()).or_default();
    }

    /// Notes a file that is about to get our part. `rest` is what taking that out again would leave.
    pub(super) fn note_first(&mut self, file: &Path, old: Option<&str>, rest: Option<&str>) {
        let earlier = self.files.remove(file);
        // Removing one agent's hooks leaves the file, and that does not make it the user's.
        if let Some(earlier) = earlier.filter(|it| !it.is_users && old.is_some_and(is_bare)) {
            self.files.insert(file.to_owned(), earlier);
            return;
        }
        let base = file.ancestors().skip(1).find(|it| it.exists());
        let original = old.filter(|_| old != rest).map(|text| Original {
            rest: digest(rest),
            text: text.to_owned(),
        });
        let entry = Entry {
            is_users: old.is_some(),
            base: base.map(Path::to_owned),
            original,
        };
        self.files.insert(file.to_owned(), entry);
    }

    /// The user's own text of a file, of which `rest` is left without our part.
    pub(super) fn restore(&self, file: &Path, rest: Option<String>) -> Option<String> {
        let original = self.files.get(file).and_then(|it| it.original.as_ref());
        match original.filter(|it| it.rest == digest(rest.as_deref())) {
            Some(original) => Some(original.text.clone()),
            None => rest,
        }
    }

    /// Whether a file with this text has nothing of the user's, not even its being there. If it is
    /// not noted, as one of an earlier release, then it must have had our part until now.
    pub(super) fn is_leftover(&self, file: &Path, text: &str, had_ours: bool) -> bool {
        let is_ours = self.files.get(file).map_or(had_ours, |it| !it.is_users);
        is_ours && is_bare(text) && !file.is_symlink()
    }

    /// Deletes the folders that were made for a file which is gone, if they are empty. Where that is
    /// not known, it takes those below the nearest of `limits`.
    pub(super) fn prune(&self, file: &Path, limits: &[&Path]) {
        let base = self.files.get(file).and_then(|it| it.base.as_deref());
        let base = base.or_else(|| file.ancestors().find(|it| limits.contains(it)));
        let folders = file.ancestors().skip(1);
        for folder in folders.take_while(|it| base.is_some_and(|base| *it != base)) {
            let _not_empty = fs::remove_dir(folder);
        }
    }

    pub(super) fn retain(&mut self, is_kept: impl Fn(&Path) -> bool) {
        self.files.retain(|file, _| is_kept(file));
    }

    pub(super) fn save(&self) {
        if let Err(error) = self.write() {
            let file = short_path(&self.path);
            tracing::warn!("cannot write {file}, so `--remove` may leave empty files: {error}");
        }
    }

    fn write(&self) -> io::Result<()> {
        if self.files.is_empty() {
            return match self.path.exists() {
                true => fs::remove_file(&self.path),
                false => Ok(()),
            };
        }
        let folder = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder)?;
        // Only the user can read a temporary file, and settings may hold keys.
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec(&self.files)?)?;
        draft.persist(&self.path)?;
        Ok(())
    }
}

/// Whether settings say nothing.
fn is_bare(text: &str) -> bool {
    let text: String = text.split_whitespace().collect();
    ["", "{}", r#"{"version":1}"#].contains(&text.as_str())
}

fn digest(text: Option<&str>) -> String {
    let bytes = text.map(Sha256::digest).into_iter().flatten();
    bytes.map(|byte| format!("{byte:02x}")).collect()
}
