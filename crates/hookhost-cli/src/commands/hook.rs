//! `hookhost hook`: answers one message of an agent.
//!
//! It runs before every tool call, so it starts no runtime and reads no config: that is left to
//! the resident host.

use std::fmt::Display;
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hookhost_bridge::{Agent, Answer, HookEvent};
use miette::{IntoDiagnostic, bail, miette};

use crate::agents::client::Client;
use crate::agents::describe;
use crate::agents::flags::HookFlags;
use crate::app::App;
use crate::exit::{self, Exit};

/// The event that this process answers, once it is known. It decides what a failure looks like.
static EVENT: OnceLock<HookEvent> = OnceLock::new();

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
    let client = Client::new(app, &args.flags);
    let log = client.as_ref().map(Client::log_path).unwrap_or_default();
    let stdout = app.stdout.file.try_clone().into_diagnostic()?;
    let waited = humantime::format_duration(args.flags.deadline);
    after(args.flags.deadline, move || {
        let late = match EVENT.get() {
            None => miette!("stdin did not end within {waited}"),
            Some(_) => miette!(
                help = format!(
                    "see {}, and run `hookhost stop` if it stays so",
                    log.display()
                ),
                "no answer came within {waited}"
            ),
        };
        conclude(Err(late), stdout)
    })?;
    let outcome =
        read_event(args.agent, &app.stdin, app.options.limits().max_payload).and_then(|message| {
            match EVENT.get() {
                Some(_) => client?.ask(args.agent, &message),
                None => Ok(Answer::default()),
            }
        });
    conclude(outcome, &app.stdout.file)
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
        && read_event(agent, io::stdin(), limit).is_ok()
    {
        let answer = EVENT.get().map(|event| event.failure(cause));
        conclude(Ok(answer.unwrap_or_default()), io::stdout())
    }
}

/// Reads the message, and sets [`EVENT`] if plugins have a part in it.
fn read_event(agent: Agent, stdin: impl Read, limit: usize) -> miette::Result<Vec<u8>> {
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
    if let Some(event) = agent.event_of(&message).into_diagnostic()? {
        EVENT.get_or_init(|| event);
    }
    Ok(message)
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
    let answer = match (outcome, EVENT.get()) {
        (Ok(answer), _) => answer,
        (Err(error), Some(event)) => event.failure(describe(&error)),
        // It may have been a guarded one, and an error's exit status blocks.
        (Err(error), None) => exit::finish(Err(error)),
    };
    let json = serde_json::Value::from(answer.output);
    let printed = stdout.write_all(format!("{json}\n").as_bytes());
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
