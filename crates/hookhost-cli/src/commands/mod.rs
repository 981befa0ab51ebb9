//! The subcommands. Each module has its `Args` and a `run`.

mod allow;
mod check;
mod completions;
mod dev;
mod doctor;
mod explain;
pub(crate) mod hook;
mod install;
mod list;
mod log;
mod mcp;
mod new;
mod replay;
mod serve;
mod setup;
mod stop;
mod subject;
mod switch;
mod test;
mod trust;

use clap::Subcommand;

use crate::app::App;
use crate::exit::Exit;
use crate::resident;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the plugins in load order, without running or installing any
    List,
    /// Install and load the plugins, and report what each registers
    Check(check::Args),
    /// Pass a session of JSON Lines through the plugins
    Replay(replay::Args),
    /// Install missing packages, without running any plugin
    Install,
    /// Move npm plugins to the newest versions that their specs allow
    Update(install::UpdateArgs),
    /// Pin every npm plugin's packages in a file for the team to commit
    Lock(install::LockArgs),
    /// Start a plugin, with a test and editor types
    New(new::Args),
    /// Run session files and check what their lines expect
    Test(test::Args),
    /// Rerun check and test on each save
    Dev(test::Args),
    /// Make your agents run the plugins, and trust this project
    Setup(setup::Args),
    /// Say whether each agent is guarded in this folder, and how to mend it if not
    Doctor,
    /// Answer an agent's hook message on stdin
    Hook(hook::Args),
    /// Let `hook` run this project's own plugins
    Trust(trust::Args),
    /// Show what the guards decided in this project
    Log(log::Args),
    /// Show how a shell command is parsed and what each guard says, without running it
    Explain(explain::Args),
    /// Let one denied call through, once
    Allow(allow::Args),
    /// Switch a plugin off for yourself, without touching the repository
    Disable(switch::Args),
    /// Switch a disabled plugin on again
    Enable(switch::Args),
    /// End the resident host that `hook` started
    Stop(stop::Args),
    /// Speak JSON-RPC on stdin and stdout, for a host in another language
    Serve(serve::Args),
    /// Offer the plugins' custom tools as an MCP server
    Mcp(mcp::Args),
    /// The process that `hook` starts
    #[command(hide = true)]
    Resident(resident::server::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    /// A command that needs a runtime starts its own, so the others do not pay for one.
    pub(crate) fn run(self, app: &App) -> miette::Result<Exit> {
        match self {
            Self::List => list::run(app),
            Self::Check(args) => app.block_on(check::run(app, &args)),
            Self::Replay(args) => replay::run(app, &args),
            Self::Install => app.block_on(install::install(app)),
            Self::Update(args) => app.block_on(install::update(app, &args)),
            Self::Lock(args) => app.block_on(install::lock(app, &args)),
            Self::New(args) => new::run(app, &args),
            Self::Test(args) => app.block_on(test::run(app, &args)),
            Self::Dev(args) => app.block_on(dev::run(app, &args)),
            Self::Setup(args) => setup::run(app, &args),
            Self::Doctor => app.block_on(doctor::run(app)),
            Self::Hook(args) => hook::run(app, &args),
            Self::Trust(args) => trust::run(app, &args),
            Self::Log(args) => app.block_on(log::run(app, &args)),
            Self::Explain(args) => app.block_on(explain::run(app, &args)),
            Self::Allow(args) => allow::run(app, &args),
            Self::Disable(args) => switch::disable(app, &args),
            Self::Enable(args) => switch::enable(app, &args),
            Self::Stop(args) => stop::run(app, &args),
            Self::Serve(args) => app.block_on(serve::run(app, &args)),
            Self::Mcp(args) => app.block_on(mcp::run(app, &args)),
            Self::Resident(args) => app.block_on(resident::server::run(app, &args)),
            Self::Completions(args) => completions::run(app, &args),
        }
    }
}
