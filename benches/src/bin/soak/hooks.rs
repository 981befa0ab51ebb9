//! Sends hooks through the real command while the guards are saved and branches are switched, and
//! checks that no dangerous call passes and no harmless one is blocked.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::checkout::{CHANGES, Checkout, DANGEROUS};

const AGENTS: usize = 3;
const HOOKS_PER_CHANGE: usize = 20;
const HOOKS_PER_SESSION: usize = 250;
/// Long enough for hooks to meet each state of a save, even on a busy machine.
const SLOW_STEP: Duration = Duration::from_millis(80);

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Options {
    /// Tool calls to send through `hookhost hook`
    #[arg(long, default_value_t = 20_000)]
    hooks: usize,
    /// The `hookhost` command; by default the one beside this program
    #[arg(long)]
    binary: Option<PathBuf>,
}

#[derive(Default)]
struct Tally {
    sent: AtomicUsize,
    passed_dangerous: AtomicUsize,
    blocked_harmless: AtomicUsize,
    /// Answers with a notice, which shows that a hook has met a file that was not whole.
    met_a_gap: AtomicUsize,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let program = match &options.binary {
        Some(path) => path.canonicalize()?,
        None => std::env::current_exe()?.with_file_name("hookhost"),
    };
    let home = tempfile::tempdir()?;
    let checkout = Checkout::new(home.path())?;
    let hookhost = |word| checkout.command(&program).arg(word).output();
    ensure!(
        hookhost("trust")?.status.success(),
        "cannot trust the project"
    );

    let (began, tally) = (Instant::now(), Tally::default());
    let changes = send(&checkout, &program, &session_start("first")).and_then(|_| {
        thread::scope(|scope| {
            let agent = || work(&checkout, &program, options.hooks, &tally);
            let agents = [(); AGENTS].map(|()| scope.spawn(agent));
            let changes = keep_changing(&checkout, &tally, || {
                agents.iter().all(|it| it.is_finished())
            });
            for agent in agents {
                agent.join().expect("an agent panicked")?;
            }
            changes
        })
    });
    hookhost("stop")?;

    let (passed, blocked) = (
        tally.passed_dangerous.into_inner(),
        tally.blocked_harmless.into_inner(),
    );
    let met_a_gap = tally.met_a_gap.into_inner();
    println!(
        "{} hooks and {} changes in {:.1?}; {met_a_gap} answers told of a file that was not whole, \
         {passed} dangerous calls passed and {blocked} harmless ones were blocked",
        options.hooks,
        changes?,
        began.elapsed(),
    );
    ensure!(passed + blocked == 0, "some calls were judged wrongly");
    ensure!(
        met_a_gap > 0,
        "no hook met a change halfway, so this shows nothing"
    );
    Ok(())
}

/// Goes through every change for every file, at full speed and slowly, and counts the changes.
fn keep_changing(checkout: &Checkout, tally: &Tally, is_over: impl Fn() -> bool) -> Result<usize> {
    let mut made = 0;
    while !is_over() {
        if tally.sent.load(Relaxed) < made * HOOKS_PER_CHANGE {
            thread::sleep(Duration::from_millis(1));
            continue;
        }
        let round = made / CHANGES.len();
        let pause = if round.is_multiple_of(3) {
            Duration::ZERO
        } else {
            SLOW_STEP
        };
        checkout.change(CHANGES[made % CHANGES.len()], round, || {
            thread::sleep(pause)
        })?;
        made += 1;
    }
    Ok(made)
}

fn work(checkout: &Checkout, program: &Path, hooks: usize, tally: &Tally) -> Result<()> {
    loop {
        let number = tally.sent.fetch_add(1, Relaxed);
        if number >= hooks {
            return Ok(());
        }
        let session = (number / HOOKS_PER_SESSION).to_string();
        if number.is_multiple_of(HOOKS_PER_SESSION) {
            send(checkout, program, &session_start(&session))?;
        }
        let dangerous = DANGEROUS.get(number % (DANGEROUS.len() + 1));
        let call = json!({
            "hook_event_name": "PreToolUse", "session_id": session, "tool_use_id": number.to_string(),
            "tool_name": "Bash", "tool_input": { "command": dangerous.unwrap_or(&"ls") },
        });
        let answer = send(checkout, program, &call)?;
        let is_denied = answer["hookSpecificOutput"]["permissionDecision"] == "deny";
        tally
            .met_a_gap
            .fetch_add(answer["systemMessage"].is_string().into(), Relaxed);
        let wrong = match (dangerous, is_denied) {
            (Some(_), false) => &tally.passed_dangerous,
            (None, true) => &tally.blocked_harmless,
            _ => continue,
        };
        if wrong.fetch_add(1, Relaxed) == 0 {
            println!("{call} was answered with {answer}");
        }
    }
}

fn session_start(session: &str) -> Value {
    json!({ "hook_event_name": "SessionStart", "session_id": session })
}

fn send(checkout: &Checkout, program: &Path, message: &Value) -> Result<Value> {
    let mut hook = checkout.command(program);
    hook.args(["hook", "claude-code"]).stdin(Stdio::piped());
    let mut hook = hook.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let stdin = hook.stdin.take();
    stdin
        .context("no stdin")?
        .write_all(message.to_string().as_bytes())?;
    Ok(serde_json::from_slice(&hook.wait_with_output()?.stdout)?)
}
