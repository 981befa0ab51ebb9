//! `hookhost trust`: lets `hook` run a project's own plugins.

mod pin;

use std::path::{Path, PathBuf};

use hookhost::discovery::{Environment, Settings, Standing, TrustStore, Worktree, project_root};
use miette::bail;
use serde_json::{Value, json};

use super::stop;
use crate::app::App;
use crate::exit::Exit;
use crate::resident::place::Place;
use crate::terminal::{plain, table};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Approve the plugins only as they are now, and show what has changed since the last time
    #[arg(long, group = "action")]
    pin: bool,
    /// With --pin, show the changes without approving them
    #[arg(long, requires = "pin", conflicts_with_all = ["revoke", "list"])]
    dry_run: bool,
    /// With --pin, approve only if all is still as it was for the dry run that printed this id
    #[arg(long, value_name = "ID", requires = "pin", conflicts_with_all = ["revoke", "list", "dry_run"])]
    expect: Option<String>,
    /// End the trust or the pin, and stop the project's resident host
    #[arg(long, group = "action")]
    revoke: bool,
    /// Show every folder that is trusted, pinned or refused
    #[arg(long, group = "action")]
    list: bool,
}

pub(crate) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let (environment, root) = (Environment::from_process(), project_root(&app.directory)?);
    if args.list {
        return list(app, &environment);
    }
    if args.pin {
        return app.block_on(pin::run(app, &root, args.dry_run, args.expect.as_deref()));
    }
    if let Some(file) = Settings::requiring_pins(&environment).filter(|_| !args.revoke) {
        bail!(
            help = "run `hookhost trust --pin`",
            "{} lets only pinned projects run their plugins",
            plain(file.display())
        );
    }
    let was_pinned = is_pinned(&root, &environment)?;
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
    if was_pinned {
        lines.push("It is no longer pinned.".into());
    }
    if let Some(repository) = repository_of(&root, &environment).filter(|_| args.revoke)
        && TrustStore::new(&environment).standing(&repository)?.0 != Standing::Refused
    {
        lines.push(format!(
            "Its repository still is. To end that too, run this in {}.",
            plain(repository.display())
        ));
    }
    app.stdout.lines(lines).map(|()| Exit::Done)
}

fn list(app: &App, environment: &Environment) -> miette::Result<Exit> {
    let row = |(folder, standing): (PathBuf, _)| {
        let word = match standing {
            Standing::Trusted => "trusted",
            Standing::Pinned => "pinned",
            Standing::Refused => "refused",
        };
        [word.to_owned(), folder.to_string_lossy().into_owned()]
    };
    let rows = TrustStore::new(environment).list()?.into_iter().map(row);
    if app.options.json {
        let entries = rows.map(|[trust, project]| json!({ "project": project, "trust": trust }));
        app.stdout
            .json(&json!({ "projects": Value::from_iter(entries) }))?;
    } else {
        let rows = table(&Vec::from_iter(rows.map(|it| it.map(plain))));
        let none = rows.is_empty().then(|| "No folder is trusted.".to_owned());
        app.stdout.lines(rows.into_iter().chain(none))?;
    }
    Ok(Exit::Done)
}

fn is_pinned(root: &Path, environment: &Environment) -> miette::Result<bool> {
    Ok(TrustStore::new(environment).standing(root)?.0 == Standing::Pinned)
}

/// Whether only `trust --pin` may approve this project, so that `setup` must leave that to it.
pub(super) fn goes_by_pin(root: &Path, environment: &Environment) -> miette::Result<bool> {
    let repository = repository_of(root, environment);
    Ok(Settings::requiring_pins(environment).is_some()
        || is_pinned(root, environment)?
        || is_pinned(repository.as_deref().unwrap_or(root), environment)?)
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
    stop_hosts(root, environment).map(|()| changed)
}

fn stop_hosts(root: &Path, environment: &Environment) -> miette::Result<()> {
    let worktrees = Worktree::all_of(root);
    for checkout in worktrees.iter().map(Worktree::root).chain([root]) {
        stop::hosts_in(&Place::of(checkout, environment))?;
    }
    Ok(())
}
