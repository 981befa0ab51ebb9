//! What a tool that we do not know may well do, going by the names that tools give their arguments.

use std::path::Path;

use serde_json::Value;
use url::Url;

use super::call::{Call, join};
use super::subjects::{Source, Subject, texts_at};
use super::tools::{Kind, Reach};
use super::{Answer, Message};
use crate::json;

/// The text for a shell, or its words.
const COMMAND_KEYS: [&str; 7] = [
    "command",
    "cmd",
    "command_line",
    "commandLine",
    "CommandLine",
    "shell_command",
    "script",
];
const FOLDER_KEYS: [&str; 4] = ["workdir", "cwd", "working_directory", "working_dir"];
const FILES: [&str; 7] = [
    "/file_path",
    "/filePath",
    "/path",
    "/target_file",
    "/file_paths",
    "/paths",
    "/operations/*/path",
];
/// With one of these arguments, or one of these words in its name, a tool changes its file.
const NEW_TEXT_KEYS: &str = "content contents file_text new_string newString new_str edits diff";
const CHANGING_WORDS: &str = "write edit create replace insert append delete remove move rename";

/// A command, and the pointer to it if a rewrite can take its place.
pub(super) struct Command {
    pub(super) text: String,
    pointer: Option<String>,
}

impl Call<'_> {
    /// The commands and addresses among an MCP tool's arguments. Its paths may be another machine's.
    pub(super) fn mcp_suspects(&self) -> Vec<Subject> {
        let input = self.message.tool_input();
        let mut subjects = self.running(own_commands(input, ""));
        subjects.extend(self.addresses());
        subjects
    }

    /// The commands, files and addresses among an unknown tool's arguments.
    pub(super) fn suspects(&self) -> Vec<Subject> {
        let mut subjects = self.running(commands_in(self.message.tool_input()));
        // With a command, a path is more likely where it runs.
        if subjects.is_empty() || self.changes_files() {
            subjects.extend(self.named_files());
        }
        subjects.extend(self.addresses());
        subjects
    }

    fn running(&self, commands: Vec<Command>) -> Vec<Subject> {
        let input = self.message.tool_input();
        let folder = FOLDER_KEYS.iter().find_map(|key| input[key].as_str());
        let subject = |Command { text, pointer }: Command| {
            let place = pointer.clone().unwrap_or_default();
            let mut subject = self.reached(Reach::Runs, &text, place)?;
            if pointer.is_none() {
                subject.source = Source::Argument;
            }
            if let Some(folder) = folder.filter(|it| !it.is_empty()) {
                subject.args["workdir"] = join(&self.cwd, folder).into();
            }
            Some(subject)
        };
        commands.into_iter().filter_map(subject).collect()
    }

    fn named_files(&self) -> Vec<Subject> {
        let reach = match self.changes_files() {
            true => Reach::Edits,
            false => Reach::Reads,
        };
        let paths = (FILES.into_iter()).flat_map(|it| texts_at(self.message.tool_input(), it));
        Vec::from_iter(paths.filter_map(|(at, path)| self.reached(reach, path, at)))
    }

    fn changes_files(&self) -> bool {
        let (name, input) = (self.tool.to_lowercase(), self.message.tool_input());
        CHANGING_WORDS.split(' ').any(|word| name.contains(word))
            || NEW_TEXT_KEYS.split(' ').any(|key| input.get(key).is_some())
    }

    fn addresses(&self) -> Vec<Subject> {
        let input = self.message.tool_input();
        let texts = ["/url", "/urls"].map(|it| texts_at(input, it));
        let urls = (texts.into_iter().flatten()).filter(|(_, text)| Url::parse(text).is_ok());
        Vec::from_iter(urls.filter_map(|(at, url)| self.reached(Reach::Opens, url, at)))
    }
}

impl Answer {
    /// An unknown tool that runs a command or names a file may be that of an agent which copies
    /// Claude Code's messages but takes only the older form of its denial.
    pub(super) fn for_lookalikes(self, message: &Message, project: &Path) -> Self {
        let specific = self.output.get("hookSpecificOutput");
        let Some(denial) = specific.filter(|it| it["permissionDecision"] == "deny") else {
            return self;
        };
        let reason = denial["permissionDecisionReason"].clone();
        let call = Call::new(message, project);
        if !matches!(call.kind, Kind::Unknown) || call.suspects().is_empty() {
            return self;
        }
        self.with("decision", "block").with("reason", reason)
    }
}

/// The commands at any depth of `input`, which may also be JSON in a text.
pub(super) fn commands_in(input: &Value) -> Vec<Command> {
    let Value::String(text) = input else {
        return nested_commands(input, "");
    };
    let unpacked: Value = json::parse(text.as_bytes(), json::DEEPEST).unwrap_or_default();
    let packed = |command: Command| Command {
        pointer: None,
        ..command
    };
    Vec::from_iter(nested_commands(&unpacked, "").into_iter().map(packed))
}

fn nested_commands(value: &Value, at: &str) -> Vec<Command> {
    let mut commands = own_commands(value, at);
    let mut look_into = |key: &str, inner: &Value| {
        if inner.is_object() || inner.is_array() {
            let key = key.replace('~', "~0").replace('/', "~1");
            commands.extend(nested_commands(inner, &format!("{at}/{key}")));
        }
    };
    for (key, inner) in value.as_object().into_iter().flatten() {
        look_into(key, inner);
    }
    for (index, inner) in value.as_array().into_iter().flatten().enumerate() {
        look_into(&index.to_string(), inner);
    }
    commands
}

/// Those among the fields of the object at the pointer `at`.
fn own_commands(object: &Value, at: &str) -> Vec<Command> {
    let single = |key: &&str| command(object.get(key)?, format!("{at}/{key}"));
    let listed = object["commands"].as_array().into_iter().flatten();
    let listed = (listed.enumerate())
        .filter_map(|(index, item)| command(item, format!("{at}/commands/{index}")));
    (COMMAND_KEYS.iter().filter_map(single).chain(listed)).collect()
}

fn command(value: &Value, pointer: String) -> Option<Command> {
    let (text, pointer) = match value {
        Value::Array(words) => {
            let line = shlex::try_join(words.iter().filter_map(Value::as_str));
            (line.ok()?, None)
        }
        text => (text.as_str()?.to_owned(), Some(pointer)),
    };
    (!text.is_empty()).then_some(Command { text, pointer })
}
