//! Bounded reads and path arithmetic.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crate::{Error, ErrorKind};

/// Reads a text file of at most `limit` bytes, without its BOM. `None` means that there is none.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<Option<String>, Error> {
    let metadata = match fs::metadata(path) {
        Err(cause) if is_absent(&cause) => return Ok(None),
        other => other.map_err(|cause| Error::io(path, &cause))?,
    };
    // Opening a pipe would wait for ever.
    if !metadata.is_file() {
        let fix = "put a text file in its place";
        return Err(Error::new(ErrorKind::Io, path, "not a regular file", fix));
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|cause| Error::io(path, &cause))?;
    decode(path, &bytes, limit).map(Some)
}

/// Turns the content of `path` into text, without its BOM.
pub(crate) fn decode(path: &Path, bytes: &[u8], limit: u64) -> Result<String, Error> {
    if bytes.len() as u64 > limit {
        let message = format!("larger than the limit of {limit} bytes");
        let fix = "make it smaller, or raise the config size limit";
        return Err(Error::new(ErrorKind::Limit, path, message, fix));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    str::from_utf8(bytes).map(str::to_owned).map_err(|cause| {
        let at = cause.valid_up_to();
        Error::new(
            ErrorKind::Syntax,
            path,
            "not UTF-8 text",
            "save it as UTF-8",
        )
        .at(&String::from_utf8_lossy(bytes), at..at)
    })
}

pub(crate) fn is_absent(cause: &io::Error) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound};
    matches!(cause.kind(), NotFound | NotADirectory)
}

/// Joins `path` to `base` and folds `.` and `..` by name, as Node's `path.resolve` does.
pub(crate) fn resolve(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in base.join(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    resolved
}

/// The path with its links followed, or as it stands if it leads nowhere.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// The path with the links followed in as much of it as exists.
pub(crate) fn real_start(path: &Path) -> PathBuf {
    let real = |start: &Path| {
        let rest = path.strip_prefix(start).ok()?;
        Some(resolve(&fs::canonicalize(start).ok()?, rest))
    };
    (path.ancestors().find_map(real)).unwrap_or_else(|| path.to_owned())
}

/// The real path of a folder that must exist.
pub(crate) fn real_dir(path: &Path) -> Result<PathBuf, Error> {
    let real = fs::canonicalize(path).map_err(|cause| Error::io(path, &cause))?;
    if !real.is_dir() {
        let fix = "name a folder";
        return Err(Error::new(ErrorKind::Io, path, "not a folder", fix));
    }
    Ok(real)
}
