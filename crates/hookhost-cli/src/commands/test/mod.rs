//! `hookhost test`: session files whose lines say what they expect.

mod file;
mod report;
mod suite;

use std::path::PathBuf;

use console::style;
use miette::miette;

use self::file::Session;
pub(super) use self::suite::{Suite, collect};
use crate::app::App;
use crate::exit::Exit;
use crate::terminal::{self, short_path};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Session files, folders of them, or - for stdin [default: .opencode/tests, or a package's
    /// test and tests]
    #[arg(value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Load your global plugins too, which tests otherwise leave out
    #[arg(long)]
    global: bool,
    /// Load only this plugin: a file, or the folder of an npm package. Can be repeated
    #[arg(long = "plugin", value_name = "PATH", conflicts_with = "global")]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    plugins: Vec<PathBuf>,
}

pub(super) async fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    run_suite(app, Suite::find(app, args)?).await
}

pub(super) async fn run_suite(app: &App, suite: Suite) -> miette::Result<Exit> {
    // Every file is read first, so that a slip in the last one shows at once.
    let sessions = suite.files.into_iter().map(|it| Session::read(app, it));
    let sessions = sessions.collect::<miette::Result<Vec<_>>>()?;
    if let Some(package) = suite.package.filter(|_| !app.options.json) {
        let manifest = short_path(&package.join("package.json"));
        let heading = style(format!("Testing the plugin of {manifest}")).dim();
        app.stdout.line(heading.to_string())?;
    }

    let mut reports = Vec::new();
    for session in sessions {
        let report = session.run(suite.builder.clone()).await?;
        if !app.options.json {
            app.stdout.lines(report.lines())?;
        }
        reports.push(report);
    }
    if app.options.json {
        app.stdout.json(&report::to_json(&reports))?;
    } else if !reports.is_empty() {
        app.stdout.line(report::summary(&reports))?;
    }
    if reports.is_empty() {
        let help = "put .jsonl files in .opencode/tests, or in the tests folder of a plugin's own \
                    package; `hookhost new NAME` writes a first one";
        terminal::report(&miette!(help = help, "no tests were found"));
    }
    Ok(Exit::done_if(report::all_passed(&reports)))
}
