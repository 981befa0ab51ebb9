//! `node_modules/.bin`.

use std::path::{Component, Path};

use serde_json::Value;

use crate::error::Error;
use crate::files;
use crate::manifest::Manifest;

/// Links the executables of the package at `root/package`. The first package to claim a name keeps it.
pub(super) fn link(root: &Path, package: &Path) -> Result<(), Error> {
    let folder = root.join(package);
    let Ok(manifest) = Manifest::read(&folder) else {
        return Ok(());
    };
    let declared: Vec<(&str, &str)> = match manifest.fields.get("bin") {
        Some(Value::String(script)) => manifest
            .text("name")
            .map(|name| (name, script.as_str()))
            .into_iter()
            .collect(),
        Some(Value::Object(table)) => table
            .iter()
            .filter_map(|(name, script)| Some((name.as_str(), script.as_str()?)))
            .collect(),
        _ => Vec::new(),
    };
    for (name, script) in declared {
        let stays_inside = Path::new(script)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let script = folder.join(script);
        let link = Path::new(name)
            .file_name()
            .map(|name| root.join("node_modules").join(".bin").join(name));
        if let Some(link) =
            link.filter(|link| stays_inside && script.is_file() && !files::is_taken(link))
        {
            expose(&script, &link)?;
        }
    }
    Ok(())
}

#[cfg(unix)]
fn expose(script: &Path, link: &Path) -> Result<(), Error> {
    use std::os::unix::fs::PermissionsExt;

    use crate::error::At;

    std::fs::set_permissions(script, PermissionsExt::from_mode(0o755)).at(script)?;
    files::link(script, link)
}

/// Elsewhere a link to a script cannot be run.
#[cfg(not(unix))]
fn expose(_script: &Path, _link: &Path) -> Result<(), Error> {
    Ok(())
}
