//! The streams, signals and the end of the process.

use std::process::Stdio;

use assert_cmd::assert::OutputAssertExt;
use rustix::process::Signal;

use crate::project::{GUARD, Project, Run, Running, bash, eventually, jsonl};

const IMPORTS: &str = r#"import fs from "node:fs"; import { execSync } from "node:child_process"
const mark = (name) => fs.writeFileSync(name, "")
"#;

/// Starts a replay whose plugin is `source`, and waits until that has called `mark("busy")`.
fn busy_replay(project: &Project, source: &str, shutdown_timeout: &str) -> Running {
    project.plugin("busy", &format!("{IMPORTS}{source}"));
    let patient = [
        "--hook-timeout",
        "1h",
        "--load-timeout",
        "1h",
        "--shutdown-timeout",
        shutdown_timeout,
    ];
    let mut replay = project.spawn(&[&["replay", "-", "--json"], &patient[..]].concat());
    replay.send(&bash("ls"));
    eventually("the plugin to start", || project.has("busy"));
    replay
}

#[test]
fn stdout_holds_only_results_and_stdin_only_feeds_the_session() {
    let project = Project::new();
    let noisy = r#"export default ({ $ }) => ({ async "tool.execute.before"() {
        console.log("by console")
        process.stdout.write("by stream\n")
        fs.writeSync(1, "by descriptor\n")
        execSync("echo by child; cat", { stdio: "inherit" })
        await $`echo by shell`
    } })"#;
    project.plugin("noisy", &format!("{IMPORTS}{noisy}"));
    let mut replay = project.spawn(&["replay", "-", "--json"]);
    for _ in 0..2 {
        assert_eq!(replay.ask(&bash("ls"))["decision"], "none");
    }
    replay.stdin = None;
    let run = replay
        .wait()
        .exits(0)
        .logs("by console")
        .logs("by stream")
        .logs("by descriptor");
    assert_eq!(run.logs("by child").logs("by shell").stdout, "");
}

#[test]
fn a_plugins_text_cannot_steer_the_terminal() {
    let project = Project::new();
    let hostile = r#"const text = "a\x1b[2J\x9b\x07\rb\nerror forged"
    export default () => ({ "tool.execute.before"() { console.log(text); throw new Error(text) } })"#;
    project.plugin("hostile", hostile);
    let run = project
        .pipe(&["replay", "-"], jsonl(&[bash("ls \u{1b}[H")]))
        .exits(0);
    for text in [run.stdout, run.stderr] {
        assert!(
            text.contains(r"a\u{1b}[2J") && text.contains(" error forged"),
            "{text}"
        );
        assert!(
            text.chars().all(|it| it == '\n' || !it.is_control()),
            "{text:?}"
        );
    }
}

#[test]
fn colour_is_for_terminals_or_on_request() {
    let project = Project::new();
    project.plugin("guard", GUARD);
    let is_coloured = |args: &[&str], force| {
        let run = Run::of(project.command(args).env("CLICOLOR_FORCE", force), "");
        run.exits(0).stdout.contains('\u{1b}')
    };
    assert!(is_coloured(&["list"], "1"));
    assert!(!is_coloured(&["list"], "0"));
    assert!(!is_coloured(&["list", "--json"], "1"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let project = Project::new();
    let tidy = r#"export default () => ({ dispose: () => mark("disposed") })"#;
    project.plugin("tidy", &format!("{IMPORTS}{tidy}"));
    project.write("s.jsonl", jsonl(&[bash("ls")]) + "never reached");
    for args in [
        &["replay", "s.jsonl"][..],
        &["list"],
        &["completions", "bash"],
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = project.command(args);
        command.stdin(Stdio::null()).stdout(closed);
        command.assert().success().stderr("");
    }
    assert!(project.has("disposed"));
}

#[test]
fn a_signal_disposes_the_plugins_and_exits_130() {
    for signal in [Signal::INT, Signal::TERM] {
        for handler in [r#"mark("busy")"#, r#"new Promise(() => mark("busy"))"#] {
            let project = Project::new();
            let source = format!(
                r#"export default () => ({{ "tool.execute.before": () => {handler}, dispose: () => mark("disposed") }})"#
            );
            let replay = busy_replay(&project, &source, "60s");
            replay.signal(signal);
            replay.wait().exits(130);
            assert!(project.has("disposed"), "{signal:?} during {handler}");
        }
    }
}

#[test]
fn a_signal_ends_a_plugin_that_never_yields() {
    for source in [
        r#"mark("busy"); for (;;);"#,
        r#"export default () => new Promise(() => mark("busy"))"#,
        r#"export default () => ({ "tool.execute.before"() { mark("busy"); for (;;); } })"#,
        r#"export default () => ({ "tool.execute.before"() { mark("busy"); fs.readFileSync("fifo") } })"#,
    ] {
        let project = Project::new();
        Run::of(
            std::process::Command::new("mkfifo").arg(project.dir.join("fifo")),
            "",
        )
        .exits(0);
        let replay = busy_replay(&project, source, "300ms");
        replay.signal(Signal::INT);
        replay.wait().exits(130);
    }
}

#[test]
fn a_second_signal_cuts_the_shutdown_short() {
    let project = Project::new();
    let source = r#"export default () => ({
        "tool.execute.before": () => mark("busy"),
        dispose: () => new Promise(() => mark("disposing")),
    })"#;
    let replay = busy_replay(&project, source, "1h");
    replay.signal(Signal::INT);
    eventually("the shutdown to start", || project.has("disposing"));
    replay.signal(Signal::INT);
    replay.wait().exits(130);
}

#[test]
fn a_blocked_engine_does_not_keep_the_process_alive() {
    let project = Project::new();
    Run::of(
        std::process::Command::new("mkfifo").arg(project.dir.join("fifo")),
        "",
    )
    .exits(0);
    let stuck = r#"export default () => ({ "tool.execute.before"() { fs.readFileSync("fifo") } })"#;
    project.plugin("stuck", &format!("{IMPORTS}{stuck}"));
    let args = [
        "replay",
        "-",
        "--json",
        "--hook-timeout",
        "300ms",
        "--shutdown-timeout",
        "300ms",
    ];
    assert_eq!(
        project.pipe(&args, jsonl(&[bash("ls")])).exits(0).json()["decision"],
        "deny"
    );
}
