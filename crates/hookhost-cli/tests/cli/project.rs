//! A scratch project with a scratch home, and ways to run the binary in it.

use std::fs;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Only a hang takes this long, however loaded the machine is.
const PATIENCE: Duration = Duration::from_secs(90);

/// A nested guard that denies `rm -rf`.
pub(crate) const GUARD: &str = r#"export default () => ({
  shell: { beforeExecute: (command: string) =>
    command.includes("rm -rf") ? { decision: "deny", reason: "too dangerous" } : undefined },
})"#;

/// The session line of a `bash` call.
pub(crate) fn bash(command: &str) -> Value {
    json!({
        "hook": "tool.execute.before",
        "input": { "tool": "bash", "sessionID": "s", "callID": "c" },
        "output": { "args": { "command": command } },
    })
}

/// The session line of an event.
pub(crate) fn event(name: &str) -> Value {
    json!({ "hook": "event", "input": { "event": { "type": name, "properties": { "sessionID": "s" } } } })
}

pub(crate) fn jsonl(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// A path in the workspace.
pub(crate) fn workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

/// A path in `tools/node_modules`, where the real peers are.
pub(crate) fn peer(path: &str) -> PathBuf {
    let found = workspace("tools/node_modules").join(path);
    assert!(
        found.exists(),
        "{path} is missing: run `cargo xtask test`, which installs it"
    );
    found
}

/// Polls until `condition` holds.
#[track_caller]
pub(crate) fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) struct Project {
    /// The root of a git checkout. Its name has the characters that break careless quoting.
    pub(crate) dir: PathBuf,
    pub(crate) home: PathBuf,
    _scratch: TempDir,
}

impl Project {
    pub(crate) fn new() -> Self {
        let scratch = TempDir::new().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let (dir, home) = (root.join("my pröject #1 100%"), root.join("home"));
        fs::create_dir_all(dir.join(".git")).unwrap();
        fs::create_dir(&home).unwrap();
        // The same tests can show that isolated plugins behave alike.
        if std::env::var_os("HOOKHOST_TEST_WORKER").is_some() {
            let grants = json!({ "read": [peer("").canonicalize().unwrap()], "write": [root], "net": true, "change": true });
            let settings = json!({ "isolate": { "*": grants } }).to_string();
            fs::create_dir(home.join(".opencode")).unwrap();
            fs::write(home.join(".opencode/hookhost.json"), settings).unwrap();
        }
        Self {
            dir,
            home,
            _scratch: scratch,
        }
    }

    /// Writes a file of the project or, given an absolute path, any file.
    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub(crate) fn has(&self, path: impl AsRef<Path>) -> bool {
        self.dir.join(path).exists()
    }

    /// Writes `.opencode/plugins/<name>.ts`.
    pub(crate) fn plugin(&self, name: &str, source: &str) -> &Self {
        self.write(format!(".opencode/plugins/{name}.ts"), source)
    }

    /// Writes `~/.config/opencode/plugins/<name>.ts`.
    pub(crate) fn global_plugin(&self, name: &str, source: &str) -> &Self {
        self.write(
            self.home
                .join(format!(".config/opencode/plugins/{name}.ts")),
            source,
        )
    }

    /// The binary, in the project, with no variable but `HOME` and `PATH`.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_hookhost"));
        command.args(args);
        command
    }

    /// Any other program, likewise.
    pub(crate) fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.dir).env_clear();
        command
            .env("HOME", &self.home)
            .env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Run {
        self.pipe(args, "")
    }

    /// Runs with `stdin` as the input.
    pub(crate) fn pipe(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Run {
        Run::of(&mut self.command(args), stdin)
    }

    /// The answers of a `replay --json` that succeeds.
    #[track_caller]
    pub(crate) fn replay(&self, lines: &[Value]) -> Vec<Value> {
        self.pipe(&["replay", "--json", "-"], jsonl(lines))
            .exits(0)
            .json_lines()
    }

    pub(crate) fn spawn(&self, args: &[&str]) -> Running {
        Running::of(&mut self.command(args))
    }
}

/// A process that has ended.
#[derive(Debug)]
pub(crate) struct Run {
    /// `None` if a signal killed it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Run {
    pub(crate) fn of(command: &mut Command, stdin: impl AsRef<[u8]>) -> Self {
        let mut running = Running::of(command);
        let (mut pipe, input) = (running.stdin.take().unwrap(), stdin.as_ref().to_vec());
        // The process may rightly end before it has read everything.
        std::thread::spawn(move || pipe.write_all(&input));
        running.wait()
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "no {text:?} on stdout:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn logs(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} on stderr:\n{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        let parse =
            |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {self:#?}"));
        self.stdout.lines().map(parse).collect()
    }
}

/// A process to talk to. Dropping it kills it.
pub(crate) struct Running {
    child: Child,
    pub(crate) stdin: Option<ChildStdin>,
    stdout: Receiver<String>,
    stderr: fs::File,
}

impl Running {
    pub(crate) fn of(command: &mut Command) -> Self {
        // A file, because a child that outlives the process would hold a pipe open.
        let stderr = tempfile::tempfile().unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(stderr.try_clone().unwrap()).spawn().unwrap();
        let (sender, stdout) = mpsc::channel();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .try_for_each(|it| sender.send(it))
        });
        Self {
            stdin: child.stdin.take(),
            child,
            stdout,
            stderr,
        }
    }

    pub(crate) fn send(&mut self, line: &Value) {
        writeln!(self.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// The next line of stdout.
    #[track_caller]
    pub(crate) fn line(&mut self) -> String {
        self.stdout
            .recv_timeout(PATIENCE)
            .expect("no further line on stdout")
    }

    /// Sends a line and reads the answer.
    #[track_caller]
    pub(crate) fn ask(&mut self, line: &Value) -> Value {
        self.send(line);
        serde_json::from_str(&self.line()).unwrap()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for the end, leaving stdin as it is, and gives the output that was not read yet.
    pub(crate) fn wait(mut self) -> Run {
        eventually("the process to end", || {
            self.child.try_wait().unwrap().is_some()
        });
        let stdout = std::iter::from_fn(|| self.stdout.recv_timeout(PATIENCE).ok());
        let stdout = stdout.map(|line| line + "\n").collect();
        let mut stderr = Vec::new();
        self.stderr.rewind().unwrap();
        self.stderr.read_to_end(&mut stderr).unwrap();
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        Run {
            code: self.child.wait().unwrap().code(),
            stdout,
            stderr,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
