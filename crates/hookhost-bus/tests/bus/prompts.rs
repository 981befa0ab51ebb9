//! The permission prompt of a tool call reaches the guards of what it acts on.

use hookhost_bus::hooks::{PermissionAsk, ToolCall};
use hookhost_bus::{Bus, Decision, HookPoint, Plugin, Settings, Verdict};
use serde_json::json;

fn bus(guard: &str) -> Bus {
    let bus = Bus::new(Settings::new("/project"));
    let point = HookPoint::Permission(guard.into());
    bus.set_plugins([&Plugin::new("gate").at(point, |_| Verdict::ask("judged"))]);
    bus
}

#[tokio::test]
async fn a_prompt_that_names_nothing_does_not_slip_past_a_guard() {
    for (guard, asked) in [
        ("bash", "bash"),
        ("read", "read"),
        ("edit", "write"),
        ("webfetch", "webfetch"),
    ] {
        let verdict = bus(guard)
            .dispatch(&mut PermissionAsk::new(asked, &[]))
            .await;
        assert!(verdict.reason.unwrap().contains("gate cannot judge"));
        let other = bus(guard)
            .dispatch(&mut PermissionAsk::new("task", &[]))
            .await;
        assert_eq!((other.decision, other.by), (Decision::Ask, None));
    }
}

#[tokio::test]
async fn the_prompt_for_a_call_names_what_it_acts_on() {
    let patch = "*** Begin Patch\n*** Delete File: a\n*** End Patch";
    for (tool, args, permission, pattern) in [
        ("bash", json!({ "command": "ls" }), "bash", "ls"),
        ("read", json!({ "filePath": "a" }), "read", "a"),
        ("apply_patch", json!({ "command": patch }), "edit", "a"),
        (
            "webfetch",
            json!({ "url": "http://a" }),
            "webfetch",
            "http://a",
        ),
    ] {
        let mut prompt = PermissionAsk::for_call(&ToolCall::new(tool, args));
        assert_eq!(prompt.permission(), permission);
        assert_eq!(Vec::from_iter(prompt.patterns()), [pattern]);
        let verdict = bus(permission).dispatch(&mut prompt).await;
        assert_eq!(verdict.reason.unwrap(), "judged");
    }
}
