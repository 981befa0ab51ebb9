//! Which files the patterns in a shell command match, so that path guards can be asked about them.

use std::path::PathBuf;

use hookhost_bus::commands::could_name;

/// Folder entries looked at for one command.
const MAX_ENTRIES: usize = 200_000;
const WILDCARDS: [char; 3] = ['*', '?', '['];

/// What the patterns among these absolute paths match now. As in Bash by default, `**` is `*`.
pub(crate) fn expand(paths: &[String]) -> Result<Vec<String>, String> {
    let (mut matched, mut entries) = (Vec::new(), 0);
    for pattern in paths.iter().filter(|path| path.contains(WILDCARDS)) {
        let mut places = vec![PathBuf::from("/")];
        for part in pattern.split('/').filter(|part| !part.is_empty()) {
            if !part.contains(WILDCARDS) {
                places.iter_mut().for_each(|place| place.push(part));
                continue;
            }
            let folders = std::mem::take(&mut places).into_iter();
            for entry in folders.flat_map(|it| it.read_dir()).flatten().flatten() {
                entries += 1;
                if entries > MAX_ENTRIES {
                    return Err(format!(
                        "{pattern} leads through more than {MAX_ENTRIES} files; use a narrower pattern"
                    ));
                }
                if could_name(part, &entry.file_name().to_string_lossy()) {
                    places.push(entry.path());
                }
            }
        }
        places.retain(|place| place.symlink_metadata().is_ok());
        places.sort();
        matched.extend(places.iter().map(|it| it.to_string_lossy().into_owned()));
    }
    Ok(matched)
}
