//! `serve` and `mcp`, with real clients.

use serde_json::{Value, json};

use crate::project::{GUARD, Project, Run, bash, jsonl, peer, workspace};

fn request(id: u32, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

#[test]
fn the_python_example_runs_as_the_manual_shows() {
    let project = Project::new();
    project.plugin("guard", GUARD).plugin("ask", r#"export default async ({ client }) => {
      console.log(`${(await client.session.list()).data[0].id} in ${typeof (await client.path.get()).data.directory}`)
      return {}
    }"#);
    let example = workspace("examples/serve.py");
    let mut python = project.program("python3");
    python.arg(&example).arg(env!("CARGO_BIN_EXE_hookhost"));
    let run = Run::of(&mut python, "")
        .exits(0)
        .logs("[ask] demo in string");
    assert_eq!(run.stdout, "ls: none\nrm -rf build: deny too dangerous\n");
    assert!(
        project
            .read(workspace("docs/serve.md"))
            .contains(&project.read(example))
    );
}

#[test]
fn a_handler_that_waits_for_the_caller_holds_up_no_other_request() {
    let project = Project::new();
    project.plugin(
        "p",
        r#"export default ({ client }) => ({ shell: { async beforeExecute(command) {
      if (command !== "wait") return
      const { error, response } = await client.session.get({ path: { id: "s1" } })
      return { decision: "deny", reason: `${response.status} ${error.data.message}` }
    } } })"#,
    );
    let mut host = project.spawn(&["serve", "--hook-timeout=80s"]);
    let call = host.ask(&request(1, "dispatch", bash("wait")));
    assert_eq!(
        (&call["method"], &call["params"]["path"]),
        (&json!("client"), &json!("/session/s1"))
    );
    assert_eq!(
        host.ask(&request(2, "dispatch", bash("ls")))["result"]["decision"],
        "none"
    );
    let refusal =
        json!({ "jsonrpc": "2.0", "id": call["id"], "error": { "code": 404, "message": "gone" } });
    assert_eq!(host.ask(&refusal)["result"]["reason"], "404 gone");

    project.plugin("guard", GUARD);
    assert_eq!(
        host.ask(&request(3, "reload", json!({})))["result"]["added"],
        json!(["guard"])
    );
    assert_eq!(host.ask(&request(4, "shutdown", json!({})))["id"], 4);
    host.wait().exits(0);
}

#[test]
fn piped_requests_are_all_answered_and_recorded() {
    let project = Project::new();
    project.plugin("guard", GUARD).plugin(
        "p",
        r#"export default () => ({
      tool: { greet: { description: "Greets", args: {}, execute: async () => "hello" } },
      dispose() { console.log("bye") },
    })"#,
    );
    let requests = [
        request(1, "dispatch", bash("rm -rf x")),
        request(2, "call", json!({ "tool": "greet" })),
    ];
    let lines = project
        .pipe(&["serve", "--record", "s.jsonl"], jsonl(&requests))
        .exits(0)
        .json_lines();
    assert_eq!(lines.len(), 3);
    assert_eq!(
        lines[2]["params"],
        json!({ "level": "info", "plugin": "p", "message": "bye" })
    );
    assert_eq!(project.read("s.jsonl").lines().count(), 2);
    project.run(&["test", "s.jsonl"]).exits(0);
}

#[test]
fn the_official_mcp_client_lists_and_calls_tools_under_guard() {
    let project = Project::new();
    std::os::unix::fs::symlink(peer(""), project.dir.join("node_modules")).unwrap();
    project.plugin("tools", r#"import { tool } from "@opencode-ai/plugin"
    export default () => ({
      tool: {
        greet: tool({
          description: "Greets", args: { name: tool.schema.string() },
          async execute({ name }) { console.log("noise"); if (!name) throw new Error("who?"); return `Hello ${name}` },
        }),
      },
      permission: { greet: ({ name }) => ({ root: "deny", boss: "ask" })[name] },
      tools: {
        onCall(_, params) { if (params.name === "me") params.name = "Ada" },
        onResult: (_, result) => `${result}!`,
      },
    })"#);
    project.write("client.mjs", r#"
      import { Client } from "@modelcontextprotocol/sdk/client/index.js"
      import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js"
      const client = new Client({ name: "test", version: "1" })
      await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp", "--offline"] }))
      const call = (name, args) => client.callTool({ name, arguments: args })
        .then(({ content, isError }) => `${isError ? "error" : "ok"}: ${content[0].text}`, (error) => error.code)
      const results = await Promise.all(["me", "root", "boss", ""].map((name) => call("greet", { name })))
      console.log(JSON.stringify({ ...await client.listTools(), results, unknown: await call("nope") }))
      await client.close()
    "#);
    let mut node = project.program("node");
    let seen = Run::of(
        node.args(["client.mjs", env!("CARGO_BIN_EXE_hookhost")]),
        "",
    )
    .exits(0)
    .json();
    assert_eq!(seen["tools"][0]["name"], "greet");
    assert_eq!(seen["tools"][0]["inputSchema"]["required"], json!(["name"]));
    assert_eq!(seen["unknown"], -32602);
    let starts = [
        "ok: Hello Ada!",
        "error: denied by tools",
        "error: tools wants this confirmed",
        "error: who?",
    ];
    for (index, start) in starts.iter().enumerate() {
        assert!(
            seen["results"][index].as_str().unwrap().starts_with(start),
            "{seen}"
        );
    }
}

#[test]
fn the_nesting_limit_holds_below_and_above_its_default() {
    let project = Project::new();
    project.plugin("guard", GUARD);
    for (limit, levels, answer) in [
        ("512", 500, "too dangerous"),
        ("512", 100_000, "limit of 512 levels"),
        ("16", 20, "limit of 16 levels"),
    ] {
        let mut params = bash("rm -rf \"[");
        params["output"]["args"]["deep"] = "DEEP".into();
        let deep = ["[", "]"].map(|bracket| bracket.repeat(levels)).concat();
        let line = request(7, "dispatch", params).to_string();
        project
            .pipe(
                &["serve", "--max-depth", limit],
                line.replace("\"DEEP\"", &deep),
            )
            .exits(0)
            .prints(r#""id":7"#)
            .prints(answer);
    }
}

#[test]
fn a_nested_name_and_a_stray_cancel_get_plain_answers() {
    let requests = [
        request(1, "dispatch", json!({ "hook": "shell.beforeExecute" })),
        request(2, "cancel", json!({ "request": 9 })),
    ];
    Project::new()
        .pipe(&["serve"], jsonl(&requests))
        .prints("dispatch `tool.execute.before`")
        .prints(r#""result":{"cancelled":false}"#);
}
