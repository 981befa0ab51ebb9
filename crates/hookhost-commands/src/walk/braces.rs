//! Brace expansion: `a{b,c}` and `{1..3}`.

use crate::limits;
use crate::syntax::{Part, Word, bare};

fn is(part: &Part, text: &str) -> bool {
    matches!(part, Part::Bare(it) if it == text)
}

pub(super) fn has_braces(word: &[Part]) -> bool {
    word.iter().any(|it| is(it, "{"))
}

/// The words that `word` stands for, or `None` if they are too many. `spend` is told of the work.
pub(super) fn expand(word: &[Part], mut spend: impl FnMut(usize) -> bool) -> Option<Vec<Word>> {
    let size = word.iter().map(|part| match part {
        Part::Bare(text) | Part::Quoted(text) => 32 + text.len(),
        _ => 32,
    });
    let size: usize = size.sum();
    let (mut done, mut waiting) = (Vec::new(), vec![word.to_vec()]);
    while let Some(word) = waiting.pop() {
        let Some((open, close, choices)) = first_group(&word) else {
            done.push(word);
            continue;
        };
        let choices = choices?;
        if done.len() + waiting.len() + choices.len() > limits::BRACE_WORDS
            || !spend(size * choices.len())
        {
            return None;
        }
        waiting.extend(
            choices
                .iter()
                .rev()
                .map(|it| [&word[..open], it, &word[close + 1..]].concat()),
        );
    }
    Some(done)
}

/// Where the leftmost group opens and closes, and its choices if they can be listed.
fn first_group(word: &[Part]) -> Option<(usize, usize, Option<Vec<Word>>)> {
    // For each open brace, its place and those of its commas.
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    for (at, part) in word.iter().enumerate() {
        if is(part, "{") {
            open.push(vec![at]);
        } else if let Some(marks) = open.last_mut().filter(|_| is(part, ",")) {
            marks.push(at);
        } else if let Some(mut marks) = open.pop_if(|_| is(part, "}")) {
            let is_range = || bare(&word[marks[0] + 1..at]).is_some_and(|it| it.contains(".."));
            if (marks.len() > 1 || is_range()) && first.as_ref().is_none_or(|it| marks[0] < it[0]) {
                marks.push(at);
                first = Some(marks);
            }
        }
    }
    let marks = first?;
    let choices = match marks[..] {
        [open, close] => bare(&word[open + 1..close]).and_then(range),
        _ => Some(
            marks
                .windows(2)
                .map(|it| word[it[0] + 1..it[1]].to_vec())
                .collect(),
        ),
    };
    Some((marks[0], marks[marks.len() - 1], choices))
}

/// `1..5`, `01..10` or `a..e`.
fn range(text: &str) -> Option<Vec<Word>> {
    let (from, to) = text.split_once("..")?;
    let letter = |it: &str| {
        it.parse::<char>()
            .ok()
            .filter(char::is_ascii_alphabetic)
            .map(u32::from)
    };
    let letters = letter(from)
        .zip(letter(to))
        .filter(|(a, b)| a.abs_diff(*b) < 26 && a & 32 == b & 32);
    let (first, last) = letters.or_else(|| from.parse().ok().zip(to.parse().ok()))?;
    if first.abs_diff(last) as usize >= limits::BRACE_WORDS || from.len().max(to.len()) > 10 {
        return None;
    }
    let is_padded = [from, to]
        .iter()
        .any(|it| it.len() > 1 && it.starts_with('0'));
    let width = if is_padded {
        from.len().max(to.len())
    } else {
        0
    };
    let item = |it: u32| match letters.and(char::from_u32(it)) {
        Some(letter) => vec![Part::Bare(letter.into())],
        None => vec![Part::Bare(format!("{it:0width$}"))],
    };
    let mut items: Vec<Word> = (first.min(last)..=first.max(last)).map(item).collect();
    if first > last {
        items.reverse();
    }
    Some(items)
}
