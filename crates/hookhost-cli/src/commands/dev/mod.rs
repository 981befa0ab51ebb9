//! `hookhost dev`: check and test, again on each save.

mod round;
mod sources;

use std::path::PathBuf;
use std::time::SystemTime;

use console::style;
use miette::IntoDiagnostic;

use self::sources::Sources;
use super::test::{self, Suite};
use crate::app::App;
use crate::exit::Exit;
use crate::signals::interruptible;
use crate::terminal::short_path;

pub(super) async fn run(app: &App, args: &test::Args) -> miette::Result<Exit> {
    if let Some(report) = std::env::var_os(round::VARIABLE) {
        return round::run(app, args, report.as_ref()).await;
    }
    let say = |text: String| match app.options.json {
        true => Ok(()),
        false => app.stdout.line(text),
    };
    // Asked once, since an upgrade may replace the file.
    let program = std::env::current_exe().into_diagnostic()?;
    let mut sources = Sources::default();
    loop {
        let began = SystemTime::now();
        let report = round::start(app, &program).await?;
        let is_stdout_closed = report.as_ref().is_some_and(|it| it.is_stdout_closed);
        if let Some(report) = report {
            sources.plugins = report.paths.into_iter().map(PathBuf::from).collect();
        }
        note_planned(app, args, &mut sources);
        let snapshot = sources.snapshot();
        say(format!(
            "\n{}",
            style("Waiting for changes. Ctrl-C quits.").dim()
        ))?;
        if is_stdout_closed || app.stdout.is_closed() {
            return Ok(Exit::Done);
        }
        let changed = interruptible(sources.next_change(&snapshot, began)).await?;
        // An import of `./helper` is watched with its dot.
        let changed: PathBuf = changed.components().collect();
        say(format!(
            "\n{}\n",
            style(format!("── {} changed", short_path(&changed))).cyan()
        ))?;
    }
}

/// Adds what is known without running a plugin, which is all there is after a round that failed.
fn note_planned(app: &App, args: &test::Args, sources: &mut Sources) {
    match Suite::find(app, args) {
        Ok(suite) => {
            let plan = suite.builder.plan();
            (sources.plugins).extend(plan.into_iter().flat_map(|it| it.watch));
            sources.tests = suite.roots;
        }
        // The round has shown the error.
        Err(error) => sources.plugins.extend(file_at_fault(&error)),
    }
    sources.plugins.sort();
    sources.plugins.dedup();
}

fn file_at_fault(error: &miette::Report) -> Option<PathBuf> {
    match error.downcast_ref()? {
        hookhost::Error::Discovery(error) => Some(error.path().to_owned()),
        _ => None,
    }
}
