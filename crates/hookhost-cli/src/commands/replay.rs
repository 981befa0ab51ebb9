//! `hookhost replay`: a session through the plugins, one line at a time.

use std::fmt::Display;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use console::style;
use hookhost::{Decision, HookKind, Host, PluginReport, Step};
use miette::{IntoDiagnostic, miette};
use serde_json::Value;
use tokio::sync::mpsc;
use tracing::Level;

use crate::app::{App, with_host};
use crate::exit::Exit;
use crate::session::difference::{self, Coverage};
use crate::session::{Action, Line, Mistake, Outcome, Outside, Reader, Recorder};
use crate::terminal::{block, elapsed, excerpt, note, plain, table, thrown};

/// Where the details of a line start.
const INDENT: usize = 8;
const MOST_CHANGES_SHOWN: usize = 8;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The session, or - for stdin
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// Append each line to FILE with what came of it, as a test
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    record: Option<PathBuf>,
}

pub(super) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let mut reader = Reader::open(app, &args.file)?;
    let recorder = args.record.as_deref().map(Recorder::open).transpose()?;
    if recorder
        .as_ref()
        .is_some_and(|it| it.writes_to(reader.file()))
    {
        return Err(miette!(
            help = "give --record another file",
            "a session cannot be recorded into itself"
        ));
    }
    let outside = Outside::default();
    // On a pipe, the plugins load while the first line is awaited.
    if reader.file().metadata().is_ok_and(|it| it.is_file()) {
        outside.reply_with(reader.opening_replies()?);
    }
    let mut lines = read_ahead(reader)?;
    thrown::keep();
    app.block_on(with_host(outside.attach(app.builder()?), async |host| {
        while !app.stdout.is_closed()
            && let Some(line) = lines.recv().await
        {
            let line = line?;
            outside.reply_with(line.replies.clone());
            replay(app, host, line, recorder.as_ref()).await?;
            for command in outside.take_calls().unanswered {
                tracing::warn!("`replies` has none for `{command}`, so it did not run");
            }
        }
        Ok(Exit::Done)
    }))
}

/// Reads on another thread, so that plugins are served while the next line is awaited.
fn read_ahead(reader: Reader) -> miette::Result<mpsc::Receiver<miette::Result<Line>>> {
    let (sender, receiver) = mpsc::channel(1);
    let read = move || {
        for line in reader {
            let is_bad = line.is_err();
            if sender.blocking_send(line).is_err() || is_bad {
                break;
            }
        }
    };
    thread::Builder::new()
        .name("session".into())
        .spawn(read)
        .into_diagnostic()?;
    Ok(receiver)
}

async fn replay(
    app: &App,
    host: &Host,
    line: Line,
    recorder: Option<&Recorder>,
) -> miette::Result<()> {
    let record = |action: &Action, outcome: &Outcome| {
        recorder.map_or(Ok(()), |recorder| {
            recorder.record_with(action, &line.replies, outcome.clone())
        })
    };
    if app.options.json {
        let outcome = line.action.clone().run(host, None).await;
        record(&line.action, &outcome)?;
        let trace = trace(&outcome);
        if !trace.is_empty() && app.options.log_level >= Level::ERROR {
            let trace = trace.join("\n      ");
            note(format_args!(
                "line {} ran into an error:\n      {trace}",
                line.number
            ));
        }
        return app.stdout.json(&outcome.into_json());
    }
    let (before, started, mut steps) = (host.plugins(), Instant::now(), Vec::new());
    let outcome = line.action.clone().run(host, Some(&mut steps)).await;
    let heading = heading(&line, &outcome, started.elapsed());
    record(&line.action, &outcome)?;

    let mut details = match &line.action {
        Action::Hook(payload) if payload.kind() == HookKind::Event => {
            listeners(&before, &host.plugins())
        }
        Action::Hook(payload) => handlers(payload.output().clone().into(), steps),
        Action::Tool(_) => Vec::new(),
    };
    details.extend(conclusion(&outcome));
    details.extend(trace(&outcome));
    let details = details
        .into_iter()
        .map(|detail| format!("{:INDENT$}{detail}", ""));
    app.stdout.lines([heading].into_iter().chain(details))
}

/// Where the error behind a deny or a tool's failure is. The log shows the other errors.
fn trace(outcome: &Outcome) -> Vec<String> {
    let thrown = thrown::take();
    match (Mistake::behind(outcome, &thrown), outcome) {
        (Some(mistake), _) => mistake.trace,
        // Throwing is the usual way to block a call, and no error.
        (None, Outcome::Hook(payload, _)) if payload.kind() == HookKind::ToolCall => Vec::new(),
        (None, _) => outcome.trace(&thrown),
    }
}

fn heading(line: &Line, outcome: &Outcome, time: Duration) -> String {
    let answer = match outcome {
        Outcome::Hook(_, verdict) if verdict.decision == Decision::None => String::new(),
        Outcome::Hook(_, verdict) => format!("  {}", coloured(verdict.decision)),
        Outcome::Tool(_, Ok(_)) => String::new(),
        Outcome::Tool(_, Err(_)) => format!("  {}", style("error").red().bold()),
    };
    let (number, time) = (style(line.number).dim(), style(elapsed(time)).dim());
    format!("{number:>4}  {}{answer}  {time}", line.action.summary())
}

pub(super) fn coloured(decision: Decision) -> impl Display {
    match decision {
        Decision::Deny => style(decision.as_str()).red().bold(),
        Decision::Ask => style(decision.as_str()).yellow().bold(),
        Decision::Allow => style(decision.as_str()).green(),
        _ => style(""),
    }
}

/// A row for each handler, with what it changed in `output` below it.
fn handlers(mut output: Value, steps: Vec<Step>) -> Vec<String> {
    let row = |step: &Step| {
        let failed = step.error.is_some() && step.decision == Decision::None;
        let answer = if failed {
            style("failed").red().to_string()
        } else {
            coloured(step.decision).to_string()
        };
        [
            plain(&step.plugin),
            plain(&step.hook),
            answer,
            style(elapsed(step.time)).dim().to_string(),
        ]
    };
    let rows = table(&steps.iter().map(row).collect::<Vec<_>>());
    let mut lines = Vec::new();
    for (row, step) in rows.into_iter().zip(steps) {
        lines.push(row);
        if let Some(after) = step.output.map(Value::from) {
            lines.extend(changes(&std::mem::replace(&mut output, after), &output));
        }
    }
    lines
}

fn changes(before: &Value, after: &Value) -> Vec<String> {
    let shown = |value: &Option<Value>| match value {
        Some(value) => excerpt(&value.to_string(), 60),
        None => "(nothing)".into(),
    };
    let changes = difference::between("output", Some(before), Some(after), Coverage::Whole);
    let lines = changes.iter().take(MOST_CHANGES_SHOWN).map(|change| {
        let (path, from, to) = (
            plain(&change.path),
            shown(&change.left),
            shown(&change.right),
        );
        format!("  {} {path}: {from} → {to}", style("changed").cyan())
    });
    let hidden = changes.len().saturating_sub(MOST_CHANGES_SHOWN);
    lines
        .chain((hidden > 0).then(|| format!("  and {hidden} more")))
        .collect()
}

/// Events are queued, so they leave no trace. The plugins' counters tell who heard one.
fn listeners(before: &[PluginReport], after: &[PluginReport]) -> Vec<String> {
    let row = |plugin: &PluginReport| {
        let earlier = before
            .iter()
            .find(|it| it.id == plugin.id)
            .map(|it| it.stats);
        let (earlier, now) = (earlier.unwrap_or_default(), plugin.stats);
        let failed = if now.errors > earlier.errors {
            "failed"
        } else {
            ""
        };
        let time = style(elapsed(now.time.saturating_sub(earlier.time))).dim();
        (now.calls > earlier.calls).then(|| {
            [
                plain(&plugin.id),
                style(failed).red().to_string(),
                time.to_string(),
            ]
        })
    };
    table(&after.iter().filter_map(row).collect::<Vec<_>>())
}

/// The reason for a verdict, or a tool's answer.
fn conclusion(outcome: &Outcome) -> Option<String> {
    let (label, text) = match outcome {
        Outcome::Hook(_, verdict) => ("reason:", verdict.reason.clone()?),
        Outcome::Tool(_, Ok(result)) => ("output:", result.output.clone()),
        Outcome::Tool(_, Err(error)) => ("error:", error.to_string()),
    };
    Some(format!(
        "{} {}",
        style(label).dim(),
        block(text, INDENT + label.len() + 1)
    ))
}
