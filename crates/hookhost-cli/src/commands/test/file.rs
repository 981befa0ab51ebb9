//! Running one session file.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use hookhost::{Builder, Host, PluginReport};

use super::report::{Case, FileError, FileReport};
use crate::app::{App, with_host};
use crate::session::expect::{Expect, Observed};
use crate::session::{Line, Mistake, Outside, Reader, Replies};
use crate::terminal::log::{self, Record};
use crate::terminal::{self, thrown};

/// How long an expected call may take to follow its handler, which need not wait for it.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Session {
    file: PathBuf,
    /// Those that hold while the plugins load.
    replies: Arc<Replies>,
    lines: Vec<(Line, Expect)>,
}

impl Session {
    pub(super) fn read(app: &App, file: PathBuf) -> miette::Result<Self> {
        let mut reader = Reader::open(app, &file)?;
        let (name, replies) = (reader.name().to_owned(), reader.opening_replies()?);
        let mut warned_of = HashSet::new();
        let with_expect = |line: miette::Result<Line>| {
            let mut line = line?;
            let number = line.number;
            for (key, nearest) in &line.ignored {
                if warned_of.insert(key.clone()) {
                    let key = terminal::excerpt(key, 60);
                    tracing::warn!(
                        "{name}, line {number}: the key `{key}` is ignored; the nearest is `{nearest}`"
                    );
                }
            }
            let expect = (line.expect.take()).map(|it| Expect::parse(it, &line.action));
            let expect = expect.transpose().map_err(|it| it.at(&name, number))?;
            Ok((line, expect.unwrap_or_default()))
        };
        let lines = reader.map(with_expect).collect::<miette::Result<_>>()?;
        Ok(Self {
            file,
            replies,
            lines,
        })
    }

    /// Runs it on a host of its own, so that no state carries over from another file.
    pub(super) async fn run(self, builder: Builder) -> miette::Result<FileReport> {
        let (sender, records) = mpsc::channel();
        let _diversion = log::divert(move |record| drop(sender.send(record)));
        thrown::keep();
        let outside = Outside::default();
        outside.reply_with(self.replies);
        let watch = Watch { records, outside };
        let mut report = with_host(watch.outside.attach(builder), async |host| {
            let mut report = FileReport {
                file: self.file,
                errors: failed(host),
                warnings: Vec::new(),
                cases: Vec::new(),
            };
            if report.errors.is_empty() {
                report.cases = watch.run(host, self.lines).await;
                report.errors = failed(host);
            }
            report.warnings = host.plugins().iter().flat_map(warnings).collect();
            Ok(report)
        })
        .await?;
        if report.errors.is_empty() {
            let at_the_end = watch.mistakes().into_iter().map(|it| FileError {
                text: format!("after the last line: {}", it.text),
                trace: it.trace,
            });
            report.errors.extend(at_the_end);
        }
        Ok(report)
    }
}

/// What the plugins log and ask for.
struct Watch {
    records: mpsc::Receiver<Record>,
    outside: Outside,
}

impl Watch {
    /// A case for each line that expects something, or that ran into a mistake.
    async fn run(&self, host: &Host, lines: Vec<(Line, Expect)>) -> Vec<Case> {
        // Of what happened while the plugins loaded, the first line answers for what went wrong.
        host.flush().await;
        let mut mistakes = self.mistakes();
        let mut unanswered = self.outside.take_calls().unanswered;
        let mut cases = Vec::new();
        for (line, expect) in lines {
            let name = (line.name).map_or_else(|| line.action.summary(), terminal::plain);
            self.outside.reply_with(line.replies);
            let outcome = line.action.run(host, None).await;
            // A promise that a handler left behind may be about to fail, or to make a call.
            host.flush().await;
            let began = Instant::now();
            while self.outside.calls_are(|it| expect.awaits(it)) && began.elapsed() < PATIENCE {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            let records = Vec::from_iter(self.records.try_iter());
            let thrown = thrown::take();
            mistakes.extend(Mistake::all(Some(&outcome), &records, &thrown));
            let mut calls = self.outside.take_calls();
            calls.unanswered.append(&mut unanswered);
            let observed = Observed {
                trace: outcome.trace(&thrown),
                findings: outcome.into_findings(),
                logs: records.iter().map(Record::text).collect(),
                mistakes: std::mem::take(&mut mistakes),
                calls,
            };
            let misses = expect.misses(&observed);
            if !expect.is_empty() || !misses.is_empty() {
                cases.push(Case {
                    number: line.number,
                    name,
                    misses,
                    observed,
                });
            }
        }
        cases
    }

    /// Those outside any line.
    fn mistakes(&self) -> Vec<Mistake> {
        let records = Vec::from_iter(self.records.try_iter());
        Mistake::all(None, &records, &thrown::take())
    }
}

fn warnings(plugin: &PluginReport) -> impl Iterator<Item = String> {
    let warnings = plugin.warnings.iter();
    warnings.map(|warning| format!("{}: {warning}", plugin.id))
}

/// An error for each plugin that is not running.
fn failed(host: &Host) -> Vec<FileError> {
    let error = |plugin: PluginReport| {
        let cause = plugin.error?;
        Some(FileError {
            text: format!("the plugin {} failed: {cause}", plugin.id),
            trace: thrown::trace(&cause).lines(),
        })
    };
    host.plugins().into_iter().filter_map(error).collect()
}
