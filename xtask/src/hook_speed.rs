//! Times a warm `hookhost hook` against the same guard under Bun, and against itself without the log.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::process::{Run, isolated};
use crate::workspace::{copy, root, tool};

const RUNS_AGAINST_BUN: usize = 200;
const TARGET_RATIO: f64 = 2.0;
/// One host can be a few per cent faster than its twin for all its life, so several pairs are timed.
const LOG_ROUNDS: usize = 7;
const RUNS_IN_A_ROUND: usize = 200;
const TARGET_LOG_PERCENT: f64 = 5.0;

pub(crate) fn compare(hookhost: &Path) -> Result<()> {
    let (ratio, percent) = (against_bun(hookhost)?, cost_of_log(hookhost)?);
    ensure!(
        ratio >= TARGET_RATIO && percent < TARGET_LOG_PERCENT,
        "a target is missed"
    );
    Ok(())
}

fn against_bun(hookhost: &Path) -> Result<f64> {
    let project = Project::new(hookhost)?;
    let mut bun = isolated(tool("bun"), project.home.path());
    bun.arg("guard.ts");
    let times = race([project.hook(&[]), bun], RUNS_AGAINST_BUN)?;
    for (name, times) in ["hookhost hook", "bun guard.ts"].iter().zip(&times) {
        let (median, slow) = (median(times), times[times.len() * 99 / 100]);
        println!("{name:<14} p50 {median:>8.2?}   p99 {slow:>8.2?}");
    }
    let ratio = median(&times[1]).div_duration_f64(median(&times[0]));
    println!("hookhost is {ratio:.1} times as fast; the target is {TARGET_RATIO}");
    Ok(ratio)
}

/// In per cent of a hook without it.
fn cost_of_log(hookhost: &Path) -> Result<f64> {
    let mut percents = Vec::new();
    for _ in 0..LOG_ROUNDS {
        let (logged, unlogged) = (Project::new(hookhost)?, Project::new(hookhost)?);
        let hooks = [logged.hook(&[]), unlogged.hook(&["--no-log"])];
        let [with, without] = race(hooks, RUNS_IN_A_ROUND)?.map(|it| median(&it));
        let counts = (logged.decisions()?, unlogged.decisions()?);
        ensure!(
            counts == (RUNS_IN_A_ROUND + 1, 0),
            "the logs have {counts:?} decisions"
        );
        println!("with the log   p50 {with:>8.2?}   without {without:>8.2?}");
        percents.push((with.div_duration_f64(without) - 1.0) * 100.0);
    }
    percents.sort_by(f64::total_cmp);
    let percent = median(&percents);
    println!("the log adds {percent:.1}%; the target is under {TARGET_LOG_PERCENT}%");
    Ok(percent)
}

/// A trusted project that is its own home. Its host ends with it.
struct Project {
    home: TempDir,
    hookhost: PathBuf,
}

impl Project {
    fn new(hookhost: &Path) -> Result<Self> {
        let (home, sources) = (tempfile::tempdir()?, root().join("xtask/agents/speed"));
        let plugin = home.path().join(".opencode/plugins/guard.ts");
        copy(&sources.join("plugin.ts"), &plugin)?;
        copy(&sources.join("guard.ts"), &home.path().join("guard.ts"))?;
        let hookhost = hookhost.to_owned();
        let project = Self { home, hookhost };
        project.command(&["trust"]).read()?;
        Ok(project)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = isolated(&self.hookhost, self.home.path());
        command.args(args);
        command
    }

    fn hook(&self, flags: &[&str]) -> Command {
        self.command(&[&["hook", "claude-code"], flags].concat())
    }

    fn decisions(&self) -> Result<usize> {
        Ok(self.command(&["log", "--json"]).read()?.lines().count())
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        self.command(&["stop"]).succeeds();
    }
}

/// Each hook's times in order of length, after one run to warm it. They take turns, and turns at
/// going first, so that both meet the same load.
fn race(mut hooks: [Command; 2], runs: usize) -> Result<[Vec<Duration>; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for run in 0..=runs {
        let first = run / 2 % 2;
        for which in [first, 1 - first] {
            let time = time_hook(&mut hooks[which], run)?;
            times[which].extend((run > 0).then_some(time));
        }
    }
    times.iter_mut().for_each(|it| it.sort());
    Ok(times)
}

fn median<T: Copy>(sorted: &[T]) -> T {
    sorted[sorted.len() / 2]
}

/// Every other call is one to deny.
fn time_hook(hook: &mut Command, run: usize) -> Result<Duration> {
    let dangerous = run.is_multiple_of(2);
    let input = json!({ "command": if dangerous { "rm -rf build" } else { "ls" } });
    let message = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": format!("call-{run}"),
        "tool_name": "Bash", "tool_input": input,
    });
    let start = Instant::now();
    let mut child = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child
        .stdin
        .take()
        .context("no stdin")?
        .write_all(message.to_string().as_bytes())?;
    let output = child.wait_with_output()?;
    let time = start.elapsed();
    let answer = String::from_utf8(output.stdout)?;
    let is_right = output.status.success() && answer.contains(r#""deny""#) == dangerous;
    ensure!(
        is_right,
        "{:?} answered {input} with {answer}",
        hook.get_program()
    );
    Ok(time)
}
