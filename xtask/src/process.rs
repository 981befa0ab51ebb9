//! Running other programs.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};

use crate::workspace;

/// A command that starts in the workspace's root.
pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(workspace::root());
    // `cargo run` describes this package in the environment. Some build scripts watch those
    // variables, and would rebuild on every switch between a task and a plain `cargo`.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

/// The Cargo that started this task, with `args` split at spaces.
pub(crate) fn cargo(args: &str) -> Command {
    let mut cargo = command(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(args.split(' '));
    cargo
}

/// A command that starts in `home` and has no variables but `HOME` and `PATH`.
pub(crate) fn isolated(program: impl AsRef<OsStr>, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(home).env_clear().env("HOME", home);
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

/// Like [`isolated`], and on Linux with no network but loopback. This is for other people's code.
pub(crate) fn loopback_only(program: impl AsRef<OsStr>, home: &Path) -> Command {
    if !cfg!(target_os = "linux") {
        return isolated(program, home);
    }
    let script = r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@""#;
    let mut unshare = isolated("unshare", home);
    unshare
        .args(["--net", "--map-root-user", "sh", "-c", script, "sh"])
        .arg(program);
    unshare
}

/// Whether `program` is on the `PATH`.
pub(crate) fn is_installed(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|dir| dir.join(program).is_file())
}

pub(crate) trait Run {
    /// Shows the command and runs it. A failing status is an error.
    fn run(&mut self) -> Result<()>;
    /// Returns what the command prints. A failing status is an error.
    fn read(&mut self) -> Result<String>;
    /// Runs the command in silence, as a test.
    fn succeeds(&mut self) -> bool;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        eprintln!("$ {}", describe(self));
        let status = self.status();
        check(self, status)
    }

    fn read(&mut self) -> Result<String> {
        let mut stdout = Vec::new();
        let status = self.stderr(Stdio::inherit()).output().map(|output| {
            stdout = output.stdout;
            output.status
        });
        check(self, status)?;
        Ok(String::from_utf8(stdout)?)
    }

    fn succeeds(&mut self) -> bool {
        self.output().is_ok_and(|output| output.status.success())
    }
}

fn check(command: &Command, status: std::io::Result<ExitStatus>) -> Result<()> {
    let status = status.with_context(|| format!("cannot start `{}`", describe(command)))?;
    ensure!(
        status.success(),
        "`{}` failed ({status})",
        describe(command)
    );
    Ok(())
}

fn describe(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name();
    let words = program.into_iter().chain(command.get_args());
    words
        .map(OsStr::to_string_lossy)
        .collect::<Vec<_>>()
        .join(" ")
}
