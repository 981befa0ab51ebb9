//! Matches `*` and `**` with files. As in Bun, no other character is special.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use glob::Pattern;

/// An argument in the making: its text, cut wherever an unquoted `*` stands.
#[derive(Default)]
pub(super) struct Field {
    before_stars: Vec<OsString>,
    tail: OsString,
}

impl Field {
    pub(super) fn push_text(&mut self, text: &OsStr) {
        self.tail.push(text);
    }

    pub(super) fn push_star(&mut self) {
        self.before_stars.push(std::mem::take(&mut self.tail));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.before_stars.is_empty() && self.tail.is_empty()
    }

    /// The text itself, or, if it has a star, the paths it matches, sorted.
    pub(super) fn resolve(mut self, cwd: &Path) -> Result<Vec<OsString>, String> {
        if self.before_stars.is_empty() {
            return Ok(vec![self.tail]);
        }
        self.push_star();
        let texts: Vec<_> = self
            .before_stars
            .iter()
            .map(|text| text.to_string_lossy())
            .collect();
        // No argument holds a NUL, so one can stand for each star.
        let pattern = texts.join("\0");
        let root = if pattern.starts_with('/') { "/" } else { "" };
        let mut paths = vec![PathBuf::from(root)];
        let mut components = pattern
            .split('/')
            .filter(|name| !name.is_empty())
            .peekable();
        while let Some(component) = components.next() {
            let last = components.peek().is_none();
            paths = paths
                .iter()
                .flat_map(|path| step(cwd, path, component, last))
                .collect();
        }
        paths.retain(|path| {
            let path = cwd.join(path);
            if pattern.ends_with('/') {
                path.is_dir()
            } else {
                path.symlink_metadata().is_ok()
            }
        });
        if paths.is_empty() {
            return Err(format!("no matches found: {}", texts.join("*")));
        }
        paths.sort();
        paths.dedup();
        Ok(paths.into_iter().map(Into::into).collect())
    }
}

/// The paths that one more component leads to from `parent`.
fn step(cwd: &Path, parent: &Path, component: &str, last: bool) -> Vec<PathBuf> {
    if !component.contains('\0') {
        return vec![parent.join(component)];
    }
    if component != "\0\0" {
        return children(cwd, parent, component);
    }
    let mut found = if last {
        Vec::new()
    } else {
        vec![parent.to_owned()]
    };
    let mut pending = children(cwd, parent, "\0");
    while let Some(path) = pending.pop() {
        // Links are not followed: they may form a loop.
        if cwd
            .join(&path)
            .symlink_metadata()
            .is_ok_and(|entry| entry.is_dir())
        {
            pending.extend(children(cwd, &path, "\0"));
        }
        found.push(path);
    }
    found
}

fn children(cwd: &Path, parent: &Path, component: &str) -> Vec<PathBuf> {
    let mut pattern = String::new();
    for (index, text) in component.split('\0').enumerate() {
        if index > 0 && !pattern.ends_with('*') {
            pattern.push('*');
        }
        pattern.push_str(&Pattern::escape(text));
    }
    let (Ok(pattern), Ok(entries)) = (Pattern::new(&pattern), fs::read_dir(cwd.join(parent)))
    else {
        return Vec::new();
    };
    entries
        .flatten()
        .map(|entry| entry.file_name())
        .filter(|name| component.starts_with('.') || !name.as_encoded_bytes().starts_with(b"."))
        .filter(|name| pattern.matches(&name.to_string_lossy()))
        .map(|name| parent.join(name))
        .collect()
}
