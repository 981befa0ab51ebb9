//! Guards such as `permission.Bash`, which are named for a tool that no call will ever name.

use hookhost_bus::HookPoint;
use serde_json::Value;

use crate::PluginReport;

/// Each of OpenCode's own tools and permissions, with what other agents call it. Their calls reach
/// plugins under OpenCode's name.
const BUILT_IN: [(&str, &str); 21] = [
    ("apply_patch", ""),
    ("ask", ""),
    (
        "bash",
        "shell powershell monitor shell_command exec_command local_shell run_shell_command \
         run_in_terminal",
    ),
    ("codesearch", ""),
    ("doom_loop", ""),
    (
        "edit",
        "NotebookEdit StrReplace replace replace_string_in_file insert_edit_into_file editFiles",
    ),
    ("external_directory", ""),
    ("glob", "file_search"),
    ("grep", "rg grep_search search_file_content"),
    ("list", "LS list_directory list_dir"),
    ("lsp", ""),
    ("multiedit", "multi_replace_string_in_file"),
    ("patch", ""),
    ("question", "AskUserQuestion ask_user request_user_input"),
    (
        "read",
        "NotebookRead read_file read_many_files view view_image display_image zoom_image",
    ),
    ("skill", "activate_skill"),
    (
        "task",
        "Agent subagent spawn_agent invoke_agent runSubagent",
    ),
    ("todowrite", "write_todos update_todo manage_todo_list"),
    ("webfetch", "Fetch fetch_webpage"),
    ("websearch", "google_web_search"),
    ("write", "write_file create create_file"),
];

/// Adds a warning for each such guard. `config` names the MCP servers.
pub(crate) fn warn_of_misnamed_guards(reports: &mut [PluginReport], config: &Value) {
    let custom = Vec::from_iter(reports.iter().flat_map(|report| report.tools.clone()));
    for report in reports {
        for guard in &report.guards {
            if let HookPoint::Permission(name) = guard
                && !is_real(name, &custom, config)
                && let Some(meant) = meant_by(name, &custom)
            {
                let warning = format!(
                    "`{guard}` never runs, since no tool reaches plugins under that name; \
                     use `permission.{meant}`"
                );
                if !report.warnings.contains(&warning) {
                    report.warnings.push(warning);
                }
            }
        }
    }
}

/// Whether a call can name this tool: it is the agent's own, among `custom`, or an MCP server's.
pub(crate) fn is_real(name: &str, custom: &[String], config: &Value) -> bool {
    let mut servers = config["mcp"]
        .as_object()
        .into_iter()
        .flat_map(|it| it.keys());
    BUILT_IN.iter().any(|(own, _)| *own == name)
        || custom.iter().any(|tool| tool == name)
        || (!name.contains('*') && servers.any(|server| name.starts_with(&format!("{server}_"))))
}

/// `None` for a name that may be an MCP tool's, or one that an agent passes on as it is.
fn meant_by(name: &str, custom: &[String]) -> Option<String> {
    if name.contains('*') {
        return Some("*".to_owned());
    }
    if let Some(mcp) = name.strip_prefix("mcp__") {
        return Some(mcp.replacen("__", "_", 1));
    }
    let letters = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let is_alike = |other: &str| letters(other) == letters(name);
    let built_in = BUILT_IN
        .iter()
        .find(|(own, others)| is_alike(own) || others.split_whitespace().any(is_alike));
    let custom = custom.iter().find(|tool| tool.eq_ignore_ascii_case(name));
    custom
        .cloned()
        .or(built_in.map(|(own, _)| (*own).to_owned()))
}
