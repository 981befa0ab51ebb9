//! Set-up, tests, benchmarks and releases: `cargo xtask TASK`.
//!
//! A task is a module with a `run` function, and a line in the table below.

#![forbid(unsafe_code)]
#![allow(
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "this is a command"
)]

mod agents;
mod api;
mod args;
mod bench;
mod corpus;
mod demo;
mod deps;
mod dist;
mod fuzz;
mod hook_speed;
mod licences;
mod lint;
mod npm;
mod opencode2;
mod packages;
mod peers;
mod process;
mod release;
mod setup;
mod soak;
mod test;
mod v8;
mod workspace;

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use args::Args;

/// The name, the help and the function of a task.
type Task = (&'static str, &'static str, fn(Args) -> Result<()>);

#[rustfmt::skip]
const TASKS: &[Task] = &[
    ("demo", "Set up, build, and replay an example session through example plugins", demo::run),
    ("test", "Set up and run every test. Further arguments go to `cargo test`", test::run),
    ("agents", "[AGENT] [SCENARIO] [--speed] [--binary PATH]  Run the real agents, or time `hook` and its log", agents::run),
    ("lint", "[--js]  Run rustfmt, clippy, oxlint and tsc, or the last two only", lint::run),
    ("api", "[CRATE]...  Check that programs written against the first release still compile", api::run),
    ("packages", "Check what each crate would publish, and how docs.rs would build it", packages::run),
    ("v8", "Type-check the `v8` feature, without V8. Further arguments go to `cargo clippy`", v8::run),
    ("corpus", "[--cache DIR] [--isolated] [WORD]...  Install published plugins and compare them with Bun", corpus::run),
    ("opencode2", "[--binary PATH]  Compare a plugin under the real OpenCode 2 and under hookhost", opencode2::run),
    ("bench", "[--check] [FILTER]  Measure against Bun and OpenCode; fail past a floor", bench::run),
    ("deps", "Check that the light crates need no engine, CMake or libclang", deps::run),
    ("fuzz", "[--seconds N] [TARGET]  Fuzz each target, or one, for 300 seconds", fuzz::run),
    ("soak", "[dispatches|hooks] [--dispatches N] [--hooks N]  Dispatch, save and reload at length", soak::run),
    ("dist", "[--binary PATH]  Pack a release archive and the npm packages for this machine", dist::run),
    ("release", "VERSION [--dry-run]  Set the version and package every crate", release::run),
];

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let mut args = Args::from_process();
    if args.flag("--help") || args.flag("-h") {
        println!("{}", usage());
        return Ok(());
    }
    let name = args
        .word()
        .with_context(|| format!("name a task\n\n{}", usage()))?;
    match TASKS.iter().find(|(known, ..)| *known == name) {
        Some((.., task)) => task(args),
        None => bail!("there is no task `{name}`\n\n{}", usage()),
    }
}

fn usage() -> String {
    let lines = TASKS
        .iter()
        .map(|(name, help, _)| format!("\n  {name:<9} {help}"));
    format!("Usage: cargo xtask TASK\n{}", lines.collect::<String>())
}
