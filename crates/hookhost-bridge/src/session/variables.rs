//! What `shell.env` set, as text for a POSIX shell.

use std::io;
use std::path::Path;

use serde_json::Value;

use super::store::write_privately;

/// The variables that bash or zsh keep for themselves. Setting one fails and takes the command with
/// it, or has the value worked out as a formula, which can run commands.
const SHELLS_OWN: &str = "ARGC BASHOPTS BASHPID BASH_SUBSHELL BASH_VERSINFO EGID ERRNO EUID FUNCNEST \
    GID HISTCMD KEYTIMEOUT LINENO LISTMAX MAILCHECK OPTIND PPID RANDOM SECONDS SHELLOPTS SRANDOM \
    TTYIDLE UID ZSH_EVAL_CONTEXT ZSH_SUBSHELL status";
/// Those that zsh works out too, but that other programs have a use for.
const NUMBERS: [&str; 5] = ["COLUMNS", "HISTSIZE", "LINES", "SAVEHIST", "SHLVL"];
/// Pieces of the names that secrets usually have.
const SECRET_NAMES: &str = "AUTH COOKIE CREDENTIAL DSN KEY PASS PRIVATE SECRET TOKEN WEBHOOK";

#[derive(Default)]
pub(crate) struct Variables {
    /// Names and values.
    usable: Vec<(String, String)>,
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
            match text.filter(|text| can_set(name, text)) {
                Some(text) => variables.usable.push((name.clone(), text)),
                None => variables.unusable.push(name.clone()),
            }
        }
        variables
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.usable.is_empty()
    }

    /// Takes out those that look like secrets, and gives their names.
    pub(crate) fn remove_secrets(&mut self) -> Vec<String> {
        let secrets = (self.usable).extract_if(.., |(name, text)| looks_secret(name, text));
        secrets.map(|(name, _)| name).collect()
    }

    /// One command that sets them all.
    pub(crate) fn export(&self) -> String {
        format!("export {}", Vec::from_iter(self.assignments()).join(" "))
    }

    /// Writes a script that sets them.
    pub(crate) fn write_to(&self, script: &Path) -> io::Result<()> {
        let lines = self.assignments().map(|it| format!("export {it}\n"));
        write_privately(script, lines.collect::<String>().as_bytes())
    }

    fn assignments(&self) -> impl Iterator<Item = String> {
        let assignment = |(name, text): &(String, String)| format!("{name}={}", quoted(text));
        self.usable.iter().map(assignment)
    }
}

/// One word for a shell, whatever is in it.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn looks_secret(name: &str, text: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let has_login = (text.split_once("://")).is_some_and(|(_, address)| address.contains('@'));
    has_login || SECRET_NAMES.split(' ').any(|piece| name.contains(piece))
}

fn can_set(name: &str, text: &str) -> bool {
    is_name(name)
        && SHELLS_OWN.split(' ').all(|own| own != name)
        && (!NUMBERS.contains(&name) || text.parse::<u32>().is_ok())
}

fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_')
}
