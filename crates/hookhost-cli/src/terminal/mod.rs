//! What a person sees: safe text, tables, errors, logs and progress.

pub(crate) mod log;
pub(crate) mod progress;
pub(crate) mod source;
pub(crate) mod thrown;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use miette::{MietteHandlerOpts, Report};

type Writer = Box<dyn Fn(&str) + Send + Sync>;

static NOTES: OnceLock<Writer> = OnceLock::new();

/// Text from a plugin or a file as one line that cannot move the cursor or recolour the terminal.
pub(crate) fn plain(text: impl Display) -> String {
    hookhost::escaped(&text.to_string())
}

/// Like [`plain`], but with line breaks kept. Later lines are indented, so none passes for ours.
pub(crate) fn block(text: impl Display, indent: usize) -> String {
    let lines: Vec<String> = text.to_string().trim_end().lines().map(plain).collect();
    lines.join(&format!("\n{:indent$}", ""))
}

/// A reason that follows the name of the plugin `by`, without that name again. Each later paragraph
/// gets an indented line.
pub(crate) fn reason(by: &str, text: &str, indent: usize) -> String {
    let own = text.strip_prefix(by).and_then(|it| it.strip_prefix(": "));
    let paragraphs = own.unwrap_or(text).trim().split("\n\n").map(plain);
    Vec::from_iter(paragraphs).join(&format!("\n{:indent$}", ""))
}

/// Like [`plain`], but cut to `most` characters.
pub(crate) fn excerpt(text: &str, most: usize) -> String {
    plain(hookhost::shortened(text, most))
}

/// A path as short as it can be said: from the working directory, or else from home.
pub(crate) fn short_path(path: &Path) -> String {
    let below = |base: Option<PathBuf>| {
        let rest = path.strip_prefix(base.filter(|base| base.parent().is_some())?);
        rest.ok().filter(|rest| !rest.as_os_str().is_empty())
    };
    let short = below(std::env::current_dir().ok())
        .map(Path::to_owned)
        .or_else(|| Some(Path::new("~").join(below(std::env::home_dir())?)));
    plain(short.as_deref().unwrap_or(path).display())
}

pub(crate) fn elapsed(time: Duration) -> String {
    match time.as_micros() {
        ..1_000 => format!("{} µs", time.as_micros()),
        1_000..1_000_000 => format!("{:.1} ms", time.as_secs_f64() * 1e3),
        _ => format!("{:.1} s", time.as_secs_f64()),
    }
}

/// "1 plugin", "2 plugins".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A tick or a cross.
pub(crate) fn mark(success: bool) -> impl Display {
    match success {
        true => console::style("✓").green(),
        false => console::style("✗").red(),
    }
}

/// Lines the cells up in columns.
pub(crate) fn table<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let width = |column: usize| {
        let widths = rows
            .iter()
            .map(|row| console::measure_text_width(&row[column]));
        widths.max().unwrap_or(0)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).filter(|(_, width)| *width > 0);
        let cells: Vec<_> = cells
            .map(|(cell, width)| console::pad_str(cell, width, console::Alignment::Left, None))
            .collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// Writes a line to stderr, above any progress bars.
pub(crate) fn note(line: impl Display) {
    if let Some(write) = NOTES.get() {
        return write(&line.to_string());
    }
    // With stderr gone there is nowhere left to complain.
    let _gone = progress::suspend(|| io::stderr().write_all(format!("{line}\n").as_bytes()));
}

/// Has `write` take every later [`note`], in place of stderr.
pub(crate) fn send_notes_to(write: impl Fn(&str) + Send + Sync + 'static) {
    NOTES.get_or_init(|| Box::new(write));
}

/// Shows an error with its place and its fix.
pub(crate) fn report(error: &Report) {
    let message = error.to_string();
    let drawn = match message.contains(char::is_control) {
        // A plugin's own words can be part of the message.
        true => format!("{:?}", miette::miette!("{}", block(message, 0))),
        false => format!("{error:?}"),
    };
    note(drawn.trim_end());
}

/// Chooses how errors are drawn. It must precede the first error.
pub(crate) fn style_errors() {
    // A wrapped path could be neither clicked nor searched for.
    let options = || {
        MietteHandlerOpts::new()
            .wrap_lines(false)
            .force_graphical(true)
    };
    let _already_set = miette::set_hook(Box::new(move |_| Box::new(options().build())));
}
