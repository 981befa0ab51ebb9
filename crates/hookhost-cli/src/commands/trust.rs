//! `hookhost trust`: lets `hook` run a project's own plugins.

use hookhost::discovery::{Environment, TrustStore, project_root};
use serde_json::json;

use super::stop;
use crate::agents::place::Place;
use crate::app::App;
use crate::exit::Exit;
use crate::terminal::plain;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// End the trust, and stop the project's resident host
    #[arg(long)]
    revoke: bool,
}

pub(crate) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let (environment, root) = (Environment::from_process(), project_root(&app.directory)?);
    let store = TrustStore::new(&environment);
    let changed = match args.revoke {
        false => store.trust(&root)?,
        true => {
            let changed = store.revoke(&root)?;
            // A loaded plugin's timers run without any hook.
            stop::hosts_in(&Place::of(&root, &environment))?;
            changed
        }
    };
    let name = plain(root.display());
    match (app.options.json, args.revoke) {
        (true, revoked) => {
            let project = root.to_string_lossy();
            app.stdout
                .json(&json!({ "project": project, "trusted": !revoked, "changed": changed }))
        }
        (false, true) => app
            .stdout
            .line(format!("{name} is not trusted: only global plugins run.")),
        (false, false) => app
            .stdout
            .line(format!("Trusted {name}, and all later edits in it.")),
    }?;
    Ok(Exit::Done)
}
