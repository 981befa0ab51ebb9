//! What the user is to hear of: toasts, and whatever a plugin did to no effect.

use std::collections::{HashSet, VecDeque};

use hookhost::one_line;
use parking_lot::Mutex;

/// Past this many, the oldest line for the user is dropped.
const WAITING: usize = 32;
/// The same for one plugin, since some animate a toast by showing it over and over.
const WAITING_OF_ONE: usize = 8;
/// Past this many, all are logged again rather than kept in memory.
const LOGGED: usize = 1024;

#[derive(Default)]
pub(crate) struct Reports {
    /// Lines for the user, each with the plugin that caused it.
    waiting: Mutex<VecDeque<(String, String)>>,
    logged: Mutex<HashSet<(Option<String>, String)>>,
}

impl Reports {
    /// Has the next answer to an agent show this.
    pub(crate) fn show(&self, plugin: &str, line: &str) {
        let entry = (plugin.to_owned(), one_line(line));
        let mut waiting = self.waiting.lock();
        waiting.retain(|it| *it != entry);
        let is_own = |it: &(String, String)| it.0 == plugin;
        if waiting.iter().filter(|it| is_own(it)).count() >= WAITING_OF_ONE {
            let oldest = waiting.iter().position(is_own).unwrap_or_default();
            waiting.remove(oldest);
        } else if waiting.len() >= WAITING {
            waiting.pop_front();
        }
        waiting.push_back(entry);
    }

    pub(crate) fn take_lines(&self) -> Vec<String> {
        self.waiting.lock().drain(..).map(|it| it.1).collect()
    }

    /// Logs a warning, and says whether it is new.
    pub(crate) fn log_once(&self, plugin: Option<&str>, text: &str) -> bool {
        let text = one_line(text);
        let mut logged = self.logged.lock();
        if logged.len() >= LOGGED {
            logged.clear();
        }
        let is_new = logged.insert((plugin.map(str::to_owned), text.clone()));
        if is_new {
            tracing::warn!(plugin, "{text}");
        }
        is_new
    }
}
