//! `hookhost mcp`: the plugins' custom tools as an MCP server on stdin and stdout.

use miette::{Context, IntoDiagnostic};

use super::serve::streams;
use crate::agents;
use crate::app::{App, with_host};
use crate::exit::Exit;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Skip the project's own plugins unless `hookhost trust` was run there
    #[arg(long)]
    require_trust: bool,
}

pub(crate) async fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let (input, output) = streams(app)?;
    let builder = app
        .builder()?
        .require_trust(args.require_trust)
        .remember_guards(true);
    with_host(builder, async |host| {
        // An agent starts us with its session, which is when a deleted guard leaves.
        if !host.notices().is_empty() {
            let _among_the_notices = host.reload().await;
        }
        let served = agents::bridge(app, host, None)
            .serve_mcp(input, output)
            .await;
        served
            .into_diagnostic()
            .context("the MCP client is not understood")?;
        Ok(Exit::Done)
    })
    .await
}
