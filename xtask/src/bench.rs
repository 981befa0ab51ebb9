//! Installs the peers and runs `benches/hooks` on a release build.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::process::{Run, cargo, command, loopback_only};
use crate::workspace::{build_hookhost, copy_dir, root, target_dir, tool};
use crate::{Args, setup};

/// The exit status of that name in `benches/hooks/table.rs`.
const PAST_A_FLOOR: i32 = 3;

pub(crate) fn run(mut args: Args) -> Result<()> {
    let check = args.flag("--check");
    setup::build_packages()?;
    setup::node_tools()?;

    let peers = target_dir()?.join("bench-peers");
    copy_dir(&root().join("benches/peers"), &peers)?;
    for folder in [peers.clone(), peers.join("opencode-config")] {
        let options =
            "install --ignore-scripts --legacy-peer-deps --no-audit --no-fund --loglevel error";
        command("npm")
            .args(options.split(' '))
            .current_dir(folder)
            .run()?;
    }
    let platform = if cfg!(target_arch = "aarch64") {
        "linux-arm64"
    } else {
        "linux-x64"
    };

    let hookhost = build_hookhost(true)?;
    let messages = cargo("bench --locked --workspace --bench hooks --no-run --message-format json-render-diagnostics").read()?;
    let benchmark = messages.lines().rev().find_map(|line| {
        let message: Value = serde_json::from_str(line).ok()?;
        Some(
            message["executable"]
                .as_str()
                .filter(|_| message["target"]["name"] == "hooks")?
                .to_owned(),
        )
    });

    let home = tempfile::tempdir()?;
    let mut benchmark = loopback_only(benchmark.context("Cargo built no benchmark")?, home.path());
    benchmark
        .args(["--bench", "--quiet"])
        .args(args.rest())
        .env("CRITERION_HOME", target_dir()?.join("criterion"))
        .env("HOOKHOST_BENCH_BINARY", hookhost)
        .env("HOOKHOST_BENCH_BUN", tool("bun"))
        .env(
            "HOOKHOST_BENCH_OPENCODE",
            peers.join(format!("node_modules/opencode-{platform}/bin/opencode")),
        )
        .env(
            "HOOKHOST_BENCH_OPENCODE_CONFIG",
            peers.join("opencode-config"),
        )
        .env("HOOKHOST_BENCH_PACKAGES", peers.join("node_modules"))
        .envs(check.then_some(("HOOKHOST_BENCH_CHECK", "1")));
    measure(&mut benchmark)
}

/// A busy second on a shared machine can double one case, so a figure gets a second chance. A wrong answer gets none.
fn measure(benchmark: &mut Command) -> Result<()> {
    let status = benchmark.status().context("cannot start the benchmark")?;
    if status.code() == Some(PAST_A_FLOOR) {
        println!("Measuring again, to tell a regression from noise.");
        return benchmark.run();
    }
    ensure!(status.success(), "the benchmark failed ({status})");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a benchmark that first ends with `status`, and then well, passes; and how often it ran.
    fn outcome(status: i32) -> (bool, usize) {
        let folder = tempfile::tempdir().unwrap();
        let script = format!("echo >> runs; [ $(wc -l < runs) -gt 1 ] || exit {status}");
        let mut benchmark = Command::new("sh");
        benchmark.args(["-c", &script]).current_dir(&folder);
        let passed = measure(&mut benchmark).is_ok();
        (
            passed,
            std::fs::read(folder.path().join("runs")).unwrap().len(),
        )
    }

    #[test]
    fn only_a_figure_past_its_floor_is_measured_again() {
        const PANIC: i32 = 101;
        assert_eq!(outcome(0), (true, 1));
        assert_eq!(outcome(PAST_A_FLOOR), (true, 2));
        assert_eq!(outcome(PANIC), (false, 1));
    }
}
