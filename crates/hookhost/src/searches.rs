//! Which files a `grep` call would show, so that the guards of reading can be asked about them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

/// Folder entries looked at for one call.
const MAX_ENTRIES: usize = 200_000;
/// A longer file counts as a match without being read to its end.
const MAX_LENGTH: usize = 16 << 20;
/// The arguments by which a search takes in what git ignores.
const UNIGNORING: [&str; 2] = ["no_ignore", "includeIgnoredFiles"];

/// The files in `folder` that hold a match, found as ripgrep finds them. Agents' searches differ in
/// details, so in doubt a file counts.
pub(crate) fn matching_files(folder: &Path, args: &Value) -> Result<Vec<PathBuf>, String> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(UNIGNORING.iter().all(|key| args[key] != true))
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git");
    if let Some(globs) = globs(folder, args) {
        walk.overrides(globs);
    }
    if let Some(types) = file_type(args) {
        walk.types(types);
    }
    let (patterns, mut content, mut files) = (patterns(args), Vec::new(), Vec::new());
    for (index, entry) in walk.build().flatten().enumerate() {
        if index == MAX_ENTRIES {
            let folder = folder.display();
            return Err(format!(
                "{folder} holds more than {MAX_ENTRIES} files; search a smaller folder"
            ));
        }
        if !entry.path().is_file() {
            continue;
        }
        let mut holds_match = |patterns: &[Regex; 2]| {
            content.clear();
            let file = File::open(entry.path());
            let length = file.and_then(|it| it.take(MAX_LENGTH as u64).read_to_end(&mut content));
            length
                .is_ok_and(|it| it == MAX_LENGTH || patterns.iter().any(|it| it.is_match(&content)))
        };
        if patterns.as_ref().is_none_or(&mut holds_match) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// The pattern as an expression and as plain text, or `None` if it is in another dialect.
fn patterns(args: &Value) -> Option<[Regex; 2]> {
    let minds_case = args["case_sensitive"] == true || args["-i"] == false;
    let compile = |pattern: &str| {
        let mut regex = RegexBuilder::new(pattern);
        regex
            .case_insensitive(!minds_case)
            .multi_line(true)
            .crlf(true);
        regex
            .dot_matches_new_line(args["multiline"] == true)
            .build()
            .ok()
    };
    let pattern = args["pattern"].as_str()?;
    let plain = compile(&regex::escape(pattern))?;
    let is_plain = args["isRegexp"] == false || args["fixed_strings"] == true;
    Some([
        match is_plain {
            true => plain.clone(),
            false => compile(pattern)?,
        },
        plain,
    ])
}

/// The filter as written, and as the several that spaces or commas may separate in it.
fn globs(folder: &Path, args: &Value) -> Option<Override> {
    let written = args["include"]
        .as_str()
        .filter(|it| !it.trim().is_empty())?;
    let words = written.split_whitespace();
    let parts = words.flat_map(|word| word.split(move |c| c == ',' && !word.contains('{')));
    let mut globs = OverrideBuilder::new(folder);
    globs.case_insensitive(true).ok()?;
    for glob in [written]
        .into_iter()
        .chain(parts)
        .filter(|it| !it.is_empty())
    {
        let glob = glob.trim_start_matches("./").trim_start_matches('/');
        // Agents read a glob from the folder searched, or from one above it.
        let starts = folder
            .ancestors()
            .filter_map(|above| folder.strip_prefix(above).ok());
        for rest in starts.filter_map(|start| Path::new(glob).strip_prefix(start).ok()) {
            globs.add(rest.to_str()?).ok()?;
        }
    }
    globs.build().ok()
}

fn file_type(args: &Value) -> Option<Types> {
    let name = args["type"].as_str()?;
    TypesBuilder::new().add_defaults().select(name).build().ok()
}
