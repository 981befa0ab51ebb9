//! The subfolders of a `plugins/` or `tools/` folder that only hold what its scripts import.

use std::fs;
use std::path::{Path, PathBuf};

use crate::discovery::DEFAULT_MAX_CONFIG_SIZE;
use crate::files;

/// Those of `subfolders` that a relative path in one of the `scripts` leads to, directly or through
/// another of them. Nothing is run or parsed, so this only decides what is worth reporting.
pub(crate) fn used(mut scripts: Vec<PathBuf>, mut subfolders: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut used = Vec::new();
    while !subfolders.is_empty()
        && let Some(script) = scripts.pop()
    {
        let Ok(Some(text)) = files::read_text(&script, DEFAULT_MAX_CONFIG_SIZE) else {
            continue;
        };
        for folder in subfolders.extract_if(.., |folder| leads_to(&text, folder)) {
            let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
            scripts.extend(entries.map(|entry| entry.path()));
            used.push(folder);
        }
    }
    used
}

fn leads_to(text: &str, folder: &Path) -> bool {
    let path = format!("./{}", folder.file_name().unwrap_or_default().display());
    text.match_indices(&path)
        .any(|(at, _)| text[at + path.len()..].starts_with(['/', '"', '\'', '`']))
}
