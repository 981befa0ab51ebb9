//! One file for each agent. To add one, write its file and name it here.

mod claude_code;
mod codex;
mod common;
mod copilot;
mod cursor;
mod gemini;
mod qwen;
pub(super) mod stranger;
mod vscode;

use super::profile::Profile;

macro_rules! agents {
    ($($(#[$doc:meta])* $agent:ident => $file:ident,)*) => {
        /// An agent that runs a command at each step, with a message on stdin.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Agent {
            $($(#[$doc])* $agent,)*
        }

        impl Agent {
            /// Every agent.
            pub const ALL: &[Self] = &[$(Self::$agent),*];

            pub(super) const fn profile(self) -> &'static Profile {
                match self {
                    $(Self::$agent => &$file::PROFILE,)*
                }
            }
        }
    };
}

// Of two that a message fits equally well, the earlier is taken for its sender.
agents! {
    /// Claude Code.
    ClaudeCode => claude_code,
    /// Codex.
    Codex => codex,
    /// Gemini CLI.
    Gemini => gemini,
    /// GitHub Copilot CLI.
    Copilot => copilot,
    /// Cursor.
    Cursor => cursor,
    /// VS Code, which runs the hooks of Copilot CLI and of Claude Code.
    VsCode => vscode,
    /// Qwen Code.
    Qwen => qwen,
}
