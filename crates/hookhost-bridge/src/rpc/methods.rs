//! The methods that a caller can use.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all, ready};
use hookhost::tools::ToolRequest;
use hookhost::{HookKind, HookPoint, Payload, PluginReport};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::peer::{CallerSupervisor, Peer};
use super::wire::{self, Fault, HOST_ERROR, INVALID_PARAMS, Incoming, Line, Request};
use crate::Bridge;

/// How long tools may go on once the input has ended. They have no deadline of their own, and the
/// caller may be gone.
const TOOL_GRACE: Duration = Duration::from_secs(30);

type Outcome = Result<Value, Fault>;

#[derive(Clone)]
pub(super) struct Server {
    bridge: Bridge,
    peer: Arc<Peer>,
    work: TaskTracker,
    /// The running tools, by request id.
    calls: Arc<Mutex<HashMap<Value, CancellationToken>>>,
    /// Cancelled when `shutdown` is asked for, and with it every tool.
    stopping: CancellationToken,
    stopped: CancellationToken,
}

#[derive(Deserialize)]
struct Dispatch {
    hook: String,
    #[serde(default)]
    input: Value,
    #[serde(default)]
    output: Value,
}

#[derive(Deserialize)]
struct Call {
    tool: String,
    args: Option<Value>,
    #[serde(default, rename = "sessionID")]
    session_id: String,
    #[serde(default, rename = "messageID")]
    message_id: String,
    #[serde(default, rename = "callID")]
    call_id: String,
    #[serde(default)]
    agent: String,
}

#[derive(Deserialize)]
struct Cancel {
    request: Value,
}

impl Server {
    pub(super) fn new(bridge: Bridge, peer: Arc<Peer>) -> Self {
        Self {
            bridge,
            peer,
            work: TaskTracker::new(),
            calls: Arc::default(),
            stopping: CancellationToken::new(),
            stopped: CancellationToken::new(),
        }
    }

    pub(super) async fn run(self, lines: &mut mpsc::UnboundedReceiver<Line>) {
        let replies = TaskTracker::new();
        while !self.stopping.is_cancelled()
            && let Some(Line { messages, is_batch }) = lines.recv().await
        {
            let mut started = Vec::new();
            for message in messages {
                let (id, outcome) = match message {
                    Incoming::Request(request) => (request.id.clone(), self.start(request).await),
                    Incoming::Invalid(id, fault) => (Some(id), ready(Err(fault)).boxed()),
                    Incoming::Response(..) => continue,
                };
                started.push(outcome.map(|outcome| Some(wire::response(id?, outcome))));
            }
            let peer = self.peer.clone();
            replies.spawn(async move {
                let mut responses: Vec<_> = join_all(started).await.into_iter().flatten().collect();
                match responses.len() {
                    0 => {}
                    _ if is_batch => peer.send(responses.into()).await,
                    _ => peer.send(responses.remove(0)).await,
                }
            });
        }
        self.work.close();
        if tokio::time::timeout(TOOL_GRACE, self.work.wait())
            .await
            .is_err()
        {
            self.stopping.cancel();
            self.work.wait().await;
        }
        self.bridge.host.shutdown().await;
        self.stopped.cancel();
        replies.close();
        replies.wait().await;
    }

    /// Begins a request and gives its outcome to wait for. So requests start in the order they
    /// came, and end in any.
    async fn start(&self, request: Request) -> BoxFuture<'static, Outcome> {
        let server = self.clone();
        let mut work = match &*request.method {
            "shutdown" => {
                self.stopping.cancel();
                return server
                    .stopped
                    .cancelled_owned()
                    .map(|()| Ok(Value::Null))
                    .boxed();
            }
            "dispatch" => match self.params(&request).and_then(Dispatch::into_payload) {
                // A new session reloads the plugins first, and its hooks must not overtake that.
                Ok(event) if event.kind() == HookKind::Event => {
                    ready(Ok(self.dispatch(event).await)).boxed()
                }
                Ok(payload) => async move { Ok(server.dispatch(payload).await) }.boxed(),
                Err(fault) => ready(Err(fault)).boxed(),
            },
            _ => async move { server.other(request).await }.boxed(),
        };
        match futures::poll!(&mut work) {
            std::task::Poll::Ready(outcome) => ready(outcome).boxed(),
            std::task::Poll::Pending => self.work.track_future(work).boxed(),
        }
    }

    fn params<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Fault> {
        request.params(self.bridge.host.limits().max_depth)
    }

    async fn dispatch(&self, mut payload: Payload) -> Value {
        let mut result = json!(self.bridge.dispatch(&mut payload).await);
        result["hook"] = payload.kind().name().into();
        if !matches!(payload.kind(), HookKind::Event | HookKind::Dispose) {
            result["output"] = payload.into_output().into();
        }
        result
    }

    async fn other(&self, request: Request) -> Outcome {
        let host = &self.bridge.host;
        match &*request.method {
            "tools" => Ok(json!({ "tools": host.tools() })),
            "plugins" => Ok(self.plugins()),
            "call" => self.call(&request).await,
            "cancel" => {
                let Cancel { request } = self.params(&request)?;
                let call = self.calls.lock().get(&request).cloned();
                let cancelled = call.inspect(CancellationToken::cancel).is_some();
                Ok(json!({ "cancelled": cancelled }))
            }
            "settle" => {
                host.settle().await;
                Ok(Value::Null)
            }
            "reload" => match host.reload().await {
                Ok(changes) => Ok(json!(changes)),
                Err(cause) => Err(Fault::new(HOST_ERROR, cause)),
            },
            unknown => Err(Fault::new(
                wire::METHOD_NOT_FOUND,
                format!(
                    "there is no method `{unknown}`; use dispatch, tools, call, cancel, plugins, \
                     reload, settle or shutdown"
                ),
            )),
        }
    }

    fn plugins(&self) -> Value {
        let describe = |plugin: PluginReport| {
            json!({
                "id": plugin.id,
                "source": plugin.source.map(|source| source.to_string()),
                "version": plugin.version,
                "status": plugin.status,
                "error": plugin.error,
                "hooks": plugin.hooks,
                "tools": plugin.tools,
                "warnings": plugin.warnings,
                "entryPoint": plugin.entry_point,
                "unserved": plugin.unserved,
            })
        };
        let plugins = self.bridge.host.plugins().into_iter().map(describe);
        json!({ "plugins": Value::from_iter(plugins) })
    }

    async fn call(&self, request: &Request) -> Outcome {
        let (call, id): (Call, _) = (
            self.params(request)?,
            request.id.clone().unwrap_or_default(),
        );
        let mut tool = ToolRequest::new(call.tool, call.args.unwrap_or_else(|| json!({})));
        tool.session_id = call.session_id;
        tool.message_id = call.message_id;
        tool.call_id = call.call_id;
        tool.agent = call.agent;
        tool.abort = self.stopping.child_token();
        tool.supervisor = Some(Arc::new(CallerSupervisor {
            peer: self.peer.clone(),
            id: id.clone(),
        }));
        let name = tool.tool.clone();
        self.calls.lock().insert(id.clone(), tool.abort.clone());
        let result = self.bridge.call_tool(tool).await;
        self.calls.lock().remove(&id);
        Ok(match result {
            Ok(result) => json!({ "tool": name, "result": result }),
            Err(error) => json!({ "tool": name, "error": error.to_string() }),
        })
    }
}

impl Dispatch {
    fn into_payload(self) -> Result<Payload, Fault> {
        let kind = self.hook.parse::<HookKind>().map_err(|unknown| {
            let cause = match self.hook.parse::<HookPoint>() {
                Ok(nested) => {
                    let flat = nested.kinds()[0];
                    format!("`{nested}` is a nested hook; dispatch `{flat}`, which reaches it")
                }
                Err(_) => unknown.to_string(),
            };
            Fault::new(INVALID_PARAMS, cause)
        })?;
        Payload::new(kind, self.input, self.output)
            .map_err(|cause| Fault::new(INVALID_PARAMS, cause))
    }
}
