//! Brace expansion: `a{b,c}` is `ab` and `ac`.

use std::ops::Range;

use super::ShellError;

pub(super) const MAX_WORDS: usize = 65_536;
const MAX_DEPTH: usize = 64;

/// Expands the braces in `pattern`, as `$.braces` does. A backslash protects the next character.
#[doc(hidden)]
pub fn expand_braces(pattern: &str) -> Result<Vec<String>, ShellError> {
    let mut escaped = false;
    let characters: Vec<(char, bool)> = pattern
        .chars()
        .map(|character| {
            let active = !escaped;
            escaped = active && character == '\\';
            (character, active)
        })
        .collect();
    let words = expand(&characters, |&(character, active)| {
        active.then_some(character)
    })?;
    Ok(words
        .iter()
        .map(|word| word.iter().map(|item| item.0).collect())
        .collect())
}

/// Expands a word made of `items`, of which `symbol` tells the braces and commas.
pub(super) fn expand<T>(
    items: &[T],
    symbol: impl Fn(&T) -> Option<char>,
) -> Result<Vec<Vec<&T>>, ShellError> {
    // For each brace that opens a group: the positions of its commas and of its closing brace.
    let mut groups = vec![Vec::new(); items.len()];
    let mut open: Vec<(usize, Vec<usize>)> = Vec::new();
    for (at, item) in items.iter().enumerate() {
        match (symbol(item), open.last_mut()) {
            (Some('{'), _) => open.push((at, Vec::new())),
            (Some(','), Some((_, ends))) => ends.push(at),
            (Some('}'), _) => {
                if let Some((start, mut ends)) = open.pop().filter(|(_, ends)| !ends.is_empty()) {
                    ends.push(at);
                    groups[start] = ends;
                }
            }
            _ => {}
        }
    }
    expand_range(items, &groups, 0..items.len(), 0)
}

fn expand_range<'a, T>(
    items: &'a [T],
    groups: &[Vec<usize>],
    mut range: Range<usize>,
    depth: usize,
) -> Result<Vec<Vec<&'a T>>, ShellError> {
    let mut words = vec![Vec::new()];
    while let Some(at) = range.next() {
        if groups[at].is_empty() {
            words.iter_mut().for_each(|word| word.push(&items[at]));
            continue;
        }
        if depth == MAX_DEPTH {
            return Err(ShellError::TooManyWords);
        }
        let mut endings = Vec::new();
        for &end in &groups[at] {
            endings.extend(expand_range(items, groups, range.start..end, depth + 1)?);
            range.start = end + 1;
            if words.len() * endings.len() > MAX_WORDS {
                return Err(ShellError::TooManyWords);
            }
        }
        words = words
            .iter()
            .flat_map(|word| {
                endings
                    .iter()
                    .map(move |ending| [&word[..], &ending[..]].concat())
            })
            .collect();
    }
    Ok(words)
}
