//! `hookhost hook`: answers one message of an agent.
//!
//! It runs before every tool call, so it starts no runtime and reads no config: that is left to
//! the resident host.

use std::fmt::Display;
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hookhost_bridge::{Agent, Answer, HookEvent};
use miette::{IntoDiagnostic, bail, miette};

use crate::agents::client::Client;
use crate::agents::describe;
use crate::agents::flags::HookFlags;
use crate::app::App;
use crate::exit::Exit;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent whose message is on stdin
    #[arg(value_parser = PossibleValuesParser::new(Agent::ALL.iter().map(|agent| agent.name()))
        .try_map(|name| agent_named(&name).ok_or("unknown agent")))]
    agent: Agent,
    #[command(flatten)]
    flags: HookFlags,
}

impl Args {
    /// The folder that the agent opened, if its hooks can run elsewhere. The `cwd` of a message is
    /// no guide: the model chooses it, and could leave the project's guards behind.
    pub(crate) fn project(&self) -> Option<PathBuf> {
        let variable = match self.agent {
            Agent::ClaudeCode => "CLAUDE_PROJECT_DIR",
            Agent::Gemini => "GEMINI_PROJECT_DIR",
            _ => return None,
        };
        std::env::var_os(variable)
            .filter(|it| !it.is_empty())
            .map(PathBuf::from)
    }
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
    let (agent, limit) = (args.agent, app.options.limits().max_payload);
    let stdin = app.stdin.try_clone().into_diagnostic()?;
    let client = Client::new(app, &args.flags);
    let log = client.as_ref().map(Client::log_path).unwrap_or_default();

    let event = Arc::new(OnceLock::new());
    let known_event = event.clone();
    let outcome = within(args.flags.deadline, move || {
        let message = read(stdin, limit)?;
        let Some(event) = agent.event_of(&message).into_diagnostic()? else {
            return Ok(Answer::default());
        };
        known_event.get_or_init(|| event);
        client?.ask(agent, &message)
    });
    let outcome = outcome.unwrap_or_else(|| {
        let waited = humantime::format_duration(args.flags.deadline);
        Err(match event.get() {
            None => miette!("stdin did not end within {waited}"),
            Some(_) => miette!(
                help = format!(
                    "see {}, and run `hookhost stop` if it stays so",
                    log.display()
                ),
                "no answer came within {waited}"
            ),
        })
    });
    let answer = match (outcome, event.get()) {
        (Ok(answer), _) => answer,
        (Err(error), Some(event)) => event.failure(describe(&error)),
        // It may have been a guarded one, and an error's exit status blocks.
        (Err(error), None) => return Err(error),
    };
    Ok(deliver(&answer, &app.stdout.file))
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
    let event_of = move || agent.event_of(&read(io::stdin(), limit).ok()?).ok();
    let event: Option<Option<HookEvent>> = within(Duration::from_secs(5), event_of).flatten();
    if let Some(event) = event {
        let answer = event.map(|event| event.failure(cause));
        deliver(&answer.unwrap_or_default(), io::stdout()).now()
    }
}

fn read(stdin: impl Read, limit: usize) -> miette::Result<Vec<u8>> {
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
    Ok(message)
}

/// Gives `None` if `work` has not returned in time.
fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (done, result) = mpsc::sync_channel(1);
    thread::Builder::new()
        .spawn(move || done.send(work()).is_ok())
        .ok()?;
    result.recv_timeout(time).ok()
}

fn deliver(answer: &Answer, mut stdout: impl Write) -> Exit {
    let json = serde_json::Value::from(answer.output.clone());
    let printed = stdout.write_all(format!("{json}\n").as_bytes());
    match (&answer.error, printed) {
        (None, Ok(())) => Exit::Done,
        (error, _) => {
            crate::terminal::note(
                error
                    .as_deref()
                    .unwrap_or("hookhost cannot write to stdout"),
            );
            Exit::Invalid
        }
    }
}
