//! Installs the peers and runs `benches/hooks` on a release build.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::{Run, cargo, command, loopback_only};
use crate::workspace::{build_hookhost, copy_dir, root, target_dir, tool};
use crate::{Args, setup};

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
        .env(
            "HOOKHOST_BENCH_LARGE_PLUGIN",
            peers.join("node_modules/oh-my-opencode-slim"),
        )
        .envs(check.then_some(("HOOKHOST_BENCH_CHECK", "1")));
    match benchmark.run() {
        // A busy second on a shared machine can double one case.
        Err(_) if check => {
            println!("Measuring again, to tell a regression from noise.");
            benchmark.run()
        }
        outcome => outcome,
    }
}
