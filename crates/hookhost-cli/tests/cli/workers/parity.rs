//! An isolated plugin does all that it does in the host's own engine.

use std::sync::{Arc, Mutex};

use futures::StreamExt;
use hookhost::auth::{Authorization, SignIn};
use hookhost::context::{Client, Reply, Request};
use hookhost::hooks::{Event, Hook, ToolCall};
use hookhost::tools::{PermissionRequest, Supervisor, ToolError, ToolRequest, ToolUpdate};
use hookhost::{Builder, Grants, Host, Payload, async_trait};
use serde_json::{Value, json};

use super::{assert_denied, assert_passes, bash, builder, isolated, report, text_of};
use crate::project::{GUARD, Project};

const FLAT: &str = r#"const heard = []
export default ({ client, $, directory, worktree, project, serverUrl }) => ({
  event: ({ event }) => void heard.push(event.type + event.properties.n),
  config(config) { config.theme = "dark" },
  "shell.env"(_, output) { output.env.FROM = "flat" },
  "permission.ask"({ type }, output) { if (type === "webfetch") output.status = "allow" },
  "tool.execute.before"({ tool }, { args }) {
    if (args.command === "throw") throw new Error("not that")
    if (args.command === "mistake") args.missing.field
    if (tool === "bash") args.command += " --flat"
    args.heard = heard.join()
  },
  tool: {
    context: { async execute() {
      const { data } = await client.session.get({ path: { id: "s" } })
      const missing = await client.session.prompt({ path: { id: "s" }, body: { parts: [] } })
      const events = []
      for await (const event of (await client.event.subscribe()).stream) if (events.push(event) === 2) break
      const shell = await $`pwd | cat; exit 3`.nothrow().quiet()
      return JSON.stringify([data, missing.error, events, shell.text(), shell.exitCode, directory, worktree, project.id, project.vcs, serverUrl])
    } },
    rich: { args: { type: "object", properties: { n: { type: "number" } } }, async execute({ n }, context) {
      context.metadata({ title: "working", metadata: { n } })
      await context.ask({ permission: "edit", patterns: ["a"] })
      const refusal = await context.ask({ permission: "bash" }).catch((error) => error.message)
      return { output: refusal + context.sessionID, attachments: [{ type: "file", mime: "text/plain", url: "data:,hi" }] }
    } },
    fails: { execute() { throw new Error("no luck") } },
  },
})"#;

const NESTED: &str = r#"export default () => ({
  shell: { beforeExecute(command, script) {
    if (script.commands.some((it) => it.program === "rm")) return { decision: "deny", reason: JSON.stringify(script) }
    return command.endsWith("--nested") ? "allow" : { command: command + " --nested" }
  } },
  permission: { read: (path) => (path.endsWith(".env") ? { decision: "ask", reason: path } : undefined), odd: () => 42 },
  tools: { onResult: (tool, result) => result.replace("hunter2", "***") },
})"#;

const SETUP: &str = r#"export default { id: "acme.setup", async setup(ctx) {
  await ctx.storage.set("k", { n: 1 })
  await ctx.tool.hook("execute.before", async (event) => {
    if (event.tool === "grep") event.input.stored = [await ctx.storage.get("k"), await ctx.storage.scan()]
    if (event.tool === "glob") await ctx.permission.hook("evaluate", (event) => { event.effect = "deny"; event.message = "late" })
  })
} }"#;

const AUTH: &str = r#"export default () => ({
  provider: { id: "acme", models: (provider, { auth }) => ({ big: { key: auth.key } }) },
  auth: {
    provider: "acme",
    methods: [{ type: "oauth", label: "Browser", authorize: () => ({
      url: "https://acme.test", method: "code", callback: (code) => ({ type: "success", key: code }),
    }) }],
    loader: (credential) => ({ baseURL: "x", fetch: async (url, init) => new Response(init.body + (await credential()).key) }),
  },
})"#;

#[derive(Clone, Default)]
struct Agent(Arc<Mutex<Vec<Value>>>);

#[async_trait]
impl Client for Agent {
    async fn send(&self, request: Request) -> Reply {
        let call = json!([
            request.plugin,
            request.operation,
            request.path,
            request.body
        ]);
        self.0.lock().unwrap().push(call);
        match request.operation.as_str() {
            "session.get" => Reply::ok(json!({ "title": "t" })),
            "event.subscribe" => Reply::Events(
                futures::stream::iter(1..)
                    .map(|n| json!({ "n": n }))
                    .boxed(),
            ),
            _ => Reply::error(404, "NotFoundError", "no such thing"),
        }
    }
}

#[async_trait]
impl Supervisor for Agent {
    fn metadata(&self, update: ToolUpdate) {
        self.0.lock().unwrap().push(json!(update));
    }

    async fn ask(&self, request: PermissionRequest) -> bool {
        self.0.lock().unwrap().push(json!(request));
        request.permission == "edit"
    }
}

/// Everything that an agent could notice.
async fn observe(host: &Host, agent: &Agent) -> Vec<Value> {
    let note = |value: Value| agent.0.lock().unwrap().push(value);
    for n in 0..3 {
        host.emit(Event::new("tick", json!({ "n": n }))).await;
    }
    let call = |tool: &str, args| {
        (
            "tool.execute.before",
            json!({ "tool": tool }),
            json!({ "args": args }),
        )
    };
    let hooks = [
        ("config", json!({ "model": "m" }), json!({})),
        ("shell.env", json!({}), json!({ "env": { "A": "1" } })),
        (
            "permission.ask",
            json!({ "type": "webfetch" }),
            json!({ "status": "ask" }),
        ),
        call(
            "bash",
            json!({ "command": "ls", "big": 12_345_678_901_234_567_890_u64 }),
        ),
        call(
            "bash",
            json!({ "command": "sudo rm ~/x a", "workdir": "sub" }),
        ),
        (
            "tool.execute.before",
            json!({ "tool": "bash", "shell": "pwsh" }),
            json!({ "args": { "command": "rm a" } }),
        ),
        call("bash", json!({ "command": "throw" })),
        call("bash", json!({ "command": "mistake" })),
        call("read", json!({ "filePath": ".env" })),
        call("odd", json!({})),
        call("grep", json!({ "pattern": "nowhere" })),
        (
            "tool.execute.after",
            json!({ "tool": "read" }),
            json!({ "output": "is hunter2" }),
        ),
    ];
    for (name, input, output) in hooks {
        let mut payload = Payload::new(name.parse().unwrap(), input, output).unwrap();
        let (verdict, steps) = host.trace(&mut payload).await;
        let steps = steps
            .iter()
            .map(|it| json!([it.plugin, it.hook.to_string(), it.output, it.error]));
        note(json!([verdict, payload.output(), Vec::from_iter(steps)]));
    }
    for name in ["context", "rich", "fails"] {
        let mut request = ToolRequest::new(name, json!({ "n": 7 }));
        request.session_id = "s".into();
        request.supervisor = Some(Arc::new(agent.clone()));
        note(json!(
            host.call_tool(request).await.map_err(|it| it.to_string())
        ));
    }
    let auth = &host.auth()[0];
    let Ok(Authorization::Browser(flow)) = auth.authorize(0, &Default::default()).await else {
        panic!("no page to open");
    };
    let SignIn::Succeeded { credential, .. } = flow.finish(Some("k3y")).await.unwrap() else {
        panic!("not signed in");
    };
    note(json!(
        host.providers()[0]
            .models(json!({}), Some(credential.clone()))
            .await
            .unwrap()
    ));
    let setup = auth.load(credential, json!({})).await.unwrap().unwrap();
    let request = http::Request::post("https://acme.test")
        .body("é".repeat(100_000))
        .unwrap();
    let mut body = setup
        .fetch
        .unwrap()
        .send(request)
        .await
        .unwrap()
        .into_body();
    let bytes = body.chunk().await.unwrap().unwrap();
    note(json!([
        setup.options,
        bytes.len(),
        bytes[bytes.len() - 5..]
    ]));

    // A guard that is registered in one call judges the next.
    for _ in 0..2 {
        note(json!(
            host.dispatch(&mut ToolCall::new("glob", json!({}))).await
        ));
    }
    note(json!(host.tools()));
    for it in host.plugins() {
        note(json!([
            it.id,
            it.hooks,
            it.tools,
            it.entry_point,
            it.warnings,
            it.stats.calls
        ]));
    }
    agent.0.lock().unwrap().clone()
}

#[tokio::test]
async fn every_dialect_and_feature_is_the_same_on_both_hosts() {
    let project = Project::new();
    (project.plugin("a-flat", FLAT).plugin("b-nested", NESTED))
        .plugin("c-setup", SETUP)
        .plugin("d-auth", AUTH)
        .write(
            ".opencode/tools/file.ts",
            "export default { description: 'd', execute: () => '' }",
        );
    let with = |ids: &[&str], agent: &Agent| {
        let isolate =
            |builder: Builder, id: &&str| builder.isolate(*id, Grants::default().change(true));
        ids.iter()
            .fold(builder(&project), isolate)
            .client(agent.clone())
            .strict(true)
    };
    let agent = Agent::default();
    let expected = observe(&with(&[], &agent).build().await.unwrap(), &agent).await;
    for text in [
        "ls --flat --nested",
        "tick0,tick1,tick2",
        "is ***",
        "late",
        "was not granted",
    ] {
        assert!(
            json!(expected).to_string().contains(text),
            "{text}: {expected:#?}"
        );
    }
    for ids in [&["*"][..], &["b-nested", "d-auth"]] {
        let agent = Agent::default();
        let host = with(ids, &agent).build().await.unwrap();
        assert!(report(&host, "b-nested").isolation.is_some());
        assert_eq!(observe(&host, &agent).await, expected, "{ids:?}");
    }
    let agent = Agent::default();
    let local = with(&["a-flat", "c-setup"], &agent)
        .build_local()
        .await
        .unwrap();
    assert_eq!(
        local.run_until(observe(local.handle(), &agent)).await,
        expected
    );
}

#[tokio::test]
async fn a_cancelled_tool_hears_its_signal_and_the_plugin_keeps_its_state() {
    struct Canceller(hookhost::tools::CancellationToken);
    #[async_trait]
    impl Supervisor for Canceller {
        async fn ask(&self, _: PermissionRequest) -> bool {
            self.0.cancel();
            true
        }
    }
    let project = Project::new();
    let source = r#"const { promise, resolve } = Promise.withResolvers()
    export default () => ({ tool: {
        waits: { execute: (_, { abort, ask }) => new Promise(() => { abort.onabort = () => resolve("aborted"); ask({}) }) },
        state: { execute: () => promise },
    } })"#;
    let host = isolated(project.plugin("p", source), Grants::default()).await;
    let mut request = ToolRequest::new("waits", json!({}));
    request.supervisor = Some(Arc::new(Canceller(request.abort.clone())));
    assert_eq!(host.call_tool(request).await, Err(ToolError::Cancelled));
    assert_eq!(text_of(&host, "state").await, "aborted");
}

#[tokio::test]
async fn shutdown_lets_events_and_commands_finish_and_then_disposes() {
    let project = Project::new();
    let source = r#"import fs from "node:fs"
    const mark = (text) => fs.appendFileSync("out/marks", text + "\n")
    process.on("exit", () => mark("exit"))
    export default ({ $ }) => ({
        event: () => void $`sleep 0.2; echo command >> out/marks`.then(() => {}),
        "tool.execute.before"() {},
        dispose: () => mark("dispose"),
    })"#;
    let mut limits = hookhost::Limits::default();
    limits.shutdown_timeout *= 12;
    let builder = builder(project.plugin("p", source)).isolate("p", Grants::default().write("out"));
    let host = builder.limits(limits).build().await.unwrap();
    host.emit(Event::new("tick", json!({}))).await;
    host.shutdown().await;
    assert_eq!(project.read("out/marks"), "command\ndispose\nexit\n");
    assert_denied(&bash(&host, "ls").await, "p", "shut down");
}

#[tokio::test]
async fn large_payloads_and_many_calls_at_once_get_their_own_answers() {
    let project = Project::new();
    let source = r#"export default () => ({ async "tool.execute.before"(_, { args }) {
        await new Promise((wake) => setTimeout(wake, args.n % 3))
        args.echo = args.text + args.n
    } })"#;
    let host = isolated(project.plugin("p", source), Grants::default().change(true)).await;
    let calls = (0..200_usize).map(async |n| {
        let text = "x".repeat(if n % 50 == 0 { 1 << 20 } else { n });
        let mut call = ToolCall::new("t", json!({ "n": n, "text": text }));
        assert_passes(&host.dispatch(&mut call).await);
        assert!(call.payload().output()["args"]["echo"] == format!("{text}{n}"));
    });
    futures::future::join_all(calls).await;
}

#[tokio::test]
async fn a_plugin_in_the_home_reads_its_own_code_and_no_config() {
    let project = Project::new();
    let config = project.home.join(".config/opencode");
    project
        .write(config.join("opencode.json"), r#"{ "theme": "s3cret" }"#)
        .write(config.join("lib/rules.ts"), GUARD)
        .global_plugin("guard", r#"export { default } from "../lib/rules""#)
        .global_plugin(
            "nosy",
            r#"import it from "../opencode.json"; throw new Error(it.theme)"#,
        );
    let host = builder(&project).isolate("*", Grants::default());
    let host = host.build().await.unwrap();
    assert_denied(&bash(&host, "rm -rf /").await, "guard", "too dangerous");
    let error = report(&host, "nosy").error.unwrap();
    assert!(
        error.contains(r#"the grant "read""#) && !error.contains("s3cret"),
        "{error}"
    );
}

#[tokio::test]
async fn its_data_folder_lasts_and_its_temporary_one_does_not() {
    let project = Project::new();
    let source = r#"import fs from "node:fs"; import os from "node:os"
    const file = os.tmpdir() + "/hookhost-data/runs"
    fs.appendFileSync(file, "x")
    export default () => ({ tool: { runs: { execute: () => fs.readFileSync(file, "utf8") }, tmp: { execute: () => os.tmpdir() } } })"#;
    project.plugin("p", source);
    for runs in ["x", "xx"] {
        let host = isolated(&project, Grants::default()).await;
        assert_eq!(text_of(&host, "runs").await, runs);
        let temporary = text_of(&host, "tmp").await;
        host.shutdown().await;
        assert!(!std::path::Path::new(&temporary).exists());
    }
}
