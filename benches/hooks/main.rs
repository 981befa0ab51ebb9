//! hookhost against a Bun process and against OpenCode, in one run. `cargo xtask bench` provides
//! the peers and runs this; `docs/performance.md` explains the method.

#![forbid(unsafe_code)]
#![allow(clippy::print_stdout, reason = "the table is the result")]

mod calls;
mod fixtures;
mod measure;
mod processes;
mod sidecar;
mod table;
mod workers;

use std::process::ExitCode;

use crate::measure::Bench;

fn main() -> ExitCode {
    let mut bench = Bench::default();
    calls::run(&mut bench);
    processes::run(&mut bench);
    workers::run(&mut bench);
    table::print(
        &bench.finish(),
        std::env::var_os("HOOKHOST_BENCH_CHECK").is_some(),
    )
}
