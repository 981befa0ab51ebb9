//! The `hookhost` command.

#![allow(unsafe_code, reason = "a program sets up its own process")]

mod agents;
mod app;
mod commands;
mod decisions;
mod exit;
mod help;
mod options;
mod resident;
mod session;
mod signals;
mod stdio;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::app::App;
use crate::commands::{Command, hook};
use crate::options::Options;

/// Runs OpenCode plugins: finds them, installs them and passes an agent's actions through their hooks.
#[derive(Parser)]
#[command(name = "hookhost", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

/// The part of [`Cli`] that runs before every tool call. Describing the other commands to the parser
/// would be a good part of its time.
#[derive(Parser)]
struct HookCli {
    #[command(subcommand)]
    command: OnlyHook,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum OnlyHook {
    Hook(hook::Args),
}

/// Help and every error come from the whole of [`Cli`].
fn parse() -> Result<Cli, clap::Error> {
    let is_hook = std::env::args_os().nth(1).is_some_and(|it| it == "hook");
    if is_hook && let Ok(HookCli { command, options }) = HookCli::try_parse() {
        let OnlyHook::Hook(args) = command;
        let command = Command::Hook(args);
        return Ok(Cli { command, options });
    }
    let mut matches = help::complete(Cli::command()).try_get_matches()?;
    Cli::from_arg_matches_mut(&mut matches)
}

fn main() -> ExitCode {
    if let Some(code) = hookhost::run_as_worker() {
        return code;
    }
    grow_the_heap_in_large_steps();
    let Cli { command, options } = parse().unwrap_or_else(|error| {
        if error.use_stderr() {
            hook::answer_if_hook(error.to_string().lines().next().unwrap_or_default());
        }
        error.exit()
    });
    let app = App::start(options).inspect_err(|error| hook::answer_if_hook(error));
    exit::finish(app.and_then(|app| command.run(&app)))
}

/// Otherwise glibc makes a system call for every few pages, two thousand while the engine starts.
/// The engine asks for huge pages under this reserve.
fn grow_the_heap_in_large_steps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this sets a number in the allocator, before there is another thread.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 60 << 20);
    }
}
