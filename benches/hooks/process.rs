//! A process under measurement, and the lines that it exchanges. This needs Linux's `/proc`.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use hookhost::Payload;
use serde_json::{Value, json};

use crate::fixtures::{Project, provided};
use crate::measure::{Series, timed};

/// A program that starts in the project, with a scratch home and few variables.
pub(crate) fn command(program: impl AsRef<OsStr>, project: &Project) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&project.root).env_clear();
    command
        .env("HOME", project.home.path())
        .env("PATH", "/usr/bin:/bin");
    // Spares OpenCode its downloads and its own plugins.
    command.envs(
        ["DEFAULT_PLUGINS", "MODELS_FETCH", "AUTOUPDATE"]
            .map(|part| (format!("OPENCODE_DISABLE_{part}"), "1")),
    );
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    command
}

pub(crate) fn hookhost(args: &[&str], project: &Project) -> Command {
    let mut hookhost = command(provided("HOOKHOST_BENCH_BINARY"), project);
    hookhost.args(args);
    hookhost
}

/// A line of a session, as `hookhost replay` reads it.
pub(crate) fn line(payload: &Payload) -> String {
    format!(
        "{}\n",
        json!({ "hook": payload.kind().name(), "input": payload.input(), "output": payload.output() })
    )
}

pub(crate) struct Process {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        Self {
            stdout: BufReader::with_capacity(1 << 16, child.stdout.take().unwrap()),
            child,
        }
    }

    /// `hookhost replay -`, which ends at once if a plugin does not load.
    pub(crate) fn replay(flags: &[&str], project: &Project) -> Self {
        let args = ["--json", "--strict", "--offline", "replay", "-"];
        Self::start(hookhost(flags, project).args(args))
    }

    pub(crate) fn read_line(&mut self) -> String {
        let mut line = String::new();
        let length = self.stdout.read_line(&mut line).unwrap();
        assert_ne!(length, 0, "the process ended early");
        line
    }

    /// The answer to `line`, and the time until its last byte.
    pub(crate) fn ask(&mut self, line: &str) -> (Duration, Value) {
        let (time, answer) = timed(|| {
            let stdin = self.child.stdin.as_mut().unwrap();
            stdin.write_all(line.as_bytes()).unwrap();
            self.read_line()
        });
        (time, serde_json::from_str(&answer).unwrap())
    }

    fn threads(&self) -> impl Iterator<Item = String> {
        let tasks = fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        tasks.filter_map(|task| fs::read_to_string(task.unwrap().path().join("status")).ok())
    }

    pub(crate) fn wake_ups(&self) -> f64 {
        self.threads()
            .map(|status| number(&status, "voluntary_ctxt_switches:"))
            .sum()
    }

    pub(crate) fn record(&self, name: &str, series: &Series) {
        series.add(
            &format!("{name} memory"),
            number(&self.threads().next().unwrap(), "VmHWM:") * 1024.0,
        );
        let engines = self
            .threads()
            .filter(|status| status.contains("hookhost-engine"));
        series.add(&format!("{name} engines"), engines.count() as f64);
    }
}

fn number(status: &str, key: &str) -> f64 {
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(key))
        .unwrap();
    value.split_whitespace().next().unwrap().parse().unwrap()
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
