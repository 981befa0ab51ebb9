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
    os error 13|failed to open";
const NETWORK: &str = "connect|socket|listen|bind|fetch|sending request|http://|https://|send ";
/// Without a network, a name fails to resolve before anything is refused.
const UNREACHED: &str = "eai_again|enotfound|getaddrinfo|dns error|could not resolve|\
    failed to lookup address|name resolution|fetch failed|failed to connect|couldn't connect|\
    unable to connect";
const WRITING: &str = "write|creat|mkdir|mkdtemp|rmdir|unlink|remove|rename|chmod|chown|utime|\
    truncate|append|touch|link|copy|changing|redirect|cannot move";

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
}

impl Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the plugin is isolated, and ")?;
        match self {
            Self::Read(path) => write!(f, r#"the grant "read": [{path:?}] would allow this"#),
            Self::Write(path) => write!(f, r#"the grant "write": [{path:?}] would allow this"#),
            Self::ReadOrWrite(path) => write!(
                f,
                r#"the grant "read": [{path:?}] would allow this, or "write" if it writes there"#
            ),
            Self::Net => f.write_str(r#"the grant "net": true would allow this"#),
            Self::Freedom => f.write_str(r#"only "confine": false would allow this"#),
        }
    }
}

pub(super) fn lack(confinement: &Confinement, text: &str) -> Option<Lack> {
    let text = &text[..text.floor_char_boundary(MOST_TEXT)];
    // A stack's frames name files too.
    let mut lines = (text.lines()).filter(|it| !it.trim_start().starts_with("at "));
    lines.find_map(|line| lack_in(confinement, line))
}

fn lack_in(confinement: &Confinement, line: &str) -> Option<Lack> {
    let Confinement { grants, reach, .. } = confinement;
    let lower = line.to_lowercase();
    let is_refusal = REFUSED.split('|').any(|it| lower.contains(it));
    if !is_refusal {
        let is_unreached = UNREACHED.split('|').any(|it| lower.contains(it));
        return (is_unreached && !grants.net).then_some(Lack::Net);
    }
    let names = names_in(line);
    let words = (names.iter()).fold(line.to_owned(), |rest, name| rest.replace(name, ""));
    let words = words.to_lowercase();
    let says = |any: &str| any.split('|').any(|it| words.contains(it));
    if says("kill") || says("connect") && !names.is_empty() {
        return Some(Lack::Freedom);
    }
    if names.is_empty() {
        return (says(NETWORK) && !grants.net).then_some(Lack::Net);
    }
    let paths = Vec::from_iter(names.iter().map(|it| real(&confinement.directory.join(it))));
    let unwritable = paths.iter().rfind(|it| !reach.writes(it)).cloned();
    match paths.into_iter().find(|it| !reach.reads(it)) {
        Some(path) if says(WRITING) && path.exists() && names.len() > 1 => Some(Lack::Read(path)),
        _ if says(WRITING) => unwritable.map(Lack::Write),
        // What is not there cannot be refused to a reader.
        Some(path) if !path.exists() => Some(Lack::Write(path)),
        Some(path) if says("open") && path.is_file() => Some(Lack::ReadOrWrite(path)),
        Some(path) => Some(Lack::Read(path)),
        None => unwritable.filter(|_| !says("spawn")).map(Lack::Write),
    }
}

/// The paths in a line: those in quotes, or else one that stands bare, as in `cat: /a b: denied`.
fn names_in(line: &str) -> Vec<&str> {
    for (open, close) in [('\'', '\''), ('\u{2018}', '\u{2019}'), ('"', '"')] {
        let quoted = line
            .split_once(&format!(" {open}"))
            .and_then(|(_, rest)| rest.rsplit_once(close));
        if let Some((names, _)) = quoted.filter(|(it, _)| !it.contains("://")) {
            let between = [" -> ", " to "].map(|it| format!("{close}{it}{open}"));
            return match between.iter().find_map(|it| names.split_once(it)) {
                Some((from, to)) => vec![from, to],
                None => vec![names],
            };
        }
    }
    let bare = (line.rsplit(": ")).find_map(|part| match part.starts_with('/') {
        true => Some(part),
        false => part.find(" /").map(|at| &part[at + 1..]),
    });
    let bare = bare.map(|it| it.split(" - ").next().unwrap_or(it));
    Vec::from_iter(bare.filter(|it| Path::new(it).parent().is_some()))
}
