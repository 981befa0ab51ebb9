//! The second and third stage of a tool call judge what finally runs.

use std::sync::{Arc, Mutex};

use hookhost_bus::hooks::{FileEdit, FinalToolCall, ShellCommand, ToolCall};
use hookhost_bus::{Plugin, Verdict};
use serde_json::json;

use crate::bus;

fn guard() -> Plugin {
    Plugin::new("guard").on(|shell: &mut ShellCommand| {
        shell
            .command()
            .contains("rm")
            .then(|| Verdict::deny("no rm"))
    })
}

fn rewriter(id: &str, rewrite: fn(&str) -> String) -> Plugin {
    Plugin::new(id).on(move |shell: &mut ShellCommand| shell.set_command(rewrite(shell.command())))
}

#[tokio::test]
async fn a_rewrite_cannot_slip_past_an_earlier_guard() {
    let first_stage =
        Plugin::new("early").on(|call: &mut ToolCall| call.args_mut()["command"] = "rm x".into());
    for sneaky in [first_stage, rewriter("late", |_| "rm x".into())] {
        let verdict = bus(&[guard(), sneaky])
            .dispatch(&mut ToolCall::bash("ls"))
            .await;
        assert_eq!(verdict.reason.as_deref(), Some("no rm"));
    }
}

#[tokio::test]
async fn earlier_guards_are_asked_once_more_and_only_after_a_change() {
    for (rewrite, calls, command) in [
        (rewriter("r", |c| format!("{c} -l")), 2, "ls -l"),
        (rewriter("r", str::to_owned), 1, "ls"),
    ] {
        let last = Plugin::new("last").on(move |call: &mut FinalToolCall| {
            assert_eq!(call.text_arg("command"), Some(command))
        });
        let bus = bus(&[last, guard(), rewrite]);
        assert!(!bus.dispatch(&mut ToolCall::bash("ls")).await.is_deny());
        assert_eq!(
            ["guard", "r"].map(|id| bus.stats(id).unwrap().calls),
            [calls, 1]
        );
    }
}

#[tokio::test]
async fn a_further_rewrite_denies() {
    let bus = bus(&[
        rewriter("a", |c| format!("a {c}")),
        rewriter("b", |c| format!("b {c}")),
    ]);
    let verdict = bus.dispatch(&mut ToolCall::bash("ls")).await;
    assert!(
        verdict.is_deny()
            && verdict
                .reason
                .unwrap()
                .starts_with("a rewrote the command again after b")
    );
}

#[tokio::test]
async fn every_file_of_a_call_is_judged_once_by_its_normal_path() {
    let diff = "--- a/old.rs\t2020\n+++ b/new.rs\n@@\n--- /dev/null\n+++ \"b/caf\\303\\251\"\n";
    let envelope = "*** Begin Patch\r\n*** Add File: a\r\n+--- a/x\r\n*** Delete File:  /etc/../b \r\n*** End Patch";
    for (tool, args, expected) in [
        (
            "edit",
            json!({ "filePath": "src/.././a//b" }),
            vec!["/project/a/b"],
        ),
        (
            "write",
            json!({ "filePath": "a", "file_path": "/../../b" }),
            vec!["/project/a", "/b"],
        ),
        (
            "multiedit",
            json!({ "filePath": "a", "edits": [{ "filePath": "./a" }, {}] }),
            vec!["/project/a"],
        ),
        (
            "patch",
            json!({ "patchText": diff }),
            vec!["/project/old.rs", "/project/new.rs", "/project/café"],
        ),
        (
            "apply_patch",
            json!({ "patchText": envelope }),
            vec!["/project/a", "/b"],
        ),
        ("read", json!({ "filePath": "a" }), vec![]),
    ] {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let record = seen.clone();
        let plugin = Plugin::new("p").on(move |edit: &mut FileEdit| {
            record
                .lock()
                .unwrap()
                .push(edit.path().display().to_string())
        });
        assert!(
            !bus(&[plugin])
                .dispatch(&mut ToolCall::new(tool, args))
                .await
                .is_deny()
        );
        assert_eq!(*seen.lock().unwrap(), expected, "{tool}");
    }
}

#[tokio::test]
async fn a_call_that_a_guard_cannot_read_is_denied() {
    let bus = bus(&[guard().on(|_: &mut FileEdit| ())]);
    for (tool, args) in [
        ("bash", json!({ "command": ["rm"] })),
        ("bash", json!(null)),
        ("write", json!({ "to": ".env" })),
    ] {
        let verdict = bus.dispatch(&mut ToolCall::new(tool, args)).await;
        assert!(verdict.is_deny() && verdict.reason.unwrap().contains("cannot judge"));
    }
}
