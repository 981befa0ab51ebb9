//! Which files a tool call touches, worked out from its arguments alone.

use std::path::{Component, Path, PathBuf};

use indexmap::IndexSet;
use serde_json::Value;

use crate::hooks::{PermissionAsk, ToolCall, ToolResult};
use crate::{Payload, Settings};

/// Every spelling is read, not only the first found, so that a decoy cannot hide the real path.
const PATH_KEYS: [&str; 4] = ["filePath", "filepath", "file_path", "path"];
const PATCH_KEYS: [&str; 4] = ["patchText", "patch", "input", "command"];
const ENVELOPE_HEADERS: [&str; 4] = [
    "*** Add File:",
    "*** Update File:",
    "*** Delete File:",
    "*** Move to:",
];

pub(crate) type MatchingFiles = fn(&Path, &Value) -> Result<Vec<PathBuf>, String>;

pub(crate) type ExpandPatterns = fn(&[String]) -> Result<Vec<String>, String>;

/// Whether this is one of the built-in tools that change files.
pub fn edits_files(tool: &str) -> bool {
    matches!(
        tool,
        "edit" | "write" | "multiedit" | "patch" | "apply_patch"
    )
}

/// OpenCode's name for the permission that a tool needs.
pub fn permission_for(tool: &str) -> &str {
    if edits_files(tool) { "edit" } else { tool }
}

/// The paths in a file tool's arguments, as written.
pub(crate) fn named_paths(args: &Value) -> Vec<String> {
    let edits = args["edits"].as_array().into_iter().flatten();
    let direct = std::iter::once(args)
        .chain(edits)
        .flat_map(|holder| PATH_KEYS.iter().filter_map(|key| holder[key].as_str()));
    let patched = PATCH_KEYS
        .iter()
        .filter_map(|key| args[key].as_str())
        .flat_map(patch_paths);
    direct
        .map(str::to_owned)
        .chain(patched)
        .filter(|path| !path.is_empty())
        .collect()
}

/// What path guards are asked about: each path absolute and normalised, then where it really leads.
pub(crate) fn guarded_paths(paths: &[String], settings: &Settings) -> Vec<String> {
    let mut guarded = IndexSet::new();
    for path in paths {
        let absolute = settings.directory.join(path);
        let normal = normalise(&absolute);
        // `link/../x` is one file to a tool that normalises first and another to one that does not.
        let targets =
            [&normal, &absolute].map(|path| settings.real_path.and_then(|real| real(path)));
        let spellings = std::iter::once(normal).chain(targets.into_iter().flatten());
        guarded.extend(spellings.map(|path| path.to_string_lossy().into_owned()));
    }
    guarded.into_iter().collect()
}

/// What a file tool does, to the files at these real paths.
#[doc(hidden)]
#[derive(Debug)]
pub enum FileAccess {
    Read(Vec<PathBuf>),
    Change(Vec<PathBuf>),
}

impl FileAccess {
    /// That of a tool call, its permission request or its result, unless it does anything else.
    pub fn of(payload: &Payload, settings: &Settings) -> Option<Self> {
        let (tool, paths) = if let Some(ask) = payload.downcast_ref::<PermissionAsk>() {
            let mut paths = named_paths(payload.input_field("metadata"));
            paths.extend(ask.patterns().map(str::to_owned));
            (ask.permission(), paths)
        } else if let Some(result) = payload.downcast_ref::<ToolResult>() {
            (result.tool(), named_paths(result.args()))
        } else {
            let call = payload.downcast_ref::<ToolCall>()?;
            (call.tool(), named_paths(call.args()))
        };
        let real = |path: String| settings.real_path?(Path::new(&path));
        let paths = guarded_paths(&paths, settings).into_iter().map(real);
        let paths: Vec<_> = paths.collect::<Option<_>>()?;
        match tool {
            _ if paths.is_empty() => None,
            "read" => Some(Self::Read(paths)),
            _ => edits_files(tool).then_some(Self::Change(paths)),
        }
    }
}

/// What path guards are asked about for a file tool's arguments.
pub fn touched_paths(args: &Value, settings: &Settings) -> Vec<String> {
    guarded_paths(&named_paths(args), settings)
}

/// What `permission.read` is asked about for a `grep` call: what it names, and each file that it
/// would show of a folder. A search that shows nothing of a guarded file is not held up by it.
pub(crate) fn searched_paths(args: &Value, settings: &Settings) -> Result<Vec<String>, String> {
    let several = args["paths"]
        .as_array()
        .map_or(std::slice::from_ref(&args["paths"]), Vec::as_slice);
    let mut named = named_paths(args);
    named.extend(several.iter().filter_map(Value::as_str).map(str::to_owned));
    let mut places = Vec::from_iter(named.iter().map(|path| settings.directory.join(path)));
    if places.is_empty() {
        places.push(settings.directory.clone());
    }
    // A glob that leaves a guarded file out would look like that file to its guard.
    let glob = args["include"].as_str().filter(|glob| !glob.contains('!'));
    let mut paths = Vec::new();
    for place in places {
        let shown = settings
            .matching_files
            .map(|find| find(&place, args))
            .transpose()?;
        paths.extend(glob.map(|glob| place.join(glob)));
        paths.extend(shown.into_iter().flatten());
    }
    named.extend(paths.iter().map(|path| path.to_string_lossy().into_owned()));
    Ok(guarded_paths(&named, settings))
}

/// Folds `.` and `..` by name, without following links.
pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// Every file that a patch adds, changes, deletes or moves (both ends), once each, in order.
///
/// It reads the `*** Begin Patch` format of the `apply_patch` tool, and unified diffs.
///
/// ```
/// let patch = "*** Begin Patch\n*** Update File: a.rs\n*** Move to: b.rs\n*** End Patch";
/// assert_eq!(hookhost_bus::patch_paths(patch), ["a.rs", "b.rs"]);
/// ```
pub fn patch_paths(patch: &str) -> Vec<String> {
    let lines: Vec<&str> = patch.split('\n').collect();
    let header = |line: &&str| {
        let path = ENVELOPE_HEADERS
            .iter()
            .find_map(|header| trim(line).strip_prefix(header))?;
        Some(trim(path).to_owned())
    };
    let mut paths: IndexSet<String> = lines.iter().filter_map(header).collect();
    if !trim(patch).starts_with("*** Begin Patch") || paths.is_empty() {
        paths.extend(diff_paths(&lines));
    }
    paths.into_iter().filter(|path| !path.is_empty()).collect()
}

/// Trims what Rust or JavaScript would, since tools are written in both.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

fn diff_paths(lines: &[&str]) -> Vec<String> {
    let mut paths = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let moves = ["rename from ", "rename to ", "copy to "];
        paths.extend(
            moves
                .iter()
                .find_map(|verb| line.strip_prefix(verb))
                .map(diff_name),
        );
        let next = lines
            .get(index + 1)
            .and_then(|next| next.strip_prefix("+++ "));
        let Some((old, new)) = line.strip_prefix("--- ").zip(next) else {
            continue;
        };
        for (name, side) in [(diff_name(old), "a/"), (diff_name(new), "b/")] {
            if name != "/dev/null" {
                paths.push(name.strip_prefix(side).unwrap_or(&name).to_owned());
            }
        }
    }
    paths
}

/// A name in a diff header: up to the tab before a timestamp, and out of git's C-style quotes.
fn diff_name(text: &str) -> String {
    let name = trim(text.split('\t').next().unwrap_or_default());
    let Some(quoted) = name
        .strip_prefix('"')
        .and_then(|name| name.strip_suffix('"'))
    else {
        return name.to_owned();
    };
    let mut bytes = Vec::new();
    let mut rest = quoted.as_bytes();
    loop {
        let (byte, width) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', escaped, ..] => {
                // These letters stand for the bytes 7 to 13.
                let mut controls = b"abtnvfr".iter().zip(7..);
                let control = controls.find(|(letter, _)| **letter == escaped);
                (control.map_or(escaped, |(_, byte)| byte), 2)
            }
            [plain, ..] => (plain, 1),
        };
        bytes.push(byte);
        rest = &rest[width..];
    }
}
