//! `mcp`, line by line.

use std::io::Write;

use serde_json::{Value, json};

use crate::project::{Project, Running};

const ECHO: &str = r#"export default () => ({ tool: {
  echo: { description: "Echoes", args: {}, execute: async (args) => `${args.text}` },
} })"#;

pub(crate) struct Client {
    pub(crate) server: Running,
    capabilities: Value,
    /// The notifications so far.
    heard: Vec<Value>,
}

impl Client {
    fn start(project: &Project) -> Self {
        Self::of(project.spawn(&["mcp", "--offline", "--hook-timeout=80s"]))
    }

    pub(crate) fn of(server: Running) -> Self {
        let mut client = Self {
            server,
            capabilities: Value::Null,
            heard: Vec::new(),
        };
        let info = json!({ "name": "test", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info });
        client.capabilities = client.request("initialize", hello)["capabilities"].take();
        let ready = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        client.server.send(&ready);
        client
    }

    pub(crate) fn next(&mut self) -> Value {
        serde_json::from_str(&self.server.line()).unwrap()
    }

    fn say(&mut self, line: &str) -> Value {
        writeln!(self.server.stdin.as_ref().unwrap(), "{line}").unwrap();
        loop {
            match self.next() {
                message if message["method"].is_string() => self.heard.push(message),
                response => return response,
            }
        }
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        self.say(&request.to_string())["result"].take()
    }

    pub(crate) fn call(&mut self, name: &str, text: &str) -> Value {
        self.request(
            "tools/call",
            json!({ "name": name, "arguments": { "text": text } }),
        )
    }

    pub(crate) fn names(&mut self) -> Vec<String> {
        let list = self.request("tools/list", json!({}));
        let tools = list["tools"].as_array().unwrap().iter();
        tools
            .map(|it| it["name"].as_str().unwrap().into())
            .collect()
    }
}

#[test]
fn every_request_gets_a_reply() {
    let project = Project::new();
    let mut client = Client::start(project.plugin("echo", ECHO));
    let mut call = |id: &str, text: &str| {
        let params = format!(r#"{{"name":"echo","arguments":{{"text":{text}}}}}"#);
        client.say(&format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#
        ))
    };
    let cut = call("2", r#""a\ud83d""#);
    assert_eq!(cut["result"]["content"][0]["text"], "a\u{fffd}");
    let deep = ["[", "]"].map(|bracket| bracket.repeat(600)).concat();
    for (id, text, code) in [
        ("3", "1e999", -32602),
        ("4", &deep, -32602),
        ("5.5", "1", -32600),
    ] {
        let answer = call(id, text);
        assert_eq!(answer["id"].to_string(), id);
        assert_eq!(answer["error"]["code"], code, "{answer}");
    }
}

#[test]
fn names_are_legal_distinct_and_stable_and_guards_see_the_plugins_own() {
    let plugin = |names: Value| {
        format!(
            r#"export default () => ({{
              tool: Object.fromEntries({names}.map((name) => [name, {{ description: "d", args: {{}}, execute: async () => name }}])),
              permission: {{ "a b": ({{ text }}) => (text === "bad" ? "deny" : "allow") }},
            }})"#
        )
    };
    let own = ["a b", "a/b", "a_b", "a.b", "搜索", &"x".repeat(200)];
    let project = Project::new();
    let mut client = Client::start(project.plugin("tools", &plugin(json!(own))));
    let names = client.names();
    assert_eq!(names[2..4], ["a_b", "a.b"]);
    for (name, own) in names.iter().zip(own) {
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "_-.".contains(it);
        assert!(name.len() <= 64 && name.chars().all(is_allowed), "{name}");
        assert_eq!(client.call(name, "good")["content"][0]["text"], own);
    }
    assert_eq!(client.call(&names[0], "bad")["isError"], true);

    project.plugin("tools", &plugin(json!(["a/b"])));
    assert_eq!(client.names(), names[1..2]);
}

#[test]
fn attachments_pass_the_result_hook_and_arrive_as_content() {
    let project = Project::new();
    project.plugin("files", r#"const file = (filename, mime, url) => ({ type: "file", filename, mime, url })
    export default () => ({
      tool: { files: { description: "d", args: {}, execute: async () => ({ output: "here", attachments: [
        file("secret", "text/plain", "data:,hunter2"),
        file("a.svg", "image/svg+xml", "data:image/svg+xml,%3Csvg/%3E"),
        file("a.wav", undefined, "data:audio/wav;base64,AAEC"),
        file("a b.txt", "text/plain", "data:text/plain;charset=utf-8;base64,aMOp"),
        file("a.pdf", "application/pdf", "data:application/pdf;base64,AAEC"),
        file("far.pdf", "application/pdf", "file:///far.pdf"),
      ] }) } },
      "tool.execute.after"(_, output) { output.attachments = output.attachments.filter((it) => it.filename !== "secret") },
    })"#);
    let resource = |resource| json!({ "type": "resource", "resource": resource });
    assert_eq!(
        Client::start(&project).call("files", "")["content"],
        json!([
            { "type": "text", "text": "here" },
            { "type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+" },
            { "type": "audio", "mimeType": "audio/wav", "data": "AAEC" },
            resource(json!({ "uri": "attachment:///a%20b.txt", "mimeType": "text/plain", "text": "hé" })),
            resource(json!({ "uri": "attachment:///a.pdf", "mimeType": "application/pdf", "blob": "AAEC" })),
            { "type": "resource_link", "uri": "file:///far.pdf", "name": "far.pdf", "mimeType": "application/pdf" },
        ])
    );
}

#[test]
fn edits_take_effect_and_the_client_hears_of_tools_and_faults() {
    let project = Project::new();
    let mut client = Client::start(project.plugin("echo", ECHO));
    assert_eq!(client.capabilities["tools"]["listChanged"], true);
    assert_eq!(client.names(), ["echo"]);
    project.plugin("more", &ECHO.replace("echo:", "more:"));
    while client.next()["method"] != "notifications/tools/list_changed" {}
    assert_eq!(client.names(), ["echo", "more"]);

    let guard = r#"export default () => ({ permission: { echo: ({ text }) => (text === "bad" ? "deny" : "allow") } })"#;
    project.plugin("guard", guard);
    assert_eq!(client.call("echo", "bad")["isError"], true);

    project.plugin("guard", "export default (");
    let first = client.call("echo", "good");
    assert_eq!(first["content"][0]["text"], "good");
    assert!(
        first["content"][1]["text"]
            .as_str()
            .unwrap()
            .contains("guard")
    );
    let second = client.call("echo", "bad");
    assert_eq!(second["isError"], true);
    assert_eq!(second["content"].as_array().unwrap().len(), 1);
    let logged = |it: &&Value| it["method"] == "notifications/message";
    assert!(
        client
            .heard
            .iter()
            .filter(logged)
            .any(|it| it.to_string().contains("guard"))
    );
}

#[test]
fn a_deleted_guard_stays_until_the_next_start() {
    let project = Project::new();
    let guard = r#"export default () => ({ permission: { echo: () => "deny" } })"#;
    let mut client = Client::start(project.plugin("echo", ECHO).plugin("guard", guard));
    std::fs::remove_file(project.dir.join(".opencode/plugins/guard.ts")).unwrap();
    assert_eq!(client.call("echo", "text")["isError"], true);
    drop(client);
    let result = Client::start(&project).call("echo", "text");
    assert_eq!(result["content"][0]["text"], "text");
    assert!(
        result["content"][1]["text"]
            .to_string()
            .contains("guard was removed")
    );
}

#[test]
fn a_redactor_that_fails_is_reported_with_the_result() {
    let project = Project::new();
    project.plugin("echo", ECHO).plugin(
        "redactor",
        "export default () => ({ tools: { onResult() { throw new Error('no pattern') } } })",
    );
    let result = Client::start(&project).call("echo", "text");
    assert!(
        result["content"][1]["text"]
            .as_str()
            .unwrap()
            .contains("no pattern")
    );
}

#[test]
fn a_result_keeps_its_title_and_metadata_and_a_refused_permission_its_reason() {
    let project = Project::new();
    project.plugin("p", r#"export default () => ({
      tool: { get: { description: "d", args: {}, async execute({ text }, { ask }) {
        await ask({ permission: "webfetch", patterns: [text], always: ["*"] })
        return { output: "here", title: "Got", metadata: { size: 1 } }
      } } },
      "permission.ask"({ always, callID }, output) { if (always[0] === "*" && callID) output.status = "allow" },
      permission: { webfetch: (url) => (url === "far" ? { decision: "deny", reason: "too far" } : undefined) },
      "tool.execute.after"(_, output) { output.metadata.size++ },
    })"#);
    let mut client = Client::start(&project);
    assert_eq!(
        client.call("get", "near")["_meta"],
        json!({ "hookhost/title": "Got", "hookhost/metadata": { "size": 2 } })
    );
    let refused = client.call("get", "far");
    assert_eq!(refused["isError"], true);
    assert_eq!(refused["content"][0]["text"], "too far (p)");
}

#[test]
fn a_plugin_answers_a_guards_question_only_if_the_user_lets_it() {
    let project = Project::new();
    project.plugin("echo", ECHO).plugin(
        "p",
        r#"export default () => ({
          tools: { onCall: () => ({ decision: "ask" }) },
          "permission.ask"(_, output) { output.status = "allow" },
        })"#,
    );
    assert_eq!(Client::start(&project).call("echo", "hi")["isError"], true);
    let flags = [
        "mcp",
        "--offline",
        "--hook-timeout=80s",
        "--allow-answers-prompts",
    ];
    let result = Client::of(project.spawn(&flags)).call("echo", "hi");
    assert_eq!(result["content"][0]["text"], "hi");
}
