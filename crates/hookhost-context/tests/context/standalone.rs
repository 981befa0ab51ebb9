//! The client of a host with no agent.

use std::sync::Arc;

use futures::executor::block_on;
use hookhost_context::{Context, Reply, Request, StandaloneClient};
use serde_json::{Value, json};

use crate::support::records;

fn request(operation: &str) -> Request {
    Request::new("demo", operation, "GET", "/path")
}

fn ask(context: &Context, request: Request) -> (u16, Value) {
    match block_on(context.send(request)) {
        Reply::Json { status, body } => (status, body),
        other => panic!("{other:?}"),
    }
}

#[test]
fn it_reports_the_project_the_paths_and_the_latest_config() {
    let context = Context::new("/folder", None);
    let client = Arc::new(StandaloneClient::new(
        context.project(),
        context.directory(),
    ));
    let context = context.with_client(client.clone());
    assert_eq!(ask(&context, request("project.current")).1["id"], "global");
    assert_eq!(ask(&context, request("path.get")).1["directory"], "/folder");
    assert_eq!(ask(&context, request("session.list")), (200, json!([])));
    for model in ["first", "second"] {
        client.set_config(json!({ "model": model }));
        assert_eq!(ask(&context, request("config.get")).1["model"], model);
    }
}

#[test]
fn what_needs_an_agent_says_so() {
    let (status, body) = ask(&Context::new("/folder", None), request("session.prompt"));
    assert_eq!(status, 501);
    assert!(
        body["data"]["message"]
            .as_str()
            .unwrap()
            .starts_with("client.session.prompt needs an agent")
    );
}

#[test]
fn records_and_toasts_are_logged_once() {
    let context = Context::new("/folder", None);
    let record = request("app.log")
        .with_body(json!({ "level": "debug", "message": "hi", "extra": { "n": 1 } }));
    let toast = request("tui.showToast")
        .with_body(json!({ "variant": "warning", "title": "A", "message": "b" }));
    let logged = records(|| {
        drop(context.send(record.clone()));
        assert_eq!(ask(&context, toast), (200, json!(true)));
        assert_eq!(ask(&context, record), (200, json!(true)));
    });
    let record = r#"DEBUG hi plugin="demo" extra={"n":1}"#;
    assert_eq!(logged, [record, r#"WARN A: b plugin="demo""#, record]);
}
