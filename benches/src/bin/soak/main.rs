//! Endurance: of the library under reloads, and of the command while a guard's files change.

#![forbid(unsafe_code)]
#![allow(clippy::print_stdout, reason = "this is a command")]

mod checkout;
mod dispatches;
mod hooks;
mod memory;
mod saves;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Options {
    /// Run only this part
    only: Option<Part>,
    #[command(flatten)]
    dispatches: dispatches::Options,
    #[command(flatten)]
    saves: saves::Options,
    #[command(flatten)]
    hooks: hooks::Options,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Dispatches,
    Saves,
    Hooks,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let is_wanted = |part| options.only.is_none_or(|only| only == part);
    if is_wanted(Part::Dispatches) {
        dispatches::run(&options.dispatches)?;
    }
    if is_wanted(Part::Saves) {
        saves::run(&options.saves)?;
    }
    if is_wanted(Part::Hooks) {
        hooks::run(&options.hooks)?;
    }
    Ok(())
}
