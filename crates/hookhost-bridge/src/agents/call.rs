//! A tool call in OpenCode's terms, and a plugin's changes to it in the agent's.

use std::path::{Path, PathBuf};

use hookhost::Object;
use hookhost::hooks::{Hook, ToolCall};
use serde_json::Value;

use super::tools::{self, Renames};
use super::{Agent, Message, gemini, patch};

/// The tool call of a message.
pub(super) struct Call<'a> {
    message: &'a Message,
    project: &'a Path,
    cwd: PathBuf,
    pub(super) tool: String,
    renames: Renames,
    pub(super) args: Value,
}

/// What guards are asked about. Most calls are one, but a guard judges a single file or URL.
pub(super) struct Subject {
    pub(super) args: Value,
    source: Source,
}

/// Where in the agent's input a subject's file or URL comes from.
enum Source {
    Argument,
    /// This word of the `prompt`.
    Prompt(String),
    /// A pattern, which other files may match too.
    Pattern,
}

impl<'a> Call<'a> {
    /// `project` is the folder from which the host reads a relative path.
    pub(super) fn new(message: &'a Message, project: &'a Path) -> Self {
        let input = message.tool_input();
        let (tool, renames) = tools::lookup(message.event.agent, message.tool_name(), input);
        let cwd = match &message.fields.cwd {
            Some(cwd) => project.join(cwd),
            None => project.to_owned(),
        };
        let mut args = match input {
            Value::Object(input) => tools::exchange(input, renames).into(),
            other => other.clone(),
        };
        if !renames.is_empty() {
            change_text(&mut args, "filePath", |path| join(&cwd, path));
            if cwd != project {
                change_text(&mut args, "patchText", |text| patch::anchor(text, &cwd));
            }
        }
        Self {
            message,
            project,
            cwd,
            tool,
            renames,
            args,
        }
    }

    /// The hook for this call, with these arguments.
    pub(super) fn hook(&self, args: Value) -> ToolCall {
        ToolCall::new(&self.tool, args)
            .in_session(self.message.session_id())
            .with_call_id(&self.message.call_id())
            .with_input("origin", self.message.origin())
    }

    /// The files that it names.
    pub(super) fn files(&self) -> Vec<String> {
        let patched = self.args["patchText"].as_str().map(hookhost::patch_paths);
        let named = self.args["filePath"].as_str().map(str::to_owned);
        let paths = named.into_iter().chain(patched.into_iter().flatten());
        paths.map(|path| join(self.project, &path)).collect()
    }

    pub(super) fn edits_files(&self) -> bool {
        matches!(&*self.tool, "edit" | "write" | "multiedit" | "apply_patch")
    }

    /// At least one subject, or why they cannot all be named.
    pub(super) fn subjects(&self) -> Result<Vec<Subject>, String> {
        let input = self.message.tool_input();
        let with = |key: &str, value: String, source| {
            let mut args = self.args.clone();
            args[key] = value.into();
            Subject { args, source }
        };
        let file = |path: PathBuf, source| with("filePath", path.display().to_string(), source);
        let mut subjects = Vec::new();
        if self.message.event.agent == Agent::Gemini && input.is_object() {
            match self.message.tool_name() {
                "web_fetch" => {
                    let urls = gemini::urls(input["prompt"].as_str().unwrap_or_default());
                    subjects.extend(urls.map(|(word, url)| with("url", url, Source::Prompt(word))));
                    if input["url"].is_string() {
                        subjects.push(self.whole());
                    }
                }
                "read_many_files" => {
                    let paths = gemini::included_files(input, &self.cwd)?;
                    subjects.extend(paths.into_iter().map(|path| file(path, Source::Pattern)));
                }
                tool @ ("read_file" | "write_file" | "replace") => {
                    let paths = gemini::possible_files(tool, input, &self.cwd)?;
                    subjects.extend(paths.into_iter().map(|path| file(path, Source::Argument)));
                }
                _ => {}
            }
        }
        if subjects.is_empty() {
            subjects.push(self.whole());
        }
        Ok(subjects)
    }

    /// Carries what plugins changed in a subject's arguments over to the agent's `input`. What
    /// they left alone stays as the agent wrote it.
    pub(super) fn apply(
        &self,
        subject: &Subject,
        changed: &Value,
        input: &mut Value,
    ) -> Result<(), String> {
        let (Value::Object(before), Value::Object(after), Value::Object(fields)) =
            (&subject.args, changed, &mut *input)
        else {
            if input.is_object() {
                return Err(
                    "a plugin replaced the arguments with something that is no object".into(),
                );
            }
            changed.clone_into(input);
            return Ok(());
        };
        let differing = |one: &Object, other: &Object| -> Object {
            let entries = one
                .iter()
                .filter(|(key, value)| other.get(*key) != Some(value));
            entries
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect()
        };
        let (mut set, mut removed) = (differing(after, before), differing(before, after));
        removed.retain(|key, _| !after.contains_key(key));

        match &subject.source {
            Source::Prompt(word) => {
                if let Some(Value::String(url)) = set.shift_remove("url") {
                    let prompt = set.get("prompt").or(fields.get("prompt"));
                    let prompt = prompt.and_then(Value::as_str).unwrap_or_default();
                    set.insert("prompt".into(), replace_word(prompt, word, &url).into());
                }
            }
            Source::Pattern if set.contains_key("filePath") => {
                return Err(
                    "a plugin redirects one of these files; read them one at a time".into(),
                );
            }
            Source::Pattern | Source::Argument => {}
        }
        if !self.renames.is_empty() {
            if let Some(Value::String(path)) = set.get_mut("filePath") {
                *path = join(self.project, path);
            }
            if let Some(Value::String(text)) = set.get_mut("patchText")
                && self.cwd != self.project
            {
                let original = self.message.tool_input()["command"].as_str();
                *text = patch::restore(text, original.unwrap_or_default(), &self.cwd, self.project);
            }
        }
        for key in tools::exchange(&removed, self.renames).keys() {
            fields.shift_remove(key);
        }
        fields.extend(tools::exchange(&set, self.renames));
        Ok(())
    }

    fn whole(&self) -> Subject {
        Subject {
            args: self.args.clone(),
            source: Source::Argument,
        }
    }
}

fn change_text(args: &mut Value, key: &str, change: impl FnOnce(&str) -> String) {
    if let Some(Value::String(text)) = args.get_mut(key)
        && !text.is_empty()
    {
        *text = change(text);
    }
}

fn join(base: &Path, path: &str) -> String {
    base.join(path).display().to_string()
}

/// Replaces whole words only: one URL can be the start of another.
fn replace_word(text: &str, word: &str, new: &str) -> String {
    let replace = |piece: &str| match piece.trim_end_matches(gemini::is_space) == word {
        true => piece.replacen(word, new, 1),
        false => piece.to_owned(),
    };
    text.split_inclusive(gemini::is_space)
        .map(replace)
        .collect()
}
