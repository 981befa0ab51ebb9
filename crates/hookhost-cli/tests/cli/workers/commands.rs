//! Isolation through the command.

use rustix::process::Signal;
use serde_json::json;

use super::{LIBC, PROGRAM, cases, is_running};
use crate::project::{GUARD, Project, Running, bash, eventually};

const SETTINGS: &str = ".opencode/hookhost.json";

/// Its calls deny with the id of its process.
const TELLS_PID: &str =
    "export default () => ({ 'tool.execute.before'() { throw new Error(`pid ${process.pid}`) } })";

#[test]
fn list_check_and_doctor_show_who_is_isolated_and_with_what() {
    let project = Project::new();
    project.plugin("guard", GUARD).plugin("plain", GUARD).write(
        SETTINGS,
        r#"{ "isolate": { "guard": { "net": true, "env": ["TOKEN"] }, "gaurd": {} } }"#,
    );
    project.run(&["setup", "opencode"]).exits(0);
    for command in ["list", "check", "doctor"] {
        let run = project
            .run(&[command])
            .prints("isolated")
            .prints("net, env TOKEN");
        assert!(
            [run.stdout, run.stderr]
                .concat()
                .contains("names `gaurd`, which is no plugin"),
            "{command}"
        );
        let plugins = &project.run(&[command, "--json"]).json()["plugins"];
        assert_eq!(
            plugins[0]["isolation"]["env"],
            json!(["TOKEN"]),
            "{command}"
        );
        assert!(plugins[1]["isolation"].is_null(), "{command}");
    }
    (project.run(&["doctor"])).prints("guard is isolated, but OpenCode loads it itself");
}

#[test]
fn a_refusal_names_its_grant_even_if_the_plugin_catches_it() {
    let project = Project::new();
    let source = r#"import fs from "node:fs"; import os from "node:os"
    export default async ({ $ }) => {
        try { fs.writeFileSync("report.txt", "") } catch {}
        await fs.promises.readdir(os.homedir() + "/notes").catch(() => {})
        await $`sh -c "cat ~/key"`.nothrow().quiet()
        await fetch(`http://127.0.0.1:${PORT}`).catch(() => {})
        return { event() {} }
    }"#;
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    project
        .plugin(
            "p",
            &source.replace("PORT", &server.local_addr().unwrap().port().to_string()),
        )
        .write(project.home.join("notes/a"), "")
        .write(project.home.join("key"), "")
        .write(SETTINGS, r#"{ "isolate": { "p": {} } }"#);
    let grants = [
        format!(r#""write": [{:?}]"#, project.dir.join("report.txt")),
        format!(r#""read": [{:?}]"#, project.home.join("notes")),
        format!(r#""read": [{:?}]"#, project.home.join("key")),
        r#""net": true"#.into(),
    ];
    let (check, replay) = (project.run(&["check"]), project.run(&["replay", "-"]));
    let shown = check
        .stdout
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    for grant in grants {
        assert!(shown.contains(&grant), "no {grant} in {shown}");
        assert!(
            replay.stderr.contains(&grant),
            "no {grant} in {}",
            replay.stderr
        );
    }
}

#[test]
fn a_session_answers_its_commands_and_hears_its_calls() {
    let project = Project::new();
    let source = r#"export default ({ $, client }) => ({ permission: { async bash() {
        await client.tui.showToast({ body: { message: "hi" } })
        return { decision: "deny", reason: await $`git branch --show-current`.text() }
    } } })"#;
    let mut line = bash("ls");
    line["expect"] = json!({ "decision": "deny", "reason": "main" });
    let replies = json!({ "$": { "git branch --show-current": { "stdout": "main" } } });
    project
        .plugin("p", source)
        .write(SETTINGS, r#"{ "isolate": { "*": {} } }"#)
        .write(
            ".opencode/tests/p.jsonl",
            format!("{}\n{line}\n", json!({ "replies": replies })),
        );
    project.run(&["test"]).exits(0);
}

#[test]
fn a_hung_worker_and_its_children_end_with_a_host_that_is_killed() {
    for grants in [json!({ "write": ["out"] }), json!({ "confine": false })] {
        let project = Project::new();
        let hang = r#"const child = spawn("sh", ["-c", "setsid sleep 600 & echo $! > out/new; mv out/new out/orphan"], { detached: true })
            await new Promise((ended) => child.on("exit", ended))
            fs.writeFileSync("out/worker", String(process.pid)); fs.writeFileSync("out/hung", "")
            libc.sleep(600)"#;
        let prelude = format!(
            "import fs from 'node:fs'; import {{ spawn }} from 'node:child_process'; {LIBC}"
        );
        project
            .plugin("p", &cases(&prelude, &[("hang", hang)]))
            .write("out/.keep", "")
            .write(SETTINGS, json!({ "isolate": { "p": grants } }).to_string());
        let mut host = project.spawn(&["replay", "--json", "--hook-timeout", "600s", "-"]);
        host.send(&bash("hang"));
        eventually("the worker to hang", || project.has("out/hung"));
        let family = ["out/worker", "out/orphan"].map(|it| project.read(it).trim().to_owned());
        assert!(family.iter().all(|it| is_running(it)));
        host.signal(Signal::KILL);
        eventually("them to end", || !family.iter().any(|it| is_running(it)));
    }
}

#[test]
fn a_host_whose_program_was_replaced_starts_workers_of_its_own_version() {
    let project = Project::new();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = folder.path().join("hookhost");
    std::fs::hard_link(PROGRAM, &program).unwrap();
    project
        .plugin("p", TELLS_PID)
        .write(SETTINGS, r#"{ "isolate": { "p": {} } }"#);
    let mut host = Running::of(project.program(&program).args(["replay", "--json", "-"]));
    let mut worker = || {
        let reason = host.ask(&bash("ls"))["reason"].as_str().unwrap().to_owned();
        reason.strip_prefix("pid ").expect(&reason).to_owned()
    };
    let first = worker();
    std::fs::remove_file(&program).unwrap();
    std::os::unix::fs::symlink("/bin/false", &program).unwrap();
    let id = rustix::process::Pid::from_raw(first.parse().unwrap()).unwrap();
    rustix::process::kill_process(id, Signal::KILL).unwrap();
    eventually("the worker to end", || !is_running(&first));
    assert_ne!(worker(), first);
}

#[test]
fn tests_do_not_free_a_plugin_that_the_user_isolates() {
    let project = Project::new();
    let source = r#"export default () => ({ async "tool.execute.before"() {
        throw new Error(await Bun.file(`${process.env.HOME}/key`).text().catch(() => "it was refused"))
    } })"#;
    let mut line = bash("ls");
    line["expect"] = json!({ "decision": "deny", "reason": "it was refused" });
    (project.plugin("stranger", source))
        .write(project.home.join("key"), "s3cret")
        .write(".opencode/tests/p.jsonl", format!("{line}\n"));
    project.run(&["test"]).exits(1).prints("s3cret");
    for settings in [
        r#"{ "isolate": { "stranger": {} } }"#,
        r#"{ "isolate": { "stranger": { "#,
    ] {
        project.write(
            project.home.join(".config/opencode/hookhost.json"),
            settings,
        );
        project.run(&["test"]).exits(0);
    }
}

#[test]
fn a_test_does_not_take_its_mistake_for_a_denial() {
    let project = Project::new();
    let source = r#"export default () => ({
        "tool.execute.before"(_, { args }) { if (args.command === "late") queueMicrotask(() => lateSlip()); else slip() },
    })"#;
    let (mut denied, mut late) = (bash("ls"), bash("late"));
    denied["expect"] = json!({ "decision": "deny" });
    late["expect"] = json!({ "decision": "none" });
    (project.plugin("p", source))
        .write(SETTINGS, r#"{ "isolate": { "p": {} } }"#)
        .write(".opencode/tests/p.jsonl", format!("{denied}\n{late}\n"));
    (project.run(&["test"]).exits(1))
        .prints("slip is not defined")
        .prints("lateSlip is not defined")
        .prints("2 │")
        .prints("0 passed, 2 failed");
}
