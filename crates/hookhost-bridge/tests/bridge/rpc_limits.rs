//! JSON-RPC with callers that are unusual, give up or stop reading.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use hookhost::context::Level;
use hookhost::hooks::ShellCommand;
use hookhost::{Plugin, Verdict};
use hookhost_bridge::Rpc;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};

use crate::fixture::{Fixture, Heard};

const MEGABYTE: usize = 1 << 20;

fn connect() -> (Rpc, DuplexStream, Lines<BufReader<DuplexStream>>) {
    let ((input, read), (write, output)) = (duplex(1 << 16), duplex(1 << 16));
    let rpc = Rpc::new(read, write, 8 * MEGABYTE);
    (rpc, input, BufReader::new(output).lines())
}

fn bash(id: &str, command: &str) -> String {
    let params = json!({
        "hook": "tool.execute.before",
        "input": { "tool": "bash" },
        "output": { "args": { "command": command } },
    });
    format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"dispatch\",\"params\":{params}}}\n")
}

/// The lines that answer `text`, all of which arrives before serving begins, and the commands heard.
async fn exchange(text: String) -> (Vec<String>, Value) {
    let heard = Heard::default();
    let ears = heard.clone();
    let plugin = Plugin::new("p").on(move |shell: &mut ShellCommand| ears.add(shell.command()));
    let fixture = Fixture::new(plugin).await;
    let (rpc, mut input, mut output) = connect();
    input.write_all(text.as_bytes()).await.unwrap();
    drop(input);
    until_idle().await;
    rpc.serve(&fixture.bridge).await;
    let mut lines = Vec::new();
    while let Some(line) = output.next_line().await.unwrap() {
        lines.push(line);
    }
    (lines, heard.take())
}

/// Lets every task of this one-thread runtime run until it waits.
async fn until_idle() {
    for _ in 0..20_000 {
        tokio::task::yield_now().await;
    }
}

#[tokio::test]
async fn an_id_comes_back_as_it_was_written() {
    let long = "123456789012345678901234567890";
    for id in [long, "1.10", "1e999", "-0", r#""\ud800""#, r#""\u0041""#] {
        let (lines, _) = exchange(bash(id, "ls")).await;
        assert!(
            lines[0].contains(&format!("\"id\":{id},\"result\"")),
            "{lines:?}"
        );
    }
}

#[tokio::test]
async fn an_array_is_no_request() {
    let (lines, _) = exchange("[[\"2.0\",1,\"tools\",null,null,null]]\n".into()).await;
    let answer: Value = serde_json::from_str(&lines[0]).unwrap();
    assert_eq!(answer[0]["error"]["code"], -32600);
    assert_eq!(answer[0]["id"], Value::Null);
}

#[tokio::test]
async fn a_request_that_is_cancelled_while_it_waits_never_runs() {
    // These two ids are one number to a double.
    let (kept, dropped) = ("100000000000000000001", "100000000000000000002");
    let cancel =
        format!(r#"{{"jsonrpc":"2.0","method":"cancel","params":{{"request":{dropped}}}}}"#);
    let (lines, heard) = exchange([bash(dropped, "old"), bash(kept, "new"), cancel].concat()).await;
    assert_eq!(heard, json!(["new"]));
    let answer = lines.iter().find(|line| line.contains(dropped)).unwrap();
    assert!(answer.contains("-32800"), "{answer}");
}

#[tokio::test]
async fn requests_wait_while_their_responses_are_not_read() {
    const REQUESTS: usize = 120;
    let ran = Arc::new(AtomicUsize::new(0));
    let counter = ran.clone();
    let plugin = Plugin::new("p").on(move |_: &mut ShellCommand| {
        counter.fetch_add(1, Relaxed);
        Verdict::deny("x".repeat(MEGABYTE))
    });
    let fixture = Fixture::new(plugin).await;
    let (rpc, mut input, mut output) = connect();
    tokio::spawn(async move { rpc.serve(&fixture.bridge).await });
    let requests = bash("1", "ls").repeat(REQUESTS);
    input.write_all(requests.as_bytes()).await.unwrap();
    for _ in 0..3 {
        until_idle().await;
        tokio::time::sleep(Duration::from_millis(150)).await;
    }
    assert!(ran.load(Relaxed) < REQUESTS / 2, "{ran:?} ran");

    for _ in 0..REQUESTS {
        assert!(output.next_line().await.unwrap().unwrap().len() > MEGABYTE);
    }
}

#[tokio::test]
async fn notifications_that_are_not_read_are_dropped_and_counted() {
    let fixture = Fixture::new(Plugin::new("p")).await;
    let (rpc, mut input, mut output) = connect();
    let (log, text) = (rpc.logger(), "x".repeat(MEGABYTE));
    for _ in 0..40 {
        log(Level::INFO, "p", &text);
    }
    input.write_all(bash("1", "ls").as_bytes()).await.unwrap();
    tokio::spawn(async move { rpc.serve(&fixture.bridge).await });
    let (mut kept, mut line) = (0, output.next_line().await.unwrap().unwrap());
    while line.len() > MEGABYTE {
        (kept, line) = (kept + 1, output.next_line().await.unwrap().unwrap());
    }
    assert!(kept <= 16, "{kept} were kept");
    assert!(line.contains(&format!("{} notifications were dropped", 40 - kept)));
}
