//! The ops behind `$`.

use std::cell::Cell;

use deno_core::{JsBuffer, OpState, Resource, ResourceId, ToJsBuffer, op2};
use deno_error::JsErrorBox;
use futures::channel::mpsc;
use hookhost_context::{Command, Context, Hold, Script as ShellScript, ShellError, expand_braces};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub(super) struct Run {
    plugin: String,
    parts: Vec<Part>,
    cwd: String,
    env: Option<Vec<(String, String)>>,
    quiet: bool,
    stdin: Option<ResourceId>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Part {
    Source(String),
    Text(String),
    Input(JsBuffer),
    Buffer(JsBuffer),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Finished {
    exit_code: i32,
    stdout: ToJsBuffer,
    stderr: ToJsBuffer,
    buffers: Vec<ToJsBuffer>,
}

/// Starts the command before it returns, so that shutdown knows of it even if nobody awaits it.
#[op2]
#[serde]
pub(super) fn op_shell_run(
    state: &mut OpState,
    #[serde] run: Run,
) -> impl Future<Output = Result<Finished, JsErrorBox>> + use<> {
    let script = run
        .parts
        .into_iter()
        .fold(ShellScript::new(), |script, part| match part {
            Part::Source(source) => script.source(&source),
            Part::Text(text) => script.text(text),
            Part::Input(bytes) => script.input(&*bytes),
            Part::Buffer(bytes) => script.buffer(&*bytes),
        });
    let mut command = Command::new(run.plugin, script).cwd(run.cwd);
    command = match run.env {
        Some(env) => command.env(env),
        None => command.env(state.borrow::<hookhost_context::Variables>().all()),
    };
    if run.quiet {
        command = command.quiet();
    }
    if let Some(chunks) = run
        .stdin
        .and_then(|rid| state.resource_table.take::<StdinReader>(rid).ok()?.0.take())
    {
        command = command.stdin(chunks);
    }
    let running = state.borrow::<Context>().shell().spawn(command);
    let services = crate::adapter::services(state);
    async move {
        let output = running.await.map_err(thrown)?;
        services.report_failure(&output.stderr);
        Ok(Finished {
            exit_code: output.exit_code,
            stdout: output.stdout.into(),
            stderr: output.stderr.into(),
            buffers: output.buffers.into_iter().map(Into::into).collect(),
        })
    }
}

struct Held {
    _hold: Hold,
}

impl Resource for Held {}

/// Makes shutdown wait until the resource is closed.
#[op2(fast)]
#[smi]
pub(super) fn op_shell_hold(state: &mut OpState) -> ResourceId {
    let _hold = state.borrow::<Context>().shell().hold();
    state.resource_table.add(Held { _hold })
}

struct StdinReader(Cell<Option<mpsc::UnboundedReceiver<Vec<u8>>>>);
struct StdinWriter(mpsc::UnboundedSender<Vec<u8>>);

impl Resource for StdinReader {}
impl Resource for StdinWriter {}

/// The two ends of a command's input. It is unbounded, since it may be filled before the command starts.
#[op2]
#[serde]
pub(super) fn op_shell_stdin_open(state: &mut OpState) -> (ResourceId, ResourceId) {
    let (writer, reader) = mpsc::unbounded();
    let resources = &mut state.resource_table;
    (
        resources.add(StdinReader(Cell::new(Some(reader)))),
        resources.add(StdinWriter(writer)),
    )
}

#[op2(fast)]
pub(super) fn op_shell_stdin_write(
    state: &mut OpState,
    #[smi] rid: ResourceId,
    #[buffer] chunk: &[u8],
) {
    if let Ok(writer) = state.resource_table.get::<StdinWriter>(rid) {
        // A command may finish without reading all of its input.
        let _ = writer.0.unbounded_send(chunk.to_vec());
    }
}

#[op2]
#[serde]
pub(super) fn op_shell_braces(#[string] pattern: &str) -> Result<Vec<String>, JsErrorBox> {
    expand_braces(pattern).map_err(thrown)
}

fn thrown(error: ShellError) -> JsErrorBox {
    JsErrorBox::generic(error.to_string())
}
