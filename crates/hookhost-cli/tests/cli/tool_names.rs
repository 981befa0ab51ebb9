//! The manual's table of tools, the agents' profiles and the warning about misnamed guards agree.

use std::fs;

use serde_json::json;

use crate::hook::Hosted;
use crate::project::workspace;
use crate::senders::call;

/// Each agent's title, its name for one of OpenCode's tools, and the names that the tool may get.
fn documented() -> Vec<(String, String, Vec<String>)> {
    let manual = fs::read_to_string(workspace("docs/agents.md")).unwrap();
    let names = |cell: &str| {
        let quoted = cell.split('`').skip(1).step_by(2);
        Vec::from_iter(quoted.filter(|it| !it.contains('<')).map(str::to_owned))
    };
    let table = (manual.lines()).skip_while(|line| !line.starts_with("| Agent | `bash`"));
    let mut rows = (table.take_while(|line| !line.is_empty()))
        .map(|line| Vec::from_iter(line.split('|').skip(1)));
    let head = rows.next().unwrap();
    let mut found = Vec::new();
    for row in rows {
        for (ours, theirs) in head.iter().zip(&row) {
            let tool = |name| (row[0].trim().to_owned(), name, names(ours));
            found.extend(names(theirs).into_iter().map(tool));
        }
    }
    assert!(found.len() > 50, "{found:?}");
    found
}

#[test]
fn each_documented_tool_reaches_plugins_under_the_name_that_a_misnamed_guard_is_told() {
    let project = Hosted::guarded(
        r#"export default () => ({ "tool.execute.before"({ tool }) { throw new Error(`<${tool}>`) } })"#,
    );
    for (title, theirs, ours) in documented() {
        let (agent, event) = match &*title {
            "Claude Code" => ("claude-code", "PreToolUse"),
            "Codex" => ("codex", "PreToolUse"),
            "Gemini CLI" => ("gemini", "BeforeTool"),
            "Copilot CLI" => ("copilot", "PreToolUse"),
            "Qwen Code" => ("qwen", "PreToolUse"),
            "Cursor" => ("cursor", "preToolUse"),
            "VS Code" => ("vscode", "PreToolUse"),
            other => panic!("{other} needs a line here"),
        };
        let message = call(event, &theirs, json!({ "command": "ls" }));
        let answer = project.reply(agent, &message).to_string();
        let is_heard = |name: &String| answer.contains(&format!("<{name}>"));
        assert!(ours.iter().any(is_heard), "{title}'s {theirs}: {answer}");
    }

    let mut misnamed = documented();
    misnamed.retain(|(_, theirs, ours)| !ours.contains(theirs));
    let guards = misnamed.iter().map(|(_, name, _)| format!("{name}() {{}}"));
    let guards = Vec::from_iter(guards).join(",");
    project.plugin(
        "misnamed",
        &format!("export default () => ({{ permission: {{ {guards} }} }})"),
    );
    let run = project.run(&["check", "--json"]);
    for (_, theirs, ours) in misnamed {
        let warning = format!("`permission.{theirs}` never runs");
        let (_, rest) = run.stdout.split_once(&warning).expect(&warning);
        let meant = rest.split('`').nth(1).unwrap();
        let is_meant = |name: &String| meant == format!("permission.{name}");
        assert!(ours.iter().any(is_meant), "{theirs}: {meant}");
    }
}
