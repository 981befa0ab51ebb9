//! Tells the files of installed packages from local ones.

use std::path::Path;

/// The folder of the package that holds `path`, or `path` itself if it is local.
pub(crate) fn unit_of(path: &Path) -> &Path {
    let is_scope = |folder: &Path| {
        folder
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"))
    };
    let is_package = |folder: &&Path| {
        let holder = folder.parent().and_then(|parent| {
            if is_scope(parent) {
                parent.parent()
            } else {
                Some(parent)
            }
        });
        holder.is_some_and(|holder| holder.ends_with("node_modules"))
    };
    path.ancestors().find(is_package).unwrap_or(path)
}

pub(crate) fn is_local(path: &Path) -> bool {
    !path.iter().any(|part| part == "node_modules")
}
