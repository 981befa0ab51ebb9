//! The script files that a command runs. An agent may write one freely, so it is judged as it starts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hookhost_bus::commands::{Command, Script, parse, resolve};

use super::words::{is_among, words};
use crate::imports::is_local;

const SHELLS: &str = "sh bash zsh dash ksh source .";
/// Without a version, such as that of `python3.12`.
const INTERPRETERS: &str = "python node bun deno tsx ts-node ruby perl php";
/// Code of another language that has none of these only reads what it names, as a plugin's test does.
const ACTING: &str = "write open( unlink remove rmsync rmtree rm( rename truncate copy cpsync move \
                      chmod system exec spawn subprocess";
/// The agent waits while they are read, and a short cut is short.
const MAX_SIZE: u64 = 64 << 10;
const MAX_FILES: usize = 16;

pub(super) struct ScriptFile {
    pub(super) path: PathBuf,
    pub(super) text: String,
    /// For another language than the shell's, it is incomplete and has no commands.
    pub(super) script: Script,
}

/// The files that `script`, which is `text` parsed, starts, and those that they start in turn.
pub(super) fn run_by(script: &Script, text: &str, home: &Path) -> Vec<ScriptFile> {
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending = starts(script, text);
    while let Some(start) = pending.pop().filter(|_| files.len() < MAX_FILES) {
        if seen.insert(start.path.clone())
            && let Some(file) = start.read(home)
        {
            pending.extend(starts(&file.script, &file.text));
            files.push(file);
        }
    }
    files
}

struct Start {
    path: PathBuf,
    cwd: Option<String>,
    /// `None` if the file's first line or its ending decides.
    is_shell: Option<bool>,
}

fn starts(script: &Script, text: &str) -> Vec<Start> {
    // A command has only its program's base name.
    let by_name = words(text).filter_map(|it| Some((it.rsplit_once('/')?.1, it)));
    let by_name = BTreeMap::from_iter(by_name);
    let read = || Vec::from_iter(script.commands.iter().flat_map(|it| &it.reads));
    let mut starts = Vec::new();
    for command in &script.commands {
        let (paths, is_shell) = if is_among(&command.program, SHELLS) {
            match command.args.is_empty() {
                true => (
                    read().iter().take(MAX_FILES).map(Into::into).collect(),
                    Some(true),
                ),
                false => (first_file(command, &command.operands()), Some(true)),
            }
        } else if is_among(unversioned(&command.program), INTERPRETERS) {
            (first_file(command, &command.operands()), Some(false))
        } else {
            // A runner, as in `uv run fix.py`, takes a bare name too.
            let bare = (!command.via.is_empty()).then_some(command.program.as_str());
            let word = by_name.get(command.program.as_str()).copied().or(bare);
            (first_file(command, word.as_slice()), None)
        };
        starts.extend(paths.into_iter().map(|path| Start {
            path,
            cwd: command.cwd.clone(),
            is_shell,
        }));
    }
    starts
}

/// The script may follow a subcommand such as `run`, or an option's value.
fn first_file(command: &Command, words: &[&str]) -> Vec<PathBuf> {
    let paths = words.iter().take(3);
    let paths = paths.filter_map(|it| resolve(command.cwd.as_deref(), it).map(PathBuf::from));
    paths.filter(|it| it.is_file()).take(1).collect()
}

fn unversioned(program: &str) -> &str {
    program.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.')
}

impl Start {
    fn read(self, home: &Path) -> Option<ScriptFile> {
        let file = self.path.metadata().ok()?;
        if !file.is_file() || file.len() > MAX_SIZE || !is_local(&self.path) {
            return None;
        }
        let text = std::fs::read_to_string(&self.path).ok()?;
        let is_shell = self.is_shell.unwrap_or_else(|| {
            let runner = text.lines().next().and_then(|it| it.strip_prefix("#!"));
            let ending = self.path.extension().and_then(|it| it.to_str());
            match runner {
                Some(runner) => runner.split(['/', ' ']).any(|it| is_among(it, SHELLS)),
                None => ending.is_none_or(|it| is_among(it, SHELLS)),
            }
        });
        let parsed = |code| parse(code, self.cwd.as_deref(), home.to_str());
        let script = if is_shell {
            parsed(&text)
        } else {
            let (mut script, code) = (parsed(""), text.to_ascii_lowercase());
            script.complete = !ACTING.split(' ').any(|it| code.contains(it));
            script
        };
        Some(ScriptFile {
            path: self.path,
            text,
            script,
        })
    }
}
