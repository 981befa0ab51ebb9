//! The resident host while files change, callers give up and plugins fill its log.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::hook::{HOOK, Hosted, bash, denial, event};
use crate::project::{GUARD, eventually};

fn notice(answer: &Value) -> &str {
    answer["systemMessage"].as_str().unwrap_or_default()
}

fn file_call(tool: &str, path: &str) -> Value {
    let mut message = bash("");
    message["tool_name"] = tool.into();
    message["tool_input"] = json!({ "file_path": path });
    message
}

fn log_path(project: &Hosted) -> PathBuf {
    let mut hosts = project
        .home
        .join(".local/state/hookhost/hosts")
        .read_dir()
        .unwrap();
    hosts.next().unwrap().unwrap().path().join("host.log")
}

#[test]
fn a_broken_guard_keeps_judging_and_a_new_host_denies_in_its_place() {
    let project = Hosted::trusted("guard", GUARD);
    assert_eq!(project.answer("ls"), json!({}));
    project.plugin("guard", "export default () => {");
    let answer = project.answer("ls");
    assert_eq!(denial(&answer), None);
    assert!(notice(&answer).contains("guard failed to load"), "{answer}");
    assert_eq!(project.answer("ls"), json!({}));
    assert_eq!(
        denial(&project.answer("rm -rf x")),
        Some("too dangerous (guard)")
    );

    project.run(&["stop"]).exits(0).prints("Stopped 1");
    assert!(
        denial(&project.answer("ls"))
            .unwrap()
            .contains("until the plugin is fixed")
    );
    project.plugin("guard", GUARD);
    assert_eq!(project.answer("ls"), json!({}));
}

#[test]
fn a_deleted_guard_goes_at_the_next_session_and_the_user_is_told() {
    let project = Hosted::trusted("guard", GUARD);
    project.answer("ls");
    fs::remove_file(project.dir.join(".opencode/plugins/guard.ts")).unwrap();
    let answer = project.answer("rm -rf x");
    assert!(denial(&answer).is_some() && notice(&answer).contains("guard is gone"));
    project.run(&["stop"]).exits(0);
    assert!(denial(&project.answer("rm -rf x")).is_some());

    project
        .hook(&event("SessionStart"))
        .exits(0)
        .prints("guard was removed");
    assert_eq!(project.answer("rm -rf x"), json!({}));

    // A session that has been running all along is told too, however many have started since.
    assert_eq!(project.hook(&event("SessionStart")).json(), json!({}));
    let mut call = bash("rm -rf x");
    call["session_id"] = "older".into();
    project.hook(&call).exits(0).prints("guard was removed");
}

#[test]
fn a_broken_config_blocks_only_while_no_good_version_is_known() {
    let project = Hosted::trusted("guard", GUARD);
    project.write("opencode.json", "{ oops");
    assert!(
        denial(&project.answer("ls"))
            .unwrap()
            .contains("opencode.json:1")
    );
    let read = project.hook(&file_call("Read", "opencode.json")).exits(0);
    assert_eq!(read.json(), json!({}));
    project
        .hook(&file_call("Write", "opencode.json"))
        .exits(0)
        .prints(r#""ask""#);
    project
        .hook(&file_call("Write", "other.json"))
        .exits(0)
        .prints(r#""deny""#);

    project.write("opencode.json", "{}");
    assert_eq!(project.answer("ls"), json!({}));
    project.write("opencode.json", "{ oops");
    let answer = project.answer("ls");
    assert!(denial(&answer).is_none() && notice(&answer).contains("opencode.json:1"));
    assert!(denial(&project.answer("rm -rf x")).is_some());
}

#[test]
fn a_hook_whose_caller_has_gone_reaches_no_further_plugin() {
    let project = Hosted::trusted(
        "first",
        r#"import { existsSync } from "node:fs"
        export default () => ({ shell: { async beforeExecute(command) {
          console.log(`first heard ${command}`)
          while (command === "slow" && !existsSync(`${process.env.HOME}/go`)) await Bun.sleep(5)
          console.log(`first passed ${command}`)
        } } })"#,
    );
    project.plugin(
        "second",
        "export default () => ({ shell: { beforeExecute: (it) => console.log(`second heard ${it}`) } })",
    );
    let hook = [&HOOK[..], &["--hook-timeout=80s"]].concat();
    project.pipe(&hook, bash("warm").to_string()).exits(0);
    let logs = |text: &str| {
        eventually(text, || project.read(log_path(&project)).contains(text));
    };
    let mut caller = project.spawn(&hook);
    caller.send(&bash("slow"));
    caller.stdin.take();
    logs("first heard slow");
    drop(caller);
    logs("its caller gave up");
    project.write(project.home.join("go"), "");
    logs("first passed slow");
    project.pipe(&hook, bash("next").to_string()).exits(0);
    let log = project.log();
    assert!(
        log.contains("second heard next") && !log.contains("second heard slow"),
        "{log}"
    );
}

#[test]
fn the_log_keeps_its_bound_with_two_hosts_that_write_from_timers() {
    let project = Hosted::trusted(
        "noisy",
        r#"export default () => ({ shell: { beforeExecute(name) {
          let left = 24
          const timer = setInterval(() => {
            console.log("x".repeat(left === 1 ? 1 << 20 : 100_000))
            if (--left > 0) return
            clearInterval(timer)
            Bun.write(`${process.env.HOME}/${name}`, "")
          }, 1)
        } } })"#,
    );
    let other = [&HOOK[..], &["--offline"]].concat();
    let log = (project.answer("start"), log_path(&project)).1;
    for round in 0..4 {
        for (host, hook) in [&HOOK[..], &other].into_iter().enumerate() {
            project
                .pipe(hook, bash(&format!("{round}-{host}")).to_string())
                .exits(0);
        }
        let is_done = |host| project.home.join(format!("{round}-{host}")).exists();
        eventually("both timers to end", || is_done(0) && is_done(1));
        for file in [log.clone(), log.with_extension("old.log")] {
            assert!(file.metadata().map_or(0, |it| it.len()) <= 8 << 20);
        }
    }
    assert!(log.with_extension("old.log").exists());
    assert_eq!(project.log().matches("stops: it was told to").count(), 2);
}

#[test]
fn a_result_that_was_not_checked_is_told_of_or_withheld() {
    let project = Hosted::trusted(
        "redactor",
        r#"export default () => ({ tools: { onResult(_, text) {
          if (text.includes("crash")) require("node:child_process").execSync(`kill -9 ${process.pid}`)
          throw new Error("no")
        } } })"#,
    );
    for withholds in [false, true] {
        let settings = json!({ "withholdUncheckedResults": withholds });
        project.write(".opencode/hookhost.json", settings.to_string());
        for (text, cause) in [
            ("secret", "tools.onResult failed"),
            ("crash", "hookhost failed"),
        ] {
            let mut result = bash("env");
            result["hook_event_name"] = "PostToolUse".into();
            result["tool_response"] = json!({ "stdout": text, "stderr": "" });
            let answer = project.hook(&result).exits(0).json();
            let shown = answer["hookSpecificOutput"]["updatedToolOutput"]["stdout"].as_str();
            assert!(notice(&answer).contains(cause), "{answer}");
            assert_eq!(shown.is_some_and(|it| it.contains("withheld")), withholds);
        }
    }
}
