//! The flat hooks: the names under which a host dispatches.

use std::fmt;
use std::str::FromStr;

use crate::event_types::{is_event_type, nested_listener};

macro_rules! hook_kinds {
    ($($variant:ident = $name:literal,)*) => {
        /// An action that a host dispatches, named as in OpenCode.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum HookKind {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl HookKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The key that a flat plugin uses for this hook.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

hook_kinds! {
    Event = "event",
    Config = "config",
    Dispose = "dispose",
    ChatMessage = "chat.message",
    ChatParams = "chat.params",
    ChatHeaders = "chat.headers",
    PermissionAsk = "permission.ask",
    CommandCall = "command.execute.before",
    ToolCall = "tool.execute.before",
    ToolResult = "tool.execute.after",
    ToolDefinition = "tool.definition",
    ShellEnv = "shell.env",
    MessagesTransform = "experimental.chat.messages.transform",
    SystemTransform = "experimental.chat.system.transform",
    SmallModel = "experimental.provider.small_model",
    SessionCompacting = "experimental.session.compacting",
    CompactionAutocontinue = "experimental.compaction.autocontinue",
    TextComplete = "experimental.text.complete",
    LspDiagnostics = "lsp.diagnostics",
    TuiInteraction = "tui.interaction",
}

impl HookKind {
    pub(crate) const fn bit(self) -> u64 {
        1 << self as u64
    }
}

impl fmt::Display for HookKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for HookKind {
    type Err = UnknownHook;

    fn from_str(name: &str) -> Result<Self, UnknownHook> {
        let kinds = Self::ALL.iter().copied();
        (kinds.clone().find(|kind| kind.name() == name))
            .ok_or_else(|| UnknownHook::among(name, kinds.map(Self::name)))
    }
}

/// A name that is no hook.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct UnknownHook {
    /// The name as it was given.
    pub name: String,
    /// The known name that is most like it, or `event` if it is the type of an event.
    pub nearest: &'static str,
}

impl fmt::Display for UnknownHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, nearest } = self;
        if !is_event_type(name) {
            return write!(f, "`{name}` is not a hook; the nearest is `{nearest}`");
        }
        write!(
            f,
            "`{name}` is an event type, not a hook; listen for it in `event`"
        )?;
        nested_listener(name).map_or(Ok(()), |nested| write!(f, " or `{nested}`"))
    }
}

impl UnknownHook {
    pub(crate) fn among(name: &str, known: impl Iterator<Item = &'static str>) -> Self {
        // Comparing is quadratic, and no hook's name is this long.
        let name: String = name.chars().take(100).collect();
        let typed = name.to_lowercase();
        let likeness =
            |known: &str| strsim::normalized_damerau_levenshtein(&typed, &known.to_lowercase());
        let nearest = match is_event_type(&name) {
            true => Some(HookKind::Event.name()),
            false => known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))),
        };
        Self {
            name,
            nearest: nearest.unwrap_or_default(),
        }
    }
}
