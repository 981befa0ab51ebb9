//! Projects, payloads and the paths of the peers.

use std::fs;
use std::path::{Path, PathBuf};

use hookhost::discovery::Environment;
use hookhost::hooks::{Hook, MessagesTransform, ToolCall};
use hookhost::{Builder, Grants, Host};
use serde_json::{Value, json};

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

/// The line that has this many messages transformed, from a session in which a model reads files and runs tests.
pub(crate) fn working_session(messages: usize) -> Value {
    let code =
        "export function parse(line: string) {\n  return line.trim().split(\",\");\n}\n".repeat(30);
    let message = |number: usize| {
        let (id, created) = (format!("msg_{number:024}"), 1_800_000_000_000 + number);
        let mut info = json!({ "id": id, "sessionID": "ses_1", "agent": "build", "time": { "created": created } });
        let part = |index: usize, mut part: Value| {
            part["id"] = format!("prt_{number:020}{index:04}").into();
            (part["messageID"], part["sessionID"]) = (id.clone().into(), "ses_1".into());
            part
        };
        let (role, parts) = if number.is_multiple_of(8) {
            info["model"] = json!({ "providerID": "mock", "modelID": "large" });
            let text = format!("Please mend test {number}, and say what was wrong.");
            (
                "user",
                vec![part(0, json!({ "type": "text", "text": text }))],
            )
        } else {
            info["tokens"] = json!({ "input": 500 * number, "output": 80, "reasoning": 0, "cache": { "read": 0, "write": 0 } });
            let (tool, input) = match number % 2 {
                0 => (
                    "read",
                    json!({ "filePath": format!("src/file-{}.ts", number % 50) }),
                ),
                _ => (
                    "bash",
                    json!({ "command": format!("npm test -- case-{number}") }),
                ),
            };
            let state = json!({ "status": "completed", "input": input, "output": code, "time": { "start": created, "end": created } });
            let call = json!({ "type": "tool", "tool": tool, "callID": format!("call_{number}"), "state": state });
            let text = json!({ "type": "text", "text": "The parser drops the last field. I will look further." });
            (
                "assistant",
                vec![
                    part(0, json!({ "type": "step-start" })),
                    part(1, text),
                    part(2, call),
                ],
            )
        };
        info["role"] = role.into();
        json!({ "info": info, "parts": parts })
    };
    let messages = Vec::from_iter((0..messages).map(message));
    json!({ "hook": "experimental.chat.messages.transform", "input": {}, "output": { "messages": messages } })
}
