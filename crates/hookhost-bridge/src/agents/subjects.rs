//! What guards are asked about. Most calls are one subject, but a guard judges a single file, URL
//! or command, under the name of the tool that OpenCode has for it.

use serde_json::{Value, json};
use url::Url;

use super::call::{Call, join};
use super::tools::{Kind, Reach};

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
            Kind::BuiltIn(_) | Kind::Custom => {}
            Kind::Mcp => subjects = self.mcp_suspects(),
            Kind::Unknown => subjects = self.suspects(),
        }
        if !subjects.iter().any(|subject| subject.tool == self.tool) {
            subjects.insert(0, self.whole());
        }
        Ok(subjects)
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
        let is_own_kind = tool == self.tool || (tool == "edit" && self.edits_files());
        if is_own_kind && self.args.is_object() {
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

/// The text at `pointer`, or each in the list there, with its own pointer.
pub(super) fn texts_at<'a>(input: &'a Value, pointer: &str) -> Vec<(String, &'a str)> {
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
