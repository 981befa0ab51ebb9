//! The ops behind the object that a plugin's factory receives.

mod client;
mod shell;

use deno_core::{Extension, OpState, op2};
use hookhost_context::Context;
use hookhost_modules::embedded::{self, scripts};
use serde::Serialize;

deno_core::extension!(
    hookhost_context_ops,
    ops = [
        op_context_facts,
        op_context_project_id,
        client::op_client_next_event,
        client::op_client_send,
        shell::op_shell_braces,
        shell::op_shell_hold,
        shell::op_shell_run,
        shell::op_shell_stdin_open,
        shell::op_shell_stdin_write,
    ],
    options = { context: Context },
    state = |state, options| state.put(options.context),
);

pub(crate) fn extension(context: Context) -> Extension {
    embedded::attach(
        hookhost_context_ops::init(context),
        scripts!["context/index.js", "context/shell.js"],
        scripts![
            "context/client.js",
            "context/command.js",
            "context/host-fetch.js",
            "context/http.js",
            "context/operations.js",
            "context/output.js",
            "context/template.js",
        ],
    )
}

/// What is known about the context without any I/O.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Facts {
    directory: String,
    worktree: String,
    vcs: Option<&'static str>,
    time: f64,
    server_url: String,
    server_origin: String,
}

#[op2]
#[serde]
fn op_context_facts(state: &mut OpState) -> Facts {
    let context = state.borrow::<Context>();
    Facts {
        directory: context.directory().to_string_lossy().into_owned(),
        worktree: context.worktree().to_string_lossy().into_owned(),
        vcs: context.project().vcs(),
        time: context.project().time() as f64,
        server_url: context.server_url().to_string(),
        server_origin: context.server_url().origin().ascii_serialization(),
    }
}

#[op2]
#[string]
fn op_context_project_id(state: &mut OpState) -> String {
    state.borrow::<Context>().project().id().to_owned()
}
