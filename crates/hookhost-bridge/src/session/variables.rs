//! What `shell.env` set, as text for a POSIX shell.

use std::io;
use std::path::Path;

use serde_json::Value;

use super::store::write_privately;

#[derive(Default)]
pub(crate) struct Variables {
    /// `NAME='value'`.
    assignments: Vec<String>,
    /// The names that a shell cannot take, or whose value is no text.
    pub(crate) unusable: Vec<String>,
}

impl Variables {
    pub(crate) fn of(env: &Value) -> Self {
        let mut variables = Self::default();
        for (name, value) in env.as_object().into_iter().flatten() {
            let text = match value {
                Value::Null => continue,
                Value::String(text) => Some(text.clone()).filter(|it| !it.contains('\0')),
                Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
                _ => None,
            };
            match text.filter(|_| is_name(name)) {
                Some(text) => (variables.assignments).push(format!("{name}={}", quoted(&text))),
                None => variables.unusable.push(name.clone()),
            }
        }
        variables
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.assignments.is_empty()
    }

    /// One command that sets them all.
    pub(crate) fn export(&self) -> String {
        format!("export {}", self.assignments.join(" "))
    }

    /// Writes a script that sets them.
    pub(crate) fn write_to(&self, script: &Path) -> io::Result<()> {
        let lines = self.assignments.iter().map(|it| format!("export {it}\n"));
        write_privately(script, lines.collect::<String>().as_bytes())
    }
}

/// One word for a shell, whatever is in it.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_')
}
