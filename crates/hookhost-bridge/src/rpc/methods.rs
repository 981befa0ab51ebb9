//! The methods that a caller can use.

use std::pin::pin;
use std::sync::Arc;

use hookhost::tools::{ToolError, ToolOutput, ToolRequest};
use hookhost::{Decision, HookKind, HookPoint, Payload, PluginReport};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::peer::{CallerSupervisor, Peer};
use super::wire::{self, Fault, HOST_ERROR, INVALID_PARAMS, Id, Outcome, Request};
use crate::bridge::explain;
use crate::{Action, Bridge};

#[derive(Clone)]
pub(super) struct Methods {
    pub(super) bridge: Bridge,
    pub(super) peer: Arc<Peer>,
    pub(super) follows_edits: bool,
    pub(super) caller: Option<Caller>,
    /// Cancelled when `shutdown` is asked for, and with it every tool.
    pub(super) stopping: CancellationToken,
}

/// The agent that the caller works for.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    pub(super) name: &'static str,
    pub(super) can_ask: bool,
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

impl Methods {
    fn params<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Fault> {
        request.params(self.bridge.host.limits().max_depth)
    }

    /// What a `dispatch` request carries.
    pub(super) fn payload(&self, request: Request) -> Result<Payload, Fault> {
        self.params(&request).and_then(Dispatch::into_payload)
    }

    async fn refresh(&self) {
        if self.follows_edits {
            let _among_the_notices = self.bridge.host.refresh().await;
        }
    }

    pub(super) async fn dispatch(&self, mut payload: Payload) -> Value {
        let kind = payload.kind();
        let has_output = !matches!(kind, HookKind::Event | HookKind::Dispose);
        if has_output {
            self.refresh().await;
        }
        let mut result = self.judge(&mut payload).await;
        result["hook"] = kind.name().into();
        if has_output {
            result["output"] = payload.into_output().into();
        }
        result
    }

    /// The verdict as JSON. Every forwarder shows a denial's reason, so that carries the id.
    async fn judge(&self, payload: &mut Payload) -> Value {
        let trial = (self.caller.zip(self.bridge.trials.as_ref())).and_then(|(caller, trials)| {
            let action = Action::of_hook(caller.name, payload, self.bridge.host.directory())?;
            trials.clerk.heard_from(action.agent, &action.session);
            Some((trials.open(action), caller.can_ask))
        });
        let Some((trial, can_ask)) = trial else {
            return json!(self.bridge.dispatch(payload).await);
        };
        let hearing = trial.hear(&self.bridge, payload).await;
        let verdict = hearing.verdict.clone();
        hearing.close(payload, true);
        let (mut result, kind) = (json!(verdict), payload.kind());
        let is_denied = match verdict.decision {
            Decision::Ask if kind == HookKind::PermissionAsk => false,
            Decision::Ask => !can_ask || kind != HookKind::ToolCall,
            decision => decision == Decision::Deny,
        };
        if is_denied {
            let reason = verdict.reason.clone().unwrap_or_else(|| explain(&verdict));
            if let Some(hint) = trial.deny(&reason) {
                result["reason"] = format!("{reason} ({hint})").into();
            }
        } else if let Some(hint) = trial.pass(|| None) {
            result["hint"] = hint.into();
        }
        result
    }

    /// Any method but `dispatch`, `cancel` and `shutdown`.
    pub(super) async fn other(&self, request: Request, given_up: &CancellationToken) -> Outcome {
        let host = &self.bridge.host;
        match &*request.method {
            "tools" => {
                self.refresh().await;
                Ok(json!({ "tools": host.tools() }))
            }
            "plugins" => Ok(self.plugins()),
            "status" => Ok(self.status().await),
            "config" => Ok(json!({ "config": host.config() })),
            "call" => self.call(&request, given_up).await,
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
                     status, config, reload, settle or shutdown"
                ),
            )),
        }
    }

    async fn status(&self) -> Value {
        self.refresh().await;
        let host = &self.bridge.host;
        let heard = HookKind::ALL.iter().filter(|kind| host.listens(**kind));
        json!({ "notices": host.notices(), "hooks": Value::from_iter(heard.map(|kind| kind.name())) })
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

    async fn call(&self, request: &Request, given_up: &CancellationToken) -> Outcome {
        let call: Call = self.params(request)?;
        let mut tool = ToolRequest::new(call.tool, call.args.unwrap_or_else(|| json!({})));
        tool.session_id = call.session_id;
        tool.message_id = call.message_id;
        tool.call_id = call.call_id;
        tool.agent = call.agent;
        tool.abort = self.stopping.child_token();
        tool.supervisor = Some(Arc::new(CallerSupervisor {
            peer: self.peer.clone(),
            id: request.id.clone().unwrap_or_else(Id::null),
        }));
        let name = tool.tool.clone();
        self.refresh().await;
        let result = match given_up.is_cancelled() {
            true => Err(ToolError::Cancelled),
            false => self.run_tool(tool, given_up).await,
        };
        Ok(match result {
            Ok(result) => json!({ "tool": name, "result": result }),
            Err(error) => json!({ "tool": name, "error": error.to_string() }),
        })
    }

    /// A tool is told to stop and is not dropped, so that it can clean up.
    async fn run_tool(
        &self,
        tool: ToolRequest,
        given_up: &CancellationToken,
    ) -> Result<ToolOutput, ToolError> {
        let abort = tool.abort.clone();
        let mut running = pin!(self.bridge.call_tool(tool));
        if let Some(result) = given_up.run_until_cancelled(&mut running).await {
            return result;
        }
        abort.cancel();
        running.await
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
