//! JSON-RPC: framing, errors, concurrency and the requests that go back to the caller.

use hookhost::hooks::ShellCommand;
use hookhost::tools::{PermissionRequest, Tool, ToolError, ToolOutput, ToolRequest, ToolSpec};
use hookhost::{Plugin, Verdict, async_trait};
use hookhost_bridge::Rpc;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};

use crate::fixture::Fixture;

/// Waits for the caller's leave, or to be cancelled.
struct Polite;

#[async_trait]
impl Tool for Polite {
    async fn call(&self, request: ToolRequest) -> Result<ToolOutput, ToolError> {
        let supervisor = request.supervisor.unwrap();
        let asked = supervisor.ask(PermissionRequest::default());
        let granted = request.abort.run_until_cancelled(asked).await;
        Ok(ToolOutput::new(
            granted.ok_or(ToolError::Cancelled)?.to_string(),
        ))
    }
}

struct Caller {
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
}

impl Caller {
    async fn start() -> Self {
        let plugin = Plugin::new("p")
            .on(|shell: &mut ShellCommand| (shell.command() == "rm").then(|| Verdict::deny("no")))
            .tool(ToolSpec::new("polite", "Asks first", json!({})), Polite);
        let fixture = Fixture::new(plugin).await;
        let ((input, read), (write, output)) = (duplex(1 << 16), duplex(1 << 16));
        tokio::spawn(async move { Rpc::new(read, write, 1000).serve(&fixture.bridge).await });
        Self {
            input,
            output: BufReader::new(output).lines(),
        }
    }

    async fn next(&mut self) -> Option<Value> {
        let line = self.output.next_line().await.unwrap()?;
        Some(serde_json::from_str(&line).unwrap())
    }

    async fn say(&mut self, line: impl ToString) -> Value {
        self.input
            .write_all((line.to_string() + "\r\n").as_bytes())
            .await
            .unwrap();
        self.next().await.unwrap()
    }
}

fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": method, "params": params })
}

fn bash(id: u32, command: &str) -> Value {
    let (input, output) = (
        json!({ "tool": "bash" }),
        json!({ "args": { "command": command } }),
    );
    request(
        id,
        "dispatch",
        json!({ "hook": "tool.execute.before", "input": input, "output": output }),
    )
}

#[tokio::test]
async fn a_bad_line_gets_its_error_and_the_next_is_served() {
    let mut caller = Caller::start().await;
    for (line, id, code) in [
        ("{".to_owned(), json!(null), -32700),
        ("[]".into(), json!(null), -32600),
        ("7".into(), json!(null), -32600),
        ("x".repeat(5000), json!(null), -32600),
        (
            json!({ "id": 1, "method": "tools" }).to_string(),
            json!(1),
            -32600,
        ),
        (
            request("a", "nope", json!({})).to_string(),
            json!("a"),
            -32601,
        ),
        (
            request(2, "dispatch", json!({ "hook": "tool.before" })).to_string(),
            json!(2),
            -32602,
        ),
        (
            request(3, "dispatch", json!({ "hook": "event" })).to_string(),
            json!(3),
            -32602,
        ),
        (
            bash(4, "X").to_string().replace("\"X\"", "1e999"),
            json!(4),
            -32602,
        ),
    ] {
        let response = caller.say(&line).await;
        assert_eq!(
            (&response["id"], &response["error"]["code"]),
            (&id, &json!(code)),
            "{line}"
        );
    }
    assert_eq!(
        caller.say(bash(5, "rm")).await["result"],
        json!({
            "hook": "tool.execute.before", "decision": "deny", "by": "p", "reason": "no",
            "output": { "args": { "command": "rm" } },
        })
    );
}

#[tokio::test]
async fn a_batch_is_answered_as_one_without_its_notifications() {
    let mut caller = Caller::start().await;
    let notification = json!({ "jsonrpc": "2.0", "method": "settle" });
    let batch = json!([bash(1, "ls"), notification, request(2, "tools", json!({}))]);
    let responses = caller.say(format!("{notification}\n\n{batch}")).await;
    assert_eq!(responses.as_array().unwrap().len(), 2);
    assert_eq!(responses[0]["result"]["decision"], "none");
    assert_eq!(responses[1]["result"]["tools"][0]["name"], "polite");
}

#[tokio::test]
async fn a_waiting_tool_holds_up_nothing_and_can_be_answered_or_cancelled() {
    let mut caller = Caller::start().await;
    let call = |id: u32| request(id, "call", json!({ "tool": "polite" }));
    let question = caller.say(call(1)).await;
    assert_eq!(
        (&question["method"], &question["params"]["request"]),
        (&json!("ask"), &json!(1))
    );
    caller.say(call(2)).await;
    assert_eq!(caller.say(bash(3, "ls")).await["id"], 3);

    let cancel = json!({ "jsonrpc": "2.0", "method": "cancel", "params": { "request": 2 } });
    let cancelled = caller.say(cancel).await;
    assert_eq!(
        cancelled["result"],
        json!({ "tool": "polite", "error": "the call was cancelled" })
    );
    let done = caller
        .say(json!({ "jsonrpc": "2.0", "id": question["id"], "result": true }))
        .await;
    assert_eq!(
        (&done["id"], &done["result"]["result"]["output"]),
        (&json!(1), &json!("true"))
    );
}

#[tokio::test]
async fn shutdown_and_the_end_of_input_both_answer_what_is_running() {
    let call = request(1, "call", json!({ "tool": "polite" }));
    let mut caller = Caller::start().await;
    caller.say(&call).await;
    assert_eq!(caller.say(request(2, "shutdown", json!({}))).await["id"], 1);
    assert_eq!(
        caller.next().await,
        Some(json!({ "jsonrpc": "2.0", "id": 2, "result": null }))
    );
    assert_eq!(caller.next().await, None);

    let mut caller = Caller::start().await;
    caller.say(&call).await;
    caller.input.shutdown().await.unwrap();
    assert_eq!(
        caller.next().await.unwrap()["result"]["result"]["output"],
        "false"
    );
    assert_eq!(caller.next().await, None);
}
