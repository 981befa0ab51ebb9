//! Keeps damage to an unpacked tarball from spreading to the installs that are copied from it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::checksum::Checksum;
use crate::error::{At, Error};
use crate::files;
use crate::inventory::{self, Inventory};

/// In a cache that was copied, a file can be this much younger than its folder.
const COPYING: Duration = Duration::from_millis(250);

/// Removes `folder` if it is no longer as it was unpacked, so that it is downloaded again.
pub(super) fn discard_if_damaged(folder: &Path) -> Result<(), Error> {
    let inventory = Inventory::read(&inventory_path(folder));
    if inventory.is_some_and(|inventory| !inventory.matches(folder)) {
        let _another_process_did = fs::remove_file(inventory_path(folder));
        // In one step, since a folder that exists counts as complete.
        let bin = tempfile::tempdir_in(folder.parent().unwrap_or(folder)).at(folder)?;
        match fs::rename(folder, bin.path().join("damaged")).at(folder) {
            Err(error) if !files::is_missing(&error) => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// Notes what `folder` holds, if it has just been unpacked.
pub(super) async fn seal(folder: PathBuf) -> Result<PathBuf, Error> {
    files::blocking(move || {
        if Inventory::read(&inventory_path(&folder)).is_none() {
            Inventory::take(&folder)?.write(&inventory_path(&folder))?;
        }
        Ok(folder)
    })
    .await
}

/// Whether `folder` is there, and as it was unpacked.
pub(super) fn is_whole(folder: &Path) -> bool {
    Inventory::read(&inventory_path(folder)).is_some_and(|inventory| inventory.matches(folder))
}

/// The checksum of the tarball that `folder` was unpacked from, if that was noted.
pub(super) fn checksum(folder: &Path) -> Option<Checksum> {
    fs::read_to_string(checksum_path(folder))
        .ok()?
        .try_into()
        .ok()
}

pub(super) fn note_checksum(folder: &Path, checksum: Option<Checksum>) -> Result<(), Error> {
    let text = checksum.map(|it| it.to_string()).unwrap_or_default();
    fs::write(checksum_path(folder), text).at(folder)
}

/// Whether a download that was hard-linked into installs shows no edit made through one of them.
pub(super) fn looks_untouched(folder: &Path) -> bool {
    // A folder last changed when its last file was made, or when it was renamed into place.
    let is_edited = |file: &PathBuf| {
        let completed = files::changed_at(folder).max(file.parent().and_then(files::changed_at));
        let metadata = fs::metadata(file).ok()?;
        let later_by = metadata.modified().ok()?.duration_since(completed?).ok()?;
        Some(later_by > COPYING || (files::is_shared(&metadata) && !later_by.is_zero()))
    };
    let files = files::files_below(folder, &[]);
    files.is_ok_and(|files| !files.iter().any(|file| is_edited(file) == Some(true)))
}

fn checksum_path(folder: &Path) -> PathBuf {
    folder.with_added_extension("checksum")
}

fn inventory_path(folder: &Path) -> PathBuf {
    folder.with_added_extension(inventory::FILE_NAME)
}
