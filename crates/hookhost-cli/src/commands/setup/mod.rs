//! `hookhost setup`: makes agents call us.

mod change;
mod job;
mod ledger;
mod removal;
mod report;
mod survey;
mod tools;

use clap::builder::PossibleValuesParser;
use hookhost::discovery::Environment;
use miette::bail;

use self::job::Job;
use self::ledger::Ledger;
use self::report::Report;
use super::trust;
use crate::agents::flags::HookFlags;
use crate::agents::program;
use crate::agents::settings::Places;
use crate::agents::survey::Survey;
use crate::agents::target::Target;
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
    /// Take our hooks and our MCP server out again; without an agent, of all, and stop the hosts
    #[arg(long)]
    remove: bool,
    /// Change the user's settings, for every project, and trust none
    #[arg(long)]
    global: bool,
    #[command(flatten)]
    flags: HookFlags,
}

impl Args {
    fn removes_all(&self) -> bool {
        self.remove && self.agent.is_none()
    }
}

pub(crate) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let places = Places::of(&app.directory, Environment::from_process())?;
    let (targets, mut ledger) = (targets(args, &places)?, Ledger::open(&places.environment));
    let keep_program = |is_needed: bool| match is_needed && !args.remove && !args.dry_run {
        true => program::keep(&places.environment),
        false => Ok(false),
    };
    // Before the hooks, which would block the agent without it.
    let mut kept_program = keep_program(program::is_from_npm(&program::current()?))?;
    let mut jobs = Vec::new();
    for target in targets {
        jobs.push(match Job::run(target, args, &places, &mut ledger) {
            // One agent's broken file does not hold up the others.
            Err(error) if args.agent.is_none() => Job::failed(target, &error, args),
            job => job?,
        });
    }
    // A teammate may have set the project up from npm.
    let mut invocations = jobs.iter().flat_map(|job| &job.invocations);
    kept_program |= keep_program(invocations.any(|(_, it)| it.program == program::KEPT))?;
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
        false => app.block_on(async { Ok(Survey::take(app).await) })?,
    };
    for job in &mut jobs {
        job.offer_tools(survey.has_tools(), args, &places, &mut ledger);
        job.notes.extend(survey.inactive_under(job.target));
    }
    if !args.dry_run {
        if args.remove {
            removal::prune_folders(&jobs, &places, &ledger);
        }
        ledger.save();
    }
    let removal = args
        .removes_all()
        .then(|| removal::finish(&jobs, args, &places, &mut ledger));
    let report = Report {
        args,
        places: &places,
        jobs: &jobs,
        survey: &survey,
        trusts,
        kept_program,
        removal: removal.transpose()?,
    };
    report.print(app)?;
    Ok(Exit::done_if(jobs.iter().all(Job::is_done)))
}

fn targets(args: &Args, places: &Places) -> miette::Result<Vec<Target>> {
    let targets = Vec::from_iter(Target::all().filter(|target| match &args.agent {
        Some(name) => name == target.name(),
        None => args.remove || target.is_installed(places),
    }));
    if targets.is_empty() {
        let names = Vec::from_iter(Target::all().map(Target::name)).join(", ");
        bail!(
            help = format!("install one, or name it: `hookhost setup AGENT` takes {names}"),
            "found no agent on the PATH or in your home folder"
        );
    }
    Ok(targets)
}

fn looks_like_project(places: &Places) -> bool {
    let marks = [".git", ".opencode", "opencode.json", "opencode.jsonc"];
    marks.iter().any(|name| places.root.join(name).exists())
}
