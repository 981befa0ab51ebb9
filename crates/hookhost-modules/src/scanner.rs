//! The one workaround for the way `v8x` reads a module.
//!
//! It finds imports and top-level `await` by scanning text, and knows no regular expressions. A
//! quote in one hides later imports or makes it see imports inside strings, and `deno_core` panics
//! on a hidden import or an unnoticed `await`. So every module starts with a header that tells the
//! scanner the truth, as found by a real parser, and then stops it from reading on. The module's
//! own text, and with it `RegExp.source` and every line number, stays as it is.

use std::fmt::Write;

/// More than the closing brackets that the scanner could wrongly count in a row in any real file.
const MAX_OPEN_BRACES: usize = 4096;

/// How the header ends.
const END_OF_STOP: &str = "*/\"\");";

/// Whether the scanner takes this specifier for what it is. It knows no escapes, and mistakes the
/// end of `"./from"` for the keyword.
pub(crate) fn can_read(specifier: &str) -> bool {
    !specifier.is_empty()
        && specifier
            .chars()
            .all(|c| c.is_alphanumeric() || "@/._-:~#$+?=".contains(c))
        && !specifier.contains("//")
        && !specifier.ends_with("from")
}

/// Makes a module of `body`, which imports exactly `specifiers`. The header adds no line.
pub(crate) fn module<'a>(
    specifiers: impl IntoIterator<Item = &'a str>,
    top_level_await: bool,
    body: &[&str],
) -> String {
    let length: usize = body.iter().map(|part| part.len()).sum();
    let mut text = String::new();
    if top_level_await {
        text.push_str("await 0;");
    }
    for specifier in specifiers {
        let _ = write!(text, "import \"{specifier}\";");
    }
    // The scanner skips a dynamic import up to where its braces close, comments or not.
    let braces = "{".repeat(length.min(MAX_OPEN_BRACES));
    let _ = write!(text, "() => import(/*{braces}{END_OF_STOP}");
    text.reserve(length);
    text.extend(body.iter().copied());
    text
}

/// What `v8x` reads of a text of [`module`]: the header, and the import statements on their own
/// lines, where it looks for the place of a missing export.
#[cfg(feature = "quickjs")]
pub(crate) fn outline(text: &str) -> String {
    const LONGEST_IMPORT: usize = 2 << 10;
    let Some((header, body)) = text.split_once(END_OF_STOP) else {
        return String::new();
    };
    let statement = |specifier: &str| {
        let quoted = format!("'{specifier}'");
        let end = memchr::memmem::find(body.as_bytes(), quoted.as_bytes())?;
        let from = body.ceil_char_boundary(end.saturating_sub(LONGEST_IMPORT));
        let keywords = ["import", "export"].map(|keyword| body[from..end].rfind(keyword));
        Some((from + keywords.into_iter().max()??, end + quoted.len()))
    };
    let specifiers = header.split('"').skip(1).step_by(2);
    let mut statements = Vec::from_iter(specifiers.filter_map(statement));
    statements.sort_unstable();

    let (mut outline, mut done) = ([header, END_OF_STOP].concat(), 0);
    for (start, end) in statements {
        let start = start.max(done);
        outline.extend(body[done..start].matches('\n'));
        done = end.max(start);
        outline.push_str(&body[start..done]);
    }
    outline
}
