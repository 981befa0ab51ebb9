//! `hookhost explain`: what the guards make of a shell command, which is not run.

use std::sync::{Arc, Mutex, PoisonError};

use console::style;
use hookhost::commands::{self, Command, Script};
use hookhost::discovery::{Environment, SkipReason};
use hookhost::hooks::{Config, Hook, ToolCall};
use hookhost::{Builder, Cause, Decision, Host, Overseer, SELF_PROTECTION, Step, Verdict};
use serde_json::{Value, json};

use super::replay::coloured;
use crate::agents::protection::protect;
use crate::app::{App, with_host};
use crate::exit::Exit;
use crate::terminal::{plain, reason, table};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell command, quoted as one word
    command: String,
}

/// Notes each objection and lets the dispatch go on, so that every guard gets to answer.
#[derive(Default)]
struct Objections(Mutex<Vec<Verdict>>);

impl Overseer for Objections {
    fn lifts(&self, objection: &Verdict) -> bool {
        let mut noted = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        noted.push(objection.clone());
        true
    }
}

struct Explanation {
    script: Script,
    /// Each handler's call, with its objection if it had one.
    steps: Vec<(Step, Option<Verdict>)>,
    verdict: Verdict,
}

pub(super) async fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    with_host(builder(app)?, async |host| {
        for notice in host.notices() {
            tracing::warn!("{notice}");
        }
        let explanation = explain(host, &args.command).await;
        match app.options.json {
            true => app.stdout.json(&explanation.to_json())?,
            false => app.stdout.lines(explanation.lines())?,
        }
        Ok(Exit::Done)
    })
    .await
}

/// The plugins as an agent's hook has them. Those that wait for trust answer too, as in `check`.
fn builder(app: &App) -> miette::Result<Builder> {
    let as_a_hook = || {
        let builder = app.builder()?.require_trust(true).remember_guards(true);
        protect(builder.outlast_broken_config(), app)
    };
    let skipped = as_a_hook()?.plan()?.skipped;
    if skipped.iter().all(|it| it.reason != SkipReason::Untrusted) {
        return as_a_hook();
    }
    tracing::warn!("agents skip this project's own plugins until you run `hookhost trust`");
    protect(app.builder()?, app)
}

async fn explain(host: &Host, command: &str) -> Explanation {
    let config = host.config().as_object().cloned().unwrap_or_default();
    let _cannot_deny = host.dispatch(&mut Config::new(config)).await;
    let objections = Arc::new(Objections::default());
    let mut call = ToolCall::bash(command).in_session("explain");
    call.as_mut().oversee(objections.clone());
    let (last, mut steps) = host.trace(&mut call).await;
    // It is no plugin of the user's, so its silence is no news.
    steps.retain(|it| &*it.plugin != SELF_PROTECTION || it.decision != Decision::None);

    let mut verdicts = (objections.0.lock().unwrap_or_else(PoisonError::into_inner)).clone();
    verdicts.push(last);
    // Of several that are as strong, an agent gets the first.
    let strongest = verdicts.iter().rev().max_by_key(|it| it.decision);
    let verdict = strongest.cloned().unwrap_or_default();
    let with_objection = |step: Step| {
        let is_its = |it: &Verdict| {
            it.decision >= Decision::Ask
                && it.decision == step.decision
                && it.by.as_ref() == Some(&step.plugin)
        };
        let objection = verdicts
            .iter()
            .position(is_its)
            .map(|at| verdicts.remove(at));
        (step, objection)
    };
    let environment = Environment::from_process();
    Explanation {
        script: commands::parse(
            command,
            host.directory().to_str(),
            environment.home().to_str(),
        ),
        steps: steps.into_iter().map(with_objection).collect(),
        verdict,
    }
}

impl Explanation {
    fn to_json(&self) -> Value {
        let step = |(step, objection): &(Step, Option<Verdict>)| {
            json!({
                "plugin": &*step.plugin,
                "hook": step.hook.to_string(),
                "decision": step.decision,
                "reason": objection.as_ref().and_then(|it| it.reason.as_ref()),
                "cause": objection.as_ref().map(|it| it.cause),
                "error": step.error,
                "command": rewritten(step),
                "ms": step.time.as_micros() as f64 / 1e3,
            })
        };
        let verdict = &self.verdict;
        json!({
            "script": self.script,
            "decision": verdict.decision,
            "by": verdict.by.as_deref(),
            "reason": verdict.reason,
            "cause": verdict.by.as_ref().map(|_| verdict.cause),
            "steps": Value::from_iter(self.steps.iter().map(step)),
        })
    }

    fn lines(&self) -> Vec<String> {
        let title = |text: &str| style(text).underlined().to_string();
        let mut lines = vec![title("Commands")];
        let commands = self.script.commands.iter();
        lines.extend(commands.flat_map(|it| command_lines(it, &self.script)));
        if !self.script.complete {
            lines.push("  It may also run code that cannot be listed.".into());
        }
        lines.push(format!("\n{}", title("Guards")));
        let rows = table(&Vec::from_iter(self.steps.iter().map(step_row)));
        lines.extend(rows.iter().map(|row| format!("  {row}")));
        if rows.is_empty() {
            lines.push("  No plugin judges this.".into());
        }
        let (decision, by) = (self.verdict.decision, self.verdict.by.as_deref());
        lines.push(match by.filter(|_| decision >= Decision::Ask) {
            Some(by) => format!(
                "\n{} by {}: {}",
                coloured(decision),
                plain(by),
                why(&self.verdict)
            ),
            None => "\nNo guard objects.".into(),
        });
        lines
    }
}

fn command_lines(command: &Command, script: &Script) -> Vec<String> {
    let word = |word: &String| match word.is_empty() || word.contains(char::is_whitespace) {
        true => format!("{word:?}"),
        false => word.clone(),
    };
    let program = match &*command.program {
        "" => "(a redirect)",
        program => program,
    };
    let words = [program.into()]
        .into_iter()
        .chain(command.args.iter().map(word));
    let folder = match &command.cwd {
        _ if command.cwd == script.cwd => "",
        folder => folder.as_deref().unwrap_or("an unknown folder"),
    };
    let dynamic = command
        .dynamic
        .then_some("a word is known only at run time");
    let details = [
        ("via", command.via.join(", ")),
        ("in", folder.into()),
        ("reads", command.reads.join(", ")),
        ("writes", command.writes.join(", ")),
        ("dynamic", dynamic.unwrap_or_default().into()),
    ];
    let details = details.into_iter().filter(|(_, text)| !text.is_empty());
    let details =
        details.map(|(label, text)| format!("    {:8}{}", style(label).dim(), plain(text)));
    let first = format!("  {}", plain(Vec::from_iter(words).join(" ")));
    [first].into_iter().chain(details).collect()
}

fn step_row((step, objection): &(Step, Option<Verdict>)) -> [String; 4] {
    let answer = match step.decision {
        Decision::None => style("none").dim().to_string(),
        decision => coloured(decision).to_string(),
    };
    let detail = (objection
        .as_ref()
        .and_then(|it| why(it).lines().next().map(str::to_owned)))
    .or_else(|| step.error.as_ref().map(plain))
    .or_else(|| {
        Some(format!(
            "leaves the command as: {}",
            plain(rewritten(step)?)
        ))
    });
    let detail = detail.unwrap_or_default();
    [plain(&step.plugin), plain(&step.hook), answer, detail]
}

/// The command after a step that changed the call.
fn rewritten(step: &Step) -> Option<&str> {
    step.output.as_ref()?.get("args")?["command"].as_str()
}

fn why(verdict: &Verdict) -> String {
    let text = verdict.reason.as_deref().unwrap_or("it gives no reason");
    let reason = reason(verdict.by.as_deref().unwrap_or_default(), text, 2);
    match verdict.cause {
        Cause::Crash => format!("it crashed: {reason}"),
        _ => reason,
    }
}
