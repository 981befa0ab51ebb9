//! Writing the user's own records. Writers take turns under a lock and swap the file whole, so
//! readers need no lock.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

/// Waits for the turn to change `store`, which lasts until the result is dropped.
pub(crate) fn lock(store: &Path) -> io::Result<File> {
    let lock = create_private(&store.with_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

pub(crate) fn save(store: &Path, content: &impl Serialize) -> io::Result<()> {
    let (text, path) = (
        serde_json::to_string_pretty(content)?,
        store.with_extension("new"),
    );
    let mut draft = create_private(&path)?;
    writeln!(draft, "{text}")?;
    draft.sync_all()?;
    std::fs::rename(path, store)
}

/// Creates a file that only the user can open.
fn create_private(path: &Path) -> io::Result<File> {
    let mut file = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    path.parent().map(create_private_folder).transpose()?;
    file.write(true).create(true).truncate(true).open(path)
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut folder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)
}
