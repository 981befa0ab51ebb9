//! The second and third stage of a tool call, as Rust handlers see them.

use std::path::Path;
use std::sync::Arc;

use hookhost_commands::Script;
use serde_json::Value;

use super::ToolCall;
use super::sealed::View;
use crate::shell::script_of;
use crate::{HookPoint, Payload};

view! {
    /// The second stage of a `bash` call: `shell.beforeExecute`.
    ShellCommand at HookPoint::ShellBeforeExecute
}

impl ShellCommand {
    /// The command line.
    pub fn command(&self) -> &str {
        self.call().text_arg("command").unwrap_or_default()
    }

    /// The commands that the command line would run. It is parsed when a guard first asks.
    ///
    /// ```
    /// use hookhost_bus::{Plugin, Verdict, hooks::ShellCommand};
    ///
    /// let plugin = Plugin::new("no-sudo").on(|shell: &mut ShellCommand| {
    ///     let script = shell.script();
    ///     let mut wrappers = script.commands.iter().flat_map(|command| &command.via);
    ///     wrappers.any(|it| it == "sudo").then(|| Verdict::deny("work without sudo"))
    /// });
    /// ```
    pub fn script(&self) -> Arc<Script> {
        script_of(&self.0, self.command())
    }

    /// Rewrites the command. The guards before this one are then asked once more.
    pub fn set_command(&mut self, command: impl Into<String>) {
        self.0.set_output_entry("args", "command", command.into());
    }

    /// The whole call.
    pub fn call(&self) -> &ToolCall {
        ToolCall::view(&self.0)
    }
}

view! {
    /// The second stage of a call that changes files, once per file: `file.beforeEdit`.
    FileEdit at HookPoint::FileBeforeEdit
}

impl FileEdit {
    pub(crate) fn payload(call: &Payload, path: &str) -> Payload {
        let mut edit = call.clone();
        edit.input_mut()
            .insert("path".to_owned(), Value::from(path));
        edit
    }

    /// The file: absolute and normalised. For a symlink, the handler also runs for its target.
    pub fn path(&self) -> &Path {
        Path::new(self.0.input_text("path"))
    }

    /// The whole call.
    pub fn call(&self) -> &ToolCall {
        ToolCall::view(&self.0)
    }
}

view! {
    /// The third stage of every tool call, where the arguments can no longer change: `permission.*`.
    FinalToolCall at HookPoint::AnyPermission
}

impl FinalToolCall {
    /// For a `bash` call, the commands that it would run.
    pub fn script(&self) -> Option<Arc<Script>> {
        let command = self.text_arg("command").filter(|_| self.tool() == "bash")?;
        Some(script_of(&self.0, command))
    }
}

impl std::ops::Deref for FinalToolCall {
    type Target = ToolCall;

    fn deref(&self) -> &ToolCall {
        ToolCall::view(&self.0)
    }
}
