//! File operations that the store and the installers share.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::error::{At, Error};
use crate::spec::{PackageSpec, Source};

/// A short digest that is safe as a file name.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes)[..10]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Identifies what a spec asks for. For a local path it changes when the files do.
pub(crate) fn fingerprint(spec: &PackageSpec) -> Result<String, Error> {
    let mut text = format!("{}@{}", spec.name().unwrap_or_default(), spec.requirement());
    if let Source::Path(path) = &spec.source {
        let files = if path.is_dir() {
            source_files(path)?
        } else {
            vec![path.clone()]
        };
        for file in files {
            let metadata = fs::metadata(&file).at(&file)?;
            let modified = metadata
                .modified()
                .at(&file)?
                .duration_since(std::time::UNIX_EPOCH);
            text += &format!(
                "\n{} {} {}",
                file.display(),
                metadata.len(),
                modified.unwrap_or_default().as_nanos()
            );
        }
    }
    Ok(digest(text))
}

/// A package's own files, in a stable order.
pub(crate) fn source_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    files_below(folder, &["node_modules", ".git"])
}

/// The files below `folder`, sorted. Links to folders are not followed.
pub(crate) fn files_below(folder: &Path, skipped: &[&str]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).at(&folder)? {
            let entry = entry.at(&folder)?;
            let kind = entry.file_type().at(&folder)?;
            if skipped.iter().any(|name| entry.file_name() == *name) {
                continue;
            } else if kind.is_dir() {
                folders.push(entry.path());
            } else if kind.is_file() || entry.path().is_file() {
                files.push(entry.path());
            }
        }
    }
    files.sort();
    Ok(files)
}

/// The packages and executables in a `node_modules`: `name`, `@scope/name` and `.bin/name`.
pub(crate) fn entries(node_modules: &Path) -> Result<Vec<String>, Error> {
    let names_in = |folder: &Path| {
        let names = fs::read_dir(folder)
            .at(folder)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        names.collect::<std::io::Result<Vec<String>>>().at(folder)
    };
    let mut entries = Vec::new();
    for name in names_in(node_modules)? {
        if name.starts_with('@') || name == ".bin" {
            entries.extend(
                names_in(&node_modules.join(&name))?
                    .iter()
                    .map(|inner| format!("{name}/{inner}")),
            );
        } else if !name.starts_with('.') {
            entries.push(name);
        }
    }
    Ok(entries)
}

/// Gives each file below `folder` a content of its own, so that an edit elsewhere cannot reach it
/// through a hard link, nor one here reach anything else.
pub(crate) fn unshare(folder: &Path) -> Result<(), Error> {
    for file in files_below(folder, &[])? {
        if is_shared(&fs::symlink_metadata(&file).at(&file)?) {
            let copy = scratch_beside(&file)?.into_temp_path();
            fs::copy(&file, &copy).at(&file)?;
            copy.persist(&file).map_err(|it| it.error).at(&file)?;
        }
    }
    Ok(())
}

/// Whether this is a file with more than one name.
pub(crate) fn is_shared(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return metadata.is_file() && std::os::unix::fs::MetadataExt::nlink(metadata) > 1;
    #[cfg(not(unix))]
    return metadata.is_file();
}

/// When the entry or its metadata last changed. Unlike the time of modification, no tool sets this.
pub(crate) fn changed_at(path: &Path) -> Option<SystemTime> {
    let metadata = fs::metadata(path).ok()?;
    #[cfg(unix)]
    return {
        use std::os::unix::fs::MetadataExt;
        let (seconds, nanos) = (
            metadata.ctime().try_into(),
            metadata.ctime_nsec().try_into(),
        );
        Some(SystemTime::UNIX_EPOCH + std::time::Duration::new(seconds.ok()?, nanos.ok()?))
    };
    #[cfg(not(unix))]
    return metadata.modified().ok();
}

/// A temporary file that can be renamed to `path`, with the permissions of any new file.
pub(crate) fn scratch_beside(path: &Path) -> Result<NamedTempFile, Error> {
    let folder = path.parent().unwrap_or(path);
    let scratch = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name));
    scratch.at(path)
}

pub(crate) fn create_parent(path: &Path) -> Result<(), Error> {
    path.parent()
        .map_or(Ok(()), |parent| fs::create_dir_all(parent).at(parent))
}

/// Renames `from` to `to`, making the folders above it.
pub(crate) fn move_to(from: &Path, to: &Path) -> Result<(), Error> {
    create_parent(to)?;
    fs::rename(from, to).at(to)
}

/// Whether anything, even a dangling link, has this name.
pub(crate) fn is_taken(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

pub(crate) fn is_missing(error: &Error) -> bool {
    matches!(error, Error::Io { cause, .. } if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

/// The way from the folder that holds `link` to `target`. Both must start from one place.
pub(crate) fn relative_target(target: &Path, link: &Path) -> PathBuf {
    let folder = link.parent().unwrap_or(link);
    let shared = folder
        .components()
        .zip(target.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = folder
        .components()
        .skip(shared)
        .map(|_| std::path::Component::ParentDir);
    up.chain(target.components().skip(shared)).collect()
}

/// Makes a relative link, which survives a move of the tree around it.
pub(crate) fn link(target: &Path, link: &Path) -> Result<(), Error> {
    create_parent(link)?;
    symlink(&relative_target(target, link), link).at(link)
}

pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(target, link);
}

/// Runs file work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Error::failed(&error))?
}
