//! Chooses what a command's name means, and holds the built-in commands where Bun's differ from
//! `deno_task_shell`'s.

use std::ffi::{OsStr, OsString};
use std::io;

use deno_task_shell::{
    EnvChange, ExecuteResult, ShellCommandContext, ShellPipeReader, ShellPipeWriter, ShellState,
};
use futures::FutureExt;

use super::interpret::{Failure, Scope};
use super::program;
use super::streams::Streams;

/// The commands taken from `deno_task_shell`. Its file commands know too few options to stand in
/// for the system's.
const BORROWED: [&str; 7] = [":", "export", "false", "pwd", "set", "true", "unset"];

impl Scope {
    /// Runs a command. `state` is this scope's, with the command's own assignments added.
    pub(super) async fn invoke(
        &mut self,
        name: &OsStr,
        arguments: Vec<OsString>,
        state: ShellState,
        streams: &Streams,
    ) -> Result<i32, Failure> {
        Ok(match name.to_str().unwrap_or_default() {
            "cd" => self.cd(arguments, streams).await?,
            "echo" => streams.print(echo(&arguments)).await,
            "exit" => self.exit(&arguments, streams).await,
            "which" => which(&arguments, &state, streams).await,
            "export" => {
                // A bare name exports the value it has.
                for name in &arguments {
                    if let Some(value) = self.variable(name) {
                        self.state.apply_env_var(name, &value);
                    }
                }
                self.borrowed("export", arguments, streams).await?
            }
            name if BORROWED.contains(&name) => self.borrowed(name, arguments, streams).await?,
            _ => {
                let missing = || Failure::Command(format!("command not found: {}", name.display()));
                let path = program::find(name, &state).ok_or_else(missing)?;
                self.run_program(&path, arguments, &state, streams).await?
            }
        })
    }

    async fn borrowed(
        &mut self,
        name: &str,
        args: Vec<OsString>,
        streams: &Streams,
    ) -> io::Result<i32> {
        let command = self
            .state
            .resolve_custom_command(name.as_ref())
            .ok_or(io::ErrorKind::Unsupported)?;
        let context = ShellCommandContext {
            args,
            state: self.state.clone(),
            stdin: ShellPipeReader::from_std(streams.input.try_clone()?),
            stdout: ShellPipeWriter::from_std(streams.output.try_clone()?),
            stderr: ShellPipeWriter::from_std(streams.error.try_clone()?),
            // Only `xargs` starts commands through this.
            execute_command_args: Box::new(|_| {
                async { ExecuteResult::from_exit_code(1) }.boxed_local()
            }),
        };
        let result = command.execute(context).await;
        if let ExecuteResult::Continue(_, changes, _) = &result {
            self.state.apply_changes(changes);
        }
        Ok(result.into_exit_code_and_handles().0)
    }

    async fn cd(&mut self, arguments: Vec<OsString>, streams: &Streams) -> io::Result<i32> {
        let previous = self.state.cwd().clone();
        let target = match arguments.as_slice() {
            [] => self.home(),
            [dash] if dash == "-" => self.variable("OLDPWD").unwrap_or_default(),
            [target] => target.clone(),
            _ => return Ok(streams.fail("cd: too many arguments").await),
        };
        if !previous.join(&target).is_dir() {
            return Ok(streams
                .fail(format!("cd: not a directory: {}", target.display()))
                .await);
        }
        self.state.apply_change(&EnvChange::SetShellVar(
            "OLDPWD".into(),
            previous.clone().into(),
        ));
        self.borrowed("cd", vec![previous.join(target).into()], streams)
            .await
    }

    async fn exit(&mut self, arguments: &[OsString], streams: &Streams) -> i32 {
        match arguments {
            [] => {}
            [code] => match code.to_string_lossy().parse::<i64>() {
                Ok(code) => self.status = (code as u8).into(),
                Err(_) => self.status = streams.fail("exit: numeric argument required").await,
            },
            _ => self.status = streams.fail("exit: too many arguments").await,
        }
        self.exited = true;
        self.status
    }
}

async fn which(names: &[OsString], state: &ShellState, streams: &Streams) -> i32 {
    let mut status = names.is_empty().into();
    for name in names {
        let line = match program::find(name, state) {
            Some(path) => format!("{}\n", path.display()),
            None => {
                status = 1;
                format!("which: {} not found\n", name.display())
            }
        };
        status |= streams.print(line).await;
    }
    status
}

fn echo(arguments: &[OsString]) -> Vec<u8> {
    let mut words = arguments
        .iter()
        .map(|word| word.as_encoded_bytes())
        .peekable();
    let is_options = |word: &&[u8]| matches!(word, [b'-', letters @ ..] if !letters.is_empty() && letters.iter().all(|letter| b"neE".contains(letter)));
    let (mut newline, mut escapes) = (true, false);
    while let Some(options) = words.next_if(is_options) {
        for letter in &options[1..] {
            match letter {
                b'n' => newline = false,
                _ => escapes = *letter == b'e',
            }
        }
    }
    let mut text = words.collect::<Vec<_>>().join(&b' ');
    if escapes {
        let stopped;
        (text, stopped) = unescape(&text);
        newline &= !stopped;
    } else if text.ends_with(b"\n") {
        // Bun ends such a text with exactly one line break.
        let last_word = text.len() - arguments.last().map_or(0, |word| word.len());
        while text.len() > last_word + 2 && text.ends_with(b"\n\n") {
            text.pop();
        }
        newline = false;
    }
    text.extend(newline.then_some(b'\n'));
    text
}

/// The text that `echo -e` prints, and whether `\c` cut it short.
fn unescape(text: &[u8]) -> (Vec<u8>, bool) {
    let mut result = Vec::new();
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        let Some(letter) = bytes.next_if(|_| byte == b'\\') else {
            result.push(byte);
            continue;
        };
        let mut number = |radix: u32, length| {
            let digits = std::iter::from_fn(|| {
                char::from(bytes.next_if(|&digit| char::from(digit).is_digit(radix))?)
                    .to_digit(radix)
            });
            digits
                .take(length)
                .reduce(|sum, digit| sum * radix + digit)
                .map(|sum| sum as u8)
        };
        let meaning = match letter {
            b'c' => return (result, true),
            b'0' => number(8, 3).or(Some(0)),
            b'x' => number(16, 2),
            _ => b"abefnrtv\\"
                .iter()
                .position(|&known| known == letter)
                .map(|at| b"\x07\x08\x1b\x0c\n\r\t\x0b\\"[at]),
        };
        match meaning {
            Some(byte) => result.push(byte),
            None => result.extend([byte, letter]),
        }
    }
    (result, false)
}
