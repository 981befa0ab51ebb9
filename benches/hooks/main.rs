//! hookhost against a Bun process and against OpenCode, in one run. `cargo xtask bench` provides
//! the peers and runs this; `docs/performance.md` explains the method.
//!
//! A wrong answer panics. A figure past its floor ends the run with [`table::PAST_A_FLOOR`].

#![forbid(unsafe_code)]
#![allow(clippy::print_stdout, reason = "the table is the result")]

mod calls;
mod command;
mod fixtures;
mod measure;
mod process;
mod processes;
mod published;
mod sidecar;
mod table;
mod workers;

use std::process::ExitCode;

use crate::measure::Bench;

fn main() -> ExitCode {
    let mut bench = Bench::default();
    published::run(&mut bench);
    command::run(&mut bench);
    calls::run(&mut bench);
    processes::run(&mut bench);
    workers::run(&mut bench);
    table::print(
        &bench.finish(),
        std::env::var_os("HOOKHOST_BENCH_CHECK").is_some(),
    )
}
