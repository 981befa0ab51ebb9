//! `hookhost completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;
use crate::app::App;
use crate::exit::Exit;

#[derive(clap::Args)]
pub(crate) struct Args {
    shell: Shell,
}

pub(super) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    // The generator panics on a failed write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "hookhost", &mut script);
    app.stdout.write(script)?;
    Ok(Exit::Done)
}
