//! The scripts in a `plugins/` or `tools/` folder.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, files, helpers};

const SUBFOLDER: &str = "a subfolder; it loads only if a config lists it";

/// What package managers, editors and `hookhost setup` keep beside scripts. Nobody expects these to load.
const HOUSEKEEPING: [&str; 10] = [
    ".hookhost.js",
    "bun.lock",
    "bun.lockb",
    "jsconfig.json",
    "node_modules",
    "package-lock.json",
    "package.json",
    "pnpm-lock.yaml",
    "tsconfig.json",
    "yarn.lock",
];

pub(crate) struct Found {
    pub(crate) path: PathBuf,
    /// Why it is not a script to load.
    pub(crate) objection: Option<&'static str>,
}

impl Found {
    /// Its place in the alphabet, ignoring case, with bytes breaking ties.
    pub(crate) fn rank(&self) -> (String, OsString) {
        let name = self.path.file_name().unwrap_or_default();
        (name.to_string_lossy().to_lowercase(), name.to_owned())
    }
}

/// Lists a folder, in no order.
pub(crate) fn scan(dir: &Path) -> Result<Vec<Found>, Error> {
    let listing = fs::read_dir(dir).and_then(|entries| {
        let names = entries.map(|entry| Ok(entry?.file_name()));
        names.collect::<std::io::Result<Vec<_>>>()
    });
    let names = match listing {
        Err(cause) if files::is_absent(&cause) => return Ok(Vec::new()),
        other => other.map_err(|cause| Error::io(dir, &cause))?,
    };

    let found = names.into_iter().filter_map(|name| {
        let path = dir.join(&name);
        let name = name.to_string_lossy();
        let is_script = name.ends_with(".js") || name.ends_with(".ts");
        if HOUSEKEEPING.contains(&&*name) || (name.starts_with('.') && !is_script) {
            return None;
        }
        let objection = match fs::metadata(&path) {
            _ if name.starts_with('.') => Some("a dot file"),
            Err(_) if path.is_symlink() => Some("a link that leads nowhere"),
            Err(_) => Some("it cannot be read"),
            Ok(it) if it.is_dir() => Some(SUBFOLDER),
            Ok(it) if !it.is_file() => Some("not a regular file"),
            _ if name.ends_with(".d.ts") => Some("a type declaration file"),
            _ if name.contains(".test.") => Some("a test file"),
            _ if !is_script => Some("only .js and .ts files load from a folder"),
            _ => None,
        };
        Some(Found { path, objection })
    });
    Ok(without_helpers(found.collect()))
}

fn without_helpers(mut found: Vec<Found>) -> Vec<Found> {
    let paths_with = |objection| {
        let alike = found.iter().filter(|it| it.objection == objection);
        alike.map(|it| it.path.clone()).collect()
    };
    let helpers = helpers::used(paths_with(None), paths_with(Some(SUBFOLDER)));
    found.retain(|it| !helpers.contains(&it.path));
    found
}
