//! What tells a message that was delivered twice from an action that was taken twice.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, UNIX_EPOCH};

use super::envelope::Head;
use super::{Agent, HookEvent, Moment};

/// Fields that name the turn which a message belongs to.
const TURN_KEYS: [&str; 3] = ["prompt_id", "turn_id", "generation_id"];
/// How much of a tool's input goes into [`Stamp::digest`].
const DIGESTED: usize = 4096;

/// How a message reached us, and what its sender marked it with.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    pub(super) mark: Mark,
    /// The agent whose settings ran the hook.
    pub(super) via: Agent,
    /// Stands for the session.
    pub session: u64,
    /// The same for each delivery of a message, and seldom for two messages.
    pub digest: u64,
    /// Whether a session starts or resumes with this message.
    pub starts_session: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Mark {
    /// The id of a call, or the millisecond of an event.
    Unique(u64),
    /// Only its turn or session. The same may truly happen again, but not without a step between.
    Shared(u64),
    None,
}

impl Stamp {
    pub(super) fn new(head: &Head<'_>, event: HookEvent, via: Agent) -> Self {
        let first = |keys: &[&str]| {
            keys.iter()
                .find_map(|key| head.text(key).filter(|it| !it.is_empty()))
        };
        let (id, time) = (first(&["tool_use_id"]), milliseconds(head));
        let shared = match event.moment {
            Moment::SessionStart => first(&["transcript_path", "generation_id"]),
            // Agents repeat calls, so it takes an id or a time to say that one is the last again.
            Moment::ToolCall | Moment::ToolResult | Moment::ToolFailure => None,
            _ => first(&TURN_KEYS),
        };
        let mark = match (&id, time, shared) {
            (Some(id), ..) => Mark::Unique(digest(id)),
            (None, Some(time), _) => Mark::Unique(digest(time)),
            (None, None, Some(shared)) => Mark::Shared(digest(shared)),
            (None, None, None) => Mark::None,
        };
        // Where hooks run in turn, each gets the input as the one before left it.
        let input = head
            .raw("tool_input")
            .filter(|_| time.is_none())
            .unwrap_or_default();
        let input = &input.as_bytes()[..input.len().min(DIGESTED)];
        let session = digest(first(&["conversation_id", "session_id", "sessionId"]));
        Self {
            mark,
            via,
            session,
            digest: digest((session, event.moment, mark, input)),
            starts_session: event.moment == Moment::SessionStart,
        }
    }

    /// Whether the message alone tells a second delivery of it.
    pub fn is_marked(&self) -> bool {
        self.mark != Mark::None
    }

    /// How long after a first delivery a second may come. Hooks that run in turn wait for other
    /// hooks, but the agents that leave messages unmarked start all at once.
    pub const fn window(&self) -> Duration {
        match self.mark {
            Mark::Unique(_) => Duration::from_secs(120),
            Mark::Shared(_) | Mark::None => Duration::from_secs(3),
        }
    }
}

/// One agent writes the same time as a number in one form and as a date in another.
fn milliseconds(head: &Head<'_>) -> Option<u128> {
    head.get("timestamp").or_else(|| {
        let time = humantime::parse_rfc3339(&head.text("timestamp")?).ok()?;
        Some(time.duration_since(UNIX_EPOCH).ok()?.as_millis())
    })
}

pub(super) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
