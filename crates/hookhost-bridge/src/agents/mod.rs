//! The command hooks of other agents. All that is particular to one is in its file in `profiles/`.

mod abilities;
mod action;
mod answer;
mod call;
mod conversation;
mod custom;
mod deliveries;
mod envelope;
mod message;
mod patch;
mod probe;
mod profile;
mod profiles;
mod respond;
mod result;
pub mod settings;
mod stamp;
mod subjects;
mod suggestions;
mod suspects;
mod tools;
mod unchecked;

use std::fmt;

pub use self::abilities::Ability;
pub use self::answer::Answer;
pub(crate) use self::deliveries::Deliveries;
pub use self::envelope::Envelope;
pub use self::message::{Message, MessageError};
use self::profile::Profile;
pub use self::profiles::Agent;
use self::settings::Settings;
pub use self::stamp::Stamp;
pub(crate) use self::suggestions::Suggestions;

/// One of an agent's hook events that plugins can hear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookEvent {
    /// `None` if the message is in no form that we know.
    sender: Option<Agent>,
    name: &'static str,
    moment: Moment,
}

/// What an event means, whatever an agent calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Moment {
    SessionStart,
    Prompt,
    SlashCommand,
    ToolCall,
    Permission,
    ToolResult,
    ToolFailure,
    Stop,
    TurnFailure,
    SubagentStart,
    SubagentStop,
    /// The agent is about to replace its history with a summary, or has just done so.
    Compaction,
    Notification,
    SessionEnd,
    /// Plugins have no part in it.
    Unheard,
}

impl Agent {
    /// Its name on the command line, such as `claude-code`.
    pub const fn name(self) -> &'static str {
        self.profile().name
    }

    /// Its name in a sentence, such as `Claude Code`.
    #[doc(hidden)]
    pub const fn title(self) -> &'static str {
        self.profile().title
    }

    /// Where its hooks are registered, or `None` if it only reads the files of other agents.
    #[doc(hidden)]
    pub const fn settings(self) -> Option<&'static Settings> {
        self.profile().settings.as_ref()
    }

    /// The other agents whose hooks it runs too.
    #[doc(hidden)]
    pub const fn borrows_from(self) -> &'static [Self] {
        self.profile().borrows_from
    }

    /// The events to register a hook for.
    pub fn events(self) -> impl Iterator<Item = HookEvent> {
        let rows = self.profile().events.registered.iter();
        rows.map(move |row| self.event(row))
    }

    fn event_named(self, name: &str) -> Option<HookEvent> {
        let events = &self.profile().events;
        let heard = events.registered.iter().chain(events.understood).copied();
        let unheard = events.unheard.iter().map(|name| (*name, Moment::Unheard));
        let row = heard.chain(unheard).find(|row| row.0 == name)?;
        Some(self.event(&row))
    }

    const fn event(self, &(name, moment): &(&'static str, Moment)) -> HookEvent {
        HookEvent {
            sender: Some(self),
            name,
            moment,
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl HookEvent {
    /// What the agent calls it.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// The agent that sent it, unless the message is in no known form.
    #[doc(hidden)]
    pub const fn sender(self) -> Option<Agent> {
        self.sender
    }

    /// Whether the agent waits here for leave to go on: with a prompt, a slash command, a tool
    /// call or a permission.
    pub const fn is_guarded(self) -> bool {
        matches!(
            self.moment,
            Moment::Prompt | Moment::SlashCommand | Moment::ToolCall | Moment::Permission
        )
    }

    /// Whether a session ends with it.
    #[doc(hidden)]
    pub const fn ends_session(self) -> bool {
        matches!(self.moment, Moment::SessionEnd)
    }

    /// The name of its sender, or of no agent if the message is in no known form.
    #[doc(hidden)]
    pub const fn sender_name(self) -> &'static str {
        self.profile().name
    }

    const fn profile(self) -> &'static Profile {
        match self.sender {
            Some(agent) => agent.profile(),
            None => &profiles::stranger::PROFILE,
        }
    }
}
