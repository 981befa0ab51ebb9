//! The `hookhost` command.

mod app;
mod commands;
mod exit;
mod options;
mod session;
mod signals;
mod stdio;
mod terminal;

use clap::Parser;

use crate::app::App;
use crate::commands::Command;
use crate::options::Options;

/// Runs OpenCode plugins: finds them, installs them and passes an agent's actions through their hooks.
#[derive(Parser)]
#[command(name = "hookhost", version, max_term_width = 100, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

fn main() {
    let Cli { command, options } = Cli::parse();
    exit::finish(App::start(options).and_then(|app| command.run(&app)))
}
