//! All that we know of an agent. No field has a default, so the compiler lists what a new one lacks.

use std::path::PathBuf;

use hookhost::Object;
use serde_json::Value;

use super::envelope::Head;
use super::result::Outcome;
use super::settings::Settings;
use super::tools::Tool;
use super::{Agent, Answer, HookEvent, Moment};

pub(super) struct Profile {
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    pub(super) settings: Option<Settings>,
    /// The other agents whose hooks it runs too.
    pub(super) borrows_from: &'static [Agent],
    pub(super) events: Events,
    pub(super) messages: Messages,
    pub(super) tools: Tools,
    pub(super) results: Results,
    pub(super) replies: Replies,
    pub(super) limits: Limits,
}

pub(super) struct Events {
    pub(super) registered: &'static [(&'static str, Moment)],
    /// Answered when they come, though the registered ones cover them.
    pub(super) understood: &'static [(&'static str, Moment)],
    /// Those in which plugins have no part. The user is told of any event that is in no list.
    pub(super) unheard: &'static [&'static str],
}

pub(super) struct Messages {
    pub(super) recognise: fn(&Head<'_>) -> Likeness,
    /// The event of a message that has no `hook_event_name`.
    pub(super) implied_event: fn(&Head<'_>) -> Option<String>,
    /// The folder that the user opened, if a message tells.
    pub(super) opened_folder: fn(&Head<'_>) -> Option<PathBuf>,
    /// Moves a message's fields to where [`Fields`](super::message::Fields) looks for them.
    pub(super) normalise: fn(HookEvent, &mut Object),
}

/// How much a message looks like an agent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Unlikely,
    Fits,
    /// It has a field that no other agent sends.
    Certain,
}

impl Likeness {
    pub(super) const fn of(is_certain: bool, fits: bool) -> Self {
        match (is_certain, fits) {
            (true, _) => Self::Certain,
            (false, true) => Self::Fits,
            (false, false) => Self::Unlikely,
        }
    }
}

pub(super) struct Tools {
    /// The first that matches counts.
    pub(super) built_in: &'static [Tool],
    /// If this is an MCP tool, OpenCode's name for it: `<server>_<tool>`.
    pub(super) mcp_name: fn(&str) -> Option<String>,
}

pub(super) struct Results {
    /// Pointers to where a response keeps what the model reads.
    pub(super) text_fields: &'static [&'static str],
    /// A command's exit status, where the agent reveals it.
    pub(super) exit_status: fn(&Outcome<'_>) -> Option<i64>,
    /// Whether a result is in truth a failure.
    pub(super) is_failure: fn(&Outcome<'_>) -> bool,
    /// Whether a replaced result looks like the tool's own. If not, added text goes as context.
    pub(super) replaces_cleanly: fn(&Outcome<'_>) -> bool,
}

/// How to say each thing to the agent. `None` means that it cannot take that at this event.
pub(super) struct Replies {
    pub(super) deny: fn(HookEvent, &str) -> Answer,
    pub(super) ask: fn(HookEvent, &str) -> Option<Answer>,
    /// Answers the agent's own permission prompt.
    pub(super) grant: fn(HookEvent) -> Option<Answer>,
    /// Has the tool run with this input, without approving the call.
    pub(super) rewrite: fn(HookEvent, &Value) -> Option<Answer>,
    /// Adds text for the model.
    pub(super) context: fn(HookEvent, &str) -> Option<Answer>,
    /// Has the model read this text in place of the result.
    pub(super) replace: fn(&Outcome<'_>, &str) -> Option<Answer>,
    /// Whether a notice gets through to the user at this event.
    pub(super) shows_notices: fn(HookEvent) -> bool,
    /// The lines for stdout, with the notices in `systemMessage` put where the agent takes them.
    pub(super) lines: fn(HookEvent, Object) -> Vec<Object>,
}

/// About how many bytes the model gets to read whole.
pub(super) struct Limits {
    pub(super) context: Option<usize>,
    pub(super) replacement: Option<usize>,
}
