//! `hookhost completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;
use crate::app::App;
use crate::exit::Exit;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell to complete in
    shell: Shell,
}

pub(super) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    // The generator would offer hidden commands too.
    let all = Cli::command();
    let mut shown = clap::Command::new("hookhost")
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|it| !it.is_hide_set()));
    // The generator panics on a failed write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut shown, "hookhost", &mut script);
    app.stdout.write(script)?;
    Ok(Exit::Done)
}
