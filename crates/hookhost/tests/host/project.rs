//! A scratch project and home, and the log records that its plugins write.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};
use std::time::Duration;

use hookhost::discovery::Environment;
use hookhost::hooks::ToolCall;
use hookhost::tools::ToolRequest;
use hookhost::{Builder, Grants, Host, Limits, Verdict};
use serde_json::{Value, json};
use tracing::field::{Field, Visit};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

pub(crate) struct Project {
    _scratch: tempfile::TempDir,
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
}

impl Project {
    pub(crate) fn new() -> Self {
        static CAPTURE: Once = Once::new();
        CAPTURE.call_once(|| {
            tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Capture))
                .unwrap();
        });
        let scratch = tempfile::tempdir().unwrap();
        let real = scratch.path().canonicalize().unwrap();
        let (root, home) = (real.join("project"), real.join("home"));
        std::fs::create_dir_all(root.join(".git")).unwrap();
        std::fs::write(root.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        std::fs::create_dir(&home).unwrap();
        Self {
            _scratch: scratch,
            root,
            home,
        }
    }

    /// A project with one plugin.
    pub(crate) fn with_plugin(name: &str, source: &str) -> Self {
        let project = Self::new();
        project.plugin(name, source);
        project
    }

    /// Writes a file, and the folders above it.
    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    /// Writes `.opencode/plugins/<name>.ts`.
    pub(crate) fn plugin(&self, name: &str, source: &str) -> &Self {
        self.write(format!(".opencode/plugins/{name}.ts"), source)
    }

    pub(crate) fn builder(&self) -> Builder {
        let builder = Host::builder(&self.root)
            .environment(Environment::with_home(&self.home))
            .offline(true);
        // The same tests can show that isolated plugins behave alike.
        let Some(program) = std::env::var_os("HOOKHOST_TEST_WORKER") else {
            return builder;
        };
        let packages = crate::factory::peer("").canonicalize().unwrap();
        let grants = (Grants::default().read(packages)).write(self.root.parent().unwrap());
        (builder.worker_program(program)).isolate("*", grants.net(true).change(true))
    }

    /// A host on which every plugin has loaded.
    pub(crate) async fn host(&self) -> Host {
        self.builder().strict(true).build().await.unwrap()
    }
}

/// Limits with a hook deadline that is short, but that a busy machine still meets.
pub(crate) fn short_deadline() -> Limits {
    let mut limits = Limits::default();
    limits.hook_timeout = Duration::from_millis(1500);
    limits
}

pub(crate) async fn bash(host: &Host, command: &str) -> Verdict {
    host.dispatch(&mut ToolCall::bash(command)).await
}

/// Runs a custom tool that returns JSON text, which is how tests read a plugin's state.
pub(crate) async fn read(host: &Host, tool: &str) -> Value {
    let result = host
        .call_tool(ToolRequest::new(tool, json!({})))
        .await
        .unwrap();
    serde_json::from_str(&result.output).unwrap()
}

/// What was logged for this plugin id, as `LEVEL message`. Tests share one log, so a test that reads
/// it gives its plugin an id of its own.
pub(crate) fn logs(plugin: &str) -> Vec<String> {
    let records = RECORDS.lock().unwrap();
    records
        .iter()
        .filter(|record| record.plugin == plugin)
        .map(|record| record.line.clone())
        .collect()
}

/// Waits for something that happens in the background.
pub(crate) async fn eventually(mut condition: impl AsyncFnMut() -> bool) {
    for _ in 0..3000 {
        if condition().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it did not happen within 30 seconds");
}

static RECORDS: Mutex<Vec<Record>> = Mutex::new(Vec::new());

#[derive(Default)]
struct Record {
    plugin: String,
    line: String,
}

impl Visit for Record {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "plugin" => self.plugin = value.to_owned(),
            "message" => self.line.push_str(value),
            _ => {}
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

struct Capture;

impl<S: tracing::Subscriber> Layer<S> for Capture {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let mut record = Record {
            line: format!("{} ", event.metadata().level()),
            ..Record::default()
        };
        event.record(&mut record);
        if !record.plugin.is_empty() {
            RECORDS.lock().unwrap().push(record);
        }
    }
}
