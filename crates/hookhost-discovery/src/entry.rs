//! From the text of a config entry, or a scanned file, to a candidate for the plan.

use std::path::{Path, PathBuf};

use serde_json::Value;
use url::Url;

use crate::package::{find_entry, find_file};
use crate::{Error, ErrorKind, Origin, Plugin, Source, files};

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
        let fix = "correct the path, which is relative to the config, or remove the entry";
        Error::new(ErrorKind::NoEntry, path, message, fix)
    })
}

/// The name in `name`, `@scope/name` or `name@anything`. URLs and git shorthands have none.
fn package_name(spec: &str) -> Option<&str> {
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
        Source::Package(spec) => package_name(spec).map_or_else(
            || {
                let address = spec.split(['#', '?']).next().unwrap_or(spec);
                let last = address.rsplit(['/', ':']).find(|part| !part.is_empty());
                let last = last.unwrap_or(spec);
                let stem = [".tgz", ".tar.gz", ".git"].map(|end| last.strip_suffix(end));
                let stem = stem.into_iter().flatten().find(|stem| !stem.is_empty());
                stem.unwrap_or(last).to_owned()
            },
            str::to_owned,
        ),
        Source::File(path) => {
            let own = if path.is_dir() {
                path.file_name()
            } else {
                path.file_stem()
            };
            let folders = path.ancestors().skip(1).filter_map(Path::file_name);
            let is_generic =
                |name: &&std::ffi::OsStr| ["index", "src", "dist"].iter().any(|it| name == it);
            // `guard/src/index.ts` is "guard", but a scanned `plugins/index.ts` stays "index".
            let telling = own.into_iter().chain(folders).find(|it| !is_generic(it));
            let name = telling.filter(|it| *it != "plugin" && *it != "plugins");
            let name = name.or(own).unwrap_or(path.as_os_str());
            name.to_string_lossy().into_owned()
        }
    }
}
