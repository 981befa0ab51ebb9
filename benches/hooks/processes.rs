//! What is measured on whole processes with plugins of our own: start-up, memory and idleness.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::fixtures::{Project, history, provided, tool_call};
use crate::measure::{Bench, Pace, timed};
use crate::process::{Process, command, line};
use crate::sidecar::Sidecar;

pub(crate) fn run(bench: &mut Bench) {
    for (name, plugin, copies) in [
        ("start/ten", "edit", 10),
        ("start/builtins", "builtins", 10),
        ("start/hundred", "edit", 100),
        ("start/none", "", 0),
    ] {
        let warmed = || {
            let project = Project::new(plugin, copies);
            ready(&project);
            project
        };
        bench.case(name, Pace::Slow, warmed, |project, series| {
            let (time, (replay, answer)) = timed(|| ready(project));
            assert_eq!(edits(&answer["output"]["args"]), copies);
            replay.record(name, series);
            time
        });
    }
    bench.case(
        "start/bun",
        Pace::Slow,
        || Project::new("edit", 10),
        |project, _| {
            let (time, (output, _running)) = timed(|| {
                let mut bun = Sidecar::start(project);
                (bun.call(&tool_call().into()), bun)
            });
            assert_eq!(edits(&output["args"]), 10);
            time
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
    growth(bench);

    bench.case(
        "idle/host",
        Pace::Slow,
        || Project::new("edit", 10),
        |project, series| {
            let (replay, _) = ready(project);
            std::thread::sleep(Duration::from_millis(100));
            let before = replay.wake_ups();
            let (time, ()) = timed(|| std::thread::sleep(Duration::from_millis(500)));
            series.add("idle/wake-ups", replay.wake_ups() - before);
            time
        },
    );
}

/// Returns once every plugin has loaded and a first tool call has passed through them.
fn ready(project: &Project) -> (Process, Value) {
    let mut replay = Process::replay(&[], project);
    let (_, answer) = replay.ask(&line(&tool_call().into()));
    assert_ne!(answer["decision"], "deny");
    (replay, answer)
}

/// How many plugins have edited a call's command.
fn edits(args: &Value) -> usize {
    args["command"].as_str().unwrap().matches(" -v").count()
}

fn growth(bench: &mut Bench) {
    for (name, bytes) in [("payload/1", 1_000_000), ("payload/10", 10_000_000)] {
        let set_up = || (Project::new("transform", 10), line(&history(bytes).into()));
        bench.case(name, Pace::Slow, set_up, |(project, line), series| {
            let (mut replay, _) = ready(project);
            let (time, answer) = replay.ask(line);
            let last = answer["output"]["messages"].as_array().unwrap().last();
            assert!(last.unwrap()["parts"][10].is_object());
            replay.record(name, series);
            time
        });
    }
    for (name, count) in [("events/1", 1000), ("events/10", 10_000)] {
        let event = json!({ "hook": "event", "input": { "event": { "type": "file.edited", "properties": { "file": "a" } } } });
        let event = format!("{event}\n");
        bench.case(
            name,
            Pace::Slow,
            || Project::new("listen", 1),
            |project, series| {
                let (mut replay, _) = ready(project);
                let time = (0..count).map(|_| replay.ask(&event).0).sum();
                let (_, answer) = replay.ask(&line(&tool_call().into()));
                assert_eq!(answer["output"]["args"]["heard"], count);
                replay.record(name, series);
                time
            },
        );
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
    let mut opencode = command(provided("HOOKHOST_BENCH_OPENCODE"), project);
    let mut server = Process::start(opencode.args(["serve", "--port", "0"]));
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
