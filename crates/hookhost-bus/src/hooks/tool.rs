//! Hooks around a tool call.

use std::path::Path;
use std::sync::Arc;

use hookhost_commands::Script;
use serde_json::{Value, json};

use super::{Hook, blank};
use crate::paths::{edits_files, named_paths, permission_for};
use crate::payload::field;
use crate::shell::{commands_in, script_of};
use crate::{Decision, Payload};

hook! {
    /// `tool.execute.before`: the agent is about to run a tool.
    ///
    /// Dispatching it runs all three stages. A handler of this type is in the first.
    ToolCall
}

impl ToolCall {
    /// A call of `tool` with these arguments.
    pub fn new(tool: &str, args: Value) -> Self {
        Self::with(
            [("tool", tool.into()), blank("sessionID"), blank("callID")],
            [("args", args)],
        )
    }

    /// A call of the `bash` tool.
    pub fn bash(command: &str) -> Self {
        Self::new("bash", json!({ "command": command }))
    }

    /// Sets `input.callID`, by which plugins match a result to its call.
    #[must_use]
    pub fn with_call_id(self, id: &str) -> Self {
        self.with_input("callID", id)
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        self.0.input_text("tool")
    }

    /// The id of this call.
    pub fn call_id(&self) -> &str {
        self.0.input_text("callID")
    }

    /// The arguments. After a dispatch, these are the ones to run.
    pub fn args(&self) -> &Value {
        self.0.output_field("args")
    }

    /// The arguments, to change them.
    pub fn args_mut(&mut self) -> &mut Value {
        self.0.output_field_mut("args")
    }

    /// The argument `name`, if it is a string.
    pub fn text_arg(&self, name: &str) -> Option<&str> {
        field(self.args().as_object()?, name).as_str()
    }

    /// The paths, the command and the URL that it acts on. Relative paths start at `folder`.
    #[doc(hidden)]
    pub fn targets(&self, folder: &Path) -> Vec<String> {
        let paths = named_paths(self.args()).into_iter();
        let paths = paths.map(|path| folder.join(path).to_string_lossy().into_owned());
        let others = ["command", "url"].into_iter();
        let others = others.filter(|_| !edits_files(self.tool()));
        paths
            .chain(others.filter_map(|key| Some(self.text_arg(key)?.to_owned())))
            .collect()
    }
}

hook! {
    /// `tool.execute.after`: a tool has run, and the model is about to see its output.
    ToolResult
}

impl ToolResult {
    /// The result of `call`.
    pub fn new(call: &ToolCall, output: impl Into<String>) -> Self {
        let mut result = Self::with(
            [],
            [
                blank("title"),
                ("output", output.into().into()),
                ("metadata", json!({})),
            ],
        );
        *result.0.input_mut() = call.0.input().clone();
        result.with_input("args", call.args().clone())
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        self.0.input_text("tool")
    }

    /// The arguments it ran with.
    pub fn args(&self) -> &Value {
        self.0.input_field("args")
    }

    /// The text for the model.
    pub fn output(&self) -> &str {
        self.0.output_text("output")
    }

    /// Replaces the text for the model.
    pub fn set_output(&mut self, output: impl Into<String>) {
        *self.0.output_field_mut("output") = output.into().into();
    }

    /// The title for the user.
    pub fn title(&self) -> &str {
        self.0.output_text("title")
    }

    /// Replaces the title.
    pub fn set_title(&mut self, title: impl Into<String>) {
        *self.0.output_field_mut("title") = title.into().into();
    }

    /// What else the tool reported, such as a command's `exit`.
    pub fn metadata(&self) -> &Value {
        self.0.output_field("metadata")
    }

    /// Sets one field of the metadata.
    pub fn set_metadata(&mut self, name: &str, value: impl Into<Value>) {
        self.0.set_output_entry("metadata", name, value);
    }
}

hook! {
    /// `tool.definition`: a tool is about to be described to the model.
    ToolDefinition
}

impl ToolDefinition {
    /// The definition of `tool`, with the JSON Schema of its parameters.
    pub fn new(tool: &str, description: &str, parameters: Value) -> Self {
        Self::with(
            [("toolID", tool.into())],
            [
                ("description", description.into()),
                ("parameters", parameters),
            ],
        )
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        self.0.input_text("toolID")
    }

    /// What the model is told about it.
    pub fn description(&self) -> &str {
        self.0.output_text("description")
    }

    /// Replaces the description.
    pub fn set_description(&mut self, description: impl Into<String>) {
        *self.0.output_field_mut("description") = description.into().into();
    }

    /// The schema of its parameters.
    pub fn parameters(&self) -> &Value {
        self.0.output_field("parameters")
    }

    /// The schema, to change it.
    pub fn parameters_mut(&mut self) -> &mut Value {
        self.0.output_field_mut("parameters")
    }
}

hook! {
    /// `shell.env`: a shell is about to start, and plugins may add variables.
    ShellEnv
}

impl ShellEnv {
    /// A shell that starts in `cwd`.
    pub fn new(cwd: &str) -> Self {
        Self::with([("cwd", cwd.into())], [("env", json!({}))])
    }

    /// Where the shell starts.
    pub fn cwd(&self) -> &str {
        self.0.input_text("cwd")
    }

    /// The variables to add.
    pub fn vars(&self) -> impl Iterator<Item = (&str, &str)> {
        text_entries(&self.0, "env")
    }

    /// Adds a variable.
    pub fn set_var(&mut self, name: &str, value: &str) {
        self.0.set_output_entry("env", name, value);
    }
}

hook! {
    /// `permission.ask`: the agent is about to prompt the user. The final status is the decision.
    PermissionAsk
}

impl PermissionAsk {
    /// A prompt for `permission` (`bash`, `edit`, …) on these commands, paths or URLs.
    ///
    /// A guard of commands, paths or URLs denies a prompt that names none. For a tool call, use
    /// [`for_call`](Self::for_call).
    pub fn new(permission: &str, patterns: &[&str]) -> Self {
        let pattern = match patterns {
            [one] => json!(one),
            several => json!(several),
        };
        Self::with(
            [
                blank("id"),
                ("type", permission.into()),
                ("pattern", pattern),
                blank("sessionID"),
                ("metadata", json!({})),
            ],
            [("status", "ask".into())],
        )
    }

    /// The prompt for `call`, with its session, its id and what it acts on.
    pub fn for_call(call: &ToolCall) -> Self {
        Self::for_call_in(call, Path::new(""))
    }

    /// Like [`for_call`](Self::for_call), with relative paths made to start at `folder`.
    #[doc(hidden)]
    pub fn for_call_in(call: &ToolCall, folder: &Path) -> Self {
        let patterns = call.targets(folder);
        let patterns: Vec<_> = patterns.iter().map(String::as_str).collect();
        let ask = Self::new(permission_for(call.tool()), &patterns)
            .in_session(call.0.input_text("sessionID"))
            .with_input("callID", call.call_id())
            .with_input("metadata", call.args().clone());
        match call.0.input().get("shell") {
            Some(shell) => ask.with_input("shell", shell.clone()),
            None => ask,
        }
    }

    /// What is asked for, such as `bash` or `edit`.
    pub fn permission(&self) -> &str {
        let named = |key| self.0.input_field(key).as_str();
        named("type")
            .or_else(|| named("permission"))
            .unwrap_or_default()
    }

    /// The commands, paths or URLs that it is asked for.
    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        let values =
            ["pattern", "patterns"]
                .into_iter()
                .flat_map(|key| match self.0.input_field(key) {
                    Value::Array(several) => several,
                    one => std::slice::from_ref(one),
                });
        values.filter_map(Value::as_str)
    }

    /// In a prompt for `bash`, what would run: one script for the command in its metadata, or else
    /// one for each pattern.
    pub fn scripts(&self) -> Vec<Arc<Script>> {
        let commands = commands_in(&self.0).into_iter();
        commands.map(|it| script_of(&self.0, it)).collect()
    }

    /// The answer so far: [`Decision::None`] if `output.status` is none of the three words.
    pub fn status(&self) -> Decision {
        Decision::from_json(self.0.output_field("status")).unwrap_or_default()
    }

    /// Answers the prompt. Unlike a returned [`Verdict::allow`](crate::Verdict::allow),
    /// [`Decision::Allow`] here grants the permission.
    pub fn set_status(&mut self, status: Decision) {
        let status = if status == Decision::None {
            Decision::Ask
        } else {
            status
        };
        *self.0.output_field_mut("status") = status.as_str().into();
    }
}

pub(super) fn text_entries<'a>(
    payload: &'a Payload,
    key: &str,
) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let entries = payload.output_field(key).as_object().into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
}
