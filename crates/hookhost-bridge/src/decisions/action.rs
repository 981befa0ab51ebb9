//! What is judged, in the same terms for every agent.

use std::path::{Path, PathBuf};

use hookhost::hooks::{ChatMessage, CommandCall, PermissionAsk, ToolCall, ToolResult};
use hookhost::{Payload, edits_files};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// Something that an agent waits for leave to do.
#[derive(Clone, Debug)]
pub struct Action {
    /// Such as `claude-code` or `opencode`.
    pub agent: &'static str,
    /// The agent's name for the event.
    pub event: &'static str,
    /// The agent's id for the session.
    pub session: String,
    /// OpenCode's name for the tool. A prompt and a slash command have none.
    pub tool: Option<String>,
    /// The command, paths or URL.
    pub subject: Option<String>,
    pub(crate) step: Step,
    /// The agent's id for the call, if it gave one.
    pub(crate) call_id: Option<String>,
    /// Where relative paths start.
    pub(crate) folder: PathBuf,
    /// The arguments of a call, or else the text that is judged.
    pub(crate) content: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Prompt,
    Call,
    Permission,
    Result,
}

impl Action {
    /// A prompt without any text.
    pub(crate) fn new(agent: &'static str, event: &'static str, session: &str, at: &Path) -> Self {
        Self {
            agent,
            event,
            session: session.into(),
            tool: None,
            subject: None,
            step: Step::Prompt,
            call_id: None,
            folder: at.into(),
            content: Value::Null,
        }
    }

    pub(crate) fn prompt(self, text: &str) -> Self {
        Self {
            content: text.into(),
            ..self
        }
    }

    pub(crate) fn slash_command(self, name: &str, arguments: &str) -> Self {
        Self {
            subject: Some(format!("/{name}")),
            ..self.prompt(arguments)
        }
    }

    pub(crate) fn call(self, step: Step, tool: &str, args: Value) -> Self {
        let mut call = ToolCall::new(tool, args);
        let subject = match call.text_arg("command").filter(|_| tool == "bash") {
            Some(command) => Some(command.to_owned()),
            None => listed(&call.targets(&self.folder)),
        };
        Self {
            step,
            tool: Some(tool.into()),
            subject,
            content: call.args_mut().take(),
            ..self
        }
    }

    /// The result of this call.
    pub(crate) fn result(mut self, output: Value) -> Self {
        self.content = Value::Array(vec![self.content.take(), output]);
        self.step = Step::Result;
        self
    }

    /// The action behind a hook that an agent dispatches itself, if the hook judges one.
    pub(crate) fn of_hook(agent: &'static str, hook: &Payload, folder: &Path) -> Option<Self> {
        let text = |key| hook.input().get(key)?.as_str().filter(|it| !it.is_empty());
        let session = text("sessionID").unwrap_or_default();
        let action = Self {
            call_id: text("callID").map(str::to_owned),
            ..Self::new(agent, hook.kind().name(), session, folder)
        };
        Some(if let Some(call) = hook.downcast_ref::<ToolCall>() {
            action.call(Step::Call, call.tool(), call.args().clone())
        } else if let Some(result) = hook.downcast_ref::<ToolResult>() {
            let call = action.call(Step::Call, result.tool(), result.args().clone());
            call.result(hook.output().clone().into())
        } else if let Some(ask) = hook.downcast_ref::<PermissionAsk>() {
            let patterns = Vec::from_iter(ask.patterns().map(str::to_owned));
            let metadata = hook.input().get("metadata").cloned().unwrap_or_default();
            Self {
                subject: listed(&patterns),
                ..action.call(Step::Permission, ask.permission(), metadata)
            }
        } else if let Some(command) = hook.downcast_ref::<CommandCall>() {
            action.slash_command(command.name(), command.arguments())
        } else {
            action.prompt(&hook.downcast_ref::<ChatMessage>()?.text())
        })
    }

    /// The same for a retry of this very action in this folder, and for nothing else.
    pub fn digest(&self) -> String {
        let mut content = self.content.clone();
        if let Some(args) = content.as_object_mut() {
            args.retain(|key, value| !self.is_reworded(key, value));
        }
        content.sort_all_objects();
        let mut digest = Sha256::new();
        digest.update(self.folder.as_os_str().as_encoded_bytes());
        digest.update([0]);
        digest.update(json!([self.tool, self.subject, content]).to_string());
        format!("{:x}", digest.finalize())
    }

    /// Its texts besides the subject: the prompt, the result, what is written to a file.
    pub fn contents(&self) -> Vec<&str> {
        let mut values = match &self.content {
            Value::Object(args) => (args.iter())
                .filter(|(key, value)| !self.is_reworded(key, value) && *key != "workdir")
                .map(|(_, value)| value)
                .collect(),
            whole => vec![whole],
        };
        let (mut texts, subject) = (Vec::new(), self.subject.as_deref().unwrap_or_default());
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) if !subject.contains(text) => texts.push(&**text),
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => values.extend(fields.values()),
                _ => {}
            }
        }
        texts
    }

    /// Whether an argument has no part in what a built-in tool does, and a model writes it anew
    /// each time. In any other tool, the same name may mean something.
    fn is_reworded(&self, key: &str, value: &Value) -> bool {
        match (self.tool.as_deref().unwrap_or_default(), key) {
            ("bash", "description" | "explanation" | "goal" | "justification") => true,
            ("task", "description") => true,
            // One agent fetches every URL in the prompt.
            ("webfetch", "prompt") => value.as_str().is_some_and(|it| !it.contains("://")),
            (tool, "explanation" | "instruction") => edits_files(tool),
            _ => false,
        }
    }
}

fn listed(targets: &[String]) -> Option<String> {
    (!targets.is_empty()).then(|| targets.join(", "))
}
