//! What the guards decided, and the user's ways past them. The manual's `decisions.md` has the formats.

pub(crate) mod allowances;
pub(crate) mod calls;
mod desk;
pub(crate) mod entry;
pub(crate) mod log;
mod redact;
pub(crate) mod slow;

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use hookhost::discovery::Environment;

pub(crate) use self::desk::Desk;

fn folder(environment: &Environment) -> PathBuf {
    environment.state_dir().join("hookhost/decisions")
}

fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Opens a file of the user's alone to append to it. It never waits, not even for a pipe's reader.
fn open_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.append(true).create(true).mode(0o600);
    options.custom_flags(libc::O_NONBLOCK);
    match (options.open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            create_private(folder)?;
            options.open(path)
        }
        (opened, _) => opened,
    }
}
