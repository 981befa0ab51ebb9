//! Takes off wrappers, and follows shells into their code.

use std::mem::take;

use super::call::Call;
use super::shell::{ARGUMENTS, Shell};
use super::{Outcome, Walker};
use crate::arguments::{Argument, Arguments, operands};
use crate::field::{Field, Stream};
use crate::files::{Files, is_input};
use crate::programs::{self, Form, Kind, Role, Setting, Start};
use crate::syntax::assignment;
use crate::{paths, resolve};

/// What a wrapper's own arguments say.
#[derive(Default)]
pub(super) struct Wrapped {
    /// Where the command starts among the wrapper's words.
    start: usize,
    code: Option<Field>,
    files: Files,
    variables: Vec<Field>,
    clears_environment: bool,
    placeholder: Option<String>,
}

impl Walker {
    /// `None` if the wrapper runs nothing this time. `skip` operands are its subcommand.
    pub(super) fn unwrap(
        &self,
        program: &str,
        call: &Call,
        skip: usize,
        start: Start,
        setting: Setting,
    ) -> Option<Wrapped> {
        let args = &call.words[1..];
        let mut wrapped = Wrapped {
            start: call.words.len(),
            ..Wrapped::default()
        };
        let (mut skip, marker) = match start {
            Start::Skip(count) => (skip + count, None),
            Start::Under(verb) if operands(program, args).get(skip) == Some(&verb) => {
                (skip + 2, None)
            }
            Start::Under(_) => return None,
            Start::After(marker) => (usize::MAX, args.iter().position(|it| it.text == marker)),
        };
        for argument in Arguments::of(program, &args[..marker.unwrap_or(args.len())]) {
            match argument {
                Argument::Operand(at) if args[at].text == "-" => {
                    wrapped.clears_environment = true;
                    wrapped
                        .files
                        .folders
                        .extend((setting == Setting::OtherUser).then(|| Field::unknown("~")));
                }
                Argument::Operand(_) if skip > 0 => skip -= 1,
                Argument::Operand(at)
                    if program != "eval"
                        && assignment(&args[at].text).is_some_and(|it| it.1.starts_with('=')) =>
                {
                    wrapped.variables.push(args[at].clone())
                }
                Argument::Operand(at) => {
                    wrapped.start = at + 1;
                    break;
                }
                Argument::Option { role, value, .. } => {
                    match (role, value.map(|it| args[it.at].after(it.skip))) {
                        (Role::Stop | Role::Edit, _) => return None,
                        (Role::Clear, _) => wrapped.clears_environment = true,
                        (Role::Code, code) => wrapped.code = code,
                        (Role::Placeholder, value) => {
                            wrapped.placeholder = Some(value.map_or("{}".into(), |it| it.text))
                        }
                        (_, value) => wrapped
                            .files
                            .option(role, value.unwrap_or_else(|| Field::unknown("~"))),
                    }
                }
            }
        }
        if let Some(marker) = marker {
            let options = args[marker + 1..]
                .iter()
                .take_while(|it| it.text.starts_with('-'));
            wrapped.start = marker + 2 + options.count();
        }
        let starts_shell =
            call.input.is_some() && matches!(setting, Setting::OtherUser | Setting::Remote);
        (wrapped.start < call.words.len() || wrapped.code.is_some() || starts_shell)
            .then_some(wrapped)
    }

    pub(super) fn run_wrapped(
        &mut self,
        outer: &mut Shell,
        program: &str,
        mut call: Call,
        wrapped: Wrapped,
        form: Form,
        setting: Setting,
    ) -> Outcome {
        let context = self.context.clone();
        self.spend(call.words.len() * 16);
        let reads = self.place(outer.cwd(), &wrapped.files.reads, &mut call.is_dynamic);
        let writes = self.place(outer.cwd(), &wrapped.files.writes, &mut call.is_dynamic);
        call.reads.extend(reads);
        call.writes.extend(writes);
        if setting == Setting::Remote {
            // Reaching another machine is an act of its own.
            self.list(outer, program, &mut call, Files::default());
            self.context.is_remote = true;
        }
        let own_words = call.words.drain(..wrapped.start);
        call.is_dynamic |= own_words.into_iter().any(|it| it.is_dynamic());
        self.context.via.push(program.into());

        let mut child = outer.clone();
        let is_same = setting == Setting::SameShell && wrapped.variables.is_empty();
        let shell = if is_same { outer } else { &mut child };
        enter(shell, &wrapped, setting);
        if form == Form::Xargs {
            let input = call.input.take().filter(|_| wrapped.files.reads.is_empty());
            self.add_input(
                &mut call,
                input.unwrap_or_default(),
                wrapped.placeholder.as_deref(),
            );
        }
        let code = match wrapped.code {
            Some(code) => Some(Field::joined(&[vec![code], take(&mut call.words)].concat())),
            None => {
                (form == Form::Code && !call.words.is_empty()).then(|| Field::joined(&call.words))
            }
        };
        let outcome = match code {
            Some(code) if code.names().is_empty() => {
                self.context.via.pop();
                call.words = vec![Field::literal(program), code];
                self.list(shell, program, &mut call, Files::default());
                self.is_incomplete = true;
                Outcome::default()
            }
            Some(code) => {
                self.list_redirects(shell, &mut call);
                Outcome::printing(match setting {
                    Setting::SameShell => self.code_in(shell, &code),
                    _ => self.process(&mut shell.child(), |walker, shell| {
                        walker.code_in(shell, &code)
                    }),
                })
            }
            None if call.words.is_empty() => {
                self.list_redirects(shell, &mut call);
                self.process(&mut shell.child(), |walker, shell| {
                    walker.run_input(shell, &call)
                });
                Outcome::default()
            }
            None => self.run(shell, call),
        };
        self.context = context;
        if is_same {
            outcome
        } else {
            Outcome::printing(outcome.output)
        }
    }

    /// Gives the command the words that `xargs` reads.
    fn add_input(&mut self, call: &mut Call, input: Stream, placeholder: Option<&str>) {
        call.is_dynamic = true;
        let names = input.names();
        let is_literal = matches!(&input, Stream::Text(text) if text.known().is_some_and(|it| !it.contains(['\'', '"', '\\'])));
        match placeholder {
            Some(placeholder) => self.fill(&mut call.words, placeholder, &names),
            None if is_literal && !names.is_empty() => {
                call.words.extend(names.into_iter().map(Field::literal))
            }
            None => call.words.push(Field::matching("", names)),
        }
    }

    /// Marks the words in which `placeholder` will be replaced with one of `names`.
    pub(super) fn fill(&mut self, words: &mut [Field], placeholder: &str, names: &[String]) {
        for word in words.iter_mut().filter(|it| it.text.contains(placeholder)) {
            let count = word.text.matches(placeholder).count();
            let size = names
                .iter()
                .map(|it| word.text.len() + count * it.len())
                .sum();
            let filled = match (word.known().filter(|_| self.spend(size)), names) {
                (None, _) => Vec::new(),
                (Some(text), []) if text.starts_with(placeholder) => Vec::new(),
                (Some(text), []) => vec![text.replace(placeholder, "*")],
                (Some(text), _) => names
                    .iter()
                    .map(|it| text.replace(placeholder, it))
                    .collect(),
            };
            word.patterns = Some(filled);
        }
    }

    pub(super) fn run_shell(&mut self, outer: &Shell, program: &str, mut call: Call) -> Stream {
        let args = &call.words[1..];
        let (mut roles, mut first) = (Vec::new(), args.len());
        for argument in Arguments::of(program, args) {
            match argument {
                Argument::Option { role, .. } => roles.push(role),
                Argument::Operand(at)
                    if args[at].text.starts_with('+') || at > 0 && args[at - 1].text == "+o" => {}
                Argument::Operand(at) => {
                    first = at;
                    break;
                }
            }
        }
        let mut operands = args[first..].to_vec();
        let has_code = roles.contains(&Role::Code);
        let first = (!operands.is_empty() && (has_code || !roles.contains(&Role::Lines)))
            .then(|| operands.remove(0));
        let mut shell = outer.child();
        shell.set(
            ARGUMENTS,
            operands.split_off(usize::from(has_code).min(operands.len())),
        );
        if let Some(name) = operands.pop() {
            shell.set("0", vec![name]);
        }

        let file = first.as_ref().filter(|it| !has_code && !is_input(it));
        let only_checks = roles.contains(&Role::Stop);
        let is_seen = if has_code {
            first.as_ref().is_some_and(|it| !it.is_dynamic())
        } else {
            file.is_none() && call.has_document
        };
        if is_seen && !only_checks {
            self.list_redirects(outer, &mut call);
        } else {
            let reads = file.into_iter().cloned().collect();
            self.list(
                outer,
                program,
                &mut call,
                Files {
                    reads,
                    ..Files::default()
                },
            );
        }
        if only_checks {
            return Stream::Unknown;
        }
        self.context.via.push(program.into());
        let output = self.process(&mut shell, |walker, shell| {
            match (file, &first) {
                (Some(file), _) => _ = walker.run_written(shell, file),
                (None, Some(code)) if has_code => return walker.code_in(shell, code),
                (None, Some(pipe)) if pipe.is_dynamic() => walker.is_incomplete = true,
                (None, _) => walker.run_input(shell, &call),
            }
            Stream::Unknown
        });
        self.context.via.pop();
        output
    }

    /// Follows the code on a shell's input. Only a here-document is sure to be all of it.
    pub(super) fn run_input(&mut self, shell: &mut Shell, call: &Call) {
        self.is_incomplete |= !call.has_document;
        if let Some(Stream::Text(code)) = &call.input {
            self.code_in(shell, code);
        }
    }

    /// Follows `file` if the script has written it, and returns whether it has. Any other file is a
    /// program like all others, whose insides are not looked at.
    pub(super) fn run_written(&mut self, shell: &mut Shell, file: &Field) -> bool {
        let path = resolve(shell.cwd(), &file.text);
        let Some(content) = path.and_then(|it| self.written.get(&it)).cloned() else {
            return false;
        };
        match content {
            Some(code) => _ = self.code(shell, &code),
            None => self.is_incomplete = true,
        }
        true
    }

    /// A program that is named by its path may be a script that this one wrote.
    pub(super) fn run_file(&mut self, outer: &Shell, words: &[Field]) {
        let path = resolve(outer.cwd(), &words[0].text);
        let Some(content) = path.and_then(|it| self.written.get(&it)) else {
            return;
        };
        let first_line = content
            .as_deref()
            .and_then(|it| it.lines().next())
            .unwrap_or_default();
        let is_shell = |it| programs::find(paths::base_name(it)).kind == Kind::Shell;
        if first_line.starts_with("#!") && !first_line.split(' ').take(3).any(is_shell) {
            self.is_incomplete = true;
            return;
        }
        let mut shell = outer.child();
        shell.set(ARGUMENTS, words[1..].to_vec());
        self.process(&mut shell, |walker, shell| {
            walker.run_written(shell, &words[0])
        });
    }
}

/// Gives `shell` the folder and the variables that the wrapper's command has.
fn enter(shell: &mut Shell, wrapped: &Wrapped, setting: Setting) {
    for folder in &wrapped.files.folders {
        shell.change_folder(folder.known());
    }
    if matches!(setting, Setting::OtherFolder | Setting::Remote) {
        shell.change_folder(None);
    }
    if wrapped.clears_environment || matches!(setting, Setting::OtherUser | Setting::Remote) {
        shell.clear_environment();
    }
    for variable in &wrapped.variables {
        if let Some((name, _)) = variable.text.split_once('=') {
            shell.set(name, vec![variable.after(name.len() + 1)]);
            shell.export(name);
        }
    }
}
