//! What an agent can carry for plugins, and the reason where it cannot. All follows from its profile.

use hookhost::{HookKind, HookPoint};
use serde_json::json;

use super::result::Outcome;
use super::{Agent, HookEvent, Moment};

/// Something that plugins rely on, and that not every agent offers.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ability {
    /// A guard's `ask` prompts the user.
    Ask,
    /// A tool runs with the arguments that a plugin gave it.
    Rewrite,
    /// A plugin replaces or withholds a command's result.
    Replace,
    /// The same when the command failed.
    ReplaceFailure,
    /// The same for an MCP tool.
    ReplaceMcp,
    /// A call whose result was replaced does not show as failed.
    ReplaceCleanly,
    /// Text that a plugin adds to a prompt goes with it.
    AddToPrompt,
    /// `setup` offers it the custom tools.
    CustomTools,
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
        let replies = &self.profile().replies;
        let unless = |is_able: bool, reason| (!is_able).then_some(reason);
        let at = |moment, answers: &dyn Fn(HookEvent) -> bool| {
            self.event_at(moment).is_some_and(answers)
        };
        let (response, keeps) = (json!("text"), "its hooks cannot replace such a result");
        let replaces = |moment, is_mcp| {
            let sample = |event| Outcome::of_text(event, &response, is_mcp);
            at(moment, &|event| {
                (replies.replace)(&sample(event), "").is_some()
            })
        };
        match ability {
            Ability::Ask => unless(
                at(Moment::ToolCall, &|event| {
                    (replies.ask)(event, "").is_some()
                }),
                "its hooks cannot ask the user",
            ),
            Ability::Rewrite => unless(
                at(Moment::ToolCall, &|event| {
                    (replies.rewrite)(event, &json!({})).is_some()
                }),
                "its hooks cannot change a call",
            ),
            Ability::Replace => unless(replaces(Moment::ToolResult, false), keeps),
            Ability::ReplaceFailure => unless(
                replaces(self.profile().results.failed_command, false),
                keeps,
            ),
            Ability::ReplaceMcp => unless(replaces(Moment::ToolResult, true), keeps),
            Ability::ReplaceCleanly => unless(
                at(Moment::ToolResult, &|event| {
                    (self.profile().results.replaces_cleanly)(&Outcome::of_text(
                        event, &response, true,
                    ))
                }),
                "its hooks can only fail the call",
            ),
            Ability::AddToPrompt => unless(
                at(Moment::Prompt, &|event| {
                    (replies.context)(event, "text").is_some()
                }),
                "it takes no text with a prompt",
            ),
            Ability::CustomTools => unless(
                self.settings().is_some(),
                "`setup` cannot edit its MCP servers; add `hookhost mcp` to them yourself",
            ),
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
        if hook == "tool" {
            return self.why_unable(Ability::CustomTools);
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
            K::ChatParams | K::ChatHeaders | K::SmallModel => Some(BEFORE_THE_MODEL),
            K::ToolDefinition => {
                Some("it lets plugins change only the definitions of custom tools")
            }
            K::CompactionAutocontinue => Some("it decides itself whether to go on after a summary"),
            K::LspDiagnostics => Some("it shows hooks no diagnostics"),
            K::TuiInteraction => Some("it tells hooks nothing of its interface"),
            _ => Some("it has no event for this"),
        }
    }

    fn event_at(self, moment: Moment) -> Option<HookEvent> {
        self.events().find(|event| event.moment == moment)
    }

    fn why_silent(self, moment: Moment) -> Option<&'static str> {
        self.event_at(moment).is_none().then_some(match moment {
            Moment::Permission => "its hooks are not asked about permissions",
            Moment::SlashCommand => "it tells hooks nothing of slash commands",
            Moment::TurnFailure => "it tells hooks nothing of a failed turn",
            _ => "it has no event for this",
        })
    }
}
