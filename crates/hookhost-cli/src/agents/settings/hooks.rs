//! Our hooks in an agent's settings file. All else in the file stays as it is.

use std::collections::HashSet;
use std::time::Duration;

use hookhost_bridge::agent_settings::{Settings, Shape, TimeUnit};
use hookhost_bridge::{Agent, HookEvent};
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstObjectProp};
use jsonc_parser::json;
use miette::miette;

use super::command;
use super::json::{edit, has_comment, last, name_of, remove_if_bare, set, text_of};

/// How much longer than our own deadline the agent waits.
const MARGIN: Duration = Duration::from_secs(35);

/// The hooks that run `program` for an agent.
#[derive(Clone, Copy)]
pub(crate) struct Hooks<'a> {
    pub(crate) agent: Agent,
    pub(crate) settings: &'static Settings,
    pub(crate) program: &'a str,
}

/// One of our hooks in a file.
struct Entry {
    handler: CstObject,
    /// In a grouped file, its group and that group's list of hooks.
    group: Option<(CstObject, CstArray)>,
    /// A JSON pointer to it, from its event.
    pointer: String,
    words: Vec<String>,
}

impl Hooks<'_> {
    /// The settings with hooks that run `words`, added or brought up to date where they are.
    pub(crate) fn add_to(
        &self,
        text: &str,
        words: &[String],
        deadline: Duration,
    ) -> miette::Result<String> {
        let misshapen = |place: &str, shape| miette!("`{place}` must be {shape}");
        edit(text, |root| {
            if self.settings.shape == Shape::Flat && last(root, "version").is_none() {
                root.insert(0, "version", json!(1));
            }
            let hooks = last(root, "hooks").unwrap_or_else(|| root.append("hooks", json!({})));
            let hooks = (hooks.object_value()).ok_or_else(|| misshapen("hooks", "an object"))?;
            for event in self.agent.events() {
                let name = event.name();
                let list = last(&hooks, name).unwrap_or_else(|| hooks.append(name, json!([])));
                let list = (list.array_value())
                    .ok_or_else(|| misshapen(&format!("hooks.{name}"), "an array"))?;
                let command = command::line(words, event, self.settings);
                self.put(&list, &command, self.fields(event, &command, deadline));
            }
            Ok(())
        })
    }

    /// The settings without our hooks, and without the lists that held nothing else.
    pub(crate) fn remove_from(&self, text: &str) -> miette::Result<String> {
        let mut found = false;
        let edited = edit(text, |root| {
            for (event, entries) in self.by_event(root) {
                found = true;
                entries.into_iter().for_each(Entry::remove);
                remove_if_bare(event);
            }
            last(root, "hooks").into_iter().for_each(remove_if_bare);
            Ok(())
        })?;
        Ok(if found { edited } else { text.to_owned() })
    }

    /// A JSON pointer to each of our hooks in `text`, with the words that it runs.
    pub(crate) fn find(&self, text: &str) -> Vec<(String, Vec<String>)> {
        let mut found = Vec::new();
        let _a_broken_file_has_none = edit(text, |root| {
            for (event, entries) in self.by_event(root) {
                let event = name_of(&event).unwrap_or_default();
                let place = |it: Entry| (format!("/hooks/{event}{}", it.pointer), it.words);
                found.extend(entries.into_iter().map(place));
            }
            Ok(())
        });
        found
    }

    fn fields(
        &self,
        event: HookEvent,
        command: &str,
        deadline: Duration,
    ) -> Vec<(String, CstInputValue)> {
        let longest = (self.settings.longest_at_end).filter(|_| event.ends_session());
        let patience = longest.unwrap_or(deadline + MARGIN);
        let timeout = match self.settings.timeout_unit {
            TimeUnit::Milliseconds => patience.as_millis(),
            TimeUnit::Seconds => patience.as_secs().into(),
        };
        let mut fields = vec![
            ("type".into(), "command".into()),
            ("command".into(), command.into()),
            (
                self.settings.timeout_key.into(),
                CstInputValue::Number(timeout.to_string()),
            ),
        ];
        let fail_closed = self.settings.fail_closed_key.filter(|_| event.is_guarded());
        fields.extend(fail_closed.map(|key| (key.into(), true.into())));
        fields
    }

    /// Leaves an event's `list` with one hook of ours for each matcher that the user gave one.
    fn put(&self, list: &CstArray, command: &str, fields: Vec<(String, CstInputValue)>) {
        let present = self.find_in(list);
        if present.is_empty() {
            let handler = CstInputValue::Object(fields);
            list.append(match self.settings.shape {
                Shape::Flat => handler,
                Shape::Grouped => CstInputValue::Object(vec![(
                    "hooks".into(),
                    CstInputValue::Array(vec![handler]),
                )]),
            });
            return;
        }
        let mut matchers = HashSet::new();
        for entry in present {
            if !matchers.insert(entry.matcher()) {
                entry.remove();
                continue;
            }
            // While the command stays the same, so does a time-out that the user has changed.
            let is_current = text_of(&entry.handler, "command").is_some_and(|it| it == command);
            for (key, value) in &fields {
                if !is_current || last(&entry.handler, key).is_none() {
                    set(&entry.handler, key, value.clone());
                }
            }
        }
    }

    /// The events that have hooks of ours.
    fn by_event(&self, root: &CstObject) -> Vec<(CstObjectProp, Vec<Entry>)> {
        let hooks = last(root, "hooks").and_then(|it| it.object_value());
        let events = hooks.into_iter().flat_map(|hooks| hooks.properties());
        let with_entries = |event: CstObjectProp| {
            let entries = self.find_in(&event.array_value()?);
            (!entries.is_empty()).then_some((event, entries))
        };
        events.filter_map(with_entries).collect()
    }

    fn find_in(&self, list: &CstArray) -> Vec<Entry> {
        let objects = |list: &CstArray| {
            let elements = list.elements().into_iter().enumerate();
            elements.filter_map(|(index, it)| Some((index, it.as_object()?)))
        };
        let entry = |handler: CstObject, group, pointer| {
            let words =
                command::words_of(&text_of(&handler, "command")?, self.program, self.agent)?;
            Some(Entry {
                handler,
                group,
                pointer,
                words,
            })
        };
        let mut entries = Vec::new();
        for (outer, item) in objects(list) {
            if self.settings.shape == Shape::Flat {
                entries.extend(entry(item, None, format!("/{outer}")));
            } else if let Some(hooks) = last(&item, "hooks").and_then(|it| it.array_value()) {
                for (inner, handler) in objects(&hooks) {
                    let group = Some((item.clone(), hooks.clone()));
                    entries.extend(entry(handler, group, format!("/{outer}/hooks/{inner}")));
                }
            }
        }
        entries
    }
}

impl Entry {
    fn matcher(&self) -> Option<String> {
        let holder = self
            .group
            .as_ref()
            .map_or(&self.handler, |(group, _)| group);
        text_of(holder, "matcher").filter(|it| !["", "*"].contains(&it.as_str()))
    }

    fn remove(self) {
        self.handler.remove();
        if let Some((group, hooks)) = self.group
            && hooks.elements().is_empty()
            && !has_comment(&group.clone().into())
        {
            group.remove();
        }
    }
}
