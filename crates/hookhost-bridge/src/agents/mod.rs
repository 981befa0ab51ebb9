//! The command hooks of Claude Code, Codex and Gemini CLI.

mod answer;
mod call;
mod gemini;
mod message;
mod patch;
mod respond;
mod result;
mod tools;

use std::fmt;

pub use self::answer::Answer;
pub use self::message::{Message, MessageError};

/// An agent that runs a command at each step, with a message on stdin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Agent {
    /// Claude Code.
    ClaudeCode,
    /// Codex.
    Codex,
    /// Gemini CLI.
    Gemini,
}

/// One of an agent's hook events that plugins can hear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookEvent {
    agent: Agent,
    name: &'static str,
    moment: Moment,
}

/// What an event means, whatever an agent calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Moment {
    SessionStart,
    Prompt,
    ToolCall,
    Permission,
    ToolResult,
    ToolFailure,
    Stop,
    TurnFailure,
}

impl Agent {
    /// Every agent.
    pub const ALL: &[Self] = &[Self::ClaudeCode, Self::Codex, Self::Gemini];

    /// `claude-code`, `codex` or `gemini`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// The events to register a hook for.
    pub fn events(self) -> impl Iterator<Item = HookEvent> {
        const CODEX: &[(&str, Moment)] = &[
            ("SessionStart", Moment::SessionStart),
            ("UserPromptSubmit", Moment::Prompt),
            ("PreToolUse", Moment::ToolCall),
            ("PermissionRequest", Moment::Permission),
            ("PostToolUse", Moment::ToolResult),
            ("Stop", Moment::Stop),
        ];
        const FAILURES: &[(&str, Moment)] = &[
            ("PostToolUseFailure", Moment::ToolFailure),
            ("StopFailure", Moment::TurnFailure),
        ];
        const GEMINI: &[(&str, Moment)] = &[
            ("SessionStart", Moment::SessionStart),
            ("BeforeAgent", Moment::Prompt),
            ("BeforeTool", Moment::ToolCall),
            ("AfterTool", Moment::ToolResult),
            ("AfterAgent", Moment::Stop),
        ];
        let tables: &[&[_]] = match self {
            Self::ClaudeCode => &[CODEX, FAILURES],
            Self::Codex => &[CODEX],
            Self::Gemini => &[GEMINI],
        };
        let rows = tables.iter().copied().flatten();
        rows.map(move |&(name, moment)| HookEvent {
            agent: self,
            name,
            moment,
        })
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

    /// Whether the agent waits here for leave to go on: with a prompt, a tool call or a permission.
    pub const fn is_guarded(self) -> bool {
        matches!(
            self.moment,
            Moment::Prompt | Moment::ToolCall | Moment::Permission
        )
    }
}
