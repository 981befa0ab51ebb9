//! Compiled code on disk: ours, keyed by content, and the engine's bytecode.
//!
//! The cache only saves time. An entry that is missing, damaged or cannot be written is computed.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

/// The last number changes whenever the same source would compile to a different entry, or to none.
const SOURCES_FOLDER: &str = concat!("modules-", env!("CARGO_PKG_VERSION"), "-3");
const ANY_SOURCES_FOLDER: &str = "modules-";
const BYTECODE_FOLDER: &str = "bytecode-1";
const BYTECODE_FOLDER_VARIABLE: &str = "V82JSC_BC_CACHE_DIR";
const NO_BYTECODE_VARIABLE: &str = "V82JSC_NO_BC_CACHE";

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_UNUSED: Duration = DAY.saturating_mul(30);

pub(crate) struct Cache {
    root: Option<PathBuf>,
    pruned: Once,
}

impl Cache {
    pub(super) fn new(root: Option<PathBuf>) -> Self {
        Self {
            root,
            pruned: Once::new(),
        }
    }

    pub(super) fn get_or_insert<T: Serialize + DeserializeOwned, E>(
        &self,
        key: &impl Serialize,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Ok(key) = serde_json::to_vec(key).map(|key| xxh3_128(&key)) else {
            return compute();
        };
        if let Some(entry) = (self.get(key)).and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(entry);
        }
        let entry = compute()?;
        if let Ok(json) = serde_json::to_vec(&entry) {
            self.insert(key, &json);
        }
        Ok(entry)
    }

    /// Exactly the bytes that were inserted: a file ends with their checksum.
    pub(super) fn get(&self, key: u128) -> Option<Vec<u8>> {
        let mut bytes = fs::read(entry_file(self.root.as_ref()?, key)).ok()?;
        let (entry, digest) = bytes.split_last_chunk()?;
        let (length, is_whole) = (entry.len(), xxh3_128(entry).to_le_bytes() == *digest);
        bytes.truncate(length);
        is_whole.then_some(bytes)
    }

    pub(super) fn insert(&self, key: u128, entry: &[u8]) {
        let Some(root) = &self.root else { return };
        if let Err(error) = write_entry(root, key, entry) {
            tracing::debug!("cannot write to the cache in {}: {error}", root.display());
        }
        self.pruned.call_once(|| prune_daily(root));
    }

    /// Starts an engine so that the QuickJS backend keeps its bytecode in this cache, or nowhere.
    ///
    /// Left alone it would use a folder of its own, under `/tmp` if there is no home, and never
    /// clean it. It takes the setting only from the environment, once per process.
    pub(crate) fn with_bytecode_folder<T>(&self, start: impl FnOnce() -> T) -> T {
        static SETTLED: Once = Once::new();
        let mut set_here = None;
        SETTLED.call_once(|| {
            if [BYTECODE_FOLDER_VARIABLE, NO_BYTECODE_VARIABLE]
                .iter()
                .all(|name| env::var_os(name).is_none())
            {
                let (name, value) = match &self.root {
                    Some(root) => (BYTECODE_FOLDER_VARIABLE, root.join(BYTECODE_FOLDER)),
                    None => (NO_BYTECODE_VARIABLE, PathBuf::from("1")),
                };
                // SAFETY: `std` orders this with every Rust access to the environment. Only C code
                // on another thread could race, as it could with any plugin that assigns to
                // `process.env`, which a process that starts this engine has to allow for.
                unsafe { env::set_var(name, value) };
                set_here = Some(name);
            }
        });
        let started = start();
        if let Some(name) = set_here {
            // SAFETY: as above.
            unsafe { env::remove_var(name) };
        }
        started
    }
}

fn entry_file(root: &Path, key: u128) -> PathBuf {
    root.join(format!("{SOURCES_FOLDER}/{key:032x}"))
}

fn write_entry(root: &Path, key: u128, entry: &[u8]) -> io::Result<()> {
    let folder = root.join(SOURCES_FOLDER);
    fs::create_dir_all(&folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(entry)?;
    temporary.write_all(&xxh3_128(entry).to_le_bytes())?;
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
    let entries = folders.flat_map(|folder| fs::read_dir(folder.path()));
    for entry in entries.flatten().flatten() {
        if entry.metadata().is_ok_and(|file| {
            older_than(file.accessed(), MAX_UNUSED) && older_than(file.modified(), MAX_UNUSED)
        }) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
