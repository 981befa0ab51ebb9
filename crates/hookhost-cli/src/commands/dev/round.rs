//! One round of checks and tests, in a process of its own.
//!
//! Each test file has a new engine, and an engine that ends leaves memory behind that only the end
//! of its process frees. So do the plugins' native addons and blocked threads.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use miette::{Context, IntoDiagnostic};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::app::App;
use crate::commands::check;
use crate::commands::test::{self, Suite};
use crate::exit::Exit;
use crate::signals::interruptible;

/// Makes `dev` run one round, and names the file for its [`Report`].
pub(super) const VARIABLE: &str = "HOOKHOST_DEV_ROUND";

/// What a round tells the process that watches.
#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    /// What the plugins were loaded from.
    pub(super) paths: Vec<OsString>,
    pub(super) is_stdout_closed: bool,
}

/// Runs `program` with this process's arguments. There is no report if it loaded no plugins.
pub(super) async fn start(app: &App, program: &Path) -> miette::Result<Option<Report>> {
    let spawn = || {
        let report = tempfile::NamedTempFile::new()?;
        let mut command = Command::new(program);
        command
            .args(std::env::args_os().skip(1))
            .current_dir(app.started_in.as_ref().unwrap_or(&app.directory))
            .env(VARIABLE, report.path())
            .stdin(app.stdin.try_clone()?)
            .stdout(app.stdout.file.try_clone()?)
            // Else it would get Ctrl-C from the terminal and from here, and a second signal kills.
            .process_group(0);
        std::io::Result::Ok((command.spawn()?, report))
    };
    let (mut child, report) = spawn().into_diagnostic().context("cannot start a round")?;
    let ended = interruptible(child.wait()).await;
    if let Some(running) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
        let _has_ended = kill_process(running, Signal::TERM);
        let _has_ended = child.wait().await;
    }
    let status = ended?.into_diagnostic()?;
    if status.code().is_none() {
        tracing::error!("the round was cut short ({status})");
    }
    let report = fs::read(report.path()).into_diagnostic()?;
    Ok(serde_json::from_slice(&report).ok())
}

/// The round itself.
pub(super) async fn run(app: &App, args: &test::Args, report: &Path) -> miette::Result<Exit> {
    let save = |paths: &[PathBuf]| {
        let text = serde_json::to_vec(&Report {
            paths: paths.iter().map(OsString::from).collect(),
            is_stdout_closed: app.stdout.is_closed(),
        });
        fs::write(report, text.into_diagnostic()?).into_diagnostic()
    };
    let suite = Suite::find(app, args)?;
    let checked = check::check(app, suite.builder.clone(), None, suite.is_of_project()).await?;
    save(&checked.paths)?;
    if checked.exit != Exit::Done {
        return Ok(checked.exit);
    }
    app.stdout.lines((!app.options.json).then(String::new))?;
    test::run_suite(app, suite).await
}
