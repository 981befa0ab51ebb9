//! What guards are asked about. Most calls are one subject, but a guard judges a single file, URL
//! or command, under the name of the tool that OpenCode has for it.

use serde_json::{Value, json};
use url::Url;

use super::call::{Call, join};
use super::tools::{Kind, Reach};

/// What tools call the text that they give to a shell.
const COMMAND_KEYS: [&str; 5] = [
    "command",
    "cmd",
    "command_line",
    "commandLine",
    "CommandLine",
];

pub(super) struct Subject {
    pub(super) tool: String,
    pub(super) args: Value,
    pub(super) source: Source,
}

/// Where in the agent's input a subject's file, URL or command comes from.
pub(super) enum Source {
    Argument,
    /// This word of the `prompt`.
    Word(String),
    /// The subject's argument `key` stands for what is at `pointer`.
    Pointer {
        pointer: String,
        key: &'static str,
    },
    /// A pattern, which other files may match too.
    Pattern,
}

impl Call<'_> {
    /// At least one subject, or why they cannot all be named.
    pub(super) fn subjects(&self) -> Result<Vec<Subject>, String> {
        let input = self.message.tool_input();
        let mut subjects = Vec::new();
        match self.kind {
            Kind::BuiltIn(tool) if input.is_object() => {
                if let Some(find) = tool.subjects {
                    subjects = find(self)?;
                }
                for &(reach, pointer) in tool.reaches {
                    let texts = texts_at(input, pointer).into_iter();
                    subjects.extend(texts.filter_map(|(at, text)| self.reached(reach, text, at)));
                }
            }
            Kind::BuiltIn(_) => {}
            Kind::Mcp | Kind::Unknown => {
                subjects.extend(self.suspected_command());
                let texts = ["/url", "/urls"]
                    .into_iter()
                    .flat_map(|it| texts_at(input, it));
                let urls = texts.filter(|(_, text)| Url::parse(text).is_ok());
                subjects.extend(urls.filter_map(|(at, url)| self.reached(Reach::Opens, url, at)));
            }
        }
        if !subjects.iter().any(|subject| subject.tool == self.tool) {
            subjects.insert(0, self.whole());
        }
        Ok(subjects)
    }

    /// The command in the input of a tool that we do not know, which may well run it.
    pub(super) fn suspected_command(&self) -> Option<Subject> {
        let (key, command) = command_in(self.message.tool_input())?;
        self.reached(Reach::Runs, &command, format!("/{key}"))
    }

    pub(super) fn whole(&self) -> Subject {
        Subject {
            tool: self.tool.clone(),
            args: self.args.clone(),
            source: Source::Argument,
        }
    }

    /// The call with one argument set.
    pub(super) fn with(&self, key: &str, value: String, source: Source) -> Subject {
        let mut whole = self.whole();
        whole.args[key] = value.into();
        Subject { source, ..whole }
    }

    /// The subject for the `text` at `pointer`.
    pub(super) fn reached(&self, reach: Reach, text: &str, pointer: String) -> Option<Subject> {
        let (tool, key, value) = match reach {
            Reach::Reads => ("read", "filePath", join(&self.cwd, text)),
            Reach::Edits => ("edit", "filePath", join(&self.cwd, text)),
            Reach::Runs => ("bash", "command", text.to_owned()),
            Reach::Opens => match Url::parse(text) {
                Ok(url) if url.scheme() == "file" => (
                    "read",
                    "filePath",
                    url.to_file_path().ok()?.display().to_string(),
                ),
                // Such as a name for a resource, which only its MCP server understands.
                Ok(url) if !url.is_special() => return None,
                _ => ("webfetch", "url", text.to_owned()),
            },
        };
        let source = Source::Pointer { pointer, key };
        if tool == self.tool && self.args.is_object() {
            return Some(self.with(key, value, source));
        }
        let mut args = json!({ key: value });
        if let (Reach::Runs, Some(folder)) = (reach, self.workdir()) {
            args["workdir"] = folder.to_string_lossy().into();
        }
        Some(Subject {
            tool: tool.into(),
            args,
            source,
        })
    }
}

/// The command among an object's fields, with its key. It may be a list of words.
pub(super) fn command_in(object: &Value) -> Option<(&'static str, String)> {
    COMMAND_KEYS.into_iter().find_map(|key| {
        let command = match object.get(key)? {
            Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok()?,
            text => text.as_str()?.to_owned(),
        };
        (!command.is_empty()).then_some((key, command))
    })
}

/// The text at `pointer`, or each in the list there, with its own pointer.
fn texts_at<'a>(input: &'a Value, pointer: &str) -> Vec<(String, &'a str)> {
    let (start, in_item) = pointer.split_once("/*").unwrap_or((pointer, ""));
    let pointers = match input.pointer(start) {
        Some(Value::Array(list)) => {
            Vec::from_iter((0..list.len()).map(|index| format!("{start}/{index}{in_item}")))
        }
        _ => vec![pointer.to_owned()],
    };
    let with_text = |pointer: String| {
        let text = input.pointer(&pointer)?.as_str()?;
        (!text.is_empty()).then_some((pointer, text))
    };
    pointers.into_iter().filter_map(with_text).collect()
}
