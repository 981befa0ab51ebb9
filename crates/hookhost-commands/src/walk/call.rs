//! One simple command, from its words to its place in the list.

use std::collections::HashSet;
use std::mem::take;

use super::output::output;
use super::shell::Shell;
use super::variables::assigned;
use super::{Outcome, Walker};
use crate::arguments::subcommand;
use crate::field::{Field, Stream};
use crate::files::Files;
use crate::paths::base_name;
use crate::programs::{self, Form, Kind, Setting, Start};
use crate::syntax::{Direction, Redirect, Word, bare};
use crate::{Command, resolve};

/// A command on its way through its wrappers.
#[derive(Default)]
pub(super) struct Call {
    pub(super) words: Vec<Field>,
    /// Its standard input, if piped or redirected.
    pub(super) input: Option<Stream>,
    /// That input is a here-document or here-string.
    pub(super) has_document: bool,
    pub(super) is_tested: bool,
    pub(super) is_dynamic: bool,
    /// The files of its redirects and wrappers.
    pub(super) reads: Vec<String>,
    pub(super) writes: Vec<String>,
}

impl Call {
    pub(super) fn new(input: Option<Stream>, is_tested: bool) -> Self {
        Self {
            input,
            is_tested,
            ..Self::default()
        }
    }
}

impl Walker {
    pub(super) fn simple(
        &mut self,
        shell: &mut Shell,
        words: &[Word],
        redirects: &[Redirect],
        mut call: Call,
    ) -> Outcome {
        let (assignments, words) =
            words.split_at(words.iter().take_while(|it| assigned(it).is_some()).count());
        call.words = match words.first().and_then(|it| bare(it)) {
            Some(builtin @ ("export" | "local" | "declare" | "typeset" | "readonly")) => {
                self.declare(shell, builtin, &words[1..])
            }
            _ => self.fields(shell, words),
        };
        if call.words.is_empty() {
            let listed = self.commands.len();
            assignments.iter().for_each(|it| self.assign(shell, it));
            self.redirect(shell, redirects, &mut call);
            self.list_redirects(shell, &mut call);
            return if self.commands.len() == listed {
                Outcome::success(shell)
            } else {
                Outcome::default()
            };
        }
        let saved_to = self.redirect(shell, redirects, &mut call);
        let earlier = saved_to.as_ref().map(|(_, earlier)| earlier.clone());

        let before = (!assignments.is_empty()).then(|| shell.clone());
        let names = assignments.iter().filter_map(|it| Some(assigned(it)?.0));
        for (word, name) in assignments.iter().zip(names.clone()) {
            self.assign(shell, word);
            shell.export(name);
        }
        self.alias(shell, &call.words);
        let mut outcome = match shell.function(&call.words[0].text) {
            Some(body) => {
                // The program is listed too, since the function may not have been defined.
                let (name, args) = (call.words[0].text.clone(), call.words[1..].to_vec());
                self.run(&mut shell.clone(), call);
                match body {
                    Some(body) => self.function(shell, &name, &body, args),
                    None => self.is_incomplete = true,
                }
                Outcome::default()
            }
            None => self.run(shell, call),
        };
        if let Some(before) = &before {
            for state in outcome.failed.iter_mut().chain([shell]) {
                names.clone().for_each(|name| state.restore(name, before));
            }
        }
        if let Some((file, _)) = saved_to {
            let text = match take(&mut outcome.output) {
                Stream::Text(text) => earlier
                    .flatten()
                    .zip(text.known())
                    .map(|(earlier, text)| earlier + text),
                _ => None,
            };
            let text = text.filter(|it| self.spend(it.len()));
            self.written.insert(file, text);
        }
        outcome
    }

    /// Returns the file that gets the output, and what is in it first.
    pub(super) fn redirect(
        &mut self,
        shell: &mut Shell,
        redirects: &[Redirect],
        call: &mut Call,
    ) -> Option<(String, Option<String>)> {
        let mut saved_to = None;
        for Redirect {
            direction,
            is_standard,
            target,
        } in redirects
        {
            if *direction == Direction::Text {
                let text = self.text(shell, target);
                call.is_dynamic |= text.is_dynamic();
                if *is_standard {
                    (call.input, call.has_document) = (Some(Stream::Text(text)), true);
                }
                continue;
            }
            let mut targets = self.fields(shell, std::slice::from_ref(target));
            let is_descriptor =
                |it: &Field| it.text.bytes().all(|it| it.is_ascii_digit() || it == b'-');
            targets.retain(|it| *direction != Direction::Duplicate || !is_descriptor(it));
            targets
                .iter_mut()
                .filter(|it| it.text == "-")
                .for_each(|it| it.text.insert_str(0, "./"));
            let paths = self.place(shell.cwd(), &targets, &mut call.is_dynamic);
            let content = paths
                .first()
                .and_then(|it| self.written.get(it))
                .cloned()
                .flatten();
            self.spend(content.as_ref().map_or(0, String::len));
            if matches!(direction, Direction::Read | Direction::ReadWrite) {
                call.reads.extend_from_slice(&paths);
                if *is_standard {
                    call.input = Some(
                        content.map_or(Stream::Unknown, |it| Stream::Text(Field::literal(it))),
                    );
                    call.has_document = false;
                }
            } else if let Some(path) = paths.first().filter(|_| *is_standard) {
                let earlier = if *direction == Direction::Append {
                    content
                } else {
                    Some(String::new())
                };
                saved_to = Some((path.clone(), earlier));
            }
            if *direction != Direction::Read {
                self.note_unplaced_writes(shell.cwd(), &targets);
                call.writes.extend(paths);
            }
        }
        saved_to
    }

    /// The absolute paths of `files`. Sets `is_dynamic` if one cannot be told.
    pub(super) fn place(
        &mut self,
        cwd: Option<&str>,
        files: &[Field],
        is_dynamic: &mut bool,
    ) -> Vec<String> {
        let mut paths = Vec::new();
        for file in files {
            *is_dynamic |= file.is_dynamic();
            if file.names().is_empty() {
                self.note_unplaced(&file.text);
            }
            for name in file
                .names()
                .iter()
                .filter(|it| !matches!(it.as_str(), "" | "-"))
            {
                match resolve(cwd, name).filter(|it| self.spend(it.len())) {
                    Some(path) if self.context.is_remote || is_stream(&path) => {}
                    Some(path) => paths.push(path),
                    None => {
                        *is_dynamic = true;
                        self.note_unplaced(name);
                    }
                }
            }
        }
        paths
    }

    fn note_unplaced(&mut self, file: &str) {
        let is_file = !file.is_empty() && !file.starts_with("<(") && !file.starts_with(">(");
        if is_file && !self.context.is_remote && self.spend(file.len()) {
            self.unplaced.insert(file.into());
        }
    }

    fn note_unplaced_writes(&mut self, cwd: Option<&str>, files: &[Field]) {
        for file in files.iter().filter(|it| !it.text.starts_with(">(")) {
            let is_relative = |name: &String| !name.starts_with('/');
            let is_unplaced =
                file.names().is_empty() || cwd.is_none() && file.names().iter().any(is_relative);
            if is_unplaced && !self.context.is_remote && self.spend(file.text.len()) {
                self.unplaced_writes.insert(file.text.clone());
            }
        }
    }

    /// Runs a program, or what it wraps.
    pub(super) fn run(&mut self, shell: &mut Shell, mut call: Call) -> Outcome {
        let Some((first, args)) = call.words.split_first() else {
            return Outcome::default();
        };
        let mut program = base_name(&first.text);
        if !self.context.via.is_empty() {
            // A runner takes `prettier@3`.
            program = program
                .split('@')
                .find(|it| !it.is_empty())
                .unwrap_or(program);
        }
        let program = program.to_owned();
        self.is_incomplete |= first.is_dynamic()
            && program.contains(['$', '`', '*', '?', '[', '{', ')', '}', '…'])
            || first.text.is_empty();
        let verb = subcommand(&program, args);
        let inner = verb.and_then(|it| programs::find_under(&program, it));
        let (mut kind, mut skip) =
            inner.map_or_else(|| (programs::find(&program).kind, 0), |it| (it.kind, 1));
        if kind == Kind::Plain && verb == Some("exec") && !is_text_tool(&program) {
            (kind, skip) = (
                Kind::Wraps(Start::After("--"), Form::Words, Setting::Child),
                1,
            );
        }
        match kind {
            Kind::Wraps(start, form, setting) => {
                if let Some(wrapped) = self.unwrap(&program, &call, skip, start, setting) {
                    return self.nested(|walker| {
                        walker.run_wrapped(shell, &program, call, wrapped, form, setting)
                    });
                }
            }
            Kind::Shell => {
                return Outcome::printing(
                    self.nested(|walker| walker.run_shell(shell, &program, call)),
                );
            }
            Kind::Find => {
                return Outcome::printing(self.nested(|walker| walker.find(shell, &program, call)));
            }
            _ => {}
        }

        let files = Files::of(&program, kind, args, skip, call.input.is_some());
        let script = files
            .script
            .as_ref()
            .and_then(|it| resolve(shell.cwd(), &it.text));
        self.is_incomplete |=
            files.runs_code || script.is_some_and(|it| self.written.contains_key(&it));
        let is_path = first.text.contains('/');
        self.list(shell, &program, &mut call, files);
        let outcome = match is_path {
            true => {
                self.run_file(shell, &call.words);
                Outcome::default()
            }
            false => self.builtin(shell, &program, &call),
        };
        let output = output(&program, &call.words[1..], call.input, shell.cwd());
        if let Stream::Text(text) = &output {
            self.spend(text.size());
        }
        Outcome { output, ..outcome }
    }

    /// Lists the redirects that no single program has.
    pub(super) fn list_redirects(&mut self, shell: &Shell, call: &mut Call) {
        if !call.reads.is_empty()
            || !call.writes.is_empty()
            || call.is_dynamic && call.input.is_none()
        {
            let (reads, writes) = (take(&mut call.reads), take(&mut call.writes));
            let mut alone = Call {
                reads,
                writes,
                is_dynamic: call.is_dynamic,
                ..Call::default()
            };
            self.list(shell, "", &mut alone, Files::default());
        }
    }

    pub(super) fn list(&mut self, shell: &Shell, program: &str, call: &mut Call, files: Files) {
        let mut dynamic =
            call.is_dynamic || self.context.is_dynamic || call.words.iter().any(Field::is_dynamic);
        let mut folder = shell.cwd().map(String::from);
        for next in &files.folders {
            folder = next
                .known()
                .and_then(|it| resolve(folder.as_deref(), it))
                .filter(|it| self.spend(it.len()));
        }
        self.note_unplaced_writes(folder.as_deref(), &files.writes);
        let mut all = |named: &[Field], redirected: &mut Vec<String>| {
            let mut paths = self.place(folder.as_deref(), named, &mut dynamic);
            paths.append(redirected);
            if paths.len() > 1 {
                let mut seen = HashSet::new();
                paths.retain(|it| seen.insert(it.clone()));
            }
            paths
        };
        let (reads, writes) = (
            all(&files.reads, &mut call.reads),
            all(&files.writes, &mut call.writes),
        );
        for path in writes
            .iter()
            .filter(|_| programs::find(program).kind != Kind::Changes)
        {
            self.written.insert(path.clone(), None);
        }
        // The words that `xargs` adds have no text.
        let args = call
            .words
            .iter()
            .skip(1)
            .filter(|it| !it.text.is_empty() || !it.is_dynamic());
        self.spend(
            shell.cwd().map_or(0, str::len)
                + self.context.via.iter().map(String::len).sum::<usize>(),
        );
        self.commands.push(Command {
            program: program.into(),
            args: args.map(|it| it.text.clone()).collect(),
            cwd: shell.cwd().map(String::from),
            via: self.context.via.clone(),
            dynamic,
            reads,
            writes,
        });
    }
}

/// Devices that hold no file's content.
fn is_stream(path: &str) -> bool {
    let device = path.strip_prefix("/dev/");
    device.is_some_and(|it| {
        matches!(it, "null" | "stdin" | "stdout" | "stderr" | "tty") || it.starts_with("fd/")
    })
}

/// Programs to which `exec --` is only text.
fn is_text_tool(program: &str) -> bool {
    matches!(program, "echo" | "printf" | "git")
}
