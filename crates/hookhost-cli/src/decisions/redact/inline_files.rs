//! Files that a command carries within itself.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::MASK;

/// Quotes around it do not count, since `"$(cat <<EOF` opens one too.
static OPENER: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?:^|[^<])<<-?[ \t]*(?:\\?["']([^"'\\\n]+)|\\?([^\s\d<>"'$;&|()][^\s<>"'\\;&|()]*))"#,
    )
});
/// A here-string, PowerShell's too, a patch, and a quoted text for `echo` or `printf`.
static TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#"\$?(?:"(?:[^"\\]|\\(?s:.))*"|'[^']*')"#;
    let patch = r"\*{3} Begin Patch(?s:.*?)(?:\*{3} End Patch|$)";
    let here = format!(r#"<<< *({quoted}|[^\s;&|)]+)|(@["']\r?\n(?s:.*?)\n["']@|{patch})"#);
    compile(&format!(
        r"{here}|(?:echo|printf)(?: -[a-z]+)?((?: +{quoted})+)"
    ))
});

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are constants")
}

/// `command` without here-documents, here-strings, patches and echoed texts of several lines, which are
/// added to `hidden`.
pub(super) fn remove(command: &str, hidden: &mut Vec<String>) -> String {
    if !["<<", "\n", r"\n"].iter().any(|it| command.contains(it)) {
        return command.to_owned();
    }
    let command = without_here_documents(command, hidden);
    let shown = TEXT.replace_all(&command, |found: &Captures<'_>| {
        let is_file = |it: &&str| it.contains('\n') || it.matches(r"\n").count() > 1;
        let text = |group| found.get(group).map(|it| it.as_str());
        match text(1).or(text(2)).or(text(3).filter(is_file)) {
            Some(text) => {
                let text = text.trim_start();
                hidden.push(text.trim_matches(['"', '\'']).to_owned());
                [&found[0][..found[0].len() - text.len()], MASK].concat()
            }
            None => found[0].to_owned(),
        }
    });
    shown.into_owned()
}

fn without_here_documents(command: &str, hidden: &mut Vec<String>) -> String {
    let (mut shown, mut body, mut awaited) = (String::new(), String::new(), VecDeque::new());
    for line in command.split_inclusive('\n') {
        match awaited.front() {
            // A substitution or a quoted script may close on the same line.
            Some(end) if line.trim().trim_end_matches([')', '"', '\'']) == *end => {
                awaited.pop_front();
                hidden.push(std::mem::take(&mut body));
                shown += line;
            }
            Some(_) => {
                if body.is_empty() {
                    shown.extend([MASK, "\n"]);
                }
                body += line;
            }
            None => {
                let ends = OPENER.captures_iter(line);
                awaited.extend(ends.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str())));
                shown += line;
            }
        }
    }
    hidden.push(body);
    shown
}
