//! Each agent's tools under the names that OpenCode, and so every plugin, uses.

use hookhost::Object;
use serde_json::Value;

use super::Agent;

/// Pairs of an agent's name for an argument and OpenCode's.
pub(super) type Renames = &'static [(&'static str, &'static str)];

const FILE: Renames = &[("file_path", "filePath")];
const EDIT: Renames = &[
    ("file_path", "filePath"),
    ("old_string", "oldString"),
    ("new_string", "newString"),
    ("replace_all", "replaceAll"),
];
const NOTEBOOK: Renames = &[("notebook_path", "filePath"), ("new_source", "newString")];
const REPLACE: Renames = &[EDIT[0], EDIT[1], EDIT[2], ("allow_multiple", "replaceAll")];
const SEARCH: Renames = &[("dir_path", "path"), ("include_pattern", "include")];

/// OpenCode's name for a tool, and the arguments that it names differently.
pub(super) fn lookup(agent: Agent, tool: &str, input: &Value) -> (String, Renames) {
    use Agent::{ClaudeCode, Codex, Gemini};
    let (name, renames): (&str, Renames) = match (agent, tool) {
        (ClaudeCode | Codex, "Bash" | "PowerShell") => ("bash", &[]),
        // Without a command, it listens to a socket.
        (ClaudeCode, "Monitor") if input.get("command").is_some() => ("bash", &[]),
        (ClaudeCode, "Read") => ("read", FILE),
        (ClaudeCode, "NotebookRead") => ("read", NOTEBOOK),
        (ClaudeCode, "Write") => ("write", FILE),
        (ClaudeCode, "Edit") => ("edit", EDIT),
        (ClaudeCode, "MultiEdit") => ("multiedit", EDIT),
        (ClaudeCode, "NotebookEdit") => ("edit", NOTEBOOK),
        (ClaudeCode, "Glob") => ("glob", &[]),
        (ClaudeCode, "Grep") => ("grep", &[("glob", "include")]),
        (ClaudeCode, "LS") => ("list", &[]),
        (ClaudeCode, "WebFetch") => ("webfetch", &[]),
        (ClaudeCode, "WebSearch") => ("websearch", &[]),
        (ClaudeCode, "Agent" | "Task") => ("task", &[]),
        (ClaudeCode, "Skill") => ("skill", &[("skill", "name")]),
        (ClaudeCode, "TodoWrite") => ("todowrite", &[]),
        (ClaudeCode, "AskUserQuestion") => ("question", &[]),

        (Codex, "apply_patch") => ("apply_patch", &[("command", "patchText")]),
        (Codex, "view_image") => ("read", &[("path", "filePath")]),

        (Gemini, "run_shell_command") => ("bash", &[("dir_path", "workdir")]),
        (Gemini, "read_file" | "read_many_files") => ("read", FILE),
        (Gemini, "write_file") => ("write", FILE),
        (Gemini, "replace") => ("edit", REPLACE),
        (Gemini, "glob") => ("glob", SEARCH),
        (Gemini, "grep_search" | "search_file_content") => ("grep", SEARCH),
        (Gemini, "list_directory") => ("list", SEARCH),
        (Gemini, "web_fetch") => ("webfetch", &[]),
        (Gemini, "google_web_search") => ("websearch", &[]),
        (Gemini, "invoke_agent") => ("task", &[("agent_name", "subagent_type")]),
        (Gemini, "activate_skill") => ("skill", &[]),
        (Gemini, "write_todos") => ("todowrite", &[]),

        // OpenCode calls an MCP tool `<server>_<tool>`.
        (Gemini, other) => (other.strip_prefix("mcp_").unwrap_or(other), &[]),
        (_, other) => match other.strip_prefix("mcp__") {
            Some(mcp) => return (mcp.replacen("__", "_", 1), &[]),
            None => (other, &[]),
        },
    };
    (name.to_owned(), renames)
}

/// Exchanges the two names of each argument. An exchange is its own way back, and loses nothing
/// when an input holds both names.
pub(super) fn exchange(args: &Object, renames: Renames) -> Object {
    let entry = |(key, value): (&String, &Value)| {
        let other = renames.iter().find_map(|&(theirs, ours)| {
            (key == theirs)
                .then_some(ours)
                .or((key == ours).then_some(theirs))
        });
        let value = match value {
            Value::Array(edits) if key == "edits" => {
                let edit = |edit: &Value| match edit {
                    Value::Object(edit) => exchange(edit, renames).into(),
                    other => other.clone(),
                };
                Value::Array(edits.iter().map(edit).collect())
            }
            value => value.clone(),
        };
        (other.unwrap_or(key).to_owned(), value)
    };
    args.iter().map(entry).collect()
}
