//! `hookhost trust`: lets `hook` run a project's own plugins.

use std::path::{Path, PathBuf};

use hookhost::discovery::{Environment, TrustStore, Worktree, project_root};
use serde_json::json;

use super::stop;
use crate::app::App;
use crate::exit::Exit;
use crate::resident::place::Place;
use crate::terminal::plain;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// End the trust, and stop the project's resident host
    #[arg(long)]
    revoke: bool,
}

pub(crate) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let (environment, root) = (Environment::from_process(), project_root(&app.directory)?);
    let changed = match args.revoke {
        false => grant(&root, &environment)?,
        true => revoke(&root, &environment)?,
    };
    if app.options.json {
        let project = root.to_string_lossy();
        let report = json!({ "project": project, "trusted": !args.revoke, "changed": changed });
        return app.stdout.json(&report).map(|()| Exit::Done);
    }
    let mut lines = vec![match args.revoke {
        true => format!(
            "{} is not trusted: only global plugins run.",
            plain(root.display())
        ),
        false => format!(
            "Trusted {}, and all later edits in it.",
            extent(&root, &environment)
        ),
    }];
    if let Some(repository) = repository_of(&root, &environment).filter(|_| args.revoke)
        && TrustStore::new(&environment).is_trusted(&repository)?
    {
        lines.push(format!(
            "Its repository still is. To end that too, run this in {}.",
            plain(repository.display())
        ));
    }
    app.stdout.lines(lines).map(|()| Exit::Done)
}

/// Trusts a project and, if it is a linked worktree, the repository that lends it plugins.
/// Returns whether that changed anything.
pub(super) fn grant(root: &Path, environment: &Environment) -> miette::Result<bool> {
    let store = TrustStore::new(environment);
    let Some(repository) = repository_of(root, environment) else {
        return Ok(store.trust(root)?);
    };
    let changed = store.trust(repository)?;
    // A decision of its own would outlive the worktree, so it gets one only to lift a refusal.
    Ok((!store.is_trusted(root)? && store.trust(root)?) || changed)
}

/// What [`grant`] trusts, for the user to read.
pub(super) fn extent(root: &Path, environment: &Environment) -> String {
    match repository_of(root, environment) {
        Some(repository) => format!("{} with its worktrees", plain(repository.display())),
        None => plain(root.display()),
    }
}

/// Trust covers subfolders, so there it would cover every project that the user ever clones.
pub(super) fn holds_home(folder: &Path, environment: &Environment) -> bool {
    (environment.home().canonicalize()).is_ok_and(|home| home.starts_with(folder))
}

fn repository_of(root: &Path, environment: &Environment) -> Option<PathBuf> {
    let repository = Worktree::at(root)?.repository().to_owned();
    (!holds_home(&repository, environment)).then_some(repository)
}

fn revoke(root: &Path, environment: &Environment) -> miette::Result<bool> {
    let changed = TrustStore::new(environment).revoke(root)?;
    // A loaded plugin's timers run without any hook.
    let worktrees = Worktree::all_of(root);
    for checkout in worktrees.iter().map(Worktree::root).chain([root]) {
        stop::hosts_in(&Place::of(checkout, environment))?;
    }
    Ok(changed)
}
