//! `client` and the rest of the context, as plugins use them.

use futures::{StreamExt, stream};
use hookhost::async_trait;
use hookhost::context::{Client, Reply, Request};
use serde_json::{Value, json};

use crate::factory::{evaluate, peer};
use crate::project::{Project, logs};

/// Answers most calls with a description of them.
struct Mirror;

#[async_trait]
impl Client for Mirror {
    async fn send(&self, request: Request) -> Reply {
        match request.operation.as_str() {
            "event.subscribe" => Reply::Events(
                stream::iter([json!({ "n": 1 }), json!({ "n": 2 })])
                    .chain(stream::pending())
                    .boxed(),
            ),
            "global.event" => Reply::Events(stream::iter([json!("only")]).boxed()),
            "session.promptAsync" => Reply::Json {
                status: 204,
                body: Value::Null,
            },
            "session.shell" | "app.log" => std::future::pending().await,
            _ => Reply::ok(json!([
                request.operation,
                request.method,
                request.path,
                request.query,
                request.body
            ])),
        }
    }
}

async fn mirrored(expression: &str) -> Value {
    let project = Project::new();
    evaluate(&project, project.builder().client(Mirror), expression).await
}

#[tokio::test]
async fn methods_requests_and_outcomes_agree_with_the_sdk() {
    let project = Project::new();
    project.write("client.js", include_str!("factory/client.js"));
    let sdk = json!(peer("@opencode-ai/sdk/dist/client.js"));
    let observed = evaluate(&project, project.builder(), &format!(
            "(async () => {{
                const {{ methodNames, requests, outcomes }} = await import('../../client.js');
                const real = (await import({sdk})).createOpencodeClient({{ baseUrl: serverUrl.origin }});
                const observe = async (client) => [methodNames(client), await requests(client), await outcomes(client)];
                return [await observe(client), await observe(real)];
            }})()"
        ))
        .await;
    assert!(observed[1][1].as_object().unwrap().len() > 70);
    assert_eq!(observed[0], observed[1]);
}

#[tokio::test]
async fn calls_reach_the_embedders_client() {
    let observed = mirrored(
        "Promise.all([
            client.session.prompt({ path: { id: 'a b' }, query: { directory: '/é' }, body: { parts: [] } }),
            client.session.status(),
            client.auth.set({ path: { id: 'p' }, body: { key: 'k' } }),
            client.session.promptAsync({ path: { id: 's' } }),
            client.session._client.patch({ url: '/session/{id}/part', path: { id: 's' }, body: [1] }),
            client._client.getConfig().fetch(new URL('/agent', serverUrl)).then(async (reply) => ({ data: await reply.json() })),
        ]).then((results) => results.map((result) => result.data))",
    )
    .await;
    let expected = json!([
        ["session.prompt", "POST", "/session/a%20b/message", [["directory", "/é"]], { "parts": [] }],
        ["session.status", "GET", "/session/status", [], null],
        ["auth.set", "PUT", "/auth/p", [], { "key": "k" }],
        {},
        ["", "PATCH", "/session/s/part", [], [1]],
        ["app.agents", "GET", "/agent", [], null],
    ]);
    assert_eq!(observed, expected);
}

#[tokio::test]
async fn events_stream_and_a_signal_ends_a_call() {
    let observed = mirrored(
        "(async () => {
            const seen = await Array.fromAsync((await client.global.event()).stream);
            const controller = new AbortController();
            for await (const event of (await client.event.subscribe({ signal: controller.signal })).stream) {
                if (seen.push(event) === 3) setTimeout(() => controller.abort(), 10);
            }
            const signal = AbortSignal.timeout(50);
            return [...seen, await client.session.shell({ path: { id: 's' }, signal }).catch((error) => error.name)];
        })()",
    )
    .await;
    assert_eq!(
        observed,
        json!(["only", { "n": 1 }, { "n": 2 }, "TimeoutError"])
    );
}

#[tokio::test]
async fn log_takes_every_form_in_order_even_if_the_client_never_answers() {
    let project = Project::with_plugin(
        "client-logs",
        "export default async ({ client }) => {
            const cycle = {}; cycle.self = cycle;
            client.app.log('text');
            console.log('console');
            client.app.log({ level: 'warn', message: 'flat', cycle });
            client.app.log({ body: { service: 's', level: 'error', message: 'body', extra: { n: 1n } } });
            client.app.log('debug', 'two strings');
            client.app.log({ only: 'data' });
            client.app.log('cut \\ud83d');
            return {};
        }",
    );
    let _host = project
        .builder()
        .client(Mirror)
        .strict(true)
        .build()
        .await
        .unwrap();
    assert_eq!(
        logs("client-logs"),
        [
            "INFO text",
            "INFO console",
            "WARN flat",
            "ERROR body",
            "DEBUG two strings",
            "INFO { only: \"data\" }",
            "INFO cut \u{fffd}"
        ]
    );
}

#[tokio::test]
async fn without_an_agent_the_factory_gets_the_project_the_config_and_clear_errors() {
    let project = Project::new();
    project.write("opencode.json", r#"{ "model": "a/b" }"#);
    let observed = evaluate(&project, project.builder(),
            "(async () => ({
                keys: Object.keys(context),
                places: [directory, worktree, project.worktree, project.vcs, serverUrl.port],
                projects: [project, (await client.project.current()).data],
                model: (await client.config.get()).data.model,
                logged: await client.app.log('hi').then(({ data, response }) => [data, response.status]),
                refusal: (await client.session.create()).error.name,
            }))()",
        )
        .await;
    let keys = [
        "client",
        "project",
        "worktree",
        "directory",
        "experimental_workspace",
        "serverUrl",
        "$",
    ];
    assert_eq!(observed["keys"], json!(keys));
    assert_eq!(
        observed["places"],
        json!([project.root, project.root, project.root, "git", "4096"])
    );
    assert_eq!(observed["projects"][0], observed["projects"][1]);
    assert_eq!(observed["model"], "a/b");
    assert_eq!(observed["logged"], json!([true, 200]));
    assert_eq!(observed["refusal"], "AgentUnavailable");
}
