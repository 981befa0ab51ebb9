//! `hookhost setup`: makes agents call us.

mod change;
mod invocation;
mod job;
mod report;
mod survey;
mod target;
mod tools;

use clap::builder::PossibleValuesParser;
use hookhost::discovery::Environment;
use miette::bail;

use self::job::Job;
use self::report::Report;
use self::survey::Survey;
use self::target::Target;
use super::trust;
use crate::agents::flags::HookFlags;
use crate::agents::settings::Places;
use crate::app::App;
use crate::exit::Exit;
use crate::terminal::short_path;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent to set up in this project [default: each that is installed, for every project]
    #[arg(value_parser = PossibleValuesParser::new(Target::all().map(Target::name)))]
    agent: Option<String>,
    /// Show the change without making it
    #[arg(long)]
    dry_run: bool,
    /// Take our hooks and our MCP server out again
    #[arg(long, requires = "agent")]
    remove: bool,
    /// Change the user's settings, for every project, and trust none
    #[arg(long)]
    global: bool,
    #[command(flatten)]
    flags: HookFlags,
}

pub(crate) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let places = Places::of(&app.directory, Environment::from_process())?;
    let mut jobs = match Target::all().find(|it| args.agent.as_deref() == Some(it.name())) {
        Some(target) => vec![Job::run(target, args, &places)?],
        None => every_installed_agent(args, &places)?,
    };
    let server = app.options.server.as_ref();
    if server.is_some_and(|url| url.password().is_some())
        && args.agent.is_some()
        && !args.global
        && !args.remove
    {
        for change in jobs.iter().flat_map(|job| &job.changes) {
            let file = short_path(&change.file);
            tracing::warn!("the password of --server goes into {file}, so do not commit that");
        }
    }

    // Without an agent this may be run anywhere, and trust would cover all projects below.
    let is_project = !trust::holds_home(&places.root, &places.environment)
        && (args.agent.is_some() || looks_like_project(&places));
    let trusts = is_project
        && !args.remove
        && !args.global
        && !trust::goes_by_pin(&places.root, &places.environment)?;
    if trusts && !args.dry_run {
        trust::grant(&places.root, &places.environment)?;
    }
    let survey = match args.remove {
        true => Survey::default(),
        false => Survey::take(app),
    };
    for job in &mut jobs {
        job.offer_tools(survey.has_tools(), args, &places);
        job.notes.extend(survey.inactive_under(job.target));
    }
    let report = Report {
        args,
        places: &places,
        jobs: &jobs,
        survey: &survey,
        trusts,
    };
    report.print(app)?;
    Ok(Exit::done_if((jobs.iter()).all(|job| {
        job.problems.is_empty() && job.server_faults.is_empty()
    })))
}

/// One agent's broken file does not keep the others from being set up.
fn every_installed_agent(args: &Args, places: &Places) -> miette::Result<Vec<Job>> {
    let installed = Target::all().filter(|target| target.is_installed(places));
    let run =
        |target| Job::run(target, args, places).unwrap_or_else(|error| Job::failed(target, &error));
    let jobs = Vec::from_iter(installed.map(run));
    if jobs.is_empty() {
        let names = Vec::from_iter(Target::all().map(Target::name)).join(", ");
        bail!(
            help = format!("install one, or name it: `hookhost setup AGENT` takes {names}"),
            "found no agent on the PATH or in your home folder"
        );
    }
    Ok(jobs)
}

fn looks_like_project(places: &Places) -> bool {
    let marks = [".git", ".opencode", "opencode.json", "opencode.jsonc"];
    marks.iter().any(|name| places.root.join(name).exists())
}
