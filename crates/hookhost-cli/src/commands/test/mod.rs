//! `hookhost test`: session files whose lines say what they expect.

mod report;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use hookhost::discovery::{Plan, Scope};
use hookhost::{Builder, Host, PluginReport};
use miette::miette;

use self::report::{Case, FileReport};
use crate::app::{App, with_host};
use crate::exit::Exit;
use crate::session::expect::Expect;
use crate::session::{Line, Reader};
use crate::terminal::log::{self, Record};
use crate::terminal::{self, short_path};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Session files, folders of them, or - for stdin [default: .opencode/tests]
    #[arg(value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Load your global plugins too, which tests otherwise leave out
    #[arg(long)]
    global: bool,
}

impl Args {
    /// The host that the tests run on. A plugin that fails is reported with the file.
    pub(super) fn builder(&self, app: &App) -> miette::Result<Builder> {
        let scope = if self.global {
            Scope::All
        } else {
            Scope::NoGlobal
        };
        Ok(app.builder()?.scope(scope).strict(false))
    }

    /// Where the tests are: the paths given, or `tests` in each `.opencode` folder of the project.
    pub(super) fn roots(&self, plan: &Plan) -> Vec<PathBuf> {
        if !self.paths.is_empty() {
            let whole = |path: &PathBuf| match path.as_os_str() == "-" {
                true => path.clone(),
                false => plan.directory.join(path),
            };
            return self.paths.iter().map(whole).collect();
        }
        let is_inside = |folder: &&Path| {
            plan.worktree
                .as_ref()
                .is_none_or(|root| folder.starts_with(root))
        };
        let folders = plan.directory.ancestors().take_while(is_inside);
        // `~/.opencode` is one of the user's global folders.
        let home = std::env::home_dir().filter(|_| !self.global);
        let folders = folders.filter(|folder| Some(*folder) != home.as_deref());
        folders
            .map(|folder| folder.join(".opencode/tests"))
            .collect()
    }
}

pub(super) async fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let mut files = Vec::new();
    for root in args.roots(&args.builder(app)?.plan()?) {
        if root.is_dir() {
            collect(&root, &mut files)?;
        } else if !args.paths.is_empty() {
            files.push(root);
        }
    }
    // Every file is read first, so that a slip in the last one shows at once.
    let sessions = files.iter().map(|file| read(app, file));
    let sessions = sessions.collect::<miette::Result<Vec<_>>>()?;

    let mut reports = Vec::new();
    for (file, session) in files.into_iter().zip(sessions) {
        let report = run_file(args.builder(app)?, file, session).await?;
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
        let help =
            "put .jsonl files in .opencode/tests, or run `hookhost new NAME` for a first one";
        terminal::report(&miette!(help = help, "no tests were found"));
    }
    Ok(Exit::done_if(report::all_passed(&reports)))
}

/// Adds the `.jsonl` files in and below `folder`, in order of name.
pub(super) fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> miette::Result<()> {
    collect_unseen(folder, files, &mut HashSet::new())
}

/// Links are followed, and may lead to a folder that was `seen` already.
fn collect_unseen(
    folder: &Path,
    files: &mut Vec<PathBuf>,
    seen: &mut HashSet<PathBuf>,
) -> miette::Result<()> {
    if folder.canonicalize().is_ok_and(|real| !seen.insert(real)) {
        return Ok(());
    }
    let mut entries: Vec<_> = fs::read_dir(folder)
        .and_then(Iterator::collect)
        .map_err(|cause| miette!("cannot list {}: {cause}", short_path(folder)))?;
    // Editors keep their lock and swap files under names with a leading dot.
    entries.retain(|entry: &fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if path.is_dir() {
            collect_unseen(&path, files, seen)?;
        } else if path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("jsonl"))
        {
            files.push(path);
        }
    }
    Ok(())
}

type Session = Vec<(Line, Option<Expect>)>;

fn read(app: &App, file: &Path) -> miette::Result<Session> {
    let with_expect = |line: miette::Result<Line>| {
        let mut line = line?;
        let expect = line
            .expect
            .take()
            .map(|it| Expect::parse(it, &line.action))
            .transpose();
        let expect = expect.map_err(|fault| fault.at(&short_path(file), line.number))?;
        Ok((line, expect))
    };
    Reader::open(app, file)?.map(with_expect).collect()
}

/// Runs one file on a host of its own, so that no state carries over from another.
async fn run_file(builder: Builder, file: PathBuf, session: Session) -> miette::Result<FileReport> {
    let (sender, records) = mpsc::channel();
    let _diversion = log::divert(move |record| drop(sender.send(record)));
    with_host(builder, async |host| {
        let mut failed_plugins = failed(host);
        let mut cases = Vec::new();
        if failed_plugins.is_empty() {
            // What was logged while loading belongs to no line.
            records.try_iter().for_each(drop);
            for (line, expect) in session {
                let name = line
                    .name
                    .map_or_else(|| line.action.summary(), terminal::plain);
                let findings = line.action.run(host, None).await.into_findings();
                let logs: Vec<String> = records.try_iter().map(|it: Record| it.text()).collect();
                let misses = expect.map(|expect| expect.misses(&findings, &logs));
                let number = line.number;
                cases.extend(misses.map(|misses| Case {
                    number,
                    name,
                    misses,
                    findings,
                    logs,
                }));
            }
            failed_plugins = failed(host);
        }
        Ok(FileReport {
            file,
            failed_plugins,
            warnings: host.plugins().iter().flat_map(warnings).collect(),
            cases,
        })
    })
    .await
}

fn warnings(plugin: &PluginReport) -> impl Iterator<Item = String> {
    let warnings = plugin.warnings.iter();
    warnings.map(|warning| format!("{}: {warning}", plugin.id))
}

/// The id and the error of each plugin that is not running.
fn failed(host: &Host) -> Vec<(String, String)> {
    let plugins = host.plugins().into_iter();
    plugins
        .filter_map(|plugin| Some((plugin.id, plugin.error?)))
        .collect()
}
