//! What a guard's reason quotes of a file, a prompt or a result.

use std::collections::HashSet;

use super::MASK;

/// So many bytes in a row are seldom shared by chance.
const RUN: usize = 12;
/// Anything shorter is in every text.
const SHORTEST: usize = 4;
/// The agent waits while the texts are searched, so past this many bytes the reason is dropped.
const MOST_SEARCHED: usize = 1 << 20;

/// `reason` without the words that it has from any of `texts`.
pub(super) fn mask(reason: &str, texts: &[&str]) -> String {
    if texts.iter().map(|it| it.len()).sum::<usize>() > MOST_SEARCHED {
        return MASK.into();
    }
    let mut is_quoted = vec![false; reason.len()];
    let runs = || reason.as_bytes().windows(RUN);
    let own: HashSet<_> = runs().collect();
    let theirs = texts.iter().flat_map(|it| it.as_bytes().windows(RUN));
    let shared: HashSet<_> = theirs.filter(|it| own.contains(it)).collect();
    for (start, _) in runs().enumerate().filter(|(_, it)| shared.contains(it)) {
        is_quoted[start..start + RUN].fill(true);
    }

    let words = reason.split(|it: char| !it.is_alphanumeric());
    let odd = words.filter(|word| is_odd(word) && texts.iter().any(|it| it.contains(word)));
    let short = texts.iter().map(|it| it.trim()).filter(|it| it.len() < RUN);
    for piece in odd.chain(short).filter(|it| it.len() >= SHORTEST) {
        for (start, _) in reason.match_indices(piece) {
            let end = start + piece.len();
            let is_in_a_word = reason[..start].ends_with(char::is_alphanumeric)
                || reason[end..].starts_with(char::is_alphanumeric);
            if !is_in_a_word {
                is_quoted[start..end].fill(true);
            }
        }
    }

    let (mut shown, mut start, mut follows_mask) = (String::new(), 0, false);
    for piece in reason.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        let is_masked = is_quoted[start..start + word.len()].contains(&true);
        match (is_masked, follows_mask) {
            (false, _) => shown += piece,
            (true, false) => shown.extend([MASK, &piece[word.len()..]]),
            (true, true) => {}
        }
        start += piece.len();
        follows_mask = is_masked || (follows_mask && word.is_empty());
    }
    shown.trim_end().to_owned()
}

/// Whether it is unlike the words in which a guard's author explains a rule.
fn is_odd(word: &str) -> bool {
    !word.is_ascii() || word.bytes().skip(1).any(|it| !it.is_ascii_lowercase())
}
