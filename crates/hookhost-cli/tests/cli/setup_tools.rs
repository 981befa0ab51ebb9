//! `setup` and each agent's list of MCP servers.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::hook::Hosted;
use crate::project::{GUARD, Project};

const TOOLS: &str = r#"require("node:fs").writeFileSync("ran", "")
export default () => ({ tool: { hi: { description: "", args: {}, execute: async () => "hi" } } })"#;
const CODEX: &str = ".codex/config.toml";

fn with_tools() -> Project {
    let project = Project::new();
    project.plugin("greeter", TOOLS);
    project
}

#[test]
fn each_agent_gets_the_server_and_loses_only_that() {
    let own = "{\r\n  \"mcpServers\": {\r\n    \"db\": { \"command\": \"db\" }\r\n  }\r\n}\r\n";
    let own_toml = "# mine\r\nmodel = 'x'\r\n\r\n[mcp_servers.db]\r\ncommand = 'db' # kept\r\n";
    for (agent, in_project, in_home) in [
        ("claude-code", ".mcp.json", ".claude.json"),
        ("codex", CODEX, CODEX),
        ("copilot", ".github/mcp.json", ".copilot/mcp-config.json"),
        ("cursor", ".cursor/mcp.json", ".cursor/mcp.json"),
        ("gemini", ".gemini/settings.json", ".gemini/settings.json"),
        ("qwen", ".qwen/settings.json", ".qwen/settings.json"),
    ] {
        let project = with_tools();
        let own = if agent == "codex" { own_toml } else { own };
        for (file, scope) in [
            (project.dir.join(in_project), "--json"),
            (project.home.join(in_home), "--global"),
        ] {
            project.write(&file, own);
            for flag in ["--hook-timeout=70s", "--hook-timeout=80s"] {
                project.run(&["setup", agent, scope, flag]).exits(0);
                let text = project.read(&file);
                let list = match agent {
                    "codex" => toml::from_str::<Value>(&text).unwrap()["mcp_servers"].take(),
                    _ => serde_json::from_str::<Value>(&text).unwrap()["mcpServers"].take(),
                };
                let args = list["hookhost"]["args"].as_array().unwrap();
                assert_eq!(
                    json!([args[0], args[1], args.last()]),
                    json!(["mcp", agent, flag])
                );
                assert_eq!(list["db"]["command"], "db");
            }
            project.run(&["setup", agent, scope, "--remove"]).exits(0);
            assert_eq!(project.read(&file), own, "{agent}");
        }
    }
}

#[test]
fn a_file_is_made_only_for_tools_and_goes_with_them() {
    let project = Project::new();
    project
        .plugin("guard", GUARD)
        .run(&["setup", "claude-code"])
        .exits(0);
    assert!(!project.has(".mcp.json"));
    let run = project
        .plugin("greeter", TOOLS)
        .run(&["setup", "claude-code"]);
    run.exits(0)
        .prints(".mcp.json offers Claude Code the custom tools");
    project.run(&["setup", "claude-code", "--remove"]).exits(0);
    assert!(!project.has(".mcp.json"));

    project.run(&["setup", "claude-code", "--global"]).exits(0);
    let file = project.home.join(".claude.json").metadata().unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);
}

#[test]
fn plugins_that_wait_for_trust_are_not_run_and_a_later_session_says_what_is_missing() {
    let project = Hosted(with_tools());
    for flag in ["--dry-run", "--global"] {
        let run = project.run(&["setup", "claude-code", flag]).exits(0);
        run.prints("wait for trust");
    }
    assert!(!project.has("ran"));
    project.run(&["trust"]).exits(0);
    let start = |id| project.hook(&json!({ "hook_event_name": "SessionStart", "session_id": id }));
    start("1").prints("is not offered the custom tools of greeter");
    project.run(&["setup", "claude-code", "--global"]).exits(0);
    assert!(!start("2").stdout.contains("not offered"));
}

#[test]
fn what_the_user_added_to_the_entry_stays_until_the_entry_goes() {
    let project = with_tools();
    project
        .write(CODEX, "\u{feff}a = 1")
        .run(&["setup", "codex"])
        .exits(0);
    let added = "enabled_tools = [\n  'hi',\n]\n\n[mcp_servers.hookhost.tools.hi]\napproval_mode = 'approve'\n";
    let rest = "\n# mine\n[tui]\nx = 1\n";
    project.write(CODEX, project.read(CODEX) + added + rest);
    project.run(&["setup", "codex", "--offline"]).exits(0);
    let text = project.read(CODEX);
    assert!(text.contains("--offline") && text.contains(added), "{text}");
    project.run(&["setup", "codex", "--remove"]).exits(0);
    assert_eq!(project.read(CODEX), format!("\u{feff}a = 1\n{rest}"));
}

#[test]
fn a_list_that_cannot_take_the_server_is_left_as_it_is() {
    let project = with_tools();
    for (agent, file, text, said) in [
        (
            "claude-code",
            ".mcp.json",
            r#"{"mcpServers":{"hookhost":{"command":"x"}}}"#,
            "rename it",
        ),
        (
            "claude-code",
            ".mcp.json",
            r#"{"mcpServers":[]}"#,
            "must be an object",
        ),
        ("claude-code", ".mcp.json", "{", "line 1"),
        (
            "codex",
            CODEX,
            "mcp_servers = { db = { command = 'db' } }",
            "[mcp_servers.NAME]",
        ),
    ] {
        let run = project.write(file, text).run(&["setup", agent]);
        run.exits(1)
            .logs("is not offered the custom tools")
            .logs(said);
        assert_eq!(project.read(file), text);
    }
    let by_hand = r#"{"mcpServers":{"hookhost":{"command":"hookhost","args":["mcp"]}}}"#;
    let run = project
        .write(".mcp.json", by_hand)
        .run(&["setup", "claude-code"]);
    run.exits(0).prints("stays as it is");
    project.run(&["setup", "claude-code", "--remove"]).exits(0);
    assert_eq!(project.read(".mcp.json"), by_hand);
}
