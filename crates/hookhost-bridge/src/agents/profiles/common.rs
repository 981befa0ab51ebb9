//! The names and replies that several agents took over from Claude Code.

use hookhost::Object;
use serde_json::json;

use crate::agents::result::Outcome;
use crate::agents::tools::Renames;
use crate::agents::{Answer, HookEvent, Moment};

pub(super) const FILE: Renames = &[("file_path", "filePath")];
pub(super) const EDIT: Renames = &[
    ("file_path", "filePath"),
    ("old_string", "oldString"),
    ("new_string", "newString"),
    ("replace_all", "replaceAll"),
];
pub(super) const NOTEBOOK: Renames = &[("notebook_path", "filePath"), ("new_source", "newString")];
pub(super) const GREP: Renames = &[("glob", "include")];
pub(super) const SKILL: Renames = &[("skill", "name")];

/// All the moments at which Claude Code takes text for the model.
pub(super) const EVERY_STEP: &[Moment] = &[
    Moment::SessionStart,
    Moment::SubagentStart,
    Moment::Prompt,
    Moment::ToolCall,
    Moment::ToolResult,
    Moment::ToolFailure,
];

/// Reads `mcp__<server>__<tool>`.
pub(super) fn mcp_name(name: &str) -> Option<String> {
    Some(name.strip_prefix("mcp__")?.replacen("__", "_", 1))
}

pub(super) fn deny(event: HookEvent, reason: &str) -> Answer {
    match event.moment {
        Moment::ToolCall => decide(event, "deny", reason),
        Moment::Permission => {
            let decision = json!({ "behavior": "deny", "message": reason });
            Answer::specific(event, "decision", decision)
        }
        _ => Answer::of("decision", "block").with("reason", reason),
    }
}

pub(super) fn decide(event: HookEvent, decision: &str, reason: &str) -> Answer {
    Answer::specific(event, "permissionDecision", decision).and(Answer::specific(
        event,
        "permissionDecisionReason",
        reason,
    ))
}

pub(super) fn grant(event: HookEvent) -> Option<Answer> {
    let allow = || Answer::specific(event, "decision", json!({ "behavior": "allow" }));
    (event.moment == Moment::Permission).then(allow)
}

pub(super) fn context(event: HookEvent, text: &str) -> Option<Answer> {
    let takes_it = event.moment == Moment::SlashCommand || EVERY_STEP.contains(&event.moment);
    takes_it.then(|| Answer::specific(event, "additionalContext", text))
}

pub(super) fn go_on(_: HookEvent, text: &str) -> Answer {
    Answer::of("decision", "block").with("reason", text)
}

pub(super) fn halt(reason: &str) -> Answer {
    Answer::of("continue", false).with("stopReason", reason)
}

/// Where the reason for a denial stands in for the result.
pub(super) fn replace_by_denying(outcome: &Outcome<'_>, text: &str) -> Option<Answer> {
    (outcome.event.moment == Moment::ToolResult).then(|| outcome.event.deny(never_blank(text)))
}

/// Agents ignore an empty replacement.
pub(super) fn never_blank(text: &str) -> &str {
    if text.trim().is_empty() {
        "(no output)"
    } else {
        text
    }
}

pub(super) fn one_line(_: HookEvent, output: Object) -> Vec<Object> {
    vec![output]
}
