//! Whatever reads a file, opens a URL or runs a command reaches the guard of that.

use serde_json::{Value, json};

use crate::hook::{Hosted, bash, denial};
use crate::senders::{call, with};

const GUARD: &str = r#"export default ({ directory }) => ({
  permission: {
    read: (path) => (path.endsWith(".env") ? "deny" : undefined),
    webfetch: (url) => (url.includes("bad.test") ? "deny" : undefined),
    "my-db_drop-table": () => "deny",
    task: () => "deny",
  },
  "tool.execute.before": async ({ tool }, { args }) => {
    if (tool === "bash" && args.command === "where") throw new Error(`in ${args.workdir ?? directory}.`)
    if (tool === "read") args.limit = 100
    if (tool === "bash" && args.command === "move") args.workdir = "/"
  },
})"#;

fn is_denied(project: &Hosted, message: &Value) -> bool {
    let answer = project.reply("claude-code", message).to_string();
    answer.contains(r#""deny""#)
}

#[test]
fn a_search_is_denied_if_it_would_show_a_denied_file() {
    let project = Hosted::guarded(GUARD);
    project
        .write(".gitignore", "ignored.env\n")
        .write("ignored.env", "HIDDEN=1\n")
        .write("app/prod.env", "A=1\r\nTOKEN=abc\r\n")
        .write("app/main.rs", "TOKEN plain\n")
        .write("docs/a.md", "TOKEN\n");
    let app = project.dir.join("app");
    #[rustfmt::skip]
    let cases = [
        (true, json!({ "pattern": "x", "path": "absent.env" })),
        (true, json!({ "pattern": "x", "glob": "*.env" })),
        (true, json!({ "pattern": "token" })),
        (true, json!({ "pattern": "^TOKEN=\\w+$", "path": "app" })),
        (true, json!({ "pattern": "(?<=T)OKEN", "path": app })),
        (true, json!({ "pattern": "TOKEN", "glob": "*.md,prod.*" })),
        (true, json!({ "pattern": "TOKEN", "path": "app", "glob": "app/p*" })),
        (true, json!({ "pattern": "TOKEN", "paths": ["docs", "app"] })),
        (true, json!({ "pattern": "HIDDEN", "glob": "ign*" })),
        (true, json!({ "pattern": "HIDDEN", "no_ignore": true })),
        (true, json!({ "pattern": "A=1", "isRegexp": false })),
        (false, json!({ "pattern": "main(", "isRegexp": false })),
        (false, json!({ "pattern": "T.KEN", "fixed_strings": true })),
        (false, json!({ "pattern": "token", "case_sensitive": true })),
        (true, json!({ "pattern": "TOKEN", "glob": "!*.md" })),
        (false, json!({ "pattern": "TOKEN", "glob": "!*.env" })),
        (false, json!({ "pattern": "HIDDEN" })),
        (false, json!({ "pattern": "plain" })),
        (false, json!({ "pattern": "TOKEN", "path": "docs" })),
        (false, json!({ "pattern": "TOKEN", "glob": "*.{rs,md}" })),
        (false, json!({ "pattern": "TOKEN", "type": "rust" })),
    ];
    for (expected, input) in cases {
        assert_eq!(
            is_denied(&project, &call("PreToolUse", "Grep", input.clone())),
            expected,
            "{input}"
        );
    }
    let from = |cwd| {
        with(
            call("PreToolUse", "Grep", json!({ "pattern": "TOKEN" })),
            json!({ "cwd": cwd }),
        )
    };
    assert!(is_denied(&project, &from("app")) && !is_denied(&project, &from("docs")));
    assert!(is_denied(
        &project,
        &call(
            "BeforeTool",
            "grep_search",
            json!({ "pattern": "abc", "dir_path": "app" })
        )
    ));
    assert!(is_denied(
        &project,
        &call("PreToolUse", "grep_search", json!({ "query": "abc" }))
    ));

    let reason = project.reply("claude-code", &from("app"));
    assert!(denial(&reason).unwrap().contains("app/prod.env"));

    let inside_opencode = json!({ "hook": "tool.execute.before", "input": { "tool": "grep" }, "output": { "args": { "pattern": "abc" } } });
    assert_eq!(project.replay(&[inside_opencode])[0]["decision"], "deny");
}

#[test]
fn uploads_and_addresses_reach_their_guards() {
    let project = Hosted::guarded(GUARD);
    for (tool, input) in [
        ("Artifact", json!({ "file_path": "a.env" })),
        (
            "Artifact",
            json!({ "action": "upload_asset", "file_paths": ["a.png", "a.env"] }),
        ),
        (
            "Projects",
            json!({ "method": "project_write", "local_path": "a.env" }),
        ),
        ("Workflow", json!({ "scriptPath": "a.env" })),
        ("DesignSync", json!({ "files": [{ "localPath": "a.env" }] })),
        ("SendUserFile", json!({ "files": ["a.env"] })),
        (
            "ReadMcpResourceTool",
            json!({ "server": "s", "uri": "file:///a.env" }),
        ),
        ("Monitor", json!({ "ws": { "url": "wss://bad.test/" } })),
        (
            "fetch_webpage",
            json!({ "urls": ["https://ok.test/", "https://bad.test/"] }),
        ),
        (
            "mcp__browser__navigate",
            json!({ "url": "https://bad.test/" }),
        ),
        ("open_simple_browser", json!({ "url": "https://bad.test/" })),
    ] {
        let message = call("PreToolUse", tool, input);
        assert!(is_denied(&project, &message), "{message}");
        let harmless = message
            .to_string()
            .replace(".env", ".txt")
            .replace("bad.", "ok.");
        assert_eq!(
            project.reply("claude-code", &harmless.parse().unwrap()),
            json!({}),
            "{harmless}"
        );
    }
}

#[test]
fn a_named_guard_fires_however_the_agent_spells_the_name() {
    let project = Hosted::guarded(GUARD);
    for event in ["PreToolUse", "PermissionRequest"] {
        for tool in [
            "mcp__my-db__drop-table",
            "mcp__my_db__drop_table",
            "my-db-drop-table",
            "spawn_agent",
        ] {
            assert!(
                is_denied(&project, &call(event, tool, json!({}))),
                "{event} {tool}"
            );
        }
        assert!(!is_denied(
            &project,
            &call(event, "mcp__my_db__list_tables", json!({}))
        ));
    }
}

#[test]
fn a_guard_is_told_where_a_command_runs() {
    let project = Hosted::guarded(GUARD);
    let vendor = project.dir.join("vendor");
    let shell = |input| {
        with(
            call("BeforeTool", "run_shell_command", input),
            json!({ "cwd": vendor }),
        )
    };
    for (message, folder) in [
        (
            with(bash("where"), json!({ "cwd": project.dir })),
            project.dir.clone(),
        ),
        (
            with(bash("where"), json!({ "cwd": vendor })),
            vendor.clone(),
        ),
        (
            call(
                "PreToolUse",
                "Bash",
                json!({ "command": "where", "workdir": "/decoy" }),
            ),
            project.dir.clone(),
        ),
        (
            shell(json!({ "command": "where", "dir_path": "lib" })),
            vendor.join("lib"),
        ),
    ] {
        let answer = project.reply("codex", &message).to_string();
        assert!(
            answer.contains(&format!("in {}.", folder.display())),
            "{answer}"
        );
    }
    let moved = project.reply("gemini", &shell(json!({ "command": "move" })));
    assert_eq!(
        moved["hookSpecificOutput"]["tool_input"],
        json!({ "command": "move", "dir_path": "/" })
    );
    assert!(
        denial(&project.reply("codex", &bash("move")))
            .unwrap()
            .contains("another folder")
    );
}
