//! A small, whole agent. Its model is a fixed script; everything else is real. It runs shell and
//! edit tools behind the hooks, answers the plugins' `client` calls, offers their custom tools, and
//! adds a Rust plugin to the TypeScript ones in `project/`.
#![allow(clippy::print_stdout)]

use std::path::Path;
use std::sync::Arc;

use hookhost::context::{Client, Reply, Request};
use hookhost::discovery::Environment;
use hookhost::hooks::{Event, FileEdit};
use hookhost::tools::{PermissionRequest, Supervisor, ToolOutput, ToolRequest};
use hookhost::{BoxError, Host, Plugin, Verdict, async_trait};
use serde_json::{Value, json};

const SESSION: &str = "session-1";

/// What a model might ask for, turn by turn.
fn model() -> [(&'static str, Value); 7] {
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
        (
            "bash",
            json!({ "command": "cp --force notes.txt copy.txt" }),
        ),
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
        let mut request = ToolRequest::new(tool, args);
        (request.session_id, request.call_id) = (SESSION.into(), number.to_string());
        request.supervisor = Some(Arc::new(Terminal));
        let run = match tool {
            "bash" => host.run_own_tool(request, |it| bash(&project, it)).await,
            "write" | "edit" => host.run_own_tool(request, |it| save(&project, it)).await,
            _ => host.run_tool(request).await,
        };
        for notice in run.notices {
            println!("notice: {notice}");
        }
        match run.result {
            Ok(result) => {
                println!("[{}] {}", result.title, result.output.trim_end());
                for file in result.attachments {
                    println!("attached: {}", file["filename"]);
                }
            }
            Err(error) => println!("refused: {error}"),
        }
    }
    host.emit(Event::session_idle(SESSION)).await;
    host.shutdown().await;
    Ok(())
}

async fn bash(project: &Path, request: ToolRequest) -> Result<ToolOutput, BoxError> {
    let command = text_arg(&request, "command")?;
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", command]).current_dir(project);
    shell.envs(request.shell_env.clone()).kill_on_drop(true);
    let ended = shell.output().await?;
    let mut result = ToolOutput::new(String::from_utf8_lossy(
        &[ended.stdout, ended.stderr].concat(),
    ));
    result.title = command.into();
    result
        .metadata
        .insert("exit".into(), ended.status.code().into());
    Ok(result)
}

/// Both `write` and `edit`.
async fn save(project: &Path, request: ToolRequest) -> Result<ToolOutput, BoxError> {
    let arg = |name| text_arg(&request, name);
    let file = project.join(arg("filePath")?);
    let content = match &*request.tool {
        "write" => arg("content")?.to_owned(),
        _ => {
            let before = tokio::fs::read_to_string(&file).await?;
            before.replacen(arg("oldString")?, arg("newString")?, 1)
        }
    };
    tokio::fs::write(&file, content).await?;
    let mut result = ToolOutput::new("saved");
    result.title = arg("filePath")?.into();
    Ok(result)
}

fn text_arg<'a>(request: &'a ToolRequest, name: &str) -> Result<&'a str, String> {
    (request.args[name].as_str()).ok_or_else(|| format!("`{name}` is missing"))
}

/// The agent's face: to the user for prompts, and to plugins as their `client`.
struct Terminal;

#[async_trait]
impl Supervisor for Terminal {
    async fn ask(&self, prompt: PermissionRequest) -> bool {
        let why = prompt
            .objection
            .and_then(|it| it.reason)
            .unwrap_or_default();
        println!(
            "allow {} on {:?} ({why})? no",
            prompt.permission, prompt.patterns
        );
        false
    }
}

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
