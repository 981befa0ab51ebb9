//! The client for a host that has no agent behind it.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use futures::{StreamExt, stream};
use parking_lot::RwLock;
use serde_json::{Value, json};

use crate::{Client, Project, Reply, Request, Variables};

/// Answers what can be known without an agent.
///
/// It reports the project, paths and config, logs toasts, and gives empty lists. A call that needs
/// an agent, such as `session.prompt`, gets a 501 reply that says so.
#[derive(Debug)]
pub struct StandaloneClient {
    project: Project,
    directory: PathBuf,
    config: RwLock<Value>,
    variables: Variables,
}

impl StandaloneClient {
    /// A client for work in `directory`, with an empty config.
    pub fn new(project: &Project, directory: impl Into<PathBuf>) -> Self {
        Self {
            project: project.clone(),
            directory: directory.into(),
            config: RwLock::new(json!({})),
            variables: Variables::default(),
        }
    }

    /// Has `path.get` follow these variables.
    #[must_use]
    #[doc(hidden)]
    pub fn with_variables(self, variables: Variables) -> Self {
        Self { variables, ..self }
    }

    /// Sets what `config.get` answers from now on.
    pub fn set_config(&self, config: Value) {
        *self.config.write() = config;
    }

    fn paths(&self) -> Value {
        let home = self.variables.home().unwrap_or_default();
        let folder = |variable: &str, default: &str| {
            let chosen = self
                .variables
                .get(variable)
                .filter(|base| Path::new(base).is_absolute());
            chosen
                .map_or_else(|| home.join(default), PathBuf::from)
                .join("opencode")
        };
        json!({
            "home": home.to_string_lossy(),
            "state": folder("XDG_STATE_HOME", ".local/state").to_string_lossy(),
            "config": folder("XDG_CONFIG_HOME", ".config").to_string_lossy(),
            "worktree": self.project.worktree().to_string_lossy(),
            "directory": self.directory.to_string_lossy(),
        })
    }
}

#[async_trait]
impl Client for StandaloneClient {
    async fn send(&self, request: Request) -> Reply {
        match request.operation.as_str() {
            // `Context::send` has logged the record.
            "app.log" => Reply::ok(true),
            "tui.showToast" => {
                request.log_body("variant");
                Reply::ok(true)
            }
            "project.current" => Reply::ok(self.project.to_json()),
            "project.list" => Reply::ok([self.project.to_json()]),
            "path.get" => Reply::ok(self.paths()),
            "config.get" => Reply::ok(self.config.read().clone()),
            "config.providers" => Reply::ok(json!({ "providers": [], "default": {} })),
            "provider.list" => Reply::ok(json!({ "all": [], "default": {}, "connected": [] })),
            "mcp.status" | "provider.auth" | "session.status" => Reply::ok(json!({})),
            "app.agents" | "command.list" | "formatter.status" | "lsp.status" | "pty.list"
            | "session.children" | "session.diff" | "session.list" | "session.messages"
            | "session.todo" | "tool.ids" | "tool.list" => Reply::ok(json!([])),
            // A stream that ended would send plugins that resubscribe into a busy loop.
            "event.subscribe" | "global.event" => Reply::Events(stream::pending().boxed()),
            operation => {
                let call = match operation {
                    "" => format!("{} {}", request.method, request.path),
                    _ => format!("client.{operation}"),
                };
                let message = format!(
                    "{call} needs an agent, and this host runs without one; \
                     connect it to `opencode serve` with --server URL"
                );
                Reply::error(501, "AgentUnavailable", message)
            }
        }
    }
}
