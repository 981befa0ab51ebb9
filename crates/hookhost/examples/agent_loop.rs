//! A small, whole agent. Its model is a fixed script; everything else is real. It runs shell and
//! edit tools behind the hooks, answers the plugins' `client` calls, offers their custom tools, and
//! adds a Rust plugin to the TypeScript ones in `project/`.
#![allow(clippy::print_stdout)]

use std::path::Path;

use hookhost::context::{Client, Reply, Request};
use hookhost::discovery::Environment;
use hookhost::hooks::{Event, FileEdit, Hook, PermissionAsk, ShellEnv, ToolCall, ToolResult};
use hookhost::tools::ToolRequest;
use hookhost::{BoxError, Decision, Host, Plugin, Verdict, async_trait};
use serde_json::{Value, json};

const SESSION: &str = "session-1";

/// What a model might ask for, turn by turn.
fn model() -> [(&'static str, Value); 6] {
    [
        (
            "write",
            json!({ "filePath": "notes.txt", "content": "first\nsecond\n" }),
        ),
        (
            "edit",
            json!({ "filePath": "notes.txt", "oldString": "second", "newString": "last" }),
        ),
        (
            "bash",
            json!({ "command": "cat notes.txt && echo $AGENT_NAME" }),
        ),
        ("count_lines", json!({ "file": "notes.txt" })),
        ("bash", json!({ "command": "rm -r ." })),
        (
            "write",
            json!({ "filePath": "../outside.txt", "content": "" }),
        ),
    ]
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let home = tempfile::tempdir()?;
    let project = home.path().canonicalize()?.join("project");
    copy_plugins(&project)?;

    let inside = project.clone();
    let fence = Plugin::new("fence").on(move |edit: &mut FileEdit| {
        (!edit.path().starts_with(&inside)).then(|| Verdict::deny("that is outside the project"))
    });
    let builder = Host::builder(&project).environment(Environment::with_home(home.path()));
    let host = builder
        .client(Terminal)
        .plugin(fence)
        .strict(true)
        .build()
        .await?;
    for tool in host.tools() {
        println!("offering {}: {}", tool.name, tool.description);
    }

    host.emit(Event::session_created(SESSION)).await;
    for (number, (tool, args)) in model().into_iter().enumerate() {
        println!("\n> {tool} {args}");
        let call = ToolCall::new(tool, args)
            .in_session(SESSION)
            .with_call_id(&number.to_string());
        match guarded(&host, call).await {
            Ok(output) => println!("{}", output.trim_end()),
            Err(error) => println!("refused: {error}"),
        }
    }
    host.emit(Event::session_idle(SESSION)).await;
    host.shutdown().await;
    Ok(())
}

/// One tool call, from the plugins' verdict to the text that the model gets.
async fn guarded(host: &Host, mut call: ToolCall) -> Result<String, BoxError> {
    if passed(host.dispatch(&mut call).await)? == Decision::Ask {
        let mut prompt = PermissionAsk::for_call(&call);
        if passed(host.dispatch(&mut prompt).await)? != Decision::Allow {
            return Err("this needs a confirmation, and nobody is here to give one".into());
        }
    }
    // Plugins may have changed the arguments, so they are read only now.
    let mut result = ToolResult::new(&call, run(host, &call).await?);
    passed(host.dispatch(&mut result).await)?;
    Ok(result.output().to_owned())
}

fn passed(verdict: Verdict) -> Result<Decision, BoxError> {
    if verdict.is_deny() {
        Err(verdict.reason.unwrap_or_default().into())
    } else {
        Ok(verdict.decision)
    }
}

async fn run(host: &Host, call: &ToolCall) -> Result<String, BoxError> {
    let arg = |name| {
        call.text_arg(name)
            .ok_or_else(|| format!("`{name}` is missing"))
    };
    match call.tool() {
        "bash" => {
            let mut env = ShellEnv::new(&host.directory().to_string_lossy()).in_session(SESSION);
            passed(host.dispatch(&mut env).await)?;
            let mut shell = tokio::process::Command::new("sh");
            shell
                .args(["-c", arg("command")?])
                .current_dir(host.directory())
                .envs(env.vars());
            let output = shell.output().await?;
            Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
        }
        tool @ ("write" | "edit") => {
            let file = host.directory().join(arg("filePath")?);
            let content = match tool {
                "write" => arg("content")?.to_owned(),
                _ => tokio::fs::read_to_string(&file).await?.replacen(
                    arg("oldString")?,
                    arg("newString")?,
                    1,
                ),
            };
            tokio::fs::write(&file, content).await?;
            host.emit(Event::new("file.edited", json!({ "file": file })))
                .await;
            Ok("saved".into())
        }
        custom => {
            let mut request = ToolRequest::new(custom, call.args().clone());
            (request.session_id, request.call_id) = (SESSION.into(), call.call_id().into());
            Ok(host.call_tool(request).await?.output)
        }
    }
}

/// The agent, as plugins see it through `client`.
struct Terminal;

#[async_trait]
impl Client for Terminal {
    async fn send(&self, request: Request) -> Reply {
        match request.operation.as_str() {
            "session.get" => Reply::ok(json!({ "id": SESSION, "title": "Taking notes" })),
            "tui.showToast" => {
                let body = request.body.unwrap_or_default();
                println!(
                    "\n[{}] {}",
                    request.plugin,
                    body["message"].as_str().unwrap_or_default()
                );
                Reply::ok(true)
            }
            other => Reply::error(501, "Unsupported", format!("this agent has no {other}")),
        }
    }
}

/// The agent really edits files, so it works on a copy.
fn copy_plugins(project: &Path) -> std::io::Result<()> {
    let plugins = Path::new(".opencode/plugins");
    std::fs::create_dir_all(project.join(plugins))?;
    for file in Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("examples/project")
        .join(plugins)
        .read_dir()?
    {
        let file = file?;
        std::fs::copy(file.path(), project.join(plugins).join(file.file_name()))?;
    }
    Ok(())
}
