//! The shell command of a hook. It reads the same in `sh` and in fish, since an agent may use the
//! user's own shell.

use std::path::Path;

use hookhost_bridge::agent_settings::Settings;
use hookhost_bridge::{Agent, HookEvent};

use crate::agents::program::KEPT;

/// The command that runs `words` at `event`. When all is well the shell does nothing else.
pub(super) fn line(words: &[String], event: HookEvent, settings: &Settings) -> String {
    let advice = match words[0].ends_with(KEPT.trim_start_matches('~')) {
        true => "Install it from its npm package, then run hookhost setup",
        false => {
            "Install it on the PATH, from a release archive or with cargo install --locked --path \
             crates/hookhost-cli in its source, then run hookhost setup"
        }
    };
    let (program, run) = (quote(&words[0]), spell(words));
    if event.is_guarded() {
        // Agents go on after a crash or a missing program, but not after status 2.
        let missing = quote(&format!("Blocked, because hookhost is missing. {advice}"));
        format!("{run} && exit 0; command -v {program} >/dev/null || echo {missing} >&2; exit 2")
    } else if settings.blocks_on_any_failure {
        // A block here would drop a result, or keep the agent working.
        format!("{run} || exit 1")
    } else {
        run
    }
}

/// The shell command that runs `words`.
pub(crate) fn spell(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| quote(word))).join(" ")
}

/// Whether `text` runs `words` in a form that this release or the first one writes.
pub(super) fn is_intact(
    text: &str,
    words: &[String],
    event: HookEvent,
    settings: &Settings,
) -> bool {
    text == line(words, event, settings)
        || matches!(text.strip_prefix(&spell(words)), Some("" | " || exit 2"))
}

/// The words that `line` runs, if it is our hook for `agent`: of this release or an earlier one,
/// with any flags, and with the program called `program` or `hookhost` in any folder.
pub(super) fn words_of(line: &str, program: &str, agent: Agent) -> Option<Vec<String>> {
    let mut words = shlex::split(line)?;
    let end = words.iter().position(|word| word == "&&" || word == "||");
    words.truncate(end.unwrap_or(words.len()));
    let first = words.first()?;
    let is_ours = (first == program || Path::new(first).ends_with("hookhost"))
        && words.windows(2).any(|pair| pair == ["hook", agent.name()]);
    is_ours.then_some(words)
}

/// A word as the shell reads it back. Some agents fill in `$NAME` before the shell sees any
/// quotes, so a quote must follow each dollar sign.
fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    if word == KEPT
        || word
            .chars()
            .all(|c| is_plain(c) || (c == '=' && word.starts_with("--")))
    {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''").replace('$', "$''"))
}
