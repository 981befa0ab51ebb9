//! Telling from a message who sent it and what it is about. Agents run each other's hooks, so the
//! agent on the command line only settles a tie.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::profile::Likeness;
use super::profiles::stranger;
use super::{Agent, Answer, HookEvent, Message, MessageError, Moment, Stamp};
use crate::json;

/// A message's fields, unread. What they hold may have any size and depth.
pub(super) struct Head<'a>(BTreeMap<String, &'a RawValue>);

impl Head<'_> {
    pub(super) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub(super) fn has_any(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.has(key))
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        self.get(key)
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?).ok()
    }

    pub(super) fn raw(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|value| value.get())
    }
}

/// What can be told of a message without reading all of it.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Envelope {
    event: HookEvent,
    /// The name of an event that the sender is not known to have.
    unknown_event: Option<String>,
    opened_folder: Option<PathBuf>,
    stamp: Stamp,
}

impl Envelope {
    /// Reads a message that came to a hook of the agent `named`.
    ///
    /// # Errors
    /// If it is no JSON object, or holds neither an event's name nor a command.
    pub fn read(named: Agent, message: &[u8]) -> Result<Self, MessageError> {
        let invalid = |cause: &dyn ToString| MessageError::new(named.name(), cause.to_string());
        let message = json::mended(message);
        let head = Head(serde_json::from_slice(&message).map_err(|cause| invalid(&cause))?);
        let name = head.text("hook_event_name");
        let (event, unknown_event) = match known_event(named, name.as_deref(), &head) {
            Some(event) => (event, None),
            None if stranger::is_tool_call(&message) => (stranger::TOOL_CALL, None),
            None if name.is_some() => (unknown_event(&head), name),
            None => return Err(invalid(&"it names no event in `hook_event_name`")),
        };
        Ok(Self {
            event,
            unknown_event,
            stamp: Stamp::new(&head, event, named),
            opened_folder: (event.profile().messages.opened_folder)(&head),
        })
    }

    /// The event, in the sender's terms.
    pub const fn event(&self) -> HookEvent {
        self.event
    }

    /// What tells a second delivery of the message.
    pub const fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    /// Reads the rest. A bridge lets plugins hear such a message once, however often it comes.
    ///
    /// # Errors
    /// As [`HookEvent::parse`].
    pub fn parse(&self, message: &[u8]) -> Result<Message, MessageError> {
        Ok(Message {
            stamp: Some(self.stamp),
            ..self.event.parse(message)?
        })
    }

    /// The answer, if plugins have no part in this message.
    pub fn answer_without_plugins(&self) -> Option<Answer> {
        let answer = (self.event.moment == Moment::Unheard).then(Answer::default)?;
        Some(match &self.unknown_event {
            None => answer,
            Some(name) => answer.with_notice(format_args!(
                "hookhost does not know the event {name:.80?}, so no plugin heard it"
            )),
        })
    }

    /// The folder that the sender opened, if it says so. Where a tool runs is no guide: the model
    /// chooses that, and could leave the project's guards behind.
    pub fn project(&self, named: Agent) -> Option<PathBuf> {
        let root = self.event.sender.and_then(Agent::opened_folder);
        let is_inside =
            |folder: &PathBuf| root.as_ref().is_none_or(|root| folder.starts_with(root));
        let opened = self.opened_folder.clone().filter(is_inside);
        opened.or(root).or_else(|| named.opened_folder())
    }
}

/// The event of the likeliest sender among those that have it.
fn known_event(named: Agent, name: Option<&str>, head: &Head<'_>) -> Option<HookEvent> {
    let tool = head.text("tool_name").unwrap_or_default();
    let candidates = Agent::ALL.iter().rev().filter_map(|&agent| {
        let profile = agent.profile();
        let event = match name {
            Some(name) => agent.event_named(name),
            None => agent.event_named(&(profile.messages.implied_event)(head)?),
        }?;
        let likeness = (profile.messages.recognise)(head);
        let is_certain = likeness == Likeness::Certain;
        let has_tool = profile.tools.has(&tool);
        // An agent that only shares the event's name would not understand the denial.
        let is_namesake = event.moment == Moment::ToolCall
            && !tool.is_empty()
            && !has_tool
            && likeness == Likeness::Unlikely
            && agent != named;
        (!is_namesake).then_some(((is_certain, has_tool, likeness, agent == named), event))
    });
    let (_, event) = candidates.max_by_key(|(rank, _)| *rank)?;
    Some(event)
}

fn unknown_event(head: &Head<'_>) -> HookEvent {
    let mut agents = Agent::ALL.iter().copied();
    HookEvent {
        sender: agents.find(|it| (it.profile().messages.recognise)(head) == Likeness::Certain),
        name: "",
        moment: Moment::Unheard,
    }
}

impl Agent {
    /// The folder that it opened, if it has told this process by a variable.
    #[doc(hidden)]
    pub fn opened_folder(self) -> Option<PathBuf> {
        let folder = std::env::var_os(self.settings()?.project_variable?)?;
        (!folder.is_empty()).then(|| PathBuf::from(folder))
    }

    /// The event that a message is about, or `None` if plugins have no part in it. If the message
    /// is from an agent that runs this one's hooks, the event is that agent's, and so are its answers.
    ///
    /// This reads little more than the event's name, so it can tell how to refuse a message that is
    /// otherwise unusable.
    ///
    /// # Errors
    /// If the message is not JSON, holds neither an event nor a command, or is a guarded event of
    /// an agent that does not run this one's hooks.
    pub fn event_of(self, message: &[u8]) -> Result<Option<HookEvent>, MessageError> {
        let event = Envelope::read(self, message)?.event;
        let is_foreign = |sender: &Self| {
            self.event_named(event.name).is_none() && !sender.borrows_from().contains(&self)
        };
        match event.sender.filter(is_foreign) {
            Some(sender) if event.is_guarded() => Err(MessageError::new(
                self.name(),
                format!("`{}` is an event of {sender}", event.name),
            )),
            Some(_) => Ok(None),
            None => Ok((event.moment != Moment::Unheard).then_some(event)),
        }
    }
}
