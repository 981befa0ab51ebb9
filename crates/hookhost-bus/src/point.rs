//! Where a handler can listen, and what its failure means there.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::{HookKind, UnknownHook};

macro_rules! hook_points {
    ($($variant:ident = $name:literal,)*) => {
        /// What a handler listens to: a flat hook, or one of the nested hooks derived from them.
        ///
        /// It parses from, and displays as, the name a plugin writes.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum HookPoint {
            /// A flat hook, called with `(input, output)`.
            Flat(HookKind),
            /// `permission.<tool>`, such as `permission.edit` or `permission.bash`.
            Permission(Arc<str>),
            /// `permission.*`: the third stage of every tool call, called with `(tool, params, input)`.
            AnyPermission,
            /// `shell.*`: the second stage of a `bash` call, called with `(input, output)`.
            AnyShell,
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl HookPoint {
            /// Every nested hook outside the `permission` family, whose keys are tool names.
            pub const NESTED: &[Self] = &[$(Self::$variant,)*];

            fn fixed_name(&self) -> &'static str {
                match self {
                    Self::Flat(kind) => kind.name(),
                    Self::Permission(_) | Self::AnyPermission => "permission.*",
                    Self::AnyShell => "shell.*",
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

hook_points! {
    SessionStart = "session.onStart",
    SessionComplete = "session.onComplete",
    SessionError = "session.onError",
    MessageSend = "message.onSend",
    MessageReceive = "message.onReceive",
    ToolsCall = "tools.onCall",
    ToolsResult = "tools.onResult",
    FileBeforeEdit = "file.beforeEdit",
    FileAfterEdit = "file.afterEdit",
    ShellBeforeExecute = "shell.beforeExecute",
    ShellAfterExecute = "shell.afterExecute",
    CommandBeforeExecute = "command.beforeExecute",
    CommandAfterExecute = "command.afterExecute",
    LspDiagnostics = "lsp.onDiagnostics",
    TuiInteraction = "tui.onInteraction",
    InstallUpdate = "install.onUpdate",
}

impl HookPoint {
    /// The flat hooks whose dispatch can reach this point.
    pub fn kinds(&self) -> &[HookKind] {
        use HookKind as K;
        match self {
            Self::Flat(kind) => std::slice::from_ref(kind),
            Self::Permission(_) => &[K::ToolCall, K::PermissionAsk],
            Self::ToolsCall
            | Self::FileBeforeEdit
            | Self::ShellBeforeExecute
            | Self::AnyShell
            | Self::AnyPermission => &[K::ToolCall],
            Self::ToolsResult | Self::ShellAfterExecute => &[K::ToolResult],
            Self::MessageSend => &[K::ChatMessage],
            Self::MessageReceive => &[K::TextComplete],
            Self::CommandBeforeExecute => &[K::CommandCall],
            Self::LspDiagnostics => &[K::LspDiagnostics],
            Self::TuiInteraction => &[K::TuiInteraction, K::Event],
            Self::SessionStart
            | Self::SessionComplete
            | Self::SessionError
            | Self::FileAfterEdit
            | Self::CommandAfterExecute
            | Self::InstallUpdate => &[K::Event],
        }
    }

    /// Whether a handler here stands between the agent and a tool call, a command or a permission,
    /// or screens prompts as `message.onSend` does.
    pub fn is_guard(&self) -> bool {
        use HookKind as K;
        *self == Self::MessageSend
            || matches!(
                self.kinds(),
                [K::ToolCall | K::CommandCall | K::PermissionAsk, ..]
            )
    }

    /// Whether a throw or a timeout here denies the action. Elsewhere it is only logged.
    pub(crate) fn failure_denies(&self) -> bool {
        match self {
            Self::Flat(HookKind::Event | HookKind::Config | HookKind::Dispose) => false,
            Self::Flat(_) => true,
            nested => nested.is_guard(),
        }
    }
}

impl fmt::Display for HookPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Permission(tool) => write!(f, "permission.{tool}"),
            other => f.write_str(other.fixed_name()),
        }
    }
}

impl FromStr for HookPoint {
    type Err = UnknownHook;

    fn from_str(name: &str) -> Result<Self, UnknownHook> {
        let flat = HookKind::ALL.iter().copied().map(Self::Flat);
        let fixed = flat.chain(Self::NESTED.iter().cloned());
        if let Some(point) = fixed.clone().find(|point| point.fixed_name() == name) {
            return Ok(point);
        }
        if name == Self::AnyShell.fixed_name() {
            return Ok(Self::AnyShell);
        }
        match name.strip_prefix("permission.") {
            Some("*") => Ok(Self::AnyPermission),
            Some(tool) if !tool.is_empty() => Ok(Self::Permission(tool.into())),
            _ => {
                let others = [
                    "permission.edit",
                    "permission.read",
                    "permission.bash",
                    "tool",
                ];
                let known = fixed.map(|point| point.fixed_name()).chain(others);
                Err(UnknownHook::among(name, known))
            }
        }
    }
}
