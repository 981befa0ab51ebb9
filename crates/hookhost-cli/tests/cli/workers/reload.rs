//! Edits, changes of the setting, and hosts that cannot isolate.

use hookhost::discovery::Environment;
use hookhost::{Grants, Host, Status};

use super::{
    LIBC, PROGRAM, assert_denied, assert_passes, bash, builder, is_running, isolated, report,
    text_of,
};
use crate::project::{GUARD, Project, eventually};

const PID: &str = "export default () => ({ tool: { pid: { execute: () => String(process.pid) } }, permission: { bash() {} } })";

#[tokio::test]
async fn an_edit_gets_a_new_worker_and_the_old_one_is_disposed_of() {
    let project = Project::new();
    let source = r#"import fs from "node:fs"; import { word } from "../word"
    export default () => ({
        tool: { pid: { execute: () => String(process.pid) }, late: { execute: async () => (await import("../" + "late.ts")).late } },
        permission: { bash: () => ({ decision: "deny", reason: word }) },
        dispose: () => fs.writeFileSync(`out/${word}`, ""),
    })"#;
    (project
        .plugin("p", source)
        .write(".opencode/word.ts", "export const word = 'one'"))
    .write(".opencode/late.ts", "export const late = 'early'");
    let host = isolated(&project, Grants::default().write("out")).await;
    let first = text_of(&host, "pid").await;
    project.plugin("p", source);
    assert_eq!(host.reload().await.unwrap(), Default::default());

    project.write(".opencode/word.ts", "export const word = 'two'");
    assert_eq!(host.refresh().await.unwrap().unwrap().changed, ["p"]);
    assert_denied(&bash(&host, "ls").await, "p", "two");
    assert!(project.has("out/one") && !project.has("out/two"));
    eventually("the old worker to end", || !is_running(&first));

    assert_eq!(text_of(&host, "late").await, "early");
    host.refresh().await.unwrap();
    project.write(".opencode/late.ts", "export const late = 'later'");
    host.refresh().await.unwrap();
    assert_eq!(text_of(&host, "late").await, "later");
}

#[tokio::test]
async fn a_last_good_version_comes_back_from_a_crash_whatever_is_on_disk() {
    let project = Project::new();
    let source = format!(
        r#"import {{ banned }} from "../rules"; {LIBC}
        export default () => ({{ permission: {{ bash(command) {{
            if (command === "crash") libc.memset(Deno.UnsafePointer.create(8n), 1, 1)
            if (command === banned) return "deny"
        }} }} }})"#
    );
    project
        .plugin("p", &source)
        .write(".opencode/rules.ts", "export const banned = 'rm'");
    let builder = builder(&project).remember_guards(true);
    let host = builder
        .isolate("p", Grants::default())
        .build()
        .await
        .unwrap();
    let assert_comes_back = async || {
        host.refresh().await.unwrap();
        assert_denied(&bash(&host, "crash").await, "p", "SIGSEGV");
        assert_passes(&bash(&host, "ls").await);
        assert_denied(&bash(&host, "rm").await, "p", "denied by p");
        assert_eq!(report(&host, "p").status, Status::Outdated);
    };
    project.write(".opencode/rules.ts", "<<<<<<< HEAD");
    assert_comes_back().await;
    std::fs::remove_file(project.dir.join(".opencode/rules.ts")).unwrap();
    std::fs::remove_file(project.dir.join(".opencode/plugins/p.ts")).unwrap();
    assert_comes_back().await;

    project.plugin("p", GUARD);
    host.refresh().await.unwrap();
    assert_denied(&bash(&host, "rm -rf /").await, "p", "too dangerous");
}

#[tokio::test]
async fn a_new_version_takes_over_the_port_of_the_old() {
    let project = Project::new();
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let source = |word: &str| {
        format!(
            r#"Bun.serve({{ hostname: "127.0.0.1", port: {port}, fetch: () => new Response("{word}") }})
            export default () => ({{ tool: {{ get: {{ execute: async () => (await fetch("http://127.0.0.1:{port}")).text() }} }} }})"#
        )
    };
    let host = isolated(
        project.plugin("p", &source("one")),
        Grants::default().net(true),
    )
    .await;
    project.plugin("p", &source("two"));
    assert_eq!(host.reload().await.unwrap().changed, ["p"]);
    assert_eq!(text_of(&host, "get").await, "two");
}

#[tokio::test]
async fn a_change_of_the_setting_moves_a_running_plugin() {
    let project = Project::new();
    let host = builder(project.plugin("p", PID)).build().await.unwrap();
    let own = std::process::id().to_string();
    for (settings, is_here) in [
        ("{}", true),
        (r#"{ "isolate": { "p": {} } }"#, false),
        ("{ }", true),
    ] {
        project.write(".opencode/hookhost.json", settings);
        host.refresh().await.unwrap();
        assert_eq!(text_of(&host, "pid").await == own, is_here, "{settings}");
    }
}

#[tokio::test]
async fn no_last_good_version_outlasts_tighter_grants() {
    for remembers in [true, false] {
        let project = Project::new();
        let builder = builder(project.plugin("p", PID)).remember_guards(remembers);
        let host = builder.build().await.unwrap();
        project.plugin("p", "<<<<<<< HEAD");
        project.write(".opencode/hookhost.json", r#"{ "isolate": { "p": {} } }"#);
        host.refresh().await.unwrap();
        assert!(host.tools().is_empty());
        assert_denied(&bash(&host, "ls").await, "p", "failed to load");
    }
}

#[tokio::test]
async fn without_a_fitting_worker_program_it_never_runs() {
    let project = Project::new();
    let older = project.home.join("older");
    let script = format!("#!/bin/sh\nexec '{PROGRAM}' \"$1\" 0.0.1\n");
    project.write("script", script);
    // Written by another process, so that no child of this one holds it open as it is run.
    let install = project
        .program("install")
        .arg("script")
        .arg(&older)
        .status();
    assert!(install.unwrap().success());
    project
        .plugin(
            "p",
            r#"import fs from "node:fs"; fs.writeFileSync("ran", "")"#,
        )
        .write(
            ".opencode/hookhost.json",
            r#"{ "isolate": { "p": { "write": ["."] } } }"#,
        );
    let programs = [
        (None, "no worker program"),
        (
            Some(project.home.join("missing")),
            "cannot start its worker",
        ),
        (Some("/bin/true".into()), "exited with status 0"),
        (Some("/bin/echo".into()), "cannot be used"),
        (Some(older), "this host of 0.0.1"),
    ];
    for (program, cause) in programs {
        let builder =
            Host::builder(&project.dir).environment(Environment::with_home(&project.home));
        let builder = program
            .into_iter()
            .fold(builder, |it, program| it.worker_program(program));
        let error = report(&builder.build().await.unwrap(), "p").error.unwrap();
        assert!(error.contains(cause) && !project.has("ran"), "{error}");
    }
}

#[tokio::test]
async fn workers_load_side_by_side_and_keep_their_order() {
    let project = Project::new();
    // None finishes loading until all have begun.
    for id in ["a", "b", "c"] {
        let source = format!(
            r#"import fs from "node:fs"; fs.writeFileSync("out/{id}", "")
            while (fs.readdirSync("out").length < 3) await new Promise((wake) => setTimeout(wake, 5))
            export default () => ({{ "tool.execute.before"(_, {{ args }}) {{ args.command += "{id}" }} }})"#
        );
        project.plugin(id, &source);
    }
    let host = isolated(&project, Grants::default().write("out").change(true)).await;
    let mut call = hookhost::hooks::ToolCall::bash("");
    assert_passes(&host.dispatch(&mut call).await);
    assert_eq!(call.text_arg("command"), Some("abc"));
}

#[tokio::test]
async fn a_guard_that_was_renamed_is_not_missed() {
    let project = Project::new();
    let builder = builder(project.plugin("gate", GUARD)).remember_guards(true);
    let builder = builder.isolate("*", Grants::default());
    builder.clone().build().await.unwrap().shutdown().await;
    let file = |name: &str| project.dir.join(".opencode/plugins").join(name);
    std::fs::rename(file("gate.ts"), file("door.ts")).unwrap();
    assert_passes(&bash(&builder.build().await.unwrap(), "ls").await);
}
