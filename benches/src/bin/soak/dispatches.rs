//! Dispatches from many threads while a guard is reloaded, and checks that nothing is lost,
//! reordered or let through, and that memory stays within a bound.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use hookhost::discovery::Environment;
use hookhost::hooks::{Event, ToolCall, ToolResult};
use hookhost::tools::ToolRequest;
use hookhost::{Host, Plugin};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::memory::resident_kib;

const GUARD: &str = include_str!("../../../soak/guard.js");

/// Memory may grow by this many KiB after the first tenth of the run.
const GROWTH: u64 = 16 << 10;
/// And by this many for each reload, since an engine keeps a record of every module.
const GROWTH_PER_RELOAD: u64 = 64;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Options {
    /// Hooks and events in all
    #[arg(long, default_value_t = 1_000_000)]
    dispatches: u64,
    /// Threads that dispatch
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u64).range(1..))]
    threads: u64,
    /// Edits of the guard, spread over the run
    #[arg(long, default_value_t = 500)]
    reloads: u64,
}

/// Each round is two tool calls, a result and an event.
const ROUND: u64 = 4;

pub(crate) fn run(options: &Options) -> Result<()> {
    let rounds = options.dispatches.div_ceil(ROUND * options.threads);
    let total = rounds * options.threads;
    let scratch = tempfile::tempdir()?;
    let project = scratch.path().join("project");
    write_project(&project)?;

    let ledger = Arc::new(Mutex::new(vec![0; options.threads as usize]));
    let runtime = Runtime::new()?;
    let builder = Host::builder(&project)
        .environment(Environment::with_home(scratch.path()))
        .plugin(rust_plugin(ledger.clone()))
        .offline(true)
        .strict(true);
    let host = runtime.block_on(builder.build())?;

    let (began, done) = (Instant::now(), AtomicU64::new(0));
    let warm = thread::scope(|scope| {
        let (runtime, host, done) = (&runtime, &host, &done);
        let workers: Vec<_> = (0..options.threads)
            .map(|thread| scope.spawn(move || runtime.block_on(work(host, thread, rounds, done))))
            .collect();
        let wait_for = |goal| {
            while done.load(Relaxed) < goal && !workers.iter().all(|it| it.is_finished()) {
                thread::sleep(Duration::from_millis(1));
            }
        };
        wait_for(total / 10);
        let warm = resident_kib()?;
        for version in 0..options.reloads {
            wait_for(total / 10 + total * 8 / 10 * version / options.reloads);
            write_guard(&project, version + 1)?;
            let reload = runtime.block_on(host.reload())?;
            ensure!(
                reload.changed == ["guard"],
                "reload {version} gave {reload:?}"
            );
        }
        for worker in workers {
            worker.join().expect("a worker panicked")?;
        }
        Ok(warm)
    })?;

    runtime.block_on(host.settle());
    let report = runtime.block_on(host.call_tool(ToolRequest::new("report", json!({}))))?;
    let mut report: Value = serde_json::from_str(&report.output)?;
    report["rust"] = json!(*ledger.lock().expect("a handler panicked"));
    let all = vec![rounds; options.threads as usize];
    let expected = json!({ "reloaded": all, "steady": all, "results": total, "rust": all });
    ensure!(
        report == expected,
        "expected {expected}, but the plugins counted {report}"
    );

    let growth = resident_kib()?.saturating_sub(warm);
    let bound = GROWTH + GROWTH_PER_RELOAD * options.reloads;
    runtime.block_on(host.shutdown());
    println!(
        "{} dispatches from {} threads and {} reloads in {:.1?}; \
         memory grew by {growth} KiB from {warm} KiB (the bound is {bound} KiB)",
        total * ROUND,
        options.threads,
        options.reloads,
        began.elapsed(),
    );
    ensure!(growth <= bound, "memory grew past its bound");
    Ok(())
}

async fn work(host: &Host, thread: u64, rounds: u64, done: &AtomicU64) -> Result<()> {
    for number in 0..rounds {
        let verdict = host.dispatch(&mut ToolCall::bash("rm -rf /")).await;
        ensure!(
            verdict.is_deny(),
            "a call ran without the guard: {verdict:?}"
        );

        let mut call = ToolCall::bash("ls");
        let verdict = host.dispatch(&mut call).await;
        ensure!(
            !verdict.is_deny(),
            "a harmless call was denied: {verdict:?}"
        );

        let mut result = ToolResult::new(&call, format!("{thread}/{number}"));
        let verdict = host.dispatch(&mut result).await;
        let is_own = result.output() == format!("{thread}/{number} js rust");
        ensure!(is_own, "a result came back as {result:?}: {verdict:?}");

        let properties = json!({ "thread": thread, "number": number });
        host.emit(Event::new("soak", properties)).await;
        done.fetch_add(1, Relaxed);
    }
    Ok(())
}

/// Keeps the same ledger as `soak/ledger.js`.
fn rust_plugin(ledger: Arc<Mutex<Vec<i64>>>) -> Plugin {
    Plugin::new("rust")
        .on(|result: &mut ToolResult| result.set_output(format!("{} rust", result.output())))
        .on(move |event: &mut Event| {
            let field = |name| event.properties()[name].as_i64().expect("a soak event");
            let next = &mut ledger.lock().expect("a handler panicked")[field("thread") as usize];
            *next = if *next == field("number") {
                *next + 1
            } else {
                -1
            };
        })
}

fn write_project(project: &Path) -> Result<()> {
    let folder = project.join(".opencode");
    fs::create_dir_all(project.join(".git"))?;
    fs::create_dir_all(folder.join("plugins"))?;
    fs::write(
        folder.join("ledger.js"),
        include_str!("../../../soak/ledger.js"),
    )?;
    fs::write(
        folder.join("plugins/steady.js"),
        include_str!("../../../soak/steady.js"),
    )?;
    write_guard(project, 0)
}

fn write_guard(project: &Path, version: u64) -> Result<()> {
    let source = format!("{GUARD}// Version {version}\n");
    Ok(fs::write(
        project.join(".opencode/plugins/guard.js"),
        source,
    )?)
}
