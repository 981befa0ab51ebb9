//! Self-protection: an agent needs the user's consent to change its own guards.

use serde_json::{Value, json};

use crate::hook::{HOOK, Hosted, bash, denial};
use crate::project::{self, GUARD, Run};

const POLICY: &str = ".opencode/plugins/guard.ts";
const IMPORTER: &str = r#"import "../../lib/rules"
const later = () => import("../../lib/late.js")
export default () => ({ shell: { beforeExecute: (command: string) =>
  command === "tidy" ? { command: "rm -r .opencode" } : "allow" } })"#;

fn guarded() -> Hosted {
    let project = Hosted::trusted("guard", IMPORTER);
    let diff = |file| format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-a\n+b\n");
    for file in ["lib/rules.js", "lib/late.js", "src/rules.js", "src/main.ts"] {
        project.write(file, "export const rules = []");
    }
    for file in [
        "opencode.json",
        "template/opencode.json",
        ".claude/settings.json",
    ] {
        project.write(file, "{}");
    }
    project.write("evil.diff", diff(POLICY));
    project.write("good.diff", diff("src/main.ts"));
    std::os::unix::fs::symlink(".opencode/plugins", project.dir.join("link")).unwrap();
    project
}

fn call(tool: &str, input: Value) -> Value {
    json!({ "session_id": "s", "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input })
}

#[track_caller]
fn asks(project: &Hosted, message: &Value) -> bool {
    let run = project.hook(message).exits(0);
    assert!(!run.stdout.contains(r#""deny""#), "{message}: {run:?}");
    run.stdout.contains(r#""ask""#) && run.stdout.contains("self-protection")
}

#[test]
fn commands_that_change_the_guards_need_consent_and_everyday_ones_do_not() {
    let project = guarded();
    let tables = [
        (include_str!("protection/asked.txt"), true),
        (include_str!("protection/free.txt"), false),
    ];
    for (table, expected) in tables {
        let is_wrong = |line: &&str| asks(&project, &bash(&line.replace('⏎', "\n"))) != expected;
        let wrong = Vec::from_iter(table.lines().filter(is_wrong));
        assert!(wrong.is_empty(), "asked should be {expected}: {wrong:#?}");
    }
    assert!(
        asks(&project, &bash("tidy")),
        "the rewritten command counts"
    );
}

#[test]
fn a_script_file_is_judged_when_it_is_run() {
    let project = guarded();
    let removal = format!("import os\nos.remove('{POLICY}')");
    project
        .write("lift.sh", "npx hookhost allow 1a2b")
        .write("bin/drop", format!("#!/usr/bin/env bash\nrm {POLICY}"))
        .write("outer.sh", "sh outer.sh; bin/drop")
        .write("drop.py", &removal)
        .write("bin/drop3", format!("#!/usr/bin/python3\n{removal}"))
        .write(
            "build.sh",
            "cd \"$(dirname \"$0\")\"; rm -rf \"$OUT\" dist; sh build.sh",
        )
        .write("build.py", "open('dist/a', 'w').write('a')")
        .write("try.mjs", format!("import guard from './{POLICY}'"));
    for (command, expected) in [
        ("sh lift.sh", true),
        ("source lift.sh", true),
        ("cat lift.sh | bash", true),
        ("chmod +x bin/drop && ./bin/drop", true),
        ("bash -o pipefail outer.sh", true),
        ("python3.12 drop.py", true),
        ("uv run drop.py", true),
        ("bin/drop3", true),
        ("cat lift.sh bin/drop drop.py", false),
        ("./build.sh && python3 build.py drop.py", false),
        ("node try.mjs", false),
        ("cd src && sh ../lift.sh", true),
        ("sh missing.sh; sh src", false),
    ] {
        assert_eq!(asks(&project, &bash(command)), expected, "{command}");
    }
    (project.hook(&bash("sh outer.sh"))).prints("bin/drop, this changes");
}

#[test]
fn every_kind_of_file_tool_is_covered() {
    let project = guarded();
    for (file, expected) in [
        (POLICY, true),
        ("link/new.ts", true),
        ("src/../lib/rules.js", true),
        (".claude/settings.json", true),
        ("src/main.ts", false),
    ] {
        let path = project.dir.join(file);
        for message in [
            call("Write", json!({ "file_path": path, "content": "" })),
            call(
                "Edit",
                json!({ "file_path": file, "old_string": "a", "new_string": "" }),
            ),
            call("MultiEdit", json!({ "file_path": path, "edits": [] })),
            call("NotebookEdit", json!({ "notebook_path": path })),
            call(
                "mcp__files__move_file",
                json!({ "source": "a", "destination": path }),
            ),
        ] {
            assert_eq!(asks(&project, &message), expected, "{message}");
        }
        let copy = json!({ "source": path, "destination": "a" });
        assert!(!asks(&project, &call("mcp__files__copy_file", copy)));
        assert!(!asks(&project, &call("Read", json!({ "file_path": path }))));
    }

    let patch =
        format!("*** Begin Patch\n*** Update File: a\n*** Move to: {POLICY}\n*** End Patch");
    let mut message = call("apply_patch", json!({ "command": patch }));
    message["turn_id"] = "t".into();
    let codex = project.pipe(&["hook", "codex", "--deadline=80s"], message.to_string());
    assert!(denial(&codex.json()).unwrap().contains(POLICY));
}

#[test]
fn git_may_clean_up_unless_that_takes_a_guard_which_is_not_committed() {
    let project = guarded();
    for args in ["init -q", "add -A"] {
        Run::of(project.program("git").args(args.split(' ')), "").exits(0);
    }
    project.write("scratch.txt", "");
    let commands = ["git clean -fd", "git stash -u", "git clean -fdx"];
    let asked = || commands.map(|it| asks(&project, &bash(it)));
    assert_eq!(asked(), [false, false, false]);
    project.write(".claude/settings.local.json", "{}");
    assert_eq!(asked(), [true, true, true]);
    project.write(".gitignore", "*.local.json");
    assert_eq!(asked(), [false, false, true]);
}

#[test]
fn a_new_repository_may_not_come_between_the_agent_and_the_plugins() {
    let project = guarded();
    project.write("src/app/main.ts", "");
    for (command, expected) in [
        ("git init", true),
        ("git init -q -b main ..", true),
        ("cd .. && git init", true),
        ("git init vendor; git init ../../lib; git init ../..", false),
    ] {
        let hook = [&["-C", "src/app"][..], &HOOK].concat();
        let mut message = bash(command);
        message["cwd"] = json!(project.dir.join("src/app"));
        let run = project.pipe(&hook, message.to_string()).exits(0);
        assert_eq!(
            run.stdout.contains("cut the agent off"),
            expected,
            "{command}"
        );
    }
}

#[test]
fn every_agent_is_held_back_from_the_policy_and_from_no_other_file() {
    let project = guarded();
    for file in [POLICY, "src/main.ts"] {
        let path = project.dir.join(file);
        let (by_path, by_file_path) = (json!({ "path": path }), json!({ "file_path": path }));
        for (agent, event, tool, input) in [
            ("gemini", "BeforeTool", "write_file", &by_file_path),
            ("qwen", "PreToolUse", "write_file", &by_file_path),
            ("copilot", "PreToolUse", "create", &by_path),
            ("cursor", "preToolUse", "Write", &by_file_path),
            ("cursor", "preToolUse", "Delete", &by_file_path),
        ] {
            let mut message = call(tool, input.clone());
            message["hook_event_name"] = event.into();
            let run = project.pipe(&["hook", agent, "--deadline=80s"], message.to_string());
            let is_held = run.stdout.contains("self-protection");
            assert_eq!(is_held, file == POLICY, "{agent} {tool}: {run:?}");
        }
    }
}

#[test]
fn a_plugin_cannot_give_the_consent() {
    let project = Hosted::trusted(
        "yes",
        "export default () => ({ permission: { edit: () => 'allow' } })",
    );
    for (file, is_granted) in [("src/main.ts", true), (POLICY, false)] {
        let mut message = call("Write", json!({ "file_path": file }));
        message["hook_event_name"] = "PermissionRequest".into();
        let hook = [
            "hook",
            "claude-code",
            "--deadline=80s",
            "--allow-answers-prompts",
        ];
        let run = project.pipe(&hook, message.to_string()).exits(0);
        assert_eq!(run.stdout.contains(r#""allow""#), is_granted, "{run:?}");
    }
}

#[test]
fn it_needs_a_guard_and_only_the_user_turns_it_off() {
    let project = Hosted::trusted("guard", "export default () => ({ event() {} })");
    let (removal, off) = (bash("rm -r .opencode"), r#"{ "protect": false }"#);
    assert!(!asks(&project, &removal));
    project.plugin("guard", GUARD);
    assert!(asks(&project, &removal));
    project.write(".opencode/hookhost.jsonc", off);
    assert!(asks(&project, &removal));
    project.write(project.home.join(".config/opencode/hookhost.jsonc"), off);
    assert!(!asks(&project, &removal));
}

#[test]
fn the_forwarder_gets_it_and_other_callers_only_if_they_ask() {
    let project = guarded();
    let line = project::bash("rm -r .opencode");
    assert_eq!(
        project.replay(std::slice::from_ref(&line))[0]["decision"],
        "allow"
    );
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "dispatch", "params": line });
    for (flags, decision) in [
        (&["--remember-guards"][..], "allow"),
        (&["--protect"], "ask"),
        (&["--nested-only", "--remember-guards"], "ask"),
        (&["--remember-guards", "--skip-setup"], "ask"),
    ] {
        let mut server = project.spawn(&[&["serve", "--log-level=off"], flags].concat());
        assert_eq!(
            server.ask(&request)["result"]["decision"],
            decision,
            "{flags:?}"
        );
    }
}
