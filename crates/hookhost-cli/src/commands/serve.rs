//! `hookhost serve`: JSON-RPC on stdin and stdout.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueHint;
use hookhost::context::{Context, StandaloneClient};
use hookhost_bridge::{Bridge, Rpc};
use miette::IntoDiagnostic;
use tokio::fs::File;

use crate::agents;
use crate::app::{App, with_host};
use crate::decisions::Desk;
use crate::exit::Exit;
use crate::session::Recorder;
use crate::terminal::log;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Append every hook, tool call and outcome to FILE, as a session for `hookhost test`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    record: Option<PathBuf>,
    /// Skip the project's own plugins unless `hookhost trust` was run there
    #[arg(long)]
    require_trust: bool,
    /// Follow edits of the plugins, and keep each guard on while its file is broken or missing
    #[arg(long)]
    remember_guards: bool,
    /// Answer "ask" to a call that changes the guards; implied by --remember-guards with --nested-only or --skip-setup
    #[arg(long)]
    protect: bool,
    /// Keep the OpenCode forwarder's decisions out of `hookhost log`
    #[arg(long)]
    no_log: bool,
    /// Call only nested hooks, for a caller that runs the flat ones itself
    #[arg(long)]
    nested_only: bool,
    /// Do not run a plugin that has `setup` or `effect`, for a caller that runs those itself
    #[arg(long)]
    skip_setup: bool,
}

impl Args {
    /// Whether these are the flags that the OpenCode forwarder of every release passes.
    fn is_forwarder(&self) -> bool {
        self.remember_guards && (self.nested_only || self.skip_setup)
    }
}

pub(crate) async fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let recorder = args.record.as_deref().map(Recorder::open).transpose()?;
    let mut builder = app
        .builder()?
        .require_trust(args.require_trust)
        .remember_guards(args.remember_guards)
        .nested_only(args.nested_only)
        .skip_setup(args.skip_setup);
    if args.protect || args.is_forwarder() {
        builder = agents::protection::protect(builder, app)?;
    }
    let plan = builder.plan()?;

    let (input, output) = streams(app)?;
    let mut rpc = Rpc::new(input, output, app.options.limits().max_payload)
        .follow_edits(args.remember_guards);
    if args.is_forwarder() {
        // Only OpenCode 2 lets a plugin ask the user.
        rpc = rpc.for_agent("opencode", args.skip_setup);
    }
    let desk = args
        .is_forwarder()
        .then(|| Desk::for_host(&app.directory, !args.no_log))
        .transpose()?;
    let (send, level) = (rpc.logger(), app.options.log_level);
    let _logs = log::divert(move |record| {
        if record.level <= level {
            send(
                record.level,
                record.plugin.as_deref().unwrap_or_default(),
                &record.text(),
            );
        }
    });
    if app.options.server.is_none() {
        let context = Context::new(&plan.directory, plan.worktree);
        let standalone = StandaloneClient::new(context.project(), plan.directory);
        standalone.set_config(plan.config);
        builder = builder.client(rpc.client(standalone));
    }
    with_host(builder, async |host| {
        let bridge = agents::bridge(app, host, recorder.map(Arc::new));
        rpc.serve(&desk.into_iter().fold(bridge, Bridge::clerk))
            .await;
        Ok(Exit::Done)
    })
    .await
}

/// The real stdin and stdout, for a protocol.
pub(super) fn streams(app: &App) -> miette::Result<(File, File)> {
    let stream = |file: &std::fs::File| file.try_clone().map(File::from_std).into_diagnostic();
    Ok((stream(&app.stdin)?, stream(&app.stdout.file)?))
}
