//! The words of a script, whatever its language.

use std::path::PathBuf;

use crate::patterns::expand;

pub(super) const PACKAGE_MANAGERS: &str = "npm pnpm yarn bun";

/// Whether `word` is in a list with spaces between its entries.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// The runs of `text` that could be a path or a word of a command.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_break = |c: char| c.is_whitespace() || "\"'`()[]{}<>|&;,:=".contains(c);
    text.split(is_break).filter(|it| !it.is_empty())
}

/// The path as it stands, and what it matches if it is a pattern. One that leads through too many
/// files matches nothing.
pub(super) fn matches(path: &str) -> Vec<PathBuf> {
    let named = [path.to_owned()];
    let matched = expand(&named).unwrap_or_default();
    matched.into_iter().chain(named).map(Into::into).collect()
}
