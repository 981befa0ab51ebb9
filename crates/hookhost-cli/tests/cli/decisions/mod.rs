//! The decision log, and the user's ways past a guard.

mod allow;
mod explain;
mod log;
mod privacy;
mod switch;

use std::path::PathBuf;

use serde_json::Value;

use crate::project::Project;

impl Project {
    /// The lines of `log --json` with these flags.
    #[track_caller]
    pub(crate) fn decisions(&self, flags: &[&str]) -> Vec<Value> {
        let args = [&["log", "--json"], flags].concat();
        self.run(&args).exits(0).json_lines()
    }

    fn decisions_folder(&self) -> PathBuf {
        self.home.join(".local/state/hookhost/decisions")
    }

    fn log_file(&self) -> PathBuf {
        self.decisions_folder().join("log.jsonl")
    }
}

/// The id that a text tells the user to allow.
#[track_caller]
pub(crate) fn offered_id(text: impl ToString) -> String {
    let text = text.to_string();
    let id = text
        .split_once("`hookhost allow ")
        .and_then(|(_, it)| it.split_once('`'));
    id.unwrap_or_else(|| panic!("no id in {text}")).0.to_owned()
}

/// Notices without the offer of an allowance, if that is the first of them.
pub(crate) fn without_offer(notices: &str) -> &str {
    match notices.starts_with("hookhost: to let this through once") {
        true => notices.split_once('\n').unwrap_or_default().1,
        false => notices,
    }
}

/// These fields of each entry, joined by spaces.
fn columns(entries: &[Value], keys: &[&str]) -> Vec<String> {
    let row = |entry: &Value| {
        let cells = keys.iter().map(|key| entry[key].as_str().unwrap_or("-"));
        Vec::from_iter(cells).join(" ")
    };
    entries.iter().map(row).collect()
}
