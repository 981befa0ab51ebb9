//! From the text of a config entry, or a scanned file, to a candidate for the plan.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::Value;
use url::Url;

use crate::package::{EXTENSIONS, find_entry, find_file};
use crate::{Error, ErrorKind, Origin, OriginKind, Plugin, Source, files};

/// What makes two entries the same plugin.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    RealFile(PathBuf),
    Package(String),
}

impl Identity {
    pub(crate) fn of(source: &Source) -> Self {
        match source {
            Source::File(path) => Self::RealFile(files::real_path(path)),
            Source::Package(spec) => Self::Package(package_name(spec).unwrap_or(spec).to_owned()),
        }
    }
}

/// Tells a path from a package spec, without touching the disk.
pub(crate) fn classify(spec: &str, base: &Path) -> Source {
    if spec.starts_with("file://") {
        // A URL with a host names no local file, and is reported as missing.
        let path = Url::parse(spec).ok().and_then(|it| it.to_file_path().ok());
        Source::File(files::resolve(base, path.unwrap_or_else(|| spec.into())))
    } else if spec.starts_with('.') || Path::new(spec).is_absolute() {
        Source::File(files::resolve(base, spec))
    } else {
        Source::Package(spec.trim().to_owned())
    }
}

/// Whether there is a folder at `path`, or a file, perhaps with an ending added.
pub(crate) fn exists(path: &Path, probed: &mut dyn FnMut(&Path)) -> bool {
    path.is_dir() || find_file(path, probed).is_some()
}

/// The files that a relative path would mean if it started at one of `bases`.
pub(crate) fn other_readings(spec: &str, bases: &[&Path]) -> Vec<PathBuf> {
    let reading = |base: &&Path| match classify(spec, base) {
        Source::File(path) if path.is_dir() => find_entry(&path, &mut |_| ()).ok(),
        Source::File(path) => find_file(&path, &mut |_| ()),
        Source::Package(_) => None,
    };
    bases.iter().filter_map(reading).collect()
}

/// Makes a plugin of `source`, following a folder to its entry file. Its id is not yet unique.
pub(crate) fn candidate(
    mut source: Source,
    origin: Origin,
    options: Option<Value>,
    probed: &mut dyn FnMut(&Path),
) -> Plugin {
    let id = short_name(&source);
    let mut problem = None;
    if let Source::File(path) = &mut source {
        match locate(path, &origin, probed) {
            Ok(file) => *path = file,
            Err(error) => problem = Some(error),
        }
    }
    Plugin {
        id,
        source,
        origin,
        options,
        problem,
    }
}

fn locate(path: &Path, origin: &Origin, probed: &mut dyn FnMut(&Path)) -> Result<PathBuf, Error> {
    if path.is_dir() {
        return find_entry(path, probed).or_else(|error| find_file(path, probed).ok_or(error));
    }
    find_file(path, probed).ok_or_else(|| {
        let message = format!("no such file (listed in {origin})");
        let fix = match origin.kind {
            OriginKind::Program => "correct the path or put the file there",
            _ => "correct the path, which is relative to the config, or remove the entry",
        };
        Error::new(ErrorKind::NoEntry, path, message, fix)
    })
}

/// The name in `name`, `@scope/name` or `name@anything`. URLs and git shorthands have none.
pub(crate) fn package_name(spec: &str) -> Option<&str> {
    let spec = spec.strip_prefix("npm:").unwrap_or(spec);
    let scope_end = match spec.strip_prefix('@') {
        Some(_) => spec.find('/')? + 1,
        None => 0,
    };
    let (name, rest) = spec[scope_end..]
        .split_once('@')
        .unwrap_or((&spec[scope_end..], ""));
    let is_scp_address = rest
        .split_once(':')
        .is_some_and(|(host, _)| host.contains('.'));
    (!name.is_empty() && !name.contains([':', '/']) && !is_scp_address)
        .then(|| &spec[..scope_end + name.len()])
}

/// What a person would call the plugin.
pub(crate) fn short_name(source: &Source) -> String {
    match source {
        Source::Package(spec) => match package_name(spec) {
            Some(name) => name.to_owned(),
            None => address_name(&source.to_string()).to_owned(),
        },
        Source::File(path) => file_name(path).to_string_lossy().into_owned(),
    }
}

/// The last part of a URL or git address, without its ending.
fn address_name(spec: &str) -> &str {
    let address = spec.split(['#', '?']).next().unwrap_or(spec);
    let last = address.rsplit(['/', ':', '@']).find(|it| !it.is_empty());
    let last = last.unwrap_or(spec);
    [".tgz", ".tar.gz", ".git"]
        .into_iter()
        .find_map(|ending| last.strip_suffix(ending).filter(|it| !it.is_empty()))
        .unwrap_or(last)
}

/// `guard/src/index.ts` is "guard", but a scanned `plugins/index.ts` stays "index".
fn file_name(path: &Path) -> &OsStr {
    let is_one_of = |name: &OsStr, names: &[&str]| names.iter().any(|it| name == *it);
    let own = match path.extension() {
        Some(ending) if is_one_of(ending, &EXTENSIONS) => path.file_stem(),
        _ => path.file_name(),
    };
    let folders = path.ancestors().skip(1).filter_map(Path::file_name);
    own.into_iter()
        .chain(folders)
        .find(|name| !is_one_of(name, &["index", "src", "dist"]))
        .filter(|name| !is_one_of(name, &["plugin", "plugins"]))
        .or(own)
        .unwrap_or(path.as_os_str())
}
