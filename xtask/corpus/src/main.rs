//! Installs published plugins and checks that they do what they do under Bun. `cargo xtask corpus`
//! builds and starts this.

#![forbid(unsafe_code)]
#![allow(
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "this is a command"
)]

mod behaviour;
mod case;
mod isolation;
mod pattern;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use hookhost::discovery::Environment;
use hookhost::npm::Store;

use crate::case::Case;
use crate::isolation::Isolation;

#[derive(Parser)]
struct Args {
    /// Where packages and compiled code are kept between runs.
    #[arg(long)]
    cache: PathBuf,
    /// Runs each plugin isolated, with the grants that the list has for it.
    #[arg(long)]
    isolated: bool,
    /// Runs this case in this process, which must be set apart already.
    #[arg(long, hide = true)]
    inside: Option<usize>,
    /// Only the packages whose names contain one of these.
    words: Vec<String>,
}

fn main() -> Result<ExitCode> {
    hookhost::run_as_worker().map_or_else(|| run().map(|()| ExitCode::SUCCESS), Ok)
}

#[tokio::main]
async fn run() -> Result<()> {
    let args = Args::parse();
    let cache = std::path::absolute(&args.cache)?;
    let cases = Case::all()?;
    if let Some(index) = args.inside {
        tracing_subscriber::fmt()
            .with_writer(std::io::stderr)
            .init();
        let grants = args.isolated.then(|| cases[index].grants(&cases));
        return cases[index].check(&cache, grants).await;
    }

    let isolation = Isolation::detect();
    let (mut passed, mut failed) = (0, 0);
    for (index, case) in cases.iter().enumerate() {
        let named = args.words.iter().any(|word| case.package().contains(word));
        if !named && !args.words.is_empty() {
            continue;
        }
        let outcome = async {
            install(case.package(), &cache).await?;
            let start = Instant::now();
            isolation
                .run(index, &cache, args.isolated)
                .await
                .map(|()| start.elapsed())
        };
        match outcome.await {
            Ok(time) => {
                passed += 1;
                println!("ok     {:>5.1}s  {case}", time.as_secs_f32());
            }
            Err(error) => {
                failed += 1;
                println!("FAILED         {case}\n{error:#}\n");
            }
        }
    }
    println!("\n{passed} passed, {failed} failed");
    ensure!(passed + failed > 0, "no package has such a name");
    ensure!(failed == 0, "some plugins differ from Bun");
    Ok(())
}

/// Installs with the user's own registry settings. No code of the package runs.
async fn install(package: &str, cache: &Path) -> Result<()> {
    let user = Environment::from_process();
    let store = Store::new(cache).home(user.home()).env(user.vars());
    // Some plugins import the SDK without declaring it, and the host is offline by then.
    for spec in [package, "@opencode-ai/plugin@1"] {
        store.install(&spec.parse()?).await?;
    }
    Ok(())
}
