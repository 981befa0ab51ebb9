//! Runs the targets of `fuzz/`, one after another, on the stable toolchain.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::Args;
use crate::process::{Run, cargo};
use crate::workspace::root;

pub(crate) fn run(mut args: Args) -> Result<()> {
    let seconds = args.value("--seconds")?.unwrap_or_else(|| "300".into());
    // To libFuzzer, 0 means for ever.
    let seconds: std::num::NonZeroU32 = seconds.parse().context("--seconds takes a count")?;
    let chosen = args.word();
    args.finish()?;

    if !cargo("fuzz --version").succeeds() {
        eprintln!("Installing cargo-fuzz");
        cargo("install --locked cargo-fuzz").run()?;
    }
    let list = cargo("fuzz list").read()?;
    let mut targets: Vec<&str> = list.lines().collect();
    if let Some(chosen) = &chosen {
        let known = targets.join(", ");
        targets.retain(|target| target == chosen);
        ensure!(!targets.is_empty(), "no target `{chosen}`; try {known}");
    }

    for target in targets {
        fs::create_dir_all(root().join("fuzz/corpus").join(target))?;
        // Sanitizers need a nightly compiler, and the targets are safe Rust. Their manifest's dev
        // profile is optimised enough, and builds much sooner.
        cargo("fuzz run --sanitizer none --dev")
            .args([target, &format!("fuzz/corpus/{target}")])
            .args([&format!("fuzz/seeds/{target}"), "--", "-timeout=25"])
            .arg(format!("-max_total_time={seconds}"))
            .run()?;
    }
    Ok(())
}
