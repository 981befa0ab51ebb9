//! All that we know of an agent. No field has a default, so the compiler lists what a new one lacks.

use std::path::PathBuf;

use std::path::Path;

use hookhost::Object;
use serde_json::Value;

use super::call::Call;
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
    pub(super) conversation: Conversation,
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
    /// The event for a command whose status is not zero.
    pub(super) failed_command: Moment,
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

/// How the agent does something, or else why it cannot, in words for the user.
pub(super) type Able<T> = Result<T, &'static str>;

/// What it tells of a session, and what plugins can add to one.
pub(super) struct Conversation {
    /// OpenCode's id for the provider of its models.
    pub(super) provider: &'static str,
    /// Where text for the model is sure to arrive, and to stay apart from what the user typed.
    pub(super) context_at: &'static [Moment],
    pub(super) compaction: Able<()>,
    /// Answers the end of a turn so that the model goes on with this text.
    pub(super) go_on: Able<fn(HookEvent, &str) -> Answer>,
    /// Whether that text then comes to the hook as a prompt.
    pub(super) echoes_go_on: bool,
    /// Answers a prompt, a call or a result so that the turn ends, for this reason.
    pub(super) halt: Able<fn(&str) -> Answer>,
    pub(super) variables: Able<Route>,
    pub(super) reply: Able<Reply>,
    pub(super) todos: Able<Todos>,
    pub(super) subagents: Able<Subagents>,
    /// The type of the notification that it waits for a permission, if no other event says so.
    pub(super) asking_notification: Option<&'static str>,
}

/// The list after a call that has changed it, from the list before.
pub(super) type Todos = fn(&Call<'_>, &[Value]) -> Option<Vec<Value>>;

/// How variables reach a command without a change to what the user's rules make of it.
#[derive(Clone, Copy)]
pub(super) enum Route {
    /// This variable names a script that the agent runs before each command.
    StartupFile(&'static str),
    /// An `export` goes before the command, where the model sees it too.
    Export,
    /// The command first runs a script. Rules that deny it still hold, but those that allow it do
    /// not. The function says why there may be such a rule for a call with this input.
    Script(fn(&Call<'_>, &Value) -> Option<String>),
}

/// Where the model's closing text is at the end of a turn.
#[derive(Clone, Copy)]
pub(super) enum Reply {
    /// In `last_assistant_message`.
    Given,
    /// There too, after the replies from before it was sent back to work.
    AfterEarlierOnes,
    /// The function gives nothing until the agent has written it there.
    InTranscript(fn(&Path) -> Option<String>),
}

/// How a subagent's prompt is known. Its messages have an `agent_id` either way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subagents {
    WithOwnPrompt,
    /// Only from the `task` call that started it.
    FromTask,
}
