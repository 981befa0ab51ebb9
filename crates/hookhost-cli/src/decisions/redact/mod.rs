//! Keeping credentials, file contents, prompts and results out of the log.

mod credentials;
mod inline_files;
mod quotations;

use hookhost::shortened;

pub(super) use self::credentials::prepare;

const MASK: &str = "***";
/// In characters.
const LONGEST_SUBJECT: usize = 2000;
const LONGEST_REASON: usize = 1000;
/// How many bytes are searched for credentials, which is more than can be kept of a text.
const SEARCHED: usize = 16 << 10;

/// Redacts the texts of one entry. What it took out of the subject stays out of the reason.
#[derive(Default)]
pub(super) struct Redaction {
    hidden: Vec<String>,
}

impl Redaction {
    pub(super) fn subject(&mut self, subject: &str) -> String {
        let subject = inline_files::remove(subject, &mut self.hidden);
        shortened(&self.without_credentials(&subject), LONGEST_SUBJECT)
    }

    /// `contents` are the texts that the guard saw, and may quote.
    pub(super) fn reason(&mut self, reason: &str, contents: Vec<&str>) -> String {
        let reason = shortened(&self.without_credentials(reason), LONGEST_REASON);
        let hidden = self.hidden.iter().map(String::as_str);
        quotations::mask(&reason, &Vec::from_iter(hidden.chain(contents)))
    }

    fn without_credentials(&mut self, text: &str) -> String {
        let (start, rest) = text.split_at(text.floor_char_boundary(SEARCHED));
        if rest.is_empty() {
            return credentials::mask(text, &mut self.hidden);
        }
        // Half a credential may not look like one.
        let words = start.trim_end_matches(|it: char| !it.is_whitespace());
        credentials::mask(words, &mut self.hidden) + "…"
    }
}
