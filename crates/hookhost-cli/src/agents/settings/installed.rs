//! Our hooks as they stand in a file, with all that may have been done to them since `setup`.

use std::path::Path;
use std::time::Duration;

use hookhost_bridge::agent_settings::{Objection, Shape, TimeUnit};
use serde_json::Value;

use super::review::{locate, parse};
use super::{Hooks, Problem, command};

/// The matchers that leave nothing out.
const EVERYTHING: [&str; 4] = ["", "*", ".*", "^.*$"];

pub(crate) struct Installed {
    pub(crate) event: String,
    /// Its shell command.
    pub(crate) line: String,
    pub(crate) words: Vec<String>,
    /// Whether the line is as some release writes it, and so runs those words and nothing else.
    pub(crate) is_intact: bool,
    /// What keeps it from judging every action of its event.
    pub(crate) limit: Option<Problem>,
    /// How long the agent waits for it, if that is set.
    pub(crate) patience: Option<Duration>,
}

impl Hooks<'_> {
    pub(crate) fn installed(&self, file: &Path, text: &str) -> Vec<Installed> {
        let root = parse(file, text).unwrap_or_default();
        let read = |(pointer, words): (String, Vec<String>)| {
            let (event, handler) = (pointer.split('/').nth(2)?, root.pointer(&pointer)?);
            let line = handler["command"].as_str()?;
            let known = self.agent.events().find(|it| it.name() == event)?;
            let limit = self
                .limit(&root, &pointer)
                .map(|(pointer, fault, fix)| Objection {
                    file: file.to_owned(),
                    pointer,
                    fault: fault.into(),
                    fix: fix.into(),
                });
            let per_second = match self.settings.timeout_unit {
                TimeUnit::Seconds => 1.0,
                TimeUnit::Milliseconds => 1e3,
            };
            let timeout = handler[self.settings.timeout_key].as_f64();
            Some(Installed {
                event: event.into(),
                line: line.into(),
                is_intact: command::is_intact(line, &words, known, self.settings),
                words,
                limit: limit.map(|it| locate(text, it)),
                patience: timeout.and_then(|it| Duration::try_from_secs_f64(it / per_second).ok()),
            })
        };
        self.find(text).into_iter().filter_map(read).collect()
    }

    /// A pointer to what limits the hook at `hook`, the fault and the fix.
    fn limit(&self, root: &Value, hook: &str) -> Option<(String, &'static str, &'static str)> {
        let holder = match self.settings.shape {
            Shape::Grouped => hook.rsplit_once("/hooks/")?.0,
            Shape::Flat => hook,
        };
        let find = |object: &str, key: &str, limits: fn(&Value) -> bool| {
            let pointer = format!("{object}/{key}");
            limits(root.pointer(&pointer)?).then_some(pointer)
        };
        let is_narrow = |it: &Value| it.as_str().is_some_and(|it| !EVERYTHING.contains(&it));
        let is_on = |it: &Value| it == true;
        let narrow =
            find(holder, "matcher", is_narrow).or_else(|| find(hook, "if", Value::is_string));
        let unawaited = find(hook, "async", is_on).or_else(|| find(hook, "asyncRewake", is_on));
        let other_type = find(hook, "type", |it| it != "command");
        (narrow.map(|it| (it, "keeps other actions from the guards", "remove it")))
            .or(unawaited.map(|it| (it, "has the agent go on without an answer", "remove it")))
            .or(other_type.map(|it| (it, "keeps the command from running", "make it \"command\"")))
    }
}
