//! Custom tools written in JavaScript.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use deno_core::{Extension, OpState, op2};
use hookhost_bus::script::Failure;
use hookhost_bus::tools::{
    PermissionRequest, Supervisor, Tool, ToolError, ToolOutput, ToolRequest, ToolSpec, ToolUpdate,
};
use hookhost_context::Context;
use hookhost_modules::embedded::{self, scripts};
use hookhost_runtime::{Lease, Task};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::lent::Lender;

/// The embedder's side of each running tool.
pub(crate) type Supervisors = Arc<Lender<dyn Supervisor>>;

/// A tool as `js/tools/tools.js` describes it.
#[derive(Debug, Deserialize)]
pub(crate) struct ToolSummary {
    name: String,
    description: String,
    parameters: Value,
}

impl ToolSummary {
    pub(crate) fn spec(&self) -> ToolSpec {
        ToolSpec::new(&self.name, &self.description, self.parameters.clone())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Outcome {
    Result(ToolOutput),
    Invalid(String),
}

pub(crate) struct ScriptTool {
    pub(crate) lease: Arc<Lease>,
    pub(crate) context: Context,
    pub(crate) supervisors: Supervisors,
}

#[async_trait]
impl Tool for ScriptTool {
    async fn call(&self, request: ToolRequest) -> Result<ToolOutput, ToolError> {
        let supervised = request
            .supervisor
            .clone()
            .map(|supervisor| self.supervisors.lend(supervisor));
        let argument = json!({
            "request": request,
            "supervisor": supervised.as_ref().map_or(0, |loan| loan.number),
            "directory": self.context.directory().to_string_lossy(),
            "worktree": self.context.worktree().to_string_lossy(),
        });
        let abort = request.abort.child_token();
        let _abort_if_dropped = abort.clone().drop_guard();
        let mut task = Task::new("tool", argument, None);
        task.abort = abort.clone();
        let outcome = abort
            .run_until_cancelled(self.lease.run(task))
            .await
            .unwrap_or(Err(Failure::Cancelled));
        match outcome.map(serde_json::from_value) {
            Ok(Ok(Outcome::Result(output))) => Ok(output),
            Ok(Ok(Outcome::Invalid(problems))) => Err(ToolError::InvalidArguments(problems)),
            Ok(Err(error)) => Err(ToolError::Failed(format!("the tool's result has {error}"))),
            Err(Failure::Cancelled) => Err(ToolError::Cancelled),
            Err(Failure::Threw { message, .. }) => Err(ToolError::Failed(message)),
            Err(failure) => Err(ToolError::Failed(failure.to_string())),
        }
    }
}

deno_core::extension!(
    hookhost_tools,
    ops = [op_hookhost_tool_metadata, op_hookhost_tool_ask],
    options = { supervisors: Supervisors },
    state = |state, options| state.put(options.supervisors),
);

pub(crate) fn extension(supervisors: Supervisors) -> Extension {
    embedded::attach(
        hookhost_tools::init(supervisors),
        Vec::new(),
        scripts!["tools/tools.js", "tools/schema.js", "tools/sound-schema.js"],
    )
}

fn supervisor(state: &OpState, number: u32) -> Option<Arc<dyn Supervisor>> {
    state.borrow::<Supervisors>().get(number)
}

#[op2(fast)]
fn op_hookhost_tool_metadata(state: &OpState, number: u32, #[string] update: &str) {
    let Some((supervisor, update)) =
        supervisor(state, number).zip(serde_json::from_str::<ToolUpdate>(update).ok())
    else {
        return;
    };
    // A panic must not unwind into the engine.
    let _reported =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| supervisor.metadata(update)));
}

#[op2]
async fn op_hookhost_tool_ask(
    state: Rc<RefCell<OpState>>,
    number: u32,
    #[string] request: String,
) -> bool {
    let supervisor = supervisor(&state.borrow(), number);
    let Some((supervisor, request)) =
        supervisor.zip(serde_json::from_str::<PermissionRequest>(&request).ok())
    else {
        return false;
    };
    // In a task, the embedder's code runs outside the engine, where it may dispatch or panic.
    let asking = tokio::spawn(hookhost_bus::within_handler(async move {
        supervisor.ask(request).await
    }));
    asking.await.unwrap_or(false)
}
