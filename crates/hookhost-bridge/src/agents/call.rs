//! A tool call in OpenCode's terms, and a plugin's changes to it in the agent's.

use std::path::{Path, PathBuf};

use hookhost::Object;
use hookhost::hooks::{Hook, ToolCall};
use serde_json::{Value, json};

use super::subjects::{Source, Subject};
use super::tools::{self, Identity, Kind, Renames};
use super::{Message, patch};

/// The tool call of a message.
pub(super) struct Call<'a> {
    pub(super) message: &'a Message,
    project: &'a Path,
    pub(super) cwd: PathBuf,
    pub(super) tool: String,
    pub(super) kind: Kind,
    pub(super) args: Value,
}

impl<'a> Call<'a> {
    /// `project` is the folder from which the host reads a relative path.
    pub(super) fn new(message: &'a Message, project: &'a Path) -> Self {
        let (tools, input) = (&message.event.profile().tools, message.tool_input());
        let Identity { name, kind } = tools.identify(message.tool_name(), input);
        let cwd = message.fields.cwd.as_deref();
        let mut call = Self {
            message,
            project,
            cwd: match cwd.filter(|cwd| !cwd.as_os_str().is_empty()) {
                Some(cwd) => project.join(cwd),
                None => project.to_owned(),
            },
            tool: name,
            kind,
            args: Value::Null,
        };
        call.args = match input {
            Value::Object(input) => tools::exchange(input, call.renames()).into(),
            Value::String(text) if call.tool == "apply_patch" => json!({ "patchText": text }),
            other => other.clone(),
        };
        if matches!(kind, Kind::BuiltIn(_)) && call.args.is_object() {
            call.anchor();
        }
        call
    }

    /// Plugins take a path to start at the project, and the tool takes it to start where it runs.
    fn anchor(&mut self) {
        let takes_workdir = self.takes_workdir();
        let (args, cwd) = (&mut self.args, &self.cwd);
        anchor_paths(args.get_mut("filePath"), cwd);
        if let (Some(fields), "bash", false) = (args.as_object_mut(), &*self.tool, takes_workdir) {
            // The tool would not go there, so it must not mislead a guard.
            fields.shift_remove("workdir");
        }
        if cwd == self.project {
            return;
        }
        let folder_key = match &*self.tool {
            "bash" => "workdir",
            "grep" | "glob" | "list" if args.get("paths").is_some() => "paths",
            "grep" | "glob" | "list" => "path",
            _ => {
                if let Some(Value::String(text)) = args.get_mut("patchText") {
                    *text = patch::anchor(text, cwd);
                }
                return;
            }
        };
        match &mut args[folder_key] {
            folder if folder.is_null() || *folder == "" => *folder = cwd.to_string_lossy().into(),
            folder => anchor_paths(Some(folder), cwd),
        }
    }

    fn renames(&self) -> Renames {
        match self.kind {
            Kind::BuiltIn(tool) => tool.renames,
            Kind::Mcp | Kind::Custom | Kind::Unknown => &[],
        }
    }

    fn takes_workdir(&self) -> bool {
        self.renames().iter().any(|(_, ours)| *ours == "workdir")
    }

    /// The hook for a call of `tool` that this call amounts to.
    pub(super) fn hook(&self, tool: &str, args: Value) -> ToolCall {
        let hook = ToolCall::new(tool, args)
            .in_session(self.message.own_session())
            .with_call_id(&self.message.call_id());
        self.with_origin(hook)
    }

    /// Says where a hook about this call comes from, and in which shell's syntax if not in Bash's.
    pub(super) fn with_origin<H: Hook>(&self, hook: H) -> H {
        let hook = hook.with_input("origin", self.message.origin());
        match self.is_powershell() {
            true => hook.with_input("shell", "powershell"),
            false => hook,
        }
    }

    pub(super) fn is_powershell(&self) -> bool {
        let tool = self.message.tool_name().to_ascii_lowercase();
        tool.ends_with("powershell")
    }

    /// The files that it names.
    pub(super) fn files(&self) -> Vec<String> {
        let patched = self.args["patchText"].as_str().map(hookhost::patch_paths);
        let edits = self.args["edits"].as_array().into_iter().flatten();
        let holders = std::iter::once(&self.args).chain(edits);
        let named = holders.filter_map(|it| it["filePath"].as_str().map(str::to_owned));
        let paths = named.chain(patched.into_iter().flatten());
        paths.map(|path| join(self.project, &path)).collect()
    }

    pub(super) fn edits_files(&self) -> bool {
        hookhost::edits_files(&self.tool)
    }

    /// Where a command runs, if not in the project's folder.
    pub(super) fn workdir(&self) -> Option<&Path> {
        (self.cwd != self.project).then_some(&self.cwd)
    }

    /// Carries what plugins changed in a subject's arguments over to the agent's `input`. What
    /// they left alone stays as the agent wrote it. An error says what the plugin did that cannot be.
    pub(super) fn apply(
        &self,
        subject: &Subject,
        changed: &Value,
        input: &mut Value,
    ) -> Result<(), &'static str> {
        let Value::Object(before) = &subject.args else {
            changed.clone_into(input);
            return Ok(());
        };
        let Value::Object(after) = changed else {
            return Err("replaced the arguments with something that is no object");
        };
        let (mut set, mut removed) = (differing(after, before), differing(before, after));
        removed.retain(|key, _| !after.contains_key(key));
        let moves = set.contains_key("workdir") || removed.contains_key("workdir");
        if subject.tool == "bash" && moves && !self.takes_workdir() {
            return Err("moved the command to another folder, which this tool cannot do");
        }
        if matches!(self.kind, Kind::BuiltIn(_)) {
            self.restore_paths(&mut set);
        }

        match &subject.source {
            Source::Argument => {}
            Source::Word(word) => {
                if let Some(Value::String(url)) = set.shift_remove("url") {
                    let prompt = set.get("prompt").or(input.get("prompt"));
                    let prompt = prompt.and_then(Value::as_str).unwrap_or_default();
                    set.insert("prompt".into(), replace_word(prompt, word, &url).into());
                }
            }
            Source::Pointer { pointer, key } => {
                if let (Some(new), Some(slot)) =
                    (set.shift_remove(*key), input.pointer_mut(pointer))
                {
                    *slot = new;
                }
            }
            Source::Pattern if set.contains_key("filePath") => {
                return Err("redirects one of these files; read them one at a time");
            }
            Source::Pattern => {}
        }
        if subject.tool != self.tool {
            // Any other change is to an argument of the tool that this one was only likened to.
            return match set.contains_key("command") {
                true => Err("rewrote a command that this tool holds in parts"),
                false => Ok(()),
            };
        }
        match input {
            Value::Object(fields) => {
                for key in tools::exchange(&removed, self.renames()).keys() {
                    fields.shift_remove(key);
                }
                fields.extend(tools::exchange(&set, self.renames()));
            }
            patch => {
                if let Some(text) = set.shift_remove("patchText") {
                    *patch = text;
                }
            }
        }
        Ok(())
    }

    /// Guards took a plugin's relative paths to start at the project.
    fn restore_paths(&self, set: &mut Object) {
        anchor_paths(set.get_mut("filePath"), self.project);
        if self.cwd == self.project {
            return;
        }
        for key in ["workdir", "path", "paths"] {
            anchor_paths(set.get_mut(key), self.project);
        }
        if let Some(Value::String(text)) = set.get_mut("patchText") {
            let input = self.message.tool_input();
            let rename = self.renames().iter().find(|(_, ours)| *ours == "patchText");
            let original = rename.and_then(|(theirs, _)| input.get(theirs));
            let original = original.unwrap_or(input).as_str().unwrap_or_default();
            *text = patch::restore(text, original, &self.cwd, self.project);
        }
    }
}

/// The entries of `one` that `other` lacks or holds another value for.
fn differing(one: &Object, other: &Object) -> Object {
    let entries = (one.iter()).filter(|(key, value)| other.get(*key) != Some(value));
    entries
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

/// Makes a path, or each in a list, start at `base`.
fn anchor_paths(paths: Option<&mut Value>, base: &Path) {
    match paths {
        Some(Value::String(path)) if !path.is_empty() => *path = join(base, path),
        Some(Value::Array(paths)) => {
            for path in paths {
                anchor_paths(Some(path), base);
            }
        }
        _ => {}
    }
}

pub(super) fn join(base: &Path, path: &str) -> String {
    base.join(path).display().to_string()
}

/// What JavaScript's `\s` matches.
pub(super) fn is_space(c: char) -> bool {
    (c.is_whitespace() && c != '\u{85}') || c == '\u{feff}'
}

/// Replaces whole words only: one URL can be the start of another.
fn replace_word(text: &str, word: &str, new: &str) -> String {
    let replace = |piece: &str| match piece.trim_end_matches(is_space) == word {
        true => piece.replacen(word, new, 1),
        false => piece.to_owned(),
    };
    text.split_inclusive(is_space).map(replace).collect()
}
