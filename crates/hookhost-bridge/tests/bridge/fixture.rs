//! A bridge to one plugin, in a scratch project.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use hookhost::discovery::Environment;
use hookhost::{Builder, Host, Plugin};
use hookhost_bridge::{Agent, Bridge};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) struct Fixture {
    pub(crate) dir: PathBuf,
    pub(crate) host: Host,
    pub(crate) bridge: Bridge,
    _scratch: TempDir,
}

impl Fixture {
    pub(crate) async fn new(plugin: Plugin) -> Self {
        Self::with(|builder| builder.plugin(plugin)).await
    }

    pub(crate) async fn with(set_up: impl FnOnce(Builder) -> Builder) -> Self {
        let scratch = TempDir::new().unwrap();
        let dir = scratch.path().canonicalize().unwrap();
        std::fs::create_dir(dir.join(".git")).unwrap();
        let builder = Host::builder(&dir).environment(Environment::with_home(dir.join("home")));
        let host = set_up(builder).build().await.unwrap();
        Self {
            dir,
            bridge: Bridge::new(host.clone()),
            host,
            _scratch: scratch,
        }
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.dir.join(name).display().to_string()
    }

    pub(crate) fn create(&self, name: &str) {
        let path = self.dir.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "").unwrap();
    }

    /// What the hook prints for this event and these further fields.
    pub(crate) async fn send(&self, agent: Agent, event: &str, mut message: Value) -> Value {
        let fields = message.as_object_mut().unwrap();
        fields.entry("cwd").or_insert(self.path("").into());
        fields.insert("session_id".into(), "s1".into());
        fields.insert("hook_event_name".into(), event.into());
        let bytes = message.to_string().into_bytes();
        let message = agent
            .event_of(&bytes)
            .unwrap()
            .unwrap()
            .parse(&bytes)
            .unwrap();
        let answer = self.bridge.answer(&message).await;
        assert_eq!(answer.error, None);
        self.host.settle().await;
        answer.output.into()
    }

    pub(crate) async fn call(&self, agent: Agent, tool: &str, input: Value) -> Value {
        let event = if agent == Agent::Gemini {
            "BeforeTool"
        } else {
            "PreToolUse"
        };
        self.send(
            agent,
            event,
            json!({ "tool_name": tool, "tool_input": input }),
        )
        .await
    }
}

/// What a handler has heard.
#[derive(Clone, Default)]
pub(crate) struct Heard(Arc<Mutex<Vec<Value>>>);

impl Heard {
    pub(crate) fn add(&self, value: impl Into<Value>) {
        self.0.lock().unwrap().push(value.into());
    }

    pub(crate) fn take(&self) -> Value {
        std::mem::take(&mut *self.0.lock().unwrap()).into()
    }
}

/// The answer with these fields in its `hookSpecificOutput`.
pub(crate) fn specific(event: &str, mut fields: Value) -> Value {
    fields["hookEventName"] = event.into();
    json!({ "hookSpecificOutput": fields })
}
