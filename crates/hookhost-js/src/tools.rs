//! Custom tools written in JavaScript.

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;
use deno_core::{Extension, OpState, op2};
use hookhost_bus::script::Failure;
use hookhost_bus::tools::{Tool, ToolError, ToolOutput, ToolRequest};
use hookhost_modules::embedded::{self, scripts};
use hookhost_runtime::Task;
use serde::Deserialize;
use serde_json::json;

use crate::adapter::services;
use crate::instance::Served;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Outcome {
    Result(ToolOutput),
    Invalid(String),
}

/// A request names the tool, so a plugin stands for all of its own.
#[async_trait]
impl Tool for Served {
    async fn call(&self, request: ToolRequest) -> Result<ToolOutput, ToolError> {
        let supervised = request
            .supervisor
            .clone()
            .map(|supervisor| self.desk.supervisors.lend(supervisor));
        let argument = json!({
            "request": request,
            "supervisor": supervised.as_ref().map_or(0, |loan| loan.number),
            "directory": self.desk.context.directory().to_string_lossy(),
            "worktree": self.desk.context.worktree().to_string_lossy(),
        });
        let abort = request.abort.child_token();
        let _abort_if_dropped = abort.clone().drop_guard();
        let mut task = Task::new("tool", argument, None);
        task.abort = abort.clone();
        let outcome = abort
            .run_until_cancelled(self.instance.run(task))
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
);

pub(crate) fn extension() -> Extension {
    embedded::attach(
        hookhost_tools::init(),
        Vec::new(),
        scripts!["tools/tools.js", "tools/schema.js", "tools/sound-schema.js"],
    )
}

#[op2(fast)]
fn op_hookhost_tool_metadata(state: &OpState, number: u32, #[string] update: &str) {
    if let Ok(update) = serde_json::from_str(update) {
        services(state).report(number, update);
    }
}

#[op2]
async fn op_hookhost_tool_ask(
    state: Rc<RefCell<OpState>>,
    number: u32,
    #[string] request: String,
) -> bool {
    let services = services(&state.borrow());
    match serde_json::from_str(&request) {
        Ok(request) => services.ask(number, request).await,
        Err(_) => false,
    }
}
