//! `hookhost hook`: answers one message of an agent.
//!
//! It runs before every tool call, so it starts no runtime and reads no config: that is left to
//! the resident host.

use std::fmt::Display;
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hookhost::Host;
use hookhost_bridge::{Agent, Answer, Envelope, HookEvent};
use miette::{Context, IntoDiagnostic, bail, miette};

use crate::agents::describe;
use crate::agents::flags::HookFlags;
use crate::app::App;
use crate::decisions::Desk;
use crate::exit::{self, Exit};
use crate::resident::client::Client;
use crate::terminal::plain;

/// The event that this process answers, once it is known. It decides what a failure looks like.
static EVENT: OnceLock<HookEvent> = OnceLock::new();
/// What it asks of a host, once it does.
static QUESTION: OnceLock<Question> = OnceLock::new();

/// The agent whose settings run this process, and since when.
static CALLER: OnceLock<(Agent, Instant)> = OnceLock::new();

struct Question {
    message: Vec<u8>,
    directory: PathBuf,
    log: PathBuf,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent whose settings run this; the message itself tells who sent it
    #[arg(value_parser = agent_parser())]
    agent: Agent,
    #[command(flatten)]
    flags: HookFlags,
}

pub(super) fn agent_parser() -> impl TypedValueParser<Value = Agent> {
    PossibleValuesParser::new(Agent::ALL.iter().map(|agent| agent.name()))
        .try_map(|name| agent_named(&name).ok_or("unknown agent"))
}

pub(crate) fn agent_named(name: &str) -> Option<Agent> {
    Agent::ALL
        .iter()
        .copied()
        .find(|agent| agent.name() == name)
}

pub(crate) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    if app.stdin.is_terminal() {
        let agent = args.agent;
        bail!(
            help = format!("run `hookhost setup {agent}`"),
            "this command is for {agent} to run"
        );
    }
    let stdout = app.stdout.file.try_clone().into_diagnostic()?;
    let waited = humantime::format_duration(args.flags.deadline);
    after(args.flags.deadline, move || {
        let late = match QUESTION.get() {
            None => miette!("stdin did not end within {waited}"),
            Some(Question { log, .. }) => miette!(
                help = format!(
                    "see {}, and run `hookhost stop` if it stays so",
                    log.display()
                ),
                "no answer came within {waited}"
            ),
        };
        conclude(Err(late), stdout)
    })?;
    conclude(answer(app, args), &app.stdout.file)
}

fn answer(app: &App, args: &Args) -> miette::Result<Answer> {
    let limit = app.options.limits().max_payload;
    let (envelope, message) = read_message(args.agent, &app.stdin, limit)?;
    if let Some(answer) = envelope.answer_without_plugins() {
        return Ok(answer);
    }
    let opened = envelope.project(args.agent);
    let directory = match opened.filter(|_| app.options.project.is_none()) {
        Some(folder) => (folder.canonicalize().into_diagnostic())
            .with_context(|| format!("cannot work in {}", plain(folder.display())))?,
        None => app.directory.clone(),
    };
    let client = Client::new(directory.clone(), &app.options, &args.flags)?;
    let question = QUESTION.get_or_init(|| Question {
        message,
        directory,
        log: client.log_path(),
    });
    client.ask(args.agent, envelope.stamp(), &question.message)
}

/// The answer when no host gave one. Only now are the settings read, for whether to withhold.
fn failure(event: HookEvent, cause: &str) -> Answer {
    let withheld = QUESTION.get().and_then(|question| {
        let answer = event.withhold_unchecked(&question.message, &question.directory)?;
        let plan = Host::builder(&question.directory)
            .require_trust(true)
            .plan();
        let withholds = plan.ok()?.settings.withhold_unchecked_results;
        withholds.then_some(answer)
    });
    match withheld {
        Some(answer) => answer.with_notice(format_args!(
            "hookhost failed, so a result was withheld: {cause}"
        )),
        None => event.failure(cause),
    }
}

/// Logs that the agent was blocked unjudged, with as much as is known of the message.
fn log_failure(cause: &str) -> Option<()> {
    // The failure may be that the flags do not parse.
    let logs = std::env::args_os().all(|word| word != "--no-log");
    let (agent, began) = CALLER.get().filter(|_| logs)?;
    let (event, question) = (EVENT.get(), QUESTION.get());
    let directory = question.map(|it| it.directory.clone());
    let directory = (directory.or_else(|| agent.opened_folder())).unwrap_or_else(|| ".".into());
    let message = (event.zip(question)).and_then(|(event, it)| event.parse(&it.message).ok());
    let action = message.and_then(|it| it.action(&directory));
    let sender = event.map_or(agent.name(), |event| event.sender_name());
    let desk = Desk::of(&directory).ok()?;
    desk.record_failure(sender, action.as_ref(), cause, began.elapsed());
    Some(())
}

/// If this process is a hook that could not even start, answers as the event calls for and exits.
/// The usual status 2 would block a tool, but at the end of a turn it would keep the agent working.
pub(crate) fn answer_if_hook(cause: impl Display) {
    let words: Vec<_> = std::env::args_os().collect();
    let mut after_hook = words.iter().skip_while(|word| *word != "hook");
    let agent = after_hook.find_map(|word| agent_named(word.to_str()?));
    let Some(agent) = agent.filter(|_| !io::stdin().is_terminal()) else {
        return;
    };
    let limit = hookhost::Limits::default().max_payload;
    if after(Duration::from_secs(5), || Exit::Invalid.now()).is_ok()
        && read_message(agent, io::stdin(), limit).is_ok()
    {
        conclude(Err(miette!("{cause}")), io::stdout())
    }
}

/// Reads the message, and sets [`EVENT`].
fn read_message(
    agent: Agent,
    stdin: impl Read,
    limit: usize,
) -> miette::Result<(Envelope, Vec<u8>)> {
    CALLER.get_or_init(|| (agent, Instant::now()));
    let mut message = Vec::new();
    stdin
        .take(limit as u64 + 1)
        .read_to_end(&mut message)
        .into_diagnostic()?;
    if message.len() > limit {
        bail!(
            help = "raise --max-payload",
            "the hook message is longer than {limit} bytes"
        );
    }
    let envelope = Envelope::read(agent, &message).into_diagnostic()?;
    EVENT.get_or_init(|| envelope.event());
    Ok((envelope, message))
}

/// Runs `give_up` if the process is still there after `time`, whatever it is stuck in.
fn after(time: Duration, give_up: impl FnOnce() + Send + 'static) -> miette::Result<()> {
    let watchdog = thread::Builder::new().spawn(move || {
        thread::sleep(time);
        give_up();
    });
    watchdog.map(drop).into_diagnostic()
}

/// Answers the agent and ends the process. Of the answer and the deadline, only the first gets through.
fn conclude(outcome: miette::Result<Answer>, mut stdout: impl Write) -> ! {
    static FIRST: Mutex<()> = Mutex::new(());
    let _until_exit = FIRST.lock();
    if let Err(error) = &outcome
        && EVENT.get().is_none_or(|event| event.is_guarded())
    {
        log_failure(&describe(error));
    }
    let Some(event) = EVENT.get() else {
        // It may have been a guarded one, and an error's exit status blocks.
        exit::finish(outcome.map(|_| Exit::Invalid))
    };
    let answer = outcome.unwrap_or_else(|error| failure(*event, &describe(&error)));
    if let Some(notices) = answer.notices().filter(|_| !event.shows_notices()) {
        crate::terminal::note(notices);
    }
    let printed = stdout.write_all(event.stdout(answer.output).as_bytes());
    match answer
        .error
        .or(printed.err().map(|cause| cause.to_string()))
    {
        None => Exit::Done.now(),
        Some(error) => {
            crate::terminal::note(error);
            Exit::Invalid.now()
        }
    }
}
