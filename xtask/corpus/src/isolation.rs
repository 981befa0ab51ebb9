//! Runs a case apart from the user's files, secrets and network: these plugins are strangers' code.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

const TIME_LIMIT: Duration = Duration::from_secs(180);

/// Runs the rest of the command line with only a loopback network, and ends all that it started.
const UNSHARE: [&str; 11] = [
    "unshare",
    "--map-root-user",
    "--net",
    "--pid",
    "--mount-proc",
    "--fork",
    "--kill-child",
    "sh",
    "-c",
    r#"ip link set lo up && "$@""#,
    "sh",
];

pub(crate) struct Isolation {
    prefix: &'static [&'static str],
}

impl Isolation {
    pub(crate) fn detect() -> Self {
        let mut trial = std::process::Command::new(UNSHARE[0]);
        let trial = trial.args(&UNSHARE[1..]).arg("true").output();
        if trial.is_ok_and(|output| output.status.success()) {
            return Self { prefix: &UNSHARE };
        }
        eprintln!(
            "warning: `unshare` or `ip` does not work here, so the plugins can reach the network"
        );
        Self { prefix: &[] }
    }

    /// Starts this program again for one case, in an empty git project under an empty home.
    pub(crate) async fn run(&self, case: usize, cache: &Path, isolated: bool) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let [home, project, temporary, log] =
            ["home", "project", "tmp", "log"].map(|name| scratch.path().join(name));
        for folder in [&home, &project, &temporary] {
            fs::create_dir(folder)?;
        }
        let git = Command::new("git")
            .args(["init", "--quiet"])
            .arg(&project)
            .status()
            .await;
        ensure!(
            git.context("cannot start git")?.success(),
            "git init failed"
        );

        // A file, since a pipe would stay open for as long as any daemon that a plugin starts.
        let output = File::create(&log)?;
        let mut child = Command::new("env")
            .args(self.prefix)
            .arg(std::env::current_exe()?)
            .args(["--inside", &case.to_string(), "--cache"])
            .arg(cache)
            .args(isolated.then_some("--isolated"))
            .current_dir(&project)
            .env_clear()
            .envs([("HOME", &home), ("TMPDIR", &temporary)])
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .kill_on_drop(true)
            .spawn()?;
        let ending = match tokio::time::timeout(TIME_LIMIT, child.wait()).await {
            Ok(Ok(status)) if status.success() => return Ok(()),
            Ok(status) => status?.to_string(),
            Err(_) => format!("no result within {TIME_LIMIT:?}"),
        };
        anyhow::bail!("{}{ending}", String::from_utf8_lossy(&fs::read(log)?))
    }
}
