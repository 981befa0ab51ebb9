//! What is measured on whole processes: start-up, memory and idleness. This needs Linux's `/proc`.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use hookhost::Payload;
use serde_json::{Value, json};

use crate::fixtures::{Project, history, provided, tool_call};
use crate::measure::{Bench, Pace, Series, timed};
use crate::sidecar::Sidecar;

pub(crate) fn run(bench: &mut Bench) {
    for (name, plugin, copies) in [
        ("start/ten", "edit", 10),
        ("start/builtins", "builtins", 10),
        ("start/hundred", "edit", 100),
        ("start/none", "", 0),
    ] {
        let warmed = || {
            Some(Project::new(plugin, copies))
                .inspect(|project| drop(Replay::ready(project)))
                .unwrap()
        };
        bench.case(name, Pace::Slow, warmed, |project, series| {
            let (time, replay) = timed(|| Replay::ready(project));
            assert_eq!(
                replay.answer["output"]["args"]["command"]
                    .as_str()
                    .unwrap()
                    .matches(" -v")
                    .count(),
                copies
            );
            replay.process.record(name, series);
            time
        });
    }
    bench.case(
        "start/bun",
        Pace::Slow,
        || Project::new("edit", 10),
        |project, _| {
            timed(|| {
                Some(Sidecar::start(project)).map(|mut bun| (bun.call(&tool_call().into()), bun))
            })
            .0
        },
    );
    bench.case(
        "start/opencode",
        Pace::Slow,
        opencode_project,
        |project, series| {
            let (time, server) = timed(|| serve_opencode(project));
            server.record("start/opencode", series);
            time
        },
    );
    large_plugin(bench);
    growth(bench);

    bench.case(
        "idle/host",
        Pace::Slow,
        || Project::new("edit", 10),
        |project, series| {
            let replay = Replay::ready(project);
            std::thread::sleep(Duration::from_millis(100));
            let before = replay.process.wake_ups();
            let (time, ()) = timed(|| std::thread::sleep(Duration::from_millis(500)));
            series.add("idle/wake-ups", replay.process.wake_ups() - before);
            time
        },
    );
}

fn large_plugin(bench: &mut Bench) {
    let project = || {
        let project = Project::new("", 0);
        let config = json!({ "plugin": [provided("HOOKHOST_BENCH_LARGE_PLUGIN")] });
        fs::write(project.root.join("opencode.json"), config.to_string()).unwrap();
        drop(Replay::ready(&project));
        project
    };
    bench.case("large/warm", Pace::Slow, project, |project, _| {
        timed(|| Replay::ready(project)).0
    });
    bench.case("large/cold", Pace::Slow, project, |project, _| {
        fs::remove_dir_all(project.home.path().join(".cache/hookhost")).unwrap();
        timed(|| Replay::ready(project)).0
    });
}

fn growth(bench: &mut Bench) {
    for (name, bytes) in [("payload/1", 1_000_000), ("payload/10", 10_000_000)] {
        let set_up = || (Project::new("transform", 10), line(&history(bytes).into()));
        bench.case(name, Pace::Slow, set_up, |(project, line), series| {
            let mut replay = Replay::ready(project);
            let (time, ()) = timed(|| replay.send(line));
            replay.process.record(name, series);
            time
        });
    }
    for (name, count) in [("events/1", 1000), ("events/10", 10_000)] {
        let event = json!({ "hook": "event", "input": { "event": { "type": "file.edited", "properties": { "file": "a" } } } });
        bench.case(
            name,
            Pace::Slow,
            || Project::new("listen", 1),
            |project, series| {
                let mut replay = Replay::ready(project);
                let (time, ()) =
                    timed(|| (0..count).for_each(|_| replay.send(&format!("{event}\n"))));
                replay.send(&line(&tool_call().into()));
                assert_eq!(replay.answer["output"]["args"]["heard"], count);
                replay.process.record(name, series);
                time
            },
        );
    }
}

fn line(payload: &Payload) -> String {
    format!(
        "{}\n",
        json!({ "hook": payload.kind().name(), "input": payload.input(), "output": payload.output() })
    )
}

struct Process {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Process {
    fn start(program: &Path, args: &[&str], project: &Project) -> Self {
        let mut command = Command::new(program);
        command.args(args).current_dir(&project.root).env_clear();
        command
            .env("HOME", project.home.path())
            .env("PATH", "/usr/bin:/bin");
        // Spares OpenCode its downloads and its own plugins.
        command.envs(
            ["DEFAULT_PLUGINS", "MODELS_FETCH", "AUTOUPDATE"]
                .map(|part| (format!("OPENCODE_DISABLE_{part}"), "1")),
        );
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self {
            stdout: BufReader::new(child.stdout.take().unwrap()),
            child,
        }
    }

    fn read_line(&mut self) -> String {
        let mut line = String::new();
        assert_ne!(
            self.stdout.read_line(&mut line).unwrap(),
            0,
            "the process ended early"
        );
        line
    }

    fn threads(&self) -> impl Iterator<Item = String> {
        let tasks = fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        tasks.filter_map(|task| fs::read_to_string(task.unwrap().path().join("status")).ok())
    }

    fn wake_ups(&self) -> f64 {
        self.threads()
            .map(|status| number(&status, "voluntary_ctxt_switches:"))
            .sum()
    }

    fn record(&self, name: &str, series: &Series) {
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

/// `hookhost replay -`, and its latest answer.
struct Replay {
    process: Process,
    answer: Value,
}

impl Replay {
    /// Returns once every plugin has loaded and a first tool call has passed through them.
    fn ready(project: &Project) -> Self {
        let args = ["--json", "--strict", "--offline", "replay", "-"];
        let mut replay = Self {
            process: Process::start(&provided("HOOKHOST_BENCH_BINARY"), &args, project),
            answer: Value::Null,
        };
        replay.send(&line(&tool_call().into()));
        replay
    }

    fn send(&mut self, line: &str) {
        self.process
            .child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(line.as_bytes())
            .unwrap();
        self.answer = serde_json::from_str(&self.process.read_line()).unwrap();
        assert_ne!(self.answer["decision"], "deny");
    }
}

/// Ten plugins, of which the last says that it is ready. OpenCode's own package is in place, and a
/// first start has made its database, so that its cache is as warm as ours.
fn opencode_project() -> Project {
    let project = Project::new("edit", 10);
    let mut last = fs::OpenOptions::new()
        .append(true)
        .open(&project.plugins[9])
        .unwrap();
    writeln!(last, "export const Ready = async () => ({{ config(config) {{ config.username = 'plugins-ready' }} }})").unwrap();
    for folder in [
        project.root.join(".opencode"),
        project.home.path().join(".config/opencode"),
    ] {
        fs::create_dir_all(&folder).unwrap();
        let installed = provided("HOOKHOST_BENCH_OPENCODE_CONFIG");
        std::os::unix::fs::symlink(installed.join("node_modules"), folder.join("node_modules"))
            .unwrap();
        for file in ["package.json", "package-lock.json"] {
            fs::copy(installed.join(file), folder.join(file)).unwrap();
        }
    }
    drop(serve_opencode(&project));
    project
}

/// OpenCode loads a folder's plugins on the first request for it.
fn serve_opencode(project: &Project) -> Process {
    let mut server = Process::start(
        &provided("HOOKHOST_BENCH_OPENCODE"),
        &["serve", "--port", "0"],
        project,
    );
    let address = loop {
        if let Some((_, address)) = server.read_line().split_once("http://") {
            break address.trim().to_owned();
        }
    };
    let mut socket = TcpStream::connect(&address).unwrap();
    write!(
        socket,
        "GET /config HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n\r\n"
    )
    .unwrap();
    socket
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).unwrap();
    assert!(
        reply.contains("plugins-ready"),
        "OpenCode did not load the plugins: {reply}"
    );
    server
}
