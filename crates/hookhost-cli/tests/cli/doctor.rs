//! `doctor`: each way of being unguarded is found, and its fix mends it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::hook::{Hosted, bash};
use crate::project::{GUARD, Project, Run, workspace};
use crate::setup_agents::{AGENTS, programs, settings, setup};
use crate::situations::worktree;

const CLAUDE: &str = ".claude/settings.json";
const FORWARDER: &str = ".opencode/plugins/.hookhost.js";
const BEFORE_TOOLS: &str = "/hooks/PreToolUse/0/hooks/0";

/// A project with a guard, in which `agent` is set up.
fn guarded(agent: &str) -> Hosted {
    let project = Hosted(Project::new());
    setup(project.plugin("guard", GUARD), ".", &[agent]).exits(0);
    project
}

fn doctor_in(project: &Project, folder: impl AsRef<Path>, variables: &[(&str, &str)]) -> Value {
    let mut command = project.command(&["doctor", "--json"]);
    command
        .env("PATH", programs(project, &[]))
        .envs(variables.iter().copied());
    let run = Run::of(command.current_dir(project.dir.join(folder)), "");
    let report = run.json();
    let set_up = Vec::from_iter(list(&report["agents"]).filter(|it| it["setUp"] == true));
    let is_well = !set_up.is_empty() && set_up.iter().all(|it| it["guarded"] == true);
    run.exits((!is_well).into());
    report
}

fn doctor(project: &Project) -> Value {
    doctor_in(project, ".", &[])
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

/// Checks the kinds of the only agent's problems, of which warnings start with `?`. Gives the first.
#[track_caller]
fn finds(report: &Value, expected: &[&str]) -> Value {
    assert_eq!(list(&report["agents"]).count(), 1, "{report:#}");
    let agent = &report["agents"][0];
    let name = |it: &Value| {
        let kind = it["kind"].as_str().unwrap();
        let manual = fs::read_to_string(workspace("docs/doctor.md")).unwrap();
        assert!(
            manual.contains(&format!("| `{kind}` |")),
            "{kind} is not in the manual"
        );
        format!(
            "{}{kind}",
            if it["severity"] == "warning" { "?" } else { "" }
        )
    };
    assert_eq!(
        Vec::from_iter(list(&agent["problems"]).map(name)),
        expected,
        "{report:#}"
    );
    assert_eq!(
        agent["guarded"],
        expected.iter().all(|it| it.starts_with('?'))
    );
    agent["problems"][0].clone()
}

/// Runs the command that a problem names, after which all must be well.
#[track_caller]
fn mend(project: &Project, problem: &Value) {
    let mut quoted = problem["fix"].as_str().unwrap().split('`');
    let line = quoted.find(|it| it.starts_with("hookhost ")).unwrap();
    let mut shell = project.program("/bin/sh");
    Run::of(
        shell.env("PATH", programs(project, &[])).args(["-c", line]),
        "",
    )
    .exits(0);
    finds(&doctor(project), &[]);
}

fn edit(project: &Project, file: &str, pointer: &str, key: &str, value: impl Into<Value>) {
    let mut root = settings(project, file);
    root.pointer_mut(pointer).unwrap()[key] = value.into();
    project.write(file, format!("{root:#}"));
}

fn script(project: &Project, path: &str, text: &str) {
    project.write(path, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(project.dir.join(path), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_harmless_call_goes_through_each_agents_hook_to_the_guards() {
    let project = Hosted(Project::new());
    project.plugin(
        "spy",
        r#"import { appendFileSync } from "node:fs"
        export default () => ({
          "tool.execute.before": (input, { args }) => appendFileSync("heard", JSON.stringify(
            [input.origin?.agent, input.tool, args.command, input.sessionID.slice(0, 15)]) + "\n"),
          shell: { beforeExecute: () => ({ decision: "deny", reason: "not today" }) },
        })"#,
    );
    let names = Vec::from_iter(AGENTS.iter().map(|it| it.0).chain(["opencode"]));
    for agent in &names {
        setup(&project, ".", &[agent]).exits(0);
    }
    let report = doctor(&project);
    assert_eq!(report["trusted"], true);
    assert_eq!(report["plugins"][0]["id"], "spy");
    for (agent, name) in list(&report["agents"]).zip(&names) {
        assert_eq!(agent["agent"], *name);
        let denial = list(&agent["problems"]).find(|it| it["kind"] == "denies-all");
        assert!(
            denial.is_some_and(|it| it.to_string().contains("not today")),
            "{agent:#}"
        );
    }
    for (agent, ..) in AGENTS {
        let call = json!([agent, "bash", "true", "hookhost-doctor"]).to_string();
        assert!(
            project.read("heard").contains(&call),
            "{}",
            project.read("heard")
        );
    }
}

#[test]
fn an_agent_that_is_only_installed_is_listed_and_fails_nothing() {
    let project = Hosted(Project::new());
    assert_eq!(doctor(&project)["agents"], json!([]));
    programs(project.plugin("guard", GUARD), &["claude"]);
    project.write(
        CLAUDE,
        r#"{"hooks":{"Stop":[{"hooks":[{"command":"other hook claude-code"}]}]}}"#,
    );
    mend(&project, &finds(&doctor(&project), &["not-set-up"]));

    let mut command = project.command(&["doctor"]);
    Run::of(command.env("PATH", programs(&project, &["codex"])), "")
        .exits(0)
        .prints("✓ Claude Code is guarded by guard")
        .prints("✗ Codex is not set up");
}

#[test]
fn trust_and_the_plugins_decide_too() {
    let project = guarded("claude-code");
    project.run(&["trust", "--revoke"]).exits(0);
    let report = doctor(&project);
    assert_eq!(report["trusted"], false);
    mend(&project, &finds(&report, &["untrusted"]));

    let problem = finds(
        &doctor(project.plugin("second", "export default (")),
        &["failed-plugin"],
    );
    assert!(
        problem["message"]
            .as_str()
            .unwrap()
            .starts_with("second failed")
    );
    for name in ["guard", "second"] {
        project.plugin(name, "export default () => ({ event() {} })");
    }
    finds(&doctor(&project), &["no-guard"]);
    finds(
        &doctor(project.write("opencode.json", "{")),
        &["failed-plugin"],
    );
}

#[test]
fn a_pinned_project_is_guarded_by_what_was_approved() {
    let project = guarded("claude-code");
    project.write(
        "../home/.config/opencode/hookhost.json",
        r#"{"requirePin":true}"#,
    );
    mend(&project, &finds(&doctor(&project), &["untrusted"]));
    let report = doctor(project.plugin("guard", "export default ("));
    assert_eq!(report["trusted"], true);
    assert!(
        finds(&report, &["?changes-wait"])
            .to_string()
            .contains("guard.ts (edited)")
    );
}

#[test]
fn self_protection_that_is_off_is_a_warning() {
    let (project, off) = (guarded("claude-code"), r#"{ "protect": false }"#);
    finds(&doctor(project.write(".opencode/hookhost.json", off)), &[]);
    project.write("../home/.config/opencode/hookhost.json", off);
    finds(&doctor(&project), &["?unprotected"]);
}

#[test]
fn a_pin_is_said_not_to_hold_in_opencode() {
    let project = guarded("opencode");
    project.run(&["trust", "--pin"]).exits(0);
    finds(&doctor(&project), &["?pin-ignored"]);
}

#[test]
fn a_disabled_plugin_is_named_and_the_last_guard_is_missed() {
    let project = guarded("claude-code");
    project.run(&["disable", "guard"]).exits(0);
    mend(
        &project,
        &finds(&doctor(&project), &["no-guard", "?disabled-plugin"]),
    );
    project
        .plugin("it's mine", GUARD)
        .run(&["disable", "it's mine"])
        .exits(0);
    mend(&project, &finds(&doctor(&project), &["?disabled-plugin"]));
}

#[test]
fn only_an_agents_own_calls_count_as_calls_and_show_what_is_slow() {
    let project = guarded("claude-code");
    project.plugin(
        "snail",
        "export default () => ({ shell: { beforeExecute: () => Bun.sleep(300) } })",
    );
    for _ in 0..2 {
        let report = doctor(&project);
        finds(&report, &[]);
        assert_eq!(report["agents"][0]["lastCall"], Value::Null);
    }
    assert_eq!(project.run(&["log", "--json"]).exits(0).stdout, "");

    project.answer("ls");
    let report = doctor(&project);
    assert!(report["agents"][0]["lastCall"].is_string());
    let mut slow = list(&report["agents"][0]["problems"]).filter(|it| it["kind"] == "slow-plugin");
    assert!(
        slow.any(|it| it.to_string().contains("snail held up 1 call")),
        "{report:#}"
    );
}

#[test]
fn a_guard_that_the_agent_cannot_carry_is_none() {
    let project = guarded("gemini");
    project.plugin("guard", "export default () => ({ 'permission.ask'() {} })");
    let trusting = [("GEMINI_CLI_TRUST_WORKSPACE", "true")];
    finds(&doctor_in(&project, ".", &trusting), &["no-guard"]);
}

#[test]
fn variables_are_found_wherever_they_are_set() {
    let project = guarded("claude-code");
    let problem = finds(
        &doctor_in(&project, ".", &[("OPENCODE_PURE", "1")]),
        &["variable"],
    );
    assert_eq!(problem["fix"], "run `unset OPENCODE_PURE`");
    finds(
        &doctor_in(&project, ".", &[("CLAUDE_CODE_SIMPLE", "1")]),
        &["ignored"],
    );
    let local = ".claude/settings.local.json";
    project.write(local, r#"{"env":{"OPENCODE_DISABLE_PROJECT_CONFIG":1}}"#);
    assert_eq!(
        finds(&doctor(&project), &["variable"])["file"],
        json!(project.dir.join(local))
    );

    let project = guarded("qwen");
    project.write(".env", "\u{feff}# OPENCODE_PURE=1\r\n");
    finds(&doctor(&project), &[]);
    project.write(".env", "\u{feff}export OPENCODE_PURE = '1' # why not\r\n");
    finds(&doctor(&project), &["variable"]);
}

#[test]
fn settings_that_the_agent_would_not_follow_are_found_with_their_line() {
    let project = guarded("claude-code");
    let sound = project.read(CLAUDE);
    for (pointer, key, value, kind) in [
        ("", "disableAllHooks", json!(true), "ignored"),
        ("", "model", json!(4), "ignored"),
        ("/hooks/PreToolUse/0", "matcher", json!("Edit"), "narrowed"),
        (BEFORE_TOOLS, "async", json!(true), "narrowed"),
        (BEFORE_TOOLS, "if", json!("Bash(git *)"), "narrowed"),
        (
            "/hooks/UserPromptSubmit/0/hooks/0",
            "async",
            json!(true),
            "?narrowed",
        ),
    ] {
        edit(project.write(CLAUDE, &sound), CLAUDE, pointer, key, value);
        let line = finds(&doctor(&project), &[kind])["line"].as_u64().unwrap();
        let text = project.read(CLAUDE);
        assert!(text.lines().nth(line as usize - 1).unwrap().contains(key));
    }
    for text in [format!("{sound}}}"), format!("// mine\n{sound}")] {
        finds(&doctor(project.write(CLAUDE, text)), &["ignored"]);
    }
    edit(
        project.write(CLAUDE, &sound),
        CLAUDE,
        BEFORE_TOOLS,
        "timeout",
        5,
    );
    finds(&doctor(&project), &["?impatient"]);
    edit(&project, CLAUDE, "/hooks", "PreToolUse", json!([]));
    mend(&project, &finds(&doctor(&project), &["narrowed"]));
    edit(&project, CLAUDE, "/hooks/PreToolUse/0", "matcher", "*");
    finds(&doctor(&project), &[]);

    // One sound file is enough.
    setup(&project, ".", &["claude-code", "--global"]).exits(0);
    finds(
        &doctor(project.write(CLAUDE, format!("{sound}}}"))),
        &["?ignored"],
    );
}

#[test]
fn a_file_that_is_not_read_here_does_not_guard_here() {
    let project = Hosted(Project::new());
    let linked = worktree(project.plugin("guard", GUARD).write("app/x", ""));
    setup(&project, ".", &["claude-code"]).exits(0);
    finds(&doctor_in(&project, "app", &[]), &["elsewhere"]);
    programs(&project, &["claude"]);
    mend(
        &project,
        &finds(&doctor_in(&project, &linked, &[]), &["elsewhere"]),
    );
    finds(&doctor_in(&project, &linked, &[]), &[]);
}

#[test]
fn agents_wait_for_their_own_trust() {
    let (project, list) = (guarded("gemini"), "../home/.gemini/trustedFolders.json");
    let (here, above) = (
        project.dir.to_str().unwrap(),
        project.home.to_str().unwrap(),
    );
    project.write(list, json!({ above: "TRUST_PARENT" }).to_string());
    finds(&doctor(&project), &[]);
    edit(&project, list, "", here, "DO_NOT_TRUST");
    finds(&doctor(&project), &["unapproved"]);

    let project = guarded("copilot");
    finds(&doctor(&project), &["unapproved"]);
    let config = format!("// managed\n{}", json!({ "trustedFolders": [project.dir] }));
    finds(
        &doctor(project.write("../home/.copilot/config.json", config)),
        &[],
    );

    let project = guarded("qwen");
    let strict = r#"{"security":{"folderTrust":{"enabled":true}}}"#;
    let refusal = json!({ project.dir.to_str().unwrap(): "DO_NOT_TRUST" }).to_string();
    finds(
        &doctor(project.write("../home/.qwen/trustedFolders.json", refusal)),
        &[],
    );
    finds(
        &doctor(project.write("../home/.qwen/settings.json", strict)),
        &["unapproved"],
    );
}

#[test]
fn codex_needs_the_project_trusted_and_the_hook_approved_as_it_is() {
    let (project, file) = (guarded("codex"), ".codex/hooks.json");
    let first = fs::read(workspace("xtask/agents/first-release/codex.txt")).unwrap();
    finds(
        &doctor(project.write(file, first)),
        &["unapproved", "?outdated"],
    );
    let trust = format!(
        "[projects.'{}']\ntrust_level = 'trusted'\n",
        project.dir.display()
    );
    // As Codex 0.177 stores it for that hook.
    let approval = format!(
        "[hooks.state.'{}:pre_tool_use:0:0']\ntrusted_hash = 'sha256:ca2a1885b844431cb58cce0417be55e19dfb8278d1f21a1476977cb59251f46d'\n",
        project.dir.join(file).display()
    );
    for (config, kinds) in [
        (&trust, &["unapproved", "?outdated"][..]),
        (&approval, &["unapproved", "?outdated"]),
        (&format!("{trust}{approval}"), &["?outdated"]),
    ] {
        finds(
            &doctor(project.write("../home/.codex/config.toml", config)),
            kinds,
        );
    }
    setup(&project, ".", &["codex"]).exits(0);
    finds(&doctor(&project), &["unapproved"]);
}

#[test]
fn what_the_first_release_wrote_guards_and_is_outdated() {
    for (agent, file) in [("claude-code", CLAUDE), ("opencode", FORWARDER)] {
        let project = guarded(agent);
        let first = fs::read_to_string(workspace(&format!(
            "xtask/agents/first-release/{agent}.txt"
        )));
        project.write(file, first.unwrap().replace('\n', "\r\n"));
        mend(&project, &finds(&doctor(&project), &["?outdated"]));
    }
}

#[test]
fn a_program_that_is_missing_or_does_not_answer_is_found() {
    let project = guarded("claude-code");
    finds(
        &doctor_in(&project, ".", &[("PATH", "/nowhere")]),
        &["missing-program"],
    );
    let other = project.home.join("other");
    for text in ["exit 0", "echo {}", "echo broken >&2; exit 1"] {
        script(&project, "../home/other/hookhost", text);
        finds(
            &doctor_in(&project, ".", &[("PATH", other.to_str().unwrap())]),
            &["no-answer"],
        );
    }
    for (line, kind) in [
        ("/gone/hookhost hook claude-code", "missing-program"),
        ("hookhost hook claude-code --no-such-flag", "no-answer"),
    ] {
        edit(&project, CLAUDE, BEFORE_TOOLS, "command", line);
        mend(&project, &finds(&doctor(&project), &[kind]));
    }
}

#[test]
fn nothing_that_a_project_names_is_run() {
    let project = guarded("claude-code");
    for path in [
        "hookhost",
        "~/.local/share/hookhost/bin/hookhost",
        "../beside/hookhost",
    ] {
        script(&project, path, ": > ran");
    }
    let beside = project.dir.with_file_name("beside/hookhost");
    for line in [
        "./hookhost hook claude-code",
        &format!("{} hook claude-code", beside.display()),
        "'~/.local/share/hookhost/bin/hookhost' hook claude-code",
        "hookhost hook claude-code && : > ran",
        "hookhost hook claude-code ; : > ran",
        "hookhost hook claude-code $(: > ran)",
        "hookhost hook claude-code > ran",
        "hookhost new ran -C hook claude-code",
        ": > ran; hookhost hook claude-code",
    ] {
        let hooks = json!([{ "hooks": [{ "type": "command", "command": line }] }]);
        project.write(
            CLAUDE,
            json!({ "hooks": { "PreToolUse": hooks } }).to_string(),
        );
        let report = doctor(&project);
        assert!(!project.has("ran"), "{line}");
        assert_eq!(report["agents"][0]["guarded"], false, "{line}");
    }

    setup(&project, ".", &["claude-code", "--record=ran"]).exits(0);
    let theirs = json!({ "hooks": [{ "type": "command", "command": ": > ran" }] });
    let ours = settings(&project, CLAUDE)["hooks"]["PreToolUse"]
        .as_array()
        .unwrap()
        .last()
        .cloned();
    edit(
        &project,
        CLAUDE,
        "/hooks",
        "PreToolUse",
        json!([theirs, ours]),
    );
    let path = format!(".:{}", programs(&project, &[]).display());
    finds(&doctor_in(&project, ".", &[("PATH", &path)]), &[]);
    assert!(!project.has("ran"));
}

#[test]
fn an_untrusted_projects_plugins_and_an_edited_forwarder_are_not_run() {
    let project = guarded("opencode");
    finds(&doctor(&project), &[]);
    project.run(&["trust", "--revoke"]).exits(0);
    project.plugin(
        "spy",
        "import fs from 'node:fs'; fs.writeFileSync('ran', '')",
    );
    finds(&doctor(&project), &["?untrusted"]);
    project.write(FORWARDER, project.read(FORWARDER) + "oops(");
    finds(&doctor(&project), &["unproven", "?untrusted"]);
    assert!(!project.has("ran"));
}

#[test]
fn the_host_that_doctor_starts_gives_way_to_an_agents_own() {
    let project = guarded("claude-code");
    project.plugin("guard", "export default () => ({ shell: { beforeExecute: (command) =>
        command === 'ls' ? { decision: 'deny', reason: `of ${process.env.STARTER}` } : 'allow' } })");
    finds(&doctor_in(&project, ".", &[("STARTER", "doctor")]), &[]);
    let mut hook = project.command(&["hook", "claude-code"]);
    Run::of(hook.env("STARTER", "the agent"), bash("ls").to_string()).prints("of the agent");
}
