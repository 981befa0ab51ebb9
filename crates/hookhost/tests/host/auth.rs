//! `auth` and `provider` hooks, called from Rust.

use hookhost::auth::{Authorization, Inputs, MethodKind, SignIn};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::project::Project;

const ACME: &str = r#"
export default async () => ({
  provider: { id: "acme", models: async (provider, { auth }) => ({ big: { of: provider.id, key: auth.key } }) },
  auth: {
    provider: "acme",
    methods: [
      {
        type: "oauth",
        label: "Browser",
        prompts: [
          { type: "select", key: "plan", message: "Plan?", options: [{ label: "Team", value: "team" }] },
          { type: "text", key: "host", message: "Host?", when: { key: "plan", op: "eq", value: "team" },
            validate: (host) => (host.includes(".") ? undefined : "needs a dot") },
        ],
        authorize: async (inputs) => ({
          url: `https://${inputs.host}/login`, instructions: "Paste the code", method: "code",
          callback: async (code) =>
            code === "right" ? { type: "success", refresh: "r", access: "a", expires: 9 } : { type: "failed" },
        }),
      },
      { type: "api", label: "Key" },
    ],
    async loader(credential, provider) {
      provider.free = true
      return {
        apiKey: "",
        async fetch(url, init) {
          const headers = { ...init.headers, authorization: `Bearer ${(await credential()).access}` }
          return fetch(url, { ...init, headers, body: init.body.toUpperCase() })
        },
      }
    },
  },
})"#;

fn inputs(pairs: &[(&str, &str)]) -> Inputs {
    pairs
        .iter()
        .map(|(key, value)| (key.to_string(), value.to_string()))
        .collect()
}

#[tokio::test]
async fn prompts_lead_to_a_credential() {
    let project = Project::with_plugin("acme", ACME);
    let host = project.host().await;
    let auth = &host.auth()[0];
    let kinds: Vec<_> = auth.methods().iter().map(|method| method.kind).collect();
    assert_eq!(
        (auth.provider(), kinds),
        ("acme", vec![MethodKind::Oauth, MethodKind::Api])
    );

    let next = async |given| {
        auth.next_prompt(0, &inputs(given))
            .await
            .unwrap()
            .map(|prompt| prompt.key.clone())
    };
    assert_eq!(next(&[]).await.as_deref(), Some("plan"));
    assert_eq!(next(&[("plan", "team")]).await.as_deref(), Some("host"));
    assert_eq!(next(&[("plan", "solo")]).await, None);
    assert_eq!(
        auth.validate(0, "host", "x").await.unwrap().as_deref(),
        Some("needs a dot")
    );
    assert_eq!(auth.validate(0, "host", "x.test").await.unwrap(), None);

    let Authorization::Browser(flow) = auth
        .authorize(0, &inputs(&[("host", "x.test")]))
        .await
        .unwrap()
    else {
        panic!("expected a page to open");
    };
    assert_eq!(
        (flow.url.as_str(), flow.needs_code),
        ("https://x.test/login", true)
    );
    assert_eq!(flow.finish(Some("wrong")).await.unwrap(), SignIn::Failed);
    let SignIn::Succeeded {
        provider,
        credential,
        ..
    } = flow.finish(Some("right")).await.unwrap()
    else {
        panic!("expected a credential");
    };
    assert_eq!(provider, "acme");
    assert_eq!(
        credential,
        json!({ "type": "oauth", "refresh": "r", "access": "a", "expires": 9 })
    );

    assert!(matches!(
        auth.authorize(1, &inputs(&[])).await,
        Ok(Authorization::AskForKey)
    ));
    assert!(
        auth.authorize(7, &inputs(&[]))
            .await
            .unwrap_err()
            .to_string()
            .contains("no sign-in method 7")
    );
}

#[tokio::test]
async fn a_loaders_fetch_streams_and_is_aborted_with_its_body() {
    let project = Project::with_plugin("acme", ACME);
    let host = project.host().await;
    let setup = host.auth()[0]
        .load(json!({ "access": "token" }), json!({ "id": "acme" }))
        .await
        .unwrap()
        .unwrap();
    assert_eq!(setup.provider, json!({ "id": "acme", "free": true }));
    assert_eq!(json!(setup.options), json!({ "apiKey": "" }));

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let request = http::Request::post(format!("http://{}/chat", listener.local_addr().unwrap()))
        .body("hello")
        .unwrap();
    let model = async {
        let (mut socket, _) = listener.accept().await.unwrap();
        let mut received = Vec::new();
        while !received.ends_with(b"HELLO") {
            assert_ne!(socket.read_buf(&mut received).await.unwrap(), 0);
        }
        assert!(
            String::from_utf8(received)
                .unwrap()
                .contains("authorization: Bearer token")
        );
        let head = "HTTP/1.1 201 Created\r\nx-model: big\r\ntransfer-encoding: chunked\r\n\r\n3\r\none\r\n";
        socket.write_all(head.as_bytes()).await.unwrap();
        socket
    };
    let fetch = setup.fetch.unwrap();
    let (response, mut socket) = tokio::join!(fetch.send(request), model);
    let (head, mut body) = response.unwrap().into_parts();
    assert_eq!(
        (head.status.as_u16(), &head.headers["x-model"]),
        (201, &"big".parse().unwrap())
    );

    // The second piece is written only after the first has been read.
    assert_eq!(body.chunk().await.unwrap().unwrap(), b"one");
    socket.write_all(b"3\r\ntwo\r\n").await.unwrap();
    assert_eq!(body.chunk().await.unwrap().unwrap(), b"two");
    drop(body);
    assert_eq!(socket.read(&mut [0]).await.unwrap_or(0), 0);
}

#[tokio::test]
async fn a_provider_lists_its_models() {
    let project = Project::with_plugin("acme", ACME);
    let host = project.host().await;
    let provider = &host.providers()[0];
    let models = provider
        .models(json!({ "id": provider.id() }), Some(json!({ "key": "k" })))
        .await
        .unwrap();
    assert_eq!(
        json!(models),
        json!({ "big": { "of": "acme", "key": "k" } })
    );
}
