//! Compiled code on disk: ours, keyed by content, and the engine's bytecode.
//!
//! The cache only saves time. An entry that is missing, damaged or cannot be written is computed.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::{Duration, SystemTime};

use hookhost_backend::bytecode_folder;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

/// The last number changes whenever the same source would compile to a different entry, or to none.
const SOURCES_FOLDER: &str = concat!("modules-", env!("CARGO_PKG_VERSION"), "-4");
const ANY_SOURCES_FOLDER: &str = "modules-";
const BYTECODE_FOLDER: &str = "bytecode-1";

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_UNUSED: Duration = DAY.saturating_mul(30);

pub(crate) struct Cache {
    root: Option<PathBuf>,
    pruned: Once,
}

impl Cache {
    pub(crate) fn new(root: Option<PathBuf>) -> Self {
        Self {
            root,
            pruned: Once::new(),
        }
    }

    pub(crate) fn get_or_insert<T: Serialize + DeserializeOwned, E>(
        &self,
        key: &impl Serialize,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Ok(key) = serde_json::to_vec(key).map(|key| xxh3_128(&key)) else {
            return compute();
        };
        if let Some(entry) = self.get(key).and_then(|bytes| checked_json(&bytes)) {
            return Ok(entry);
        }
        let entry = compute()?;
        if let Ok(mut bytes) = serde_json::to_vec(&entry) {
            bytes.extend(xxh3_128(&bytes).to_le_bytes());
            self.insert(key, &bytes);
        }
        Ok(entry)
    }

    /// What was inserted, which may have been damaged since.
    pub(crate) fn get(&self, key: u128) -> Option<Vec<u8>> {
        fs::read(entry_file(self.root.as_ref()?, key)).ok()
    }

    /// `entry` must carry its own checksum.
    pub(crate) fn insert(&self, key: u128, entry: &[u8]) {
        let Some(root) = &self.root else { return };
        if let Err(error) = write_entry(root, key, entry) {
            tracing::debug!("cannot write to the cache in {}: {error}", root.display());
        }
        self.pruned.call_once(|| prune_daily(root));
    }
}

/// The environment variable, with its value, that has the engine keep its bytecode in the cache at
/// `root`. `None` if the environment has made a choice already.
pub fn bytecode_variable(root: &Path) -> Option<(&'static str, PathBuf)> {
    bytecode_folder::is_unchosen().then(|| own_bytecode_variable(root))
}

/// The same for another process, whatever this one has chosen.
pub fn own_bytecode_variable(root: &Path) -> (&'static str, PathBuf) {
    (bytecode_folder::VARIABLE, root.join(BYTECODE_FOLDER))
}

fn checked_json<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (json, checksum) = bytes.split_last_chunk()?;
    let is_whole = xxh3_128(json).to_le_bytes() == *checksum;
    is_whole.then(|| serde_json::from_slice(json).ok())?
}

fn entry_file(root: &Path, key: u128) -> PathBuf {
    root.join(format!("{SOURCES_FOLDER}/{key:032x}"))
}

fn write_entry(root: &Path, key: u128, entry: &[u8]) -> io::Result<()> {
    let folder = root.join(SOURCES_FOLDER);
    fs::create_dir_all(&folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(entry)?;
    temporary.persist(entry_file(root, key))?;
    Ok(())
}

/// Removes entries that have not been used for a month: every edit and every upgrade leaves some.
fn prune_daily(root: &Path) {
    let older_than = |time: io::Result<SystemTime>, age| {
        time.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
    };
    let stamp = root.join(SOURCES_FOLDER).join("last-pruned");
    let due = fs::metadata(&stamp).map_or(true, |stamp| older_than(stamp.modified(), DAY));
    if !due || fs::write(&stamp, "").is_err() {
        return;
    }
    let is_ours = |name: &str| name.starts_with(ANY_SOURCES_FOLDER) || name == BYTECODE_FOLDER;
    let folders = fs::read_dir(root).into_iter().flatten().flatten();
    let folders = folders.filter(|folder| folder.file_name().to_str().is_some_and(is_ours));
    let folders = folders.map(|folder| folder.path());
    let entries = (folders.chain(bytecode_folder::default_in_use())).flat_map(fs::read_dir);
    for entry in entries.flatten().flatten() {
        if entry.metadata().is_ok_and(|file| {
            older_than(file.accessed(), MAX_UNUSED) && older_than(file.modified(), MAX_UNUSED)
        }) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
