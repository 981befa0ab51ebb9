//! Text that an agent shows to its user.

/// An error can quote a whole file.
const LONGEST: usize = 700;

/// `text` as one short line, in which a plugin's words cannot move the cursor or reorder the rest.
#[doc(hidden)]
pub fn one_line(text: &str) -> String {
    let mut characters = text.chars();
    let mut line = String::new();
    for character in characters.by_ref().take(LONGEST) {
        match character {
            '\n' => line.push(' '),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                line.extend(character.escape_default());
            }
            _ if character.is_control() => line.extend(character.escape_default()),
            _ => line.push(character),
        }
    }
    line.extend(characters.next().map(|_| '…'));
    line
}
