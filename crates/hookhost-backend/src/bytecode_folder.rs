//! Where `v8x` keeps the bytecode of modules.
//!
//! It takes that only from the environment, once for each process. A library cannot change the
//! environment soundly, so choosing is left to the program, and the default is made safe to use.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::{env, fs, io};

/// Names the folder.
pub const VARIABLE: &str = "V82JSC_BC_CACHE_DIR";
/// Turns the cache off.
const OFF: &str = "V82JSC_NO_BC_CACHE";

/// Whether the environment leaves the choice to `v8x`.
pub fn is_unchosen() -> bool {
    cfg!(feature = "quickjs") && [VARIABLE, OFF].iter().all(|it| env::var_os(it).is_none())
}

/// `v8x`'s own folder, if that is in use. `v8x` never removes an entry from it.
pub fn default_in_use() -> Option<PathBuf> {
    let parent = || user_cache().unwrap_or_else(env::temp_dir);
    is_unchosen().then(|| parent().join("v8x/quickjs-bytecode"))
}

/// Without a home the default is among every user's temporary files, and bytecode is run unchecked.
/// This makes that folder the user's alone.
///
/// # Errors
/// If another user could have written to it.
pub fn keep_private() -> io::Result<()> {
    if !is_unchosen() || user_cache().is_some() {
        return Ok(());
    }
    let folder = env::temp_dir().join("v8x");
    let _exists_or_is_unusable = fs::DirBuilder::new().mode(0o700).create(&folder);
    let user = rustix::process::geteuid().as_raw();
    match fs::symlink_metadata(&folder) {
        Ok(it) if !it.is_dir() || it.uid() != user || it.mode() & 0o022 != 0 => {
            Err(io::Error::other(format!(
                "other users can write to {}, where it would keep its bytecode; set HOME or {VARIABLE}",
                folder.display()
            )))
        }
        _ => Ok(()),
    }
}

fn user_cache() -> Option<PathBuf> {
    let home = env::var_os("HOME").map(PathBuf::from);
    if cfg!(target_os = "macos") {
        return Some(home?.join("Library/Caches"));
    }
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    chosen.or_else(|| Some(home?.join(".cache")))
}
