//! `hookhost allow`: lets one denied call through.

use std::path::Path;

use hookhost::discovery::Environment;
use miette::{Context, IntoDiagnostic, miette};
use serde_json::json;

use super::log::what;
use crate::app::App;
use crate::decisions::allowances::{Allowances, LIFETIME};
use crate::decisions::entry::{Entry, Outcome};
use crate::decisions::log::Log;
use crate::exit::Exit;
use crate::terminal::{plain, short_path};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The id that the denial showed, which `hookhost log --denied` lists too
    id: String,
}

pub(super) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let environment = Environment::from_process();
    let (log, allowances) = (Log::of(&environment), Allowances::of(&environment));
    let denial = find(&log, &args.id.trim().to_lowercase())?;
    let (Some(key), Some(project)) = (&denial.key, &denial.project) else {
        return Err(why_not(&denial));
    };
    let project = Path::new(project);
    let changed = (allowances.give(key, &denial.id).into_diagnostic())
        .with_context(|| format!("cannot write to {}", short_path(allowances.path())))?;
    log.note(&Entry {
        tool: denial.tool.clone(),
        subject: denial.subject.clone(),
        ..Entry::of_user(Some(project), Outcome::Allow, "allow", &denial.id)
    });
    if app.options.json {
        app.stdout.json(&json!({ "changed": changed }))?;
    } else {
        let (minutes, project) = (LIFETIME.as_secs() / 60, plain(project.display()));
        app.stdout.lines([
            format!("Allowed once in {project}, for {minutes} minutes:"),
            format!("  {}", what(&denial)),
            "Ask the agent to try exactly that again.".into(),
        ])?;
    }
    Ok(Exit::Done)
}

fn find(log: &Log, id: &str) -> miette::Result<Entry> {
    let entries = log.reader().and_then(|mut it| it.read(id));
    let entries = (entries.into_diagnostic())
        .with_context(|| format!("cannot read {}", short_path(log.path())))?;
    entries.into_iter().rfind(|it| it.id == id).ok_or_else(|| {
        miette!(
            help = "`hookhost log --denied` lists the denials with their ids",
            "the log has no decision `{}`",
            plain(id)
        )
    })
}

fn why_not(entry: &Entry) -> miette::Report {
    let (id, by) = (plain(&entry.id), entry.by.as_deref().unwrap_or_default());
    if entry.decision != Outcome::Deny {
        let help = "`hookhost log --denied` lists the denials with their ids";
        return miette!(
            help = help,
            "{id} is no denial, so there is nothing to allow"
        );
    }
    let (why, help) = match entry.cause.as_deref() {
        _ if entry.managed => (
            format!(
                "{} is your administrator's plugin, and still judges the call",
                plain(by)
            ),
            "ask your administrator",
        ),
        Some(Entry::FAILURE) => (
            "the plugins could not be asked at all".into(),
            "`hookhost log --denied` shows the cause; mend that",
        ),
        _ if by == "hookhost" => (
            "no plugin objected, but the call could not be judged, or made as they left it".into(),
            "`hookhost log --denied` shows the cause",
        ),
        _ => (
            "it withheld the result of a call that has run".into(),
            "`hookhost disable NAME` switches a plugin off",
        ),
    };
    miette!(help = help, "{id} cannot be allowed: {why}")
}
