//! Shell commands as guards see them: parsed on demand, once however many guards look.

use std::collections::VecDeque;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hookhost_commands::{Command, Script, parse};
use indexmap::IndexSet;
use serde_json::Value;

use crate::hooks::PermissionAsk;
use crate::paths::guarded_paths;
use crate::{HookKind, HookPoint, Payload, Settings};

/// Enough for the calls that an agent has in flight together.
const REMEMBERED: usize = 16;
/// A longer command is not kept. The parser turns it down at once.
const LONGEST_REMEMBERED: usize = 1 << 20;
/// The values of `input.shell` whose syntax the parser reads.
const BASH_LIKE: [&str; 4] = ["", "bash", "sh", "dash"];

/// Where and in which shell a command starts.
#[derive(Clone, Copy, Debug)]
pub struct ShellStart<'a> {
    /// As the call gives it: absolute, relative to the project, or empty.
    pub workdir: &'a str,
    /// Whether the command is in Bash's syntax.
    pub is_bash: bool,
}

impl<'a> ShellStart<'a> {
    /// That of a `bash` call, or of the prompt for one.
    pub fn of(payload: &'a Payload) -> Self {
        Self {
            workdir: arguments(payload)["workdir"].as_str().unwrap_or_default(),
            is_bash: BASH_LIKE.contains(&payload.input_text("shell")),
        }
    }
}

/// Parses commands for one project, and remembers the latest. A script depends on nothing but its
/// text and its start, so no entry can go stale.
#[derive(Debug, Default)]
pub struct ShellReader {
    directory: PathBuf,
    home: Option<PathBuf>,
    // Not `parking_lot`'s, with which a payload could no longer cross `catch_unwind`.
    recent: Mutex<VecDeque<Parsed>>,
}

#[derive(Debug)]
struct Parsed {
    command: String,
    workdir: String,
    is_bash: bool,
    script: Arc<Script>,
}

impl ShellReader {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            directory: settings.directory.clone(),
            home: settings.home.clone(),
            recent: Mutex::default(),
        }
    }

    /// What `command` would run.
    pub fn script(
        &self,
        command: &str,
        ShellStart { workdir, is_bash }: ShellStart<'_>,
    ) -> Arc<Script> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same =
            |it: &&Parsed| it.command == command && it.workdir == workdir && it.is_bash == is_bash;
        if let Some(parsed) = recent().iter().find(is_same) {
            return parsed.script.clone();
        }
        let (cwd, home) = (self.directory.join(workdir), self.home.as_deref());
        let mut script = parse(command, cwd.to_str(), home.and_then(Path::to_str));
        // Most commands read alike in every shell, so what was found is still worth judging.
        script.complete &= is_bash;
        let script = Arc::new(script);
        if command.len() <= LONGEST_REMEMBERED {
            let mut recent = recent();
            recent.truncate(REMEMBERED - 1);
            recent.push_front(Parsed {
                command: command.to_owned(),
                workdir: workdir.to_owned(),
                is_bash,
                script: script.clone(),
            });
        }
        script
    }
}

/// Outside a dispatch, the project and the home are unknown.
pub(crate) fn script_of(payload: &Payload, command: &str) -> Arc<Script> {
    let reader = payload.shell_reader.clone().unwrap_or_default();
    reader.script(command, ShellStart::of(payload))
}

fn arguments(payload: &Payload) -> &Value {
    match payload.kind() {
        HookKind::PermissionAsk => payload.input_field("metadata"),
        _ => payload.output_field("args"),
    }
}

/// The command of a `bash` call, or what a prompt is for if that is `bash`.
pub(crate) fn commands_in(payload: &Payload) -> Vec<&str> {
    let whole = arguments(payload)["command"].as_str();
    match payload.downcast_ref::<PermissionAsk>() {
        Some(ask) if ask.permission() != "bash" => Vec::new(),
        Some(ask) if whole.is_none() => ask.patterns().collect(),
        _ => Vec::from_iter(whole),
    }
}

/// What a command does to a file.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    Reads,
    Writes,
}

impl Use {
    pub(crate) fn guarded_at(point: &HookPoint) -> Option<Self> {
        match point {
            HookPoint::FileBeforeEdit => Some(Self::Writes),
            HookPoint::Permission(tool) if &**tool == "edit" => Some(Self::Writes),
            HookPoint::Permission(tool) if &**tool == "read" => Some(Self::Reads),
            _ => None,
        }
    }

    fn files(self, command: &Command) -> &[String] {
        match self {
            Self::Reads => &command.reads,
            Self::Writes => &command.writes,
        }
    }
}

impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reads => "reads",
            Self::Writes => "writes",
        })
    }
}

/// What path guards are asked about for a command: each file as named, what a pattern matches
/// now, and where links lead.
pub(crate) fn named_files(
    reader: &ShellReader,
    payload: &Payload,
    used: Use,
    settings: &Settings,
) -> Result<Vec<String>, String> {
    let mut named = IndexSet::new();
    for command in commands_in(payload) {
        let script = reader.script(command, ShellStart::of(payload));
        named.extend(
            script
                .commands
                .iter()
                .flat_map(|it| used.files(it))
                .cloned(),
        );
    }
    let mut paths = Vec::from_iter(named);
    if let Some(expand) = settings.expand_patterns {
        let matched = expand(&paths)?;
        paths.extend(matched);
    }
    Ok(guarded_paths(&paths, settings))
}
