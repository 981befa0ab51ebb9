//! From the text of an error to the grant that was lacking.
//!
//! The kernel tells only the process that it refused, and only as an error number. So this reads
//! what Node, Deno, shells and common programs make of that.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use super::Confinement;
use super::reach::real;

/// A plugin chooses the text, and each path in it costs a look at the disk.
const MOST_TEXT: usize = 4096;

const REFUSED: &str = "eacces|eperm|permission denied|permissiondenied|operation not permitted|\
    os error 13|failed to open|unable to open database";
const NETWORK: &str = "connect|socket|listen|bind|fetch|sending request|http://|https://|send ";
/// Without a network, a name fails to resolve before anything is refused.
const UNREACHED: &str = "eai_again|enotfound|getaddrinfo|dns error|could not resolve|\
    failed to lookup address|name resolution|fetch failed|failed to connect|couldn't connect|\
    unable to connect";
const WRITING: &str = "write|creat|mkdir|mkdtemp|chmod|chown|utime|truncate|append|touch|link|copy|\
    changing";
const REMOVING: &str = "rmdir|unlink|remove|rename|cannot move";
/// These say the same to a reader and a writer. The last two are shells, about a redirect.
const OPENING: &str = "open|bun:|bash:";
/// A plugin's own message may well say "permission denied", but not these.
const BY_THE_SYSTEM: &str = "eacces|os error 13|unable to open database";

/// A grant that would allow what was refused. It displays as advice for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lack {
    /// `read`, of this path.
    Read(PathBuf),
    /// `write`, of this path.
    Write(PathBuf),
    /// `read` or `write`: the plugin has neither for this path, and the error does not say which.
    ReadOrWrite(PathBuf),
    /// `net`.
    Net,
    /// Only `confine: false` would do, as for another program's socket or process.
    Freedom,
    /// The error names neither a file nor the network.
    Unclear,
}

impl Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the plugin is isolated, and ")?;
        match self {
            Self::Read(path) => write!(f, r#"the grant "read": [{path:?}] would allow this"#),
            Self::Write(path) => write!(f, r#"the grant "write": [{path:?}] would allow this"#),
            Self::ReadOrWrite(path) => write!(
                f,
                r#"the grant "read": [{path:?}] would allow this, or "write": [{path:?}] if it writes there"#
            ),
            Self::Net => f.write_str(r#"the grant "net": true would allow this"#),
            Self::Unclear => f.write_str(r#"may lack the grant "read", "write" or "net""#),
            Self::Freedom => f.write_str(r#"only "confine": false would allow this"#),
        }
    }
}

pub(super) fn lack(confinement: &Confinement, text: &str) -> Option<Lack> {
    let text = &text[..text.floor_char_boundary(MOST_TEXT)];
    // A stack's frames name files too.
    let mut lines = (text.lines()).filter(|it| !it.trim_start().starts_with("at "));
    lines.find_map(|line| lack_in(confinement, &unescaped(line)))
}

fn has_any(text: &str, words: &str) -> bool {
    let text = text.to_lowercase();
    words.split('|').any(|it| text.contains(it))
}

/// As a whole word, since `skills` is a common folder.
fn is_about_killing(text: &str) -> bool {
    (text.split(|it: char| !it.is_alphabetic())).any(|it| matches!(it, "kill" | "killing"))
}

fn lack_in(confinement: &Confinement, line: &str) -> Option<Lack> {
    let Confinement {
        grants,
        reach,
        directory,
        ..
    } = confinement;
    if !has_any(line, REFUSED) {
        return (has_any(line, UNREACHED) && !grants.net).then_some(Lack::Net);
    }
    let names = quoted_names(line).unwrap_or_else(|| Vec::from_iter(bare_name(line, directory)));
    let words = (names.iter()).fold(line.to_owned(), |rest, name| rest.replace(name, ""));
    let says = |any: &str| has_any(&words, any);
    if is_about_killing(&words) || says("connect") && !names.is_empty() {
        return Some(Lack::Freedom);
    } else if names.is_empty() && says(NETWORK) {
        return (!grants.net).then_some(Lack::Net);
    } else if names.is_empty() {
        return says(BY_THE_SYSTEM).then_some(Lack::Unclear);
    }
    let paths = Vec::from_iter(names.iter().map(|it| real(&directory.join(it))));
    let write = paths.iter().rfind(|it| !reach.writes(it)).map(|path| {
        // Removing changes the folder, and the grant of a new name without an ending makes one.
        let is_new_file = !path.exists() && path.extension().is_none() && !says("mkdir");
        let folder = path.parent().filter(|_| says(REMOVING) || is_new_file);
        Lack::Write(folder.unwrap_or(path).to_owned())
    });
    match paths.into_iter().find(|it| !reach.reads(it)) {
        Some(path) if says("copy") && path.exists() => Some(Lack::Read(path)),
        // What is not there cannot be refused to a reader.
        Some(path) if says(WRITING) || says(REMOVING) || !path.exists() => write,
        Some(path) if says(OPENING) && !says("reading") && path.is_file() => {
            Some(Lack::ReadOrWrite(path))
        }
        Some(path) => Some(Lack::Read(path)),
        None => write.filter(|_| !says("spawn")),
    }
}

/// GNU's programs write `é` in a name as `'$'\303\251''` unless the locale has it.
fn unescaped(line: &str) -> String {
    let mut parts = line.split("'$'\\");
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let end = part.find('\'').unwrap_or(part.len());
        let (codes, rest) = part.split_at(end);
        bytes.extend((codes.split('\\')).filter_map(|it| u8::from_str_radix(it, 8).ok()));
        bytes.extend(rest.strip_prefix("''").unwrap_or(rest).bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// One name in quotes, or the two of a move or a copy.
fn quoted_names(line: &str) -> Option<Vec<&str>> {
    let quotes = [('\'', '\''), ('\u{2018}', '\u{2019}'), ('"', '"')];
    quotes.into_iter().find_map(|(open, close)| {
        let (_, rest) = line.split_once(&format!(" {open}"))?;
        let (names, _) = rest.rsplit_once(close).filter(|it| !it.0.contains("://"))?;
        let between = [" -> ", " to "].map(|it| format!("{close}{it}{open}"));
        let two = between.iter().find_map(|it| names.split_once(it));
        Some(two.map_or_else(|| vec![names], |(from, to)| vec![from, to]))
    })
}

/// The name beside the complaint, as in `cat: /a b: denied` or `bun: denied: /a b`.
fn bare_name<'a>(line: &'a str, directory: &Path) -> Option<&'a str> {
    let parts = Vec::from_iter(line.split(": "));
    let complaint = parts.iter().position(|it| has_any(it, REFUSED))?;
    // The first part is the program.
    let mut near = (parts.into_iter().enumerate().skip(1))
        .filter_map(|(at, part)| (at.abs_diff(complaint) <= 1).then_some(part));
    near.find_map(|part| {
        let is_name = part.starts_with('/') || directory.join(part).exists();
        (Some(part).filter(|_| is_name))
            .or_else(|| part.strip_prefix("cannot create "))
            .or_else(|| part[part.find(" /")? + 1..].split(" - ").next())
    })
}
