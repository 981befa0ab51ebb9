//! The files and URLs behind Gemini CLI's arguments, which it interprets only after its hooks ran.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

/// Folder entries looked at for one path or pattern.
const MAX_SEARCHED: usize = 100_000;
/// Files judged for one call.
const MAX_FILES: usize = 2_000;
const MAX_DECODINGS: usize = 8;

/// What JavaScript's `\s` matches.
pub(super) fn is_space(c: char) -> bool {
    (c.is_whitespace() && c != '\u{85}') || c == '\u{feff}'
}

/// Each word of a `web_fetch` prompt that is fetched, with the address it stands for.
pub(super) fn urls(prompt: &str) -> impl Iterator<Item = (String, String)> {
    let words = prompt.split(is_space).filter(|word| word.contains("://"));
    words.filter_map(|word| Some((word.to_owned(), Url::parse(word).ok()?.into())))
}

/// Every file that a `file_path` can come to mean, the literal one first.
pub(super) fn possible_files(
    tool: &str,
    input: &Value,
    cwd: &Path,
) -> Result<Vec<PathBuf>, String> {
    let Some(written) = input["file_path"].as_str().filter(|path| !path.is_empty()) else {
        return Ok(Vec::new());
    };
    let mut names = vec![written.replace('\0', "")];
    if !cwd.join(&names[0]).exists() {
        let mention = names[0].strip_prefix('@');
        names.extend(mention.map(|name| name.trim_start_matches(['/', '\\']).to_owned()));
    }
    let mut files = Vec::new();
    for name in &names {
        let file_url = Url::parse(name).ok().filter(|url| url.scheme() == "file");
        files.extend(file_url.and_then(|url| url.to_file_path().ok()));
        files.extend(decodings(name).map(|name| cwd.join(name)));
    }
    // `replace` takes a relative path that leads nowhere for the end of a longer one.
    let searches = tool == "replace" && input["old_string"] != "";
    if searches && Path::new(written).is_relative() && !files.iter().any(|file| file.exists()) {
        let endings: Vec<_> = names.iter().map(|name| name.replace('\\', "/")).collect();
        let ends_so = |file: &Path| {
            let same_name = |end: &&String| file.file_name() == Path::new(end).file_name();
            let mut named = endings.iter().filter(same_name);
            named.any(|end| file.to_string_lossy().ends_with(end))
        };
        files.extend(search(cwd, true, ends_so)?);
    }
    Ok(files)
}

/// The text, then the text with its percent escapes decoded, until none is left.
fn decodings(text: &str) -> impl Iterator<Item = String> {
    let decode = |text: &String| {
        let decoded = percent_decode_str(text).decode_utf8().ok()?;
        (decoded != **text).then(|| decoded.into_owned())
    };
    std::iter::successors(Some(text.to_owned()), decode).take(MAX_DECODINGS)
}

/// The files that `read_many_files` reads. A pattern that matches none stands for itself.
pub(super) fn included_files(input: &Value, cwd: &Path) -> Result<BTreeSet<PathBuf>, String> {
    let texts = |key: &str| {
        let list = input[key].as_array().into_iter().flatten();
        list.filter_map(Value::as_str)
            .map(|text| text.replace('\\', "/"))
    };
    let excluded: Vec<_> = texts("exclude")
        .filter_map(|it| matcher(&it).ok())
        .collect();
    let respect_git = input["file_filtering_options"]["respect_git_ignore"] != false;
    let mut files = BTreeSet::new();
    for pattern in texts("include").chain(texts("paths")) {
        let literal = cwd.join(&pattern);
        let (base, wild) = match literal.exists() {
            true => (literal.clone(), "**".into()),
            false => split_at_wildcard(&pattern, cwd)?,
        };
        let included = matcher(&wild)?;
        let wanted = |file: &Path| {
            let matches = |glob: &GlobMatcher, base| {
                file.strip_prefix(base)
                    .is_ok_and(|rest| glob.is_match(rest))
            };
            matches(&included, &*base) && !excluded.iter().any(|glob| matches(glob, cwd))
        };
        let found = search(&base, respect_git, wanted)?;
        files.extend(found.is_empty().then_some(literal));
        files.extend(found);
        if files.len() > MAX_FILES {
            return Err(format!(
                "the call reads more than {MAX_FILES} files; name fewer"
            ));
        }
    }
    Ok(files)
}

/// The existing folder that a pattern starts in, and the pattern from there.
fn split_at_wildcard(pattern: &str, cwd: &Path) -> Result<(PathBuf, String), String> {
    let mut base = cwd.to_owned();
    let mut parts = Path::new(pattern).components().peekable();
    while let Some(part) = parts.next_if(|part| base.join(part).is_dir()) {
        base.push(part);
    }
    let wild: PathBuf = parts.collect();
    let text = wild.to_string_lossy().into_owned();
    let extended = ["@(", "+(", "!(", "?(", "*("]
        .iter()
        .any(|it| text.contains(it));
    if extended || wild.components().any(|part| part == Component::ParentDir) {
        return Err(format!(
            "the files that `{pattern}` matches cannot be told; name them plainly"
        ));
    }
    Ok((base, text))
}

fn matcher(pattern: &str) -> Result<GlobMatcher, String> {
    let mut glob = GlobBuilder::new(pattern);
    let glob = glob.literal_separator(true).case_insensitive(true).build();
    Ok(glob.map_err(|cause| cause.to_string())?.compile_matcher())
}

fn search(
    base: &Path,
    respect_git: bool,
    wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, String> {
    let mut walk = WalkBuilder::new(base);
    walk.standard_filters(false).git_ignore(respect_git);
    walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules");
    let mut found = Vec::new();
    for (index, entry) in walk.build().flatten().enumerate() {
        if index == MAX_SEARCHED {
            let base = base.display();
            return Err(format!(
                "{base} is too large to search; give each file's full path"
            ));
        }
        if entry.depth() > 0 && wanted(entry.path()) && entry.path().is_file() {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}
