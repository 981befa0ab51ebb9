//! The line of code that an error came from, and the calls that led there.

use std::fs;
use std::path::Path;

use console::measure_text_width;

use super::{plain, short_path};

/// A message can name any file, but only code is ever shown.
const CODE: [&str; 9] = ["ts", "js", "tsx", "jsx", "mts", "mjs", "cts", "cjs", "json"];
/// Of a minified line, this many characters are shown on each side of the place.
const REACH: usize = 80;
const MOST_FRAMES: usize = 10;

/// A file, a line and perhaps a column, both from 1.
struct Place<'a> {
    /// Where the place starts in the text that it was read from.
    start: usize,
    file: &'a Path,
    line: usize,
    column: Option<usize>,
}

/// The lines to show below an error's message.
#[derive(Default)]
pub(crate) struct Trace {
    pub(crate) code: Vec<String>,
    frames: Vec<String>,
}

impl Trace {
    pub(super) fn new(message: &str, location: Option<&str>, stack: &str) -> Self {
        // Code that did not compile or resolve has no frame, so the message names its place.
        let named = || Place::ending(message.lines().next()?);
        let place = location.and_then(Place::ending).or_else(named);
        Self {
            code: place.and_then(|it| it.code()).unwrap_or_default(),
            frames: stack.lines().filter_map(frame).take(MOST_FRAMES).collect(),
        }
    }

    pub(crate) fn lines(self) -> Vec<String> {
        [self.code, self.frames].concat()
    }
}

/// A line of a stack with its path shortened. The engine's own frames are in no file.
fn frame(line: &str) -> Option<String> {
    let call = line.trim_start().strip_prefix("at ")?;
    let place = Place::ending(call)?;
    let name = call[..place.start].trim_end_matches("file://");
    let column = place.column.map(|it| format!(":{it}")).unwrap_or_default();
    let place = format!("{}:{}{column}", short_path(place.file), place.line);
    Some(match name.trim_end_matches([' ', '(']) {
        "" | "async" | "<anonymous>" => format!("at {place}"),
        name => format!("at {} ({place})", plain(name)),
    })
}

impl<'a> Place<'a> {
    /// The place with which `text` ends. A path may hold any character, so the disk decides.
    fn ending(text: &'a str) -> Option<Self> {
        let number = |text: &'a str| {
            let (rest, digits) = text.rsplit_once(':')?;
            Some((rest, digits.parse().ok()?))
        };
        let (rest, last) = number(text.trim_end_matches(')'))?;
        let (rest, line, column) = match number(rest) {
            Some((rest, line)) => (rest, line, Some(last)),
            None => (rest, last, None),
        };
        let is_code = |file: &Path| {
            (file.extension()).is_some_and(|it| CODE.iter().any(|known| it == *known))
                && file.is_file()
        };
        let starts = rest.match_indices('/').map(|(start, _)| start);
        let mut files = starts
            .filter(|start| !rest[start + 1..].starts_with('/'))
            .take(64)
            .map(|start| (start, Path::new(&rest[start..])));
        let (start, file) = files.find(|(_, file)| is_code(file))?;
        Some(Self {
            start,
            file,
            line,
            column,
        })
    }

    /// Its line, with a mark below the column.
    fn code(&self) -> Option<Vec<String>> {
        let bytes = fs::read(self.file).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        let line = lines.nth(self.line.checked_sub(1)?)?.replace('\t', " ");
        let column = self.column.unwrap_or(1).saturating_sub(1);
        let skipped = column.saturating_sub(REACH);
        let mut characters = line.chars().skip(skipped);
        let before = String::from_iter(characters.by_ref().take(column - skipped));
        let after = String::from_iter(characters.by_ref().take(REACH));
        let [start, end] =
            [skipped > 0, characters.next().is_some()].map(|cut| "…".repeat(cut.into()));
        let (before, number) = (plain(start + before.trim_start()), self.line.to_string());
        let gutter = |label: &str| format!("{label:>0$} │", number.len());
        let shown = format!("{} {before}{}{end}", gutter(&number), plain(after));
        let indent = " ".repeat(measure_text_width(&before));
        let mark = format!("{} {indent}^", gutter(""));
        Some(
            [shown]
                .into_iter()
                .chain(self.column.map(|_| mark))
                .collect(),
        )
    }
}
