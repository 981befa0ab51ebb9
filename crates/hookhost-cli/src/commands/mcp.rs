//! `hookhost mcp`: the plugins' custom tools as an MCP server on stdin and stdout.

use std::sync::Arc;

use hookhost::discovery::{Environment, project_root};
use hookhost_bridge::{Agent, serve_toolbox};
use miette::{Context, IntoDiagnostic};

use super::hook::agent_parser;
use super::serve::streams;
use crate::agents::flags::HookFlags;
use crate::app::{App, with_host};
use crate::exit::Exit;
use crate::resident::client::Client;
use crate::resident::place::Place;
use crate::resident::relay::{Fallback, Relay};
use crate::signals::interruptible;

#[derive(clap::Args)]
#[command(mut_group("HookFlags", |flags| flags.requires("agent")))]
pub(crate) struct Args {
    /// Run the tools in the resident host of this agent's hooks, and take the flags of `hook`
    #[arg(value_parser = agent_parser())]
    agent: Option<Agent>,
    /// Skip the project's own plugins unless `hookhost trust` was run there; an agent implies this
    #[arg(long)]
    require_trust: bool,
    #[command(flatten)]
    flags: HookFlags,
}

pub(crate) async fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let (input, output) = streams(app)?;
    let opened = args.agent.and_then(Agent::opened_folder);
    let opened = opened.filter(|_| app.options.project.is_none());
    let directory = opened.and_then(|folder| folder.canonicalize().ok());
    let directory = directory.unwrap_or_else(|| app.directory.clone());
    let place = Place::of(&project_root(&directory)?, &Environment::from_process());
    let serve = async |fallback| {
        let relay = Relay::new(place, fallback, args.flags.required, args.flags.deadline);
        let served = serve_toolbox(
            Arc::new(relay),
            args.agent,
            app.options.limits(),
            input,
            output,
        )
        .await;
        served
            .into_diagnostic()
            .context("the MCP client is not understood")?;
        Ok(Exit::Done)
    };
    if args.agent.is_some() {
        let client = Client::new(directory, &app.options, &args.flags)?;
        return interruptible(serve(Fallback::Resident(Arc::new(client)))).await?;
    }
    let builder = app
        .builder()?
        .require_trust(args.require_trust)
        .remember_guards(true);
    with_host(builder, async |host| {
        // An agent starts us with its session, which is when a deleted guard leaves.
        if !host.notices().is_empty() {
            let _among_the_notices = host.reload().await;
        }
        serve(Fallback::Own(crate::agents::bridge(app, host, None))).await
    })
    .await
}
