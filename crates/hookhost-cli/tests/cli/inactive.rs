//! What an agent cannot carry, as `check`, `setup` and the manual tell it.

use hookhost_bridge::{Ability, Agent};
use serde_json::json;

use crate::project::{GUARD, Project, workspace};

const TUNER: &str = r#"export default () => ({
  "chat.params": async () => {}, "permission.ask": async () => {}, event: async () => {},
  lsp: { onDiagnostics() {} },
})"#;

#[test]
fn check_and_setup_name_the_inactive_hooks() {
    let project = Project::new();
    project.plugin("guard", GUARD).plugin("tuner", TUNER);
    for (agent, inactive) in [
        ("claude-code", &["chat.params", "lsp.onDiagnostics"][..]),
        (
            "gemini",
            &["chat.params", "permission.ask", "lsp.onDiagnostics"],
        ),
        ("opencode", &["permission.ask", "lsp.onDiagnostics"]),
    ] {
        let report = project
            .run(&["check", "--agent", agent, "--json"])
            .exits(0)
            .json();
        let (guard, tuner) = (&report["plugins"][0], &report["plugins"][1]);
        assert_eq!(guard["inactive"], json!([]));
        assert_eq!(tuner["inactive"], json!(inactive), "{agent}");
        let reason = tuner["inactiveReasons"][inactive[0]].as_str().unwrap();
        let run = project.run(&["check", "--agent", agent]).exits(0);
        run.prints(&format!("inactive {}: {reason}", inactive[0]));
        let run = project.run(&["setup", agent]).exits(0);
        run.prints(&format!("inactive in tuner ({}).", inactive.join(", ")));
    }
    assert!(
        !project
            .run(&["check", "--json"])
            .stdout
            .contains("inactive")
    );
}

fn table() -> String {
    let cell = |reason: Option<&str>, otherwise| reason.map_or("yes", |_| otherwise);
    let row = |title: &str, cell: &dyn Fn(Agent) -> &'static str| {
        let cells = Vec::from_iter(Agent::ALL.iter().map(|agent| cell(*agent)));
        format!("| {title} | {} |\n", cells.join(" | "))
    };
    let able = |title, ability, or| row(title, &|it| cell(it.why_unable(ability), or));
    let heard = |title, hook| row(title, &|it| cell(it.why_inactive(hook), "no"));
    [
        row("A plugin can", &Agent::title),
        row("---", &|_| "---"),
        heard("Deny a tool call", "tool.execute.before"),
        able("Ask the user about a call", Ability::Ask, "denied instead"),
        able("Rewrite its arguments", Ability::Rewrite, "denied instead"),
        able("Replace or withhold a result", Ability::Replace, "no"),
        able("… of a failed command", Ability::ReplaceFailure, "no"),
        able("… of an MCP tool", Ability::ReplaceMcp, "no"),
        able("… without failing the call", Ability::ReplaceCleanly, "no"),
        heard("Deny a prompt", "chat.message"),
        able("Add to a prompt", Ability::AddToPrompt, "no"),
        heard("Deny a slash command", "command.execute.before"),
        heard("Deny a permission request", "permission.ask"),
        able(
            "Have `setup` offer its [custom tools](custom-tools.md)",
            Ability::CustomTools,
            "no",
        ),
        able(
            "Add [text for the model](sessions.md#text-for-the-model)",
            Ability::Context,
            "no",
        ),
        able("… again after compaction", Ability::Compaction, "no"),
        able(
            "Send the agent [back to work](sessions.md#back-to-work)",
            Ability::Continuation,
            "no",
        ),
        able(
            "End the turn with `session.abort`",
            Ability::Abort,
            "calls are denied",
        ),
        able(
            "Set [variables](sessions.md#variables), within limits",
            Ability::Variables,
            "no",
        ),
        able("Hear the reply", Ability::Reply, "no"),
        able("Hear todos", Ability::Todos, "no"),
        able("Hear subagents as child sessions", Ability::Subagents, "no"),
        able("Hear `permission.asked`", Ability::PermissionEvent, "no"),
        heard("Hear a session error", "session.onError"),
        able("Hear `session.deleted`", Ability::SessionEnd, "no"),
        heard("Change the model's parameters", "chat.params"),
    ]
    .concat()
}

#[test]
fn the_table_of_agents_follows_the_profiles() {
    let file = workspace("docs/agents.md");
    let page = std::fs::read_to_string(&file).unwrap();
    let start = page.find("| A plugin can |").unwrap();
    let end = start + page[start..].find("\n\n").unwrap() + 1;
    let renewed = [&page[..start], &table(), &page[end..]].concat();
    if std::env::var_os("RENEW_DOCS").is_some() {
        return std::fs::write(file, renewed).unwrap();
    }
    assert!(
        page == renewed,
        "the table in docs/agents.md is stale; renew it with \
         `RENEW_DOCS=1 cargo test --workspace --test cli table_of_agents`"
    );
}
