//! Custom tools beside an agent's hooks: one instance of each plugin, and one judgement of each call.

use std::process::Command;

use serde_json::{Value, json};

use crate::hook::{HOOK, Hosted};
use crate::mcp::Client;
use crate::project::{Run, Running, eventually};

const MCP: [&str; 3] = ["mcp", "claude-code", "--deadline=80s"];

/// `tally` tells all that the plugin has heard. `wait` runs until it is cancelled or a file appears.
const TALLY: &str = r#"import fs from "node:fs"
const heard = []
export default () => ({
  "tool.execute.before": async ({ tool }, { args }) => { heard.push(tool); if (args.text === "old") args.text = "new" },
  "tool.execute.after": async ({ tool }, output) => { output.output += " checked" },
  permission: { "tal.ly": ({ text }) => ({ no: "deny", maybe: "ask" })[text] },
  tool: {
    "tal.ly": { description: "", args: {}, execute: async ({ text }, { sessionID }) =>
      `${text} ${sessionID} ${process.env.TOKEN} [${heard}]` },
    wait: { description: "", args: {}, execute: (_, { abort }) => new Promise((done) => {
      fs.appendFileSync("started", "x")
      abort.addEventListener("abort", () => fs.writeFileSync("aborted", ""))
      setInterval(() => fs.existsSync("go") && done(`waited in ${process.pid}`), 20)
    }) },
  },
})"#;

fn message(event: &str, session: &str, id: &str, text: &str) -> Value {
    json!({
        "hook_event_name": event, "session_id": session, "tool_use_id": id,
        "tool_name": "mcp__hookhost__tal_ly", "tool_input": { "text": text },
        "tool_response": [{ "type": "text", "text": "done" }],
    })
}

fn announce(hook: &mut Command, session: &str, id: &str, text: &str) -> String {
    let message = message("PreToolUse", session, id, text);
    Run::of(hook, message.to_string()).exits(0).stdout
}

fn tally(client: &mut Client, text: &str) -> String {
    let result = client.call("tal.ly", text);
    result["content"][0]["text"].as_str().unwrap().into()
}

fn start_waiting(project: &Hosted, client: &mut Client) {
    let params = json!({ "name": "wait" });
    let call = json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params });
    client.server.send(&call);
    eventually("the tool to start", || project.has("started"));
}

#[test]
fn a_call_that_hooks_report_runs_in_their_host_and_is_judged_once() {
    let other_flags = ["mcp", "claude-code", "--offline"];
    for server in [&MCP[..], &other_flags, &["mcp"]] {
        let project = Hosted::trusted("tally", TALLY);
        let mut client = Client::of(project.spawn(server));
        assert_eq!(client.names(), ["tal.ly", "wait"]);
        let hook = || {
            let mut hook = project.command(&HOOK);
            hook.env("TOKEN", "t");
            hook
        };
        assert!(announce(&mut hook(), "s", "1", "no").contains("denied by tally"));
        assert!(announce(&mut hook(), "s", "2", "old").contains(r#"{"text":"new"}"#));
        assert_eq!(tally(&mut client, "new"), "new s t [tal.ly,tal.ly] checked");

        let result = |id| {
            Run::of(
                &mut hook(),
                message("PostToolUse", "s", id, "new").to_string(),
            )
        };
        assert!(!result("2").stdout.contains("checked"));
        assert!(result("other").stdout.contains("done checked"));
    }
}

#[test]
fn a_call_that_no_hook_reports_is_judged_as_it_comes() {
    let project = Hosted::trusted("tally", TALLY);
    let mut client = Client::of(project.spawn(&MCP));
    assert_eq!(
        tally(&mut client, "old"),
        "new mcp undefined [tal.ly] checked"
    );
    assert!(tally(&mut client, "no").starts_with("denied by tally"));
    // The hook has more variables, but the plugin has state by now.
    announce(project.command(&HOOK).env("TOKEN", "t"), "s", "1", "a");
    assert!(tally(&mut client, "a").starts_with("a s undefined [tal.ly,tal.ly,tal.ly]"));

    project.run(&["trust", "--revoke"]).exits(0);
    assert!(client.names().is_empty());
}

#[test]
fn the_users_consent_covers_one_call_in_one_turn() {
    let project = Hosted::trusted("tally", TALLY);
    let mut client = Client::of(project.spawn(&MCP));
    let ask = |id| announce(&mut project.command(&HOOK), "s", id, "maybe");
    assert!(ask("1").contains(r#""ask""#));
    assert!(tally(&mut client, "no").starts_with("denied by tally"));
    assert!(tally(&mut client, "maybe").starts_with("maybe s"));
    assert!(tally(&mut client, "maybe").contains("cannot be asked"));
    ask("2");
    project.hook(&json!({ "hook_event_name": "Stop", "session_id": "s" }));
    assert!(tally(&mut client, "maybe").contains("cannot be asked"));
}

#[test]
fn equal_calls_of_two_sessions_keep_their_sessions() {
    let project = Hosted::trusted("tally", TALLY);
    let mut client = Client::of(project.spawn(&MCP));
    announce(&mut project.command(&HOOK), "first", "1", "a");
    announce(&mut project.command(&HOOK), "second", "2", "a");
    let meta = json!({ "claudecode/toolUseId": "1" });
    let call = json!({ "name": "tal.ly", "arguments": { "text": "a" }, "_meta": meta });
    assert!(
        client
            .request("tools/call", call)
            .to_string()
            .contains("a first")
    );
    assert!(tally(&mut client, "a").starts_with("a second"));
}

#[test]
fn the_server_finds_the_project_and_the_host_from_anywhere() {
    let project = Hosted::trusted("tally", TALLY);
    let state = project.home.join("deep/".repeat(30));
    let command = |args: &[&str]| {
        let mut command = project.command(args);
        command.env("XDG_STATE_HOME", &state);
        command.env("CLAUDE_PROJECT_DIR", &project.dir);
        command
    };
    let mut client = Client::of(Running::of(command(&MCP).current_dir(&project.home)));
    announce(&mut command(&HOOK), "s", "1", "a");
    let told = tally(&mut client, "a");
    Run::of(&mut command(&["stop"]), "").exits(0);
    assert_eq!(told, "a s undefined [tal.ly] checked");
}

#[test]
fn tools_outlast_a_restart_of_the_host_and_none_runs_twice() {
    let project = Hosted::trusted("tally", TALLY);
    let mut client = Client::of(project.spawn(&MCP));
    announce(&mut project.command(&HOOK), "s", "1", "a");
    tally(&mut client, "a");
    announce(&mut project.command(&HOOK), "s", "2", "b");
    start_waiting(&project, &mut client);
    project.run(&["stop"]).exits(0);
    assert_eq!(client.next()["result"]["isError"], true);
    assert_eq!(project.read("started"), "x");
    assert!(project.has("aborted"));
    assert_eq!(tally(&mut client, "b"), "b s undefined [tal.ly] checked");
}

#[test]
fn a_cancelled_call_aborts_its_tool() {
    let project = Hosted::trusted("tally", TALLY);
    let mut client = Client::of(project.spawn(&MCP));
    start_waiting(&project, &mut client);
    let (method, params) = ("notifications/cancelled", json!({ "requestId": 7 }));
    (client.server).send(&json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    eventually("the abort", || project.has("aborted"));
}

#[test]
fn a_running_tool_keeps_the_host_and_a_waiting_server_does_not() {
    let project = Hosted::trusted("tally", TALLY);
    let mut client = Client::of(project.spawn(&[&MCP[..], &["--idle-timeout=1500ms"]].concat()));
    start_waiting(&project, &mut client);
    let place = project.home.join(".local/state/hookhost/hosts").read_dir();
    let log = place
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("host.log");
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert!(!project.read(&log).contains("stops"));
    project.write("go", "");
    assert!(client.next().to_string().contains("waited in"));
    eventually("the host to end", || {
        project.read(&log).contains("it is idle")
    });
}

#[test]
fn without_hooks_a_tool_gets_the_session_that_the_agent_names() {
    let project = Hosted::trusted("tally", TALLY);
    let meta = json!({ "threadId": "thread" });
    let call = json!({ "name": "tal.ly", "arguments": { "text": "a" }, "_meta": meta });
    for (agent, told) in [("claude-code", "a started"), ("codex", "a thread")] {
        let mut server = project.command(&["mcp", agent, "--deadline=80s"]);
        let mut client = Client::of(Running::of(server.env("CLAUDE_CODE_SESSION_ID", "started")));
        let result = client.request("tools/call", call.clone()).to_string();
        assert!(result.contains(told), "{result}");
    }
}

#[test]
fn a_plugin_has_set_itself_up_once_before_its_tool_runs() {
    let plugin = r#"let runs = 0
export default () => ({
  config() { runs++ },
  tool: { "tal.ly": { description: "", args: {}, execute: async () => `${runs}` } },
})"#;
    for server in [&MCP[..], &["mcp"]] {
        let project = Hosted::trusted("tally", plugin);
        let mut client = Client::of(project.spawn(server));
        assert_eq!(tally(&mut client, "a"), "1");
        announce(&mut project.command(&HOOK), "s", "1", "b");
        assert_eq!(tally(&mut client, "b"), "1");
    }
}
