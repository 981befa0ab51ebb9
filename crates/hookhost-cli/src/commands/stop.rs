//! `hookhost stop`: ends resident hosts.

use hookhost::discovery::{Environment, project_root};
use miette::{Context, IntoDiagnostic};
use serde_json::json;

use crate::app::App;
use crate::exit::Exit;
use crate::resident::place::Place;
use crate::terminal::{counted, short_path};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Stop the hosts of every project
    #[arg(long)]
    all: bool,
}

pub(crate) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let environment = Environment::from_process();
    let own = Place::of(&project_root(&app.directory)?, &environment);
    let log = Some(own.log_path()).filter(|log| log.exists());
    let stopped = match args.all {
        true => all_hosts(&environment)?,
        false => hosts_in(&own)?,
    };
    if app.options.json {
        let log = log.as_deref().map(|log| log.to_string_lossy());
        app.stdout
            .json(&json!({ "stopped": stopped, "log": log }))?;
    } else {
        let outcome = match stopped {
            0 => "No resident host was running.".into(),
            _ => format!("Stopped {}.", counted(stopped, "resident host")),
        };
        let log = log.map(|log| format!("This project's log is {}.", short_path(&log)));
        app.stdout.lines([outcome].into_iter().chain(log))?;
    }
    Ok(Exit::Done)
}

pub(super) fn all_hosts(environment: &Environment) -> miette::Result<usize> {
    let places = Place::all(environment).into_diagnostic();
    let places = places.context("cannot list the hosts")?;
    places.iter().map(hosts_in).sum()
}

pub(super) fn hosts_in(place: &Place) -> miette::Result<usize> {
    if !place.path().is_dir() {
        return Ok(0);
    }
    let stopped = place.stop().into_diagnostic();
    stopped.with_context(|| format!("cannot stop the host in {}", short_path(place.path())))
}
