//! `hookhost log`: what the guards decided.

use std::path::Path;
use std::time::{Duration, SystemTime};

use console::style;
use hookhost::discovery::{Environment, project_root};
use miette::{Context, IntoDiagnostic};
use serde_json::json;

use crate::app::App;
use crate::decisions::entry::{Entry, Outcome, timestamp};
use crate::decisions::log::{Log, Reader};
use crate::exit::Exit;
use crate::signals::interruptible;
use crate::terminal::{counted, elapsed, note, plain, reason, short_path};

/// How often `--follow` looks for more.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show only denials
    #[arg(long)]
    denied: bool,
    /// Show only what is newer than this: a span such as 30m or 1d, or a date in UTC
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<String>,
    /// Show only this session of an agent
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Keep running, and show each new decision
    #[arg(short, long)]
    follow: bool,
    /// Show every project
    #[arg(long)]
    all: bool,
}

impl Args {
    fn selects(&self, entry: &Entry, root: &Path) -> bool {
        (self.all || entry.concerns(root))
            && (self.since.as_ref()).is_none_or(|since| entry.time >= *since)
            && (self.session.is_none() || entry.session == self.session)
    }
}

pub(super) async fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let (root, log) = (
        project_root(&app.directory)?,
        Log::of(&Environment::from_process()),
    );
    let unreadable = || format!("cannot read {}", short_path(log.path()));
    let mut reader = log.reader().into_diagnostic().with_context(unreadable)?;
    let mut last_heading = None;
    loop {
        let mut entries = reader.read("").into_diagnostic().with_context(unreadable)?;
        entries.retain(|entry| args.selects(entry, &root));
        let is_other = |entry: &mut Entry| args.denied && entry.decision != Outcome::Deny;
        let others = entries.extract_if(.., is_other);
        let questions = others.filter(|it| it.decision == Outcome::Ask).count();
        warn_of_newer(&mut reader);
        let show = |entry: &Entry| match app.options.json {
            true => vec![json_line(entry)],
            false => {
                let heading = heading(entry, args.all);
                let is_new = last_heading.replace(heading.clone()).as_ref() != Some(&heading);
                (is_new.then_some(heading).into_iter().chain(lines(entry))).collect()
            }
        };
        app.stdout.lines(entries.iter().flat_map(show))?;
        if !args.follow || app.stdout.is_closed() {
            if entries.is_empty() && !app.options.json {
                note(nothing_found(args));
            }
            // An agent that nobody watches takes a question for a denial, and does not tell us.
            if questions > 0 && !app.options.json {
                note(format_args!(
                    "Guards also asked about {}, which `hookhost log` shows.",
                    counted(questions, "call")
                ));
            }
            return Ok(Exit::Done);
        }
        interruptible(tokio::time::sleep(PAUSE)).await?;
    }
}

fn warn_of_newer(reader: &mut Reader<'_>) {
    if let count @ 1.. = std::mem::take(&mut reader.newer) {
        let decisions = counted(count, "decision");
        tracing::warn!("a later release logged {decisions} that this one cannot show; upgrade it");
    }
}

fn nothing_found(args: &Args) -> &'static str {
    match (
        args.denied || args.since.is_some() || args.session.is_some(),
        args.all,
    ) {
        (true, _) => "No decision matches.",
        (false, true) => "No decisions yet.",
        (false, false) => {
            "No decisions in this project yet. `hookhost log --all` shows the others."
        }
    }
}

fn json_line(entry: &Entry) -> String {
    let line = json!({
        "id": entry.id, "time": entry.time, "agent": entry.agent, "session": entry.session,
        "tool": entry.tool, "subject": entry.subject, "decision": entry.decision, "by": entry.by,
        "reason": entry.reason, "ms": entry.ms, "cause": entry.cause, "event": entry.event,
        "project": entry.project,
    });
    // JSON itself leaves some characters unescaped that steer a terminal.
    let mut shown = String::new();
    for character in line.to_string().chars() {
        if matches!(character, ' '..='~') || plain(character).starts_with(character) {
            shown.push(character);
        } else {
            let mut units = [0; 2];
            let units = character.encode_utf16(&mut units).iter();
            shown.extend(units.map(|unit| format!("\\u{unit:04x}")));
        }
    }
    shown
}

/// Whose decisions follow.
fn heading(entry: &Entry, names_project: bool) -> String {
    let project = entry.project.as_deref().filter(|_| names_project);
    let parts = [
        Some(plain(entry.agent.as_deref().unwrap_or("you"))),
        (entry.session.as_ref()).map(|it| format!("session {}", plain(it))),
        project.map(|it| format!("in {}", short_path(Path::new(it)))),
    ];
    let heading = Vec::from_iter(parts.into_iter().flatten()).join(", ");
    style(heading).bold().to_string()
}

fn lines(entry: &Entry) -> Vec<String> {
    let decision = match entry.decision {
        Outcome::Allow => style("allow").green(),
        Outcome::Ask => style("ask").yellow().bold(),
        Outcome::Deny => style("deny").red().bold(),
        Outcome::Disable => style("disable").yellow().bold(),
        Outcome::Enable => style("enable").green(),
    };
    let time = entry.time.get(..19).unwrap_or_default().replace('T', " ");
    let took = Duration::from_micros((entry.ms * 1e3) as u64);
    let took = if took.is_zero() {
        String::new()
    } else {
        elapsed(took)
    };
    let first = format!(
        "  {}  {}  {decision:7} {:>8}  {}",
        style(plain(time) + "Z").dim(),
        plain(&entry.id),
        style(took).dim(),
        what(entry),
    );
    let has_more = |_: &&String| entry.decision != Outcome::Allow || entry.reason.is_some();
    let why = entry.by.as_ref().filter(has_more).map(|by| {
        let how = match entry.cause.as_deref() {
            Some("crash") => " crashed",
            Some("unclear") => " could not judge this",
            Some(Entry::FAILURE) => " could not ask the plugins",
            _ => "",
        };
        let why = (entry.reason.as_ref()).map(|it| format!(": {}", reason(by, it, 8)));
        format!("      {}{how}{}", plain(by), why.unwrap_or_default())
    });
    [first].into_iter().chain(why).collect()
}

/// The tool and its subject or, for such as a prompt, the event.
pub(super) fn what(entry: &Entry) -> String {
    let event = entry.event.as_ref().filter(|_| entry.subject.is_none());
    let parts = [entry.tool.as_ref().or(event), entry.subject.as_ref()];
    Vec::from_iter(parts.into_iter().flatten().map(plain)).join("  ")
}

fn moment(text: &str) -> Result<String, &'static str> {
    let ago = humantime::parse_duration(text).ok();
    let ago = ago.map(|ago| (SystemTime::now().checked_sub(ago)).unwrap_or(SystemTime::UNIX_EPOCH));
    let date = |text: &str| humantime::parse_rfc3339_weak(text).ok();
    (ago.or_else(|| date(text))
        .or_else(|| date(&format!("{text} 00:00:00"))))
    .map(timestamp)
    .ok_or("give a span with its unit, such as 30m or 1d, or a date such as 2026-01-31")
}
