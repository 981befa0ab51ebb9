//! What an agent can carry for plugins, and the reason where it cannot. All follows from its profile.

use hookhost::{HookKind, HookPoint};

use super::{Agent, Moment};

/// Something that plugins rely on, and that not every agent offers.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ability {
    /// Notes and added text reach the model.
    Context,
    /// Plugins hear of a compaction, and their text is sent again.
    Compaction,
    /// A prompt from `session.idle` keeps the agent going.
    Continuation,
    /// `session.abort` ends the turn at once.
    Abort,
    /// `shell.env` reaches commands.
    Variables,
    /// Plugins hear the reply.
    Reply,
    /// `todo.updated` and `session.todo`.
    Todos,
    /// Subagents are child sessions.
    Subagents,
    /// `permission.asked`.
    PermissionEvent,
    /// `session.deleted`.
    SessionEnd,
}

const BEFORE_THE_MODEL: &str = "its hooks cannot change a request to the model";

impl Agent {
    /// Why it lacks this ability, or `None` if it has it.
    #[doc(hidden)]
    pub fn why_unable(self, ability: Ability) -> Option<&'static str> {
        let conversation = &self.profile().conversation;
        match ability {
            Ability::Context => (conversation.context_at.is_empty()).then_some("it takes no text"),
            Ability::Compaction => conversation.compaction.err(),
            Ability::Continuation => conversation.go_on.err(),
            Ability::Abort => conversation.halt.err(),
            Ability::Variables => conversation.variables.err(),
            Ability::Reply => conversation.reply.err(),
            Ability::Todos => conversation.todos.err(),
            Ability::Subagents => conversation.subagents.err(),
            Ability::PermissionEvent if conversation.asking_notification.is_some() => None,
            Ability::PermissionEvent => self.why_silent(Moment::Permission),
            Ability::SessionEnd => self.why_silent(Moment::SessionEnd),
        }
    }

    /// Why a hook never runs or has no effect under it. `hook` is named as in
    /// [`PluginReport::hooks`](hookhost::PluginReport::hooks).
    #[doc(hidden)]
    pub fn why_inactive(self, hook: &str) -> Option<&'static str> {
        if matches!(hook, "auth" | "provider") {
            return Some("it has its own models and logins");
        }
        match hook.parse().ok()? {
            HookPoint::SessionError => self.why_silent(Moment::TurnFailure),
            HookPoint::CommandAfterExecute => self.why_silent(Moment::SlashCommand),
            HookPoint::InstallUpdate => Some("it tells hooks nothing of updates"),
            point => self.why_never_dispatched(*point.kinds().first()?),
        }
    }

    fn why_never_dispatched(self, kind: HookKind) -> Option<&'static str> {
        use HookKind as K;
        match kind {
            K::Event | K::Config | K::Dispose | K::ChatMessage | K::ToolCall | K::ToolResult => {
                None
            }
            K::PermissionAsk => self.why_silent(Moment::Permission),
            K::CommandCall => self.why_silent(Moment::SlashCommand),
            K::ShellEnv => self.why_unable(Ability::Variables),
            K::MessagesTransform | K::SystemTransform => self.why_unable(Ability::Context),
            K::SessionCompacting => self.why_unable(Ability::Compaction),
            K::TextComplete => self.why_unable(Ability::Reply),
            K::ChatParams | K::ChatHeaders | K::ToolDefinition | K::SmallModel => {
                Some(BEFORE_THE_MODEL)
            }
            K::CompactionAutocontinue => Some("it decides itself whether to go on after a summary"),
            K::LspDiagnostics => Some("it shows hooks no diagnostics"),
            K::TuiInteraction => Some("it tells hooks nothing of its interface"),
            _ => Some("it has no event for this"),
        }
    }

    fn why_silent(self, moment: Moment) -> Option<&'static str> {
        let is_told = self.events().any(|event| event.moment == moment);
        (!is_told).then_some(match moment {
            Moment::Permission => "its hooks are not asked about permissions",
            Moment::SlashCommand => "it tells hooks nothing of slash commands",
            Moment::TurnFailure => "it tells hooks nothing of a failed turn",
            _ => "it has no event for this",
        })
    }
}
