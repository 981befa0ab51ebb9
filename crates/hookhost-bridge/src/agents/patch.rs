//! Moving a patch between the folder it runs in and the one that plugins work in.

use std::collections::HashMap;
use std::path::Path;

/// The patch with absolute paths, those that were relative starting at `base`.
pub(super) fn anchor(patch: &str, base: &Path) -> String {
    let lines = patch.split_inclusive('\n');
    lines.map(|line| anchor_line(line, base)).collect()
}

/// Undoes [`anchor`] in a patch that a plugin has `changed`. A relative path that the plugin added
/// was judged from the `project`, so it is anchored there.
pub(super) fn restore(changed: &str, original: &str, base: &Path, project: &Path) -> String {
    let originals: HashMap<_, _> = (original.split_inclusive('\n'))
        .map(|line| (anchor_line(line, base), line))
        .collect();
    let restore = |line| match originals.get(line) {
        Some(&original) => original.to_owned(),
        None => anchor_line(line, project),
    };
    changed.split_inclusive('\n').map(restore).collect()
}

fn anchor_line(line: &str, base: &Path) -> String {
    let paths = match line.contains("*** ") {
        true => hookhost::patch_paths(line),
        false => Vec::new(),
    };
    let split = paths
        .first()
        .and_then(|path| Some((path, line.rsplit_once(path)?)));
    match split {
        Some((path, (header, end))) => format!("{header}{}{end}", base.join(path).display()),
        None => line.to_owned(),
    }
}
