//! An agent's tools under the names that OpenCode, and so every plugin, uses.

use hookhost::Object;
use serde_json::Value;

use super::call::Call;
use super::profile::Tools;
use super::subjects::Subject;

/// Pairs of an agent's name for an argument and OpenCode's.
pub(super) type Renames = &'static [(&'static str, &'static str)];

/// Works out what a call touches, or says why that cannot be told.
pub(super) type FindSubjects = fn(&Call<'_>) -> Result<Vec<Subject>, String>;

/// A tool that is built into an agent.
pub(super) struct Tool {
    names: &'static [&'static str],
    /// OpenCode's name, if it has such a tool.
    ours: Option<&'static str>,
    applies: fn(&Value) -> bool,
    pub(super) renames: Renames,
    pub(super) reaches: &'static [(Reach, &'static str)],
    pub(super) subjects: Option<FindSubjects>,
}

/// What a tool does with an argument that no guard would look at by itself.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// It returns or uploads this file's content.
    Reads,
    Edits,
    /// It opens this URL.
    Opens,
    /// It gives this text to a shell.
    Runs,
}

impl Tool {
    /// The tools that OpenCode calls `ours`.
    pub(super) const fn new(names: &'static [&'static str], ours: &'static str) -> Self {
        Self {
            ours: Some(ours),
            ..Self::own(names)
        }
    }

    /// Tools that OpenCode lacks, which keep their names.
    pub(super) const fn own(names: &'static [&'static str]) -> Self {
        Self {
            names,
            ours: None,
            applies: |_| true,
            renames: &[],
            reaches: &[],
            subjects: None,
        }
    }

    /// Only for an input that passes this test.
    pub(super) const fn when(self, applies: fn(&Value) -> bool) -> Self {
        Self { applies, ..self }
    }

    pub(super) const fn renaming(self, renames: Renames) -> Self {
        Self { renames, ..self }
    }

    /// Each pointer leads to a text in the agent's input, or to a list of texts. A `*` stands for
    /// each item of a list.
    pub(super) const fn reaching(self, reaches: &'static [(Reach, &'static str)]) -> Self {
        Self { reaches, ..self }
    }

    pub(super) const fn with_subjects(self, find: FindSubjects) -> Self {
        Self {
            subjects: Some(find),
            ..self
        }
    }
}

/// The tool of one call.
pub(super) struct Identity {
    /// Its name for plugins.
    pub(super) name: String,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    BuiltIn(&'static Tool),
    Mcp,
    /// A plugin's tool, on our MCP server.
    Custom,
    Unknown,
}

impl Tools {
    /// The agent's usual name for its shell.
    pub(super) fn shell(&self) -> Option<&'static str> {
        let tool = self.built_in.iter().find(|it| it.ours == Some("bash"))?;
        tool.names.first().copied()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.built_in.iter().any(|tool| tool.names.contains(&name))
    }

    pub(super) fn identify(&self, name: &str, input: &Value) -> Identity {
        let is_it = |tool: &&Tool| tool.names.contains(&name) && (tool.applies)(input);
        let (name, kind) = match self.built_in.iter().find(is_it) {
            Some(tool) => (tool.ours.unwrap_or(name).to_owned(), Kind::BuiltIn(tool)),
            None => match (self.mcp_name)(name) {
                Some(name) => (name, Kind::Mcp),
                None => (name.to_owned(), Kind::Unknown),
            },
        };
        Identity { name, kind }
    }
}

/// Exchanges the two names of each argument. An exchange is its own way back, and loses nothing
/// when an input holds both names.
pub(super) fn exchange(args: &Object, renames: Renames) -> Object {
    let entry = |(key, value): (&String, &Value)| {
        let other = renames.iter().find_map(|&(theirs, ours)| {
            (key == theirs)
                .then_some(ours)
                .or((key == ours).then_some(theirs))
        });
        let value = match value {
            Value::Array(edits) if key == "edits" || other == Some("edits") => {
                let edit = |edit: &Value| match edit {
                    Value::Object(edit) => exchange(edit, renames).into(),
                    other => other.clone(),
                };
                Value::Array(edits.iter().map(edit).collect())
            }
            value => value.clone(),
        };
        (other.unwrap_or(key).to_owned(), value)
    };
    args.iter().map(entry).collect()
}
