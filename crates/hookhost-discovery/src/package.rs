//! Which file of a folder or package is the plugin.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::discovery::DEFAULT_MAX_CONFIG_SIZE;
use crate::{Error, ErrorKind, files};

/// The endings tried for a path without one, best first.
pub(crate) const EXTENSIONS: [&str; 5] = ["ts", "tsx", "js", "mjs", "cjs"];

/// The `exports` conditions that hold for a plugin written for Bun.
const CONDITIONS: [&str; 4] = ["bun", "node", "import", "default"];

/// Finds the module to import from an installed package or a local folder.
///
/// That is `exports["./server"]` if the package has it. Otherwise it is the first that exists of
/// `main`, `exports["."]`, an index file, a string `exports`, and `module`.
///
/// # Errors
///
/// If `package.json` is broken, or the entry is missing or outside the package.
pub fn package_entry(package_dir: impl AsRef<Path>) -> Result<PathBuf, Error> {
    let dir = package_dir.as_ref();
    let dir = std::path::absolute(dir).map_err(|cause| Error::io(dir, &cause))?;
    find_entry(&dir, &mut |_| {})
}

/// [`package_entry`], telling `probed` of each path that the answer depends on.
pub(crate) fn find_entry(dir: &Path, probed: &mut dyn FnMut(&Path)) -> Result<PathBuf, Error> {
    let manifest_path = dir.join("package.json");
    probed(&manifest_path);
    let Some(text) = files::read_text(&manifest_path, DEFAULT_MAX_CONFIG_SIZE)? else {
        return find_file(&dir.join("index"), probed).ok_or_else(|| {
            let message = "the folder has neither a package.json nor an index file";
            let fix = "add an index.ts, or name the plugin's file";
            Error::new(ErrorKind::NoEntry, dir, message, fix)
        });
    };
    let manifest: Value = serde_json::from_str(&text).map_err(|cause| {
        let fix = "make it valid JSON";
        Error::new(ErrorKind::Syntax, &manifest_path, cause.to_string(), fix)
    })?;

    let fail = |message: String| {
        let fix = r#"point "main" at a file inside the package, or build the package"#;
        Error::new(ErrorKind::NoEntry, &manifest_path, message, fix)
    };
    let targets = targets(&manifest);
    for target in &targets {
        let path = files::resolve(dir, target);
        let found = find_file(&path, probed).or_else(|| find_file(&path.join("index"), probed));
        match found {
            Some(file) if files::real_path(&file).starts_with(files::real_path(dir)) => {
                return Ok(file);
            }
            Some(_) => return Err(fail(format!("the entry {target} is outside the package"))),
            None => {}
        }
    }
    let tried = targets.join(", ");
    Err(fail(format!("no entry file exists; tried {tried}")))
}

/// The name in the `package.json` of `dir`.
pub(crate) fn name(dir: &Path) -> Option<String> {
    let text = files::read_text(&dir.join("package.json"), DEFAULT_MAX_CONFIG_SIZE).ok()??;
    let manifest: Value = serde_json::from_str(&text).ok()?;
    let name = manifest["name"].as_str().filter(|it| !it.is_empty())?;
    Some(name.to_owned())
}

/// The entries to try. Wherever OpenCode finds one, the same one comes first.
fn targets(manifest: &Value) -> Vec<&str> {
    let exports = &manifest["exports"];
    let server = &exports["./server"];
    let plain_server = [server, &server["import"], &server["default"]];
    if let Some(target) = plain_server.into_iter().find_map(Value::as_str) {
        return vec![target];
    }
    let root = exports.as_object().and_then(|map| match map.get(".") {
        Some(root) => select(root),
        None => select(exports),
    });
    [
        manifest["main"].as_str(),
        select(server),
        root,
        Some("./index"),
        exports.as_str(),
        manifest["module"].as_str(),
    ]
    .into_iter()
    .flatten()
    .filter(|target| !target.is_empty())
    .collect()
}

/// Follows conditions and fallback lists down to a path.
fn select(target: &Value) -> Option<&str> {
    match target {
        Value::Array(fallbacks) => fallbacks.iter().find_map(select),
        Value::Object(branches) => branches
            .iter()
            .filter(|(condition, _)| CONDITIONS.contains(&condition.as_str()))
            .find_map(|(_, branch)| select(branch))
            .or_else(|| select(branches.get("require")?)),
        other => other.as_str(),
    }
}

/// `path` if it is a file, or else the first file that adding an ending makes of it.
pub(crate) fn find_file(path: &Path, probed: &mut dyn FnMut(&Path)) -> Option<PathBuf> {
    let completed = EXTENSIONS.iter().map(|it| path.with_added_extension(it));
    std::iter::once(path.to_owned())
        .chain(completed)
        .inspect(|candidate| probed(candidate))
        .find(|candidate| candidate.is_file())
}
