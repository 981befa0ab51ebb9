//! Forwarding to a server, played by a socket on loopback.

use std::path::Path;

use futures::StreamExt;
use hookhost_context::{Client, Reply, Request, ServerClient};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

/// Sends `request` to a server that answers with `pieces`. Gives what the server heard, and the reply.
async fn exchange(request: Request, pieces: &[&[u8]]) -> (String, Reply) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!(
        "http://opencode:secret@{}/base/",
        listener.local_addr().unwrap()
    );
    let client = ServerClient::new(url.parse().unwrap(), Path::new("/my é&dir")).unwrap();
    let mut body = vec![
        0;
        request
            .body
            .as_ref()
            .map_or(0, |body| body.to_string().len())
    ];
    let serve = async {
        let mut socket = BufReader::new(listener.accept().await.unwrap().0);
        let mut heard = String::new();
        while socket.read_line(&mut heard).await.unwrap() > 2 {}
        socket.read_exact(&mut body).await.unwrap();
        for piece in pieces {
            socket.write_all(piece).await.unwrap();
            tokio::task::yield_now().await;
        }
        heard + str::from_utf8(&body).unwrap()
    };
    tokio::join!(serve, client.send(request))
}

fn json_of(reply: Reply) -> (u16, Value) {
    match reply {
        Reply::Json { status, body } => (status, body),
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_call_arrives_with_its_directory_and_credentials() {
    let request = Request::new("demo", "session.prompt", "POST", "/session/a%2Fb/message")
        .with_query("limit", "1")
        .with_body(json!({ "parts": [] }));
    let (heard, reply) = exchange(request, &[b"HTTP/1.1 200 OK\r\n\r\n{\"ok\":true}"]).await;
    let line = "POST /base/session/a%2Fb/message?limit=1&directory=%2Fmy+%C3%A9%26dir HTTP/1.1";
    assert_eq!(heard.lines().next(), Some(line));
    assert!(
        heard.contains("authorization: Basic b3BlbmNvZGU6c2VjcmV0"),
        "{heard}"
    );
    assert!(heard.contains("content-type: application/json") && heard.ends_with(r#"{"parts":[]}"#));
    assert_eq!(json_of(reply), (200, json!({ "ok": true })));
}

#[tokio::test]
async fn a_plugins_own_directory_wins_and_a_failure_keeps_its_status() {
    let request =
        Request::new("demo", "session.list", "GET", "/session").with_query("directory", "other");
    let (heard, reply) = exchange(request, &[b"HTTP/1.1 404 Not Found\r\n\r\nno such thing"]).await;
    assert!(
        heard.starts_with("GET /base/session?directory=other HTTP"),
        "{heard}"
    );
    assert_eq!(json_of(reply), (404, json!("no such thing")));
}

#[tokio::test]
async fn events_are_streamed_however_they_are_cut() {
    let pieces: [&[u8]; 4] = [
        b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n",
        b"11\r\n: ping\n\ndata: \"a\xc3\r\n",
        b"1a\r\n\xa9\"\r\n\r\ndata: [1,\ndata: 2]\n\n\r\n",
        b"0\r\n\r\n",
    ];
    let (_, reply) = exchange(
        Request::new("demo", "event.subscribe", "GET", "/event"),
        &pieces,
    )
    .await;
    let Reply::Events(events) = reply else {
        panic!("{reply:?}")
    };
    assert_eq!(
        events.collect::<Vec<_>>().await,
        [json!("aé"), json!([1, 2])]
    );
}

#[tokio::test]
async fn a_server_that_hangs_up_gives_a_reply_without_the_password() {
    let (_, reply) = exchange(Request::new("demo", "session.list", "GET", "/session"), &[]).await;
    let (status, body) = json_of(reply);
    let message = body["data"]["message"].as_str().unwrap();
    assert_eq!(status, 502);
    assert!(
        message.starts_with("no answer from http://127.0.0.1:") && !message.contains("secret"),
        "{message}"
    );
}

#[test]
fn an_address_without_a_scheme_is_refused() {
    let error = ServerClient::new("localhost:4096".parse().unwrap(), Path::new("/")).unwrap_err();
    assert!(error.to_string().contains("must start with http://"));
}
