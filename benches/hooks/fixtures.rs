//! Projects, payloads and the paths of the peers.

use std::fs;
use std::path::{Path, PathBuf};

use hookhost::discovery::Environment;
use hookhost::hooks::{Hook, MessagesTransform, ToolCall};
use hookhost::{Builder, Grants, Host};
use serde_json::json;

/// A path that `cargo xtask bench` passes in the environment.
pub(crate) fn provided(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is not set; run `cargo xtask bench`"))
        .into()
}

pub(crate) fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A scratch home with a project in it.
pub(crate) struct Project {
    pub(crate) home: tempfile::TempDir,
    pub(crate) root: PathBuf,
    pub(crate) plugins: Vec<PathBuf>,
}

impl Project {
    /// `copies` distinct files, each with the code of `plugins/<plugin>.ts`.
    pub(crate) fn new(plugin: &str, copies: usize) -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("project");
        fs::create_dir_all(root.join(".git")).unwrap();
        fs::create_dir_all(root.join(".opencode/plugins")).unwrap();
        let copy = |number| {
            let code = fs::read_to_string(source(&format!("plugins/{plugin}.ts"))).unwrap();
            let path = root.join(format!(".opencode/plugins/{plugin}-{number:03}.ts"));
            fs::write(&path, format!("{code}\nglobalThis.copy = {number};\n")).unwrap();
            path
        };
        let plugins = (0..copies).map(copy).collect();
        Self {
            home,
            root,
            plugins,
        }
    }

    pub(crate) fn builder(&self) -> Builder {
        Host::builder(&self.root)
            .environment(Environment::with_home(self.home.path()))
            .strict(true)
    }

    /// Has every plugin run in a worker, with no grants but `change`.
    pub(crate) fn isolating_builder(&self) -> Builder {
        (self
            .builder()
            .worker_program(provided("HOOKHOST_BENCH_BINARY")))
        .isolate("*", Grants::default().change(true))
    }
}

/// A call as OpenCode sends it.
pub(crate) fn tool_call() -> ToolCall {
    ToolCall::new(
        "bash",
        json!({ "command": "cargo test --workspace", "description": "Run the tests" }),
    )
    .in_session("ses_4f1a9c2e7ffeQm8LxT3vKd0bRw")
    .with_call_id("call_17")
}

/// A conversation of about this many bytes of JSON.
pub(crate) fn history(bytes: usize) -> MessagesTransform {
    let text = "The function \"parse\" returns early when the header is missing.\n    let name = line.trim();\n".repeat(18);
    let message = |number: usize| {
        let id = format!("msg_{number:024}");
        json!({
            "info": { "id": id, "role": "assistant", "sessionID": "ses_1", "time": { "created": 1_800_000_000_000 + number } },
            "parts": [{ "type": "text", "id": format!("prt_{number:024}"), "messageID": id, "text": text }],
        })
    };
    MessagesTransform::new(
        (0..bytes / message(0).to_string().len())
            .map(message)
            .collect(),
    )
}

/// The line that has 400 messages transformed. Every fiftieth has a tool's result, and the last of
/// those is another in each `turn`.
pub(crate) fn working_session(turn: usize) -> String {
    const MESSAGES: usize = 400;
    let code =
        "export function parse(line: string) {\n  return line.trim().split(\",\");\n}\n".repeat(30);
    let message = |number: usize| {
        let (id, created) = (format!("msg_{number:024}"), 1_800_000_000_000 + number);
        let mut info = json!({ "id": id, "sessionID": "ses_1", "agent": "build", "time": { "created": created } });
        let mut parts = vec![
            json!({ "type": "text", "text": format!("Step {number} is about this:\n{code}") }),
        ];
        if number.is_multiple_of(8) {
            info["role"] = "user".into();
            info["model"] = json!({ "providerID": "mock", "modelID": "large" });
        } else {
            info["role"] = "assistant".into();
            info["tokens"] = json!({ "input": 100 * number, "output": 80, "reasoning": 0, "cache": { "read": 0, "write": 0 } });
        }
        if number % 50 == 49 {
            let call = number + if number == MESSAGES - 1 { turn } else { 0 };
            let state = json!({ "status": "completed", "input": { "filePath": format!("src/{call}.ts") }, "output": code });
            parts.push(json!({ "type": "tool", "tool": "read", "callID": format!("call_{call}"), "state": state }));
        }
        for (index, part) in parts.iter_mut().enumerate() {
            part["id"] = format!("prt_{number:020}{index:04}").into();
            (part["messageID"], part["sessionID"]) = (id.clone().into(), "ses_1".into());
        }
        json!({ "info": info, "parts": parts })
    };
    let output = json!({ "messages": Vec::from_iter((0..MESSAGES).map(message)) });
    let line =
        json!({ "hook": "experimental.chat.messages.transform", "input": {}, "output": output });
    format!("{line}\n")
}
