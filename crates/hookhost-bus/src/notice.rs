//! Text that an agent shows to its user.

/// An error can quote a whole file.
const LONGEST: usize = 700;

/// `text` as one short line, in which a plugin's words cannot move the cursor or reorder the rest.
#[doc(hidden)]
pub fn one_line(text: &str) -> String {
    escaped(&shortened(text, LONGEST).replace('\n', " "))
}

/// `text` with escapes for the characters that steer a terminal, break a line, reorder it or hide
/// in it. Tabs stay.
#[doc(hidden)]
pub fn escaped(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let is_unseen = matches!(
            character,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}'
        );
        if is_unseen || (character.is_control() && character != '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// `text` up to `most` characters, with an ellipsis if there were more.
#[doc(hidden)]
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// What the model reads in place of a result that `checker` failed on. It names no cause, since
/// an error's message may quote the result.
#[doc(hidden)]
pub fn withheld_by(checker: &str) -> String {
    format!("{checker} could not check this result, so it is withheld")
}
