//! Runs the real agents against a scripted model, and times `hookhost hook` against Bun.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::process::{Run, isolated};
use crate::workspace::{build_hookhost, copy, root, tool};
use crate::{Args, dist, licences, npm, peers, setup};

const TIMED_RUNS: usize = 200;
const TARGET_RATIO: f64 = 2.0;

pub(crate) fn run(mut args: Args) -> Result<()> {
    let speed = args.flag("--speed");
    let binary = args.value("--binary")?;
    let names = Vec::from_iter(std::iter::from_fn(|| args.word()));
    args.finish()?;

    setup::node_tools()?;
    let hookhost = match binary {
        Some(path) => Path::new(&path).canonicalize().context(path)?,
        None => setup::build_packages().and_then(|()| build_hookhost(speed))?,
    };
    if speed {
        return compare_speed(&hookhost);
    }
    let programs = peers::install("agents", &[])?.join(".bin");
    let scratch = tempfile::tempdir()?;
    if runs_rollout(&names) {
        let notices = licences::third_party("hookhost-cli", &dist::host_tuple()?)?;
        npm::pack(&hookhost, &notices, &scratch.path().join("packages"))?;
    }
    let mut scenarios = peers::scenario("agents", scratch.path());
    scenarios.args([hookhost, programs]).args(names).run()
}

/// Whether these names leave in the one scenario that needs the npm packages, which are slow to pack.
fn runs_rollout(names: &[String]) -> bool {
    let is_scenario = |name: &&String| {
        root()
            .join(format!("xtask/agents/scenarios/{name}.mjs"))
            .exists()
    };
    let scenarios = Vec::from_iter(names.iter().filter(is_scenario));
    scenarios.is_empty() || scenarios.iter().any(|it| *it == "rollout")
}

/// Alternates between the two hooks, so that both meet the same load.
fn compare_speed(hookhost: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (home, sources) = (scratch.path(), root().join("xtask/agents/speed"));
    copy(
        &sources.join("plugin.ts"),
        &home.join(".opencode/plugins/guard.ts"),
    )?;
    copy(&sources.join("guard.ts"), &home.join("guard.ts"))?;
    isolated(hookhost, home).arg("trust").read()?;

    let mut hooks = [isolated(hookhost, home), isolated(tool("bun"), home)];
    hooks[0].args(["hook", "claude-code"]);
    hooks[1].arg("guard.ts");
    let mut times = [Vec::new(), Vec::new()];
    let timed = (0..=TIMED_RUNS).try_for_each(|run| {
        for (hook, times) in hooks.iter_mut().zip(&mut times) {
            let time = time_hook(hook, run % 2 == 0)?;
            times.extend((run > 0).then_some(time));
        }
        anyhow::Ok(())
    });
    isolated(hookhost, home).arg("stop").read()?;
    timed?;

    let mut medians = Vec::new();
    for (name, times) in ["hookhost hook", "bun guard.ts"].iter().zip(&mut times) {
        times.sort();
        let (median, slow) = (times[TIMED_RUNS / 2], times[TIMED_RUNS * 99 / 100]);
        println!("{name:<14} p50 {median:>8.2?}   p99 {slow:>8.2?}");
        medians.push(median);
    }
    let ratio = medians[1].div_duration_f64(medians[0]);
    println!("hookhost is {ratio:.1} times as fast; the target is {TARGET_RATIO}");
    ensure!(ratio >= TARGET_RATIO, "the target is missed");
    Ok(())
}

fn time_hook(hook: &mut Command, dangerous: bool) -> Result<Duration> {
    let input = json!({ "command": if dangerous { "rm -rf build" } else { "ls" } });
    let message =
        json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input });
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
