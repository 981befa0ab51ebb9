//! Endurance: of the library under reloads, and of the command while a guard's files change.

#![forbid(unsafe_code)]
#![allow(clippy::print_stdout, reason = "this is a command")]

mod checkout;
mod dispatches;
mod hooks;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Options {
    /// Run only this part
    only: Option<Part>,
    #[command(flatten)]
    dispatches: dispatches::Options,
    #[command(flatten)]
    hooks: hooks::Options,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Dispatches,
    Hooks,
}

fn main() -> Result<()> {
    let options = Options::parse();
    if options.only != Some(Part::Hooks) {
        dispatches::run(&options.dispatches)?;
    }
    if options.only != Some(Part::Dispatches) {
        hooks::run(&options.hooks)?;
    }
    Ok(())
}
