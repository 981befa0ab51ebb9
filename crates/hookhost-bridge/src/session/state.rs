//! One session: what is known of it, and the events that plugins have yet to hear.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use hookhost::context::{Context, Project};
use hookhost::hooks::{Event, Hook};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::history::{Entry, History, abridged};
use super::ids;
use super::outbox::{Outbox, digest};
use super::store::{Journal, Record};
use super::tools::Running;
use super::turns::{Step, no_tokens};

/// OpenCode's name for the agent that the user talks to.
pub(super) const MAIN_AGENT: &str = "build";
/// In characters.
const LONGEST_TITLE: usize = 80;
/// How many notices and preambles are remembered.
const REMEMBERED: usize = 32;

/// Where the sessions of a host take place.
pub(super) struct Place {
    pub(super) project: Project,
    pub(super) directory: String,
    /// The way from the project's root to the directory.
    path: String,
}

impl Place {
    pub(super) fn of(context: &Context) -> Self {
        let path = context
            .directory()
            .strip_prefix(context.project().worktree());
        Self {
            project: context.project().clone(),
            path: path
                .map(|it| it.to_string_lossy().into_owned())
                .unwrap_or_default(),
            directory: context.directory().to_string_lossy().into_owned(),
        }
    }
}

/// All of a session but its messages.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    pub(crate) id: String,
    pub(crate) parent: Option<String>,
    pub(crate) title: Option<String>,
    /// The type of a subagent.
    pub(crate) agent: Option<String>,
    pub(crate) provider: String,
    pub(crate) model: Option<String>,
    pub(super) created: u64,
    pub(super) updated: u64,
    /// Whether every message since its start is here.
    pub(crate) is_whole: bool,
    pub(crate) is_busy: bool,
    /// `None` while it is unknown.
    pub(crate) todos: Option<Vec<Value>>,
    /// The id of the latest prompt.
    pub(super) prompt: Option<String>,
    pub(super) step: Option<Step>,
    pub(super) running: Vec<Running>,
    /// Plugins' prompts that have not been passed on.
    pub(crate) queued: Vec<Prompt>,
    pub(crate) outbox: Outbox,
    /// How often in a row plugins have sent the agent back to work.
    pub(crate) continuations: u32,
    /// The digest of the text with which they last did, until the agent's next message.
    echo: Option<u64>,
    /// How long all the replies of this turn are, for an agent that repeats the earlier ones.
    pub(crate) replied: usize,
    /// The length and digest of what was put before recent commands.
    preambles: VecDeque<(usize, u64)>,
    /// The plugin that wants this turn stopped.
    pub(crate) aborted_by: Option<String>,
}

/// A plugin's call of `session.prompt`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Prompt {
    pub(crate) plugin: String,
    pub(crate) entry: Entry,
    pub(crate) wants_reply: bool,
}

pub(crate) struct Session {
    pub(crate) state: State,
    pub(super) history: History,
    pub(super) journal: Journal,
    pub(super) place: Arc<Place>,
    /// Whether any plugin listens to events. If not, only a few are made.
    pub(crate) is_heard: bool,
    /// Whether any plugin may want to know what was done. If not, calls are not noted.
    pub(crate) is_followed: bool,
    /// How many of its messages are being answered. While any is, the agent waits.
    pub(crate) holds: usize,
    /// How long after the end of a turn a plugin last prompted, when it was too late.
    pub(crate) lateness: Duration,
    /// The digests of what its user has been told.
    told: HashSet<u64>,
    /// Whether a plugin has found open todos since the turn ended.
    pub(crate) were_open_todos_read: bool,
    /// How many scripts of variables have been written for it.
    pub(crate) scripts: usize,
    events: Vec<Event>,
}

impl Session {
    pub(super) fn new(id: &str, place: Arc<Place>) -> Self {
        let now = ids::now();
        Self {
            state: State {
                id: id.to_owned(),
                created: now,
                updated: now,
                ..State::default()
            },
            history: History::default(),
            journal: Journal::default(),
            place,
            is_heard: false,
            is_followed: false,
            holds: 0,
            lateness: Duration::ZERO,
            told: HashSet::new(),
            were_open_todos_read: false,
            scripts: 0,
            events: Vec::new(),
        }
    }

    /// OpenCode's `Session`.
    pub(super) fn info(&self) -> Value {
        let state = &self.state;
        let untitled = || {
            let created = UNIX_EPOCH + Duration::from_millis(state.created);
            format!(
                "New session - {}",
                humantime::format_rfc3339_millis(created)
            )
        };
        let mut info = json!({
            "id": state.id,
            "slug": state.id,
            "version": env!("CARGO_PKG_VERSION"),
            "projectID": self.place.project.id(),
            "directory": self.place.directory,
            "path": self.place.path,
            "cost": 0,
            "tokens": no_tokens(),
            "title": state.title.clone().unwrap_or_else(untitled),
            "agent": self.agent(),
            "model": { "id": self.model_id(), "providerID": state.provider },
            "time": { "created": state.created, "updated": state.updated },
        });
        if let Some(parent) = &state.parent {
            info["parentID"] = parent.as_str().into();
        }
        info
    }

    pub(super) fn agent(&self) -> &str {
        self.state.agent.as_deref().unwrap_or(MAIN_AGENT)
    }

    /// Some agents name the model late, or never.
    pub(super) fn model_id(&self) -> &str {
        self.state.model.as_deref().unwrap_or("unknown")
    }

    /// OpenCode's `Model`, as far as hooks are told of it.
    pub(crate) fn model(&self) -> Value {
        let (id, provider) = (self.model_id(), &self.state.provider);
        json!({ "id": id, "name": id, "providerID": provider, "api": { "id": id }, "options": {} })
    }

    /// Takes the first line of `text` for the title.
    pub(crate) fn entitle(&mut self, text: &str) {
        if let Some(line) = text.lines().map(str::trim).find(|it| !it.is_empty()) {
            self.state.title = Some(line.chars().take(LONGEST_TITLE).collect());
        }
    }

    /// The messages that the model still has: those since the last compaction.
    pub(crate) fn remembered(&self) -> Vec<Value> {
        let entries = Vec::from_iter(self.history.entries());
        let compacts = |it: &&Entry| it.parts.iter().any(|part| part["type"] == "compaction");
        let start = entries.iter().rposition(compacts).unwrap_or_default();
        // OpenCode has not yet shown a reply that is still empty.
        let filled = entries[start..].iter().filter(|it| !it.parts.is_empty());
        filled.map(|entry| entry.to_json()).collect()
    }

    pub(crate) fn owes_reply(&self) -> bool {
        self.state.queued.iter().any(|prompt| prompt.wants_reply)
    }

    pub(crate) fn has_unsent_text(&self) -> bool {
        let has_text = |prompt: &Prompt| !prompt.entry.text().is_empty();
        !self.state.outbox.is_empty() || self.state.queued.iter().any(has_text)
    }

    /// Notes that the agent will hand `text` back as if the user had typed it.
    pub(crate) fn expect_echo(&mut self, text: &str) {
        self.state.echo = Some(digest(text.trim()));
    }

    /// Whether `prompt` is the expected text. Either way, it is expected no longer.
    pub(crate) fn take_echo(&mut self, prompt: Option<&str>) -> bool {
        let echo = self.state.echo.take();
        echo.is_some() && echo == prompt.map(|it| digest(it.trim()))
    }

    /// Whether it began in sight of hookhost, and has had no prompt.
    pub(crate) fn is_unprompted(&self) -> bool {
        self.state.is_whole && self.state.prompt.is_none() && self.state.parent.is_none()
    }

    /// Whether its user has yet to be told this. From now on they count as told.
    pub(crate) fn is_news(&mut self, notice: &str) -> bool {
        if self.told.len() >= REMEMBERED {
            self.told.clear();
        }
        self.told.insert(digest(notice))
    }

    /// Notes that this was put before a command. It may hold secrets, so it is not kept.
    pub(crate) fn note_preamble(&mut self, preamble: &str) {
        self.state
            .preambles
            .push_front((preamble.len(), digest(preamble)));
        self.state.preambles.truncate(REMEMBERED);
    }

    /// The rest of a command that starts with a noted preamble.
    pub(crate) fn after_preamble<'a>(&self, command: &'a str) -> Option<&'a str> {
        self.state.preambles.iter().find_map(|(length, noted)| {
            let (preamble, rest) = command.split_at_checked(*length)?;
            (digest(preamble) == *noted).then_some(rest)
        })
    }

    pub(crate) fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Queues an event about this session, if plugins listen.
    pub(super) fn announce(&mut self, name: &str, properties: impl FnOnce(&Self) -> Value) {
        if self.is_heard {
            self.announce_always(name, properties(self));
        }
    }

    /// For the milestones, which the host and a recording need even where no plugin listens.
    pub(super) fn announce_always(&mut self, name: &str, mut properties: Value) {
        properties["sessionID"] = self.state.id.as_str().into();
        let mut event = json!({ "id": ids::next("evt"), "type": name });
        event["properties"] = properties;
        let event = Event::new(name, Value::Null).with_input("event", event);
        self.events.push(event);
    }

    pub(super) fn put_info(&mut self, info: Value) {
        self.announce("message.updated", |_| json!({ "info": info }));
        self.keep(Record::Message(info));
    }

    pub(super) fn put_part(&mut self, part: &Value) {
        let properties = |_: &Self| json!({ "part": part, "time": ids::now() });
        self.announce("message.part.updated", properties);
        self.keep(Record::Part(abridged(part)));
    }

    /// Gives a part of this message the ids that it lacks.
    pub(super) fn part_of(&self, message: &str, mut part: Value) -> Value {
        if !part["id"].is_string() {
            part["id"] = ids::next("prt").into();
        }
        part["sessionID"] = self.state.id.as_str().into();
        part["messageID"] = message.into();
        part
    }

    fn keep(&mut self, record: Record) {
        self.state.updated = ids::now();
        self.journal.note(&record);
        self.apply(record);
    }

    pub(super) fn apply(&mut self, record: Record) {
        match record {
            Record::State(state) => self.state = *state,
            Record::Message(info) => self.history.put_info(info),
            Record::Part(part) => self.history.put_part(part),
        }
        self.state.is_whole &= !self.history.trim();
    }
}
