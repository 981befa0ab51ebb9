//! `setup` for every agent, in every kind of folder, and over settings that are there already.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::project::{Project, Run, workspace};
use crate::situations::worktree;

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/hooks.json";
const GEMINI: &str = ".gemini/settings.json";
const COPILOT: &str = ".github/hooks/hookhost.json";
const CURSOR: &str = ".cursor/hooks.json";
const QWEN: &str = ".qwen/settings.json";
const FORWARDER: &str = ".opencode/plugins/.hookhost.js";

/// Each agent with command hooks, its file, its event before a tool and that at the end of a turn.
pub(crate) const AGENTS: &[(&str, &str, &str, &str)] = &[
    ("claude-code", CLAUDE, "PreToolUse", "Stop"),
    ("codex", CODEX, "PreToolUse", "Stop"),
    ("gemini", GEMINI, "BeforeTool", "AfterAgent"),
    ("copilot", COPILOT, "PreToolUse", "Stop"),
    ("cursor", CURSOR, "preToolUse", "stop"),
    ("qwen", QWEN, "PreToolUse", "Stop"),
];

/// A folder for the `PATH` that has hookhost and these programs.
pub(crate) fn programs(project: &Project, names: &[&str]) -> PathBuf {
    let folder = project.home.join("bin");
    fs::create_dir_all(&folder).unwrap();
    let _linked_already =
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_hookhost"), folder.join("hookhost"));
    for name in names {
        project.write(folder.join(name), "");
    }
    folder
}

pub(crate) fn setup(project: &Project, folder: impl AsRef<Path>, args: &[&str]) -> Run {
    let mut command = project.command(&[&["setup"], args].concat());
    command.env("PATH", programs(project, &[]));
    Run::of(command.current_dir(project.dir.join(folder)), "")
}

pub(crate) fn settings(project: &Project, file: impl AsRef<Path>) -> Value {
    serde_json::from_str(&project.read(file)).unwrap()
}

pub(crate) fn command_at(settings: &Value, event: &str) -> String {
    let first = &settings["hooks"][event][0];
    let hook = first.pointer("/hooks/0").unwrap_or(first);
    hook["command"].as_str().unwrap().into()
}

fn is_trusted(project: &Project) -> bool {
    project.run(&["trust", "--json"]).exits(0).json()["changed"] == false
}

#[test]
fn flat_files_have_a_version_and_fail_closed_where_that_is_offered() {
    let project = Project::new();
    let theirs = json!({ "version": 1, "hooks": { "stop": [{ "command": "./notify" }] } });
    project.write(CURSOR, theirs.to_string());
    for agent in ["cursor", "copilot"] {
        setup(&project, ".", &[agent]).exits(0);
        setup(&project, ".", &[agent]).exits(0).prints("already");
    }
    let (cursor, copilot) = (settings(&project, CURSOR), settings(&project, COPILOT));
    assert_eq!(cursor["hooks"]["preToolUse"][0]["failClosed"], true);
    let stop = json!({ "type": "command", "command": "hookhost hook cursor", "timeout": 60 });
    assert_eq!(
        cursor["hooks"]["stop"],
        json!([{ "command": "./notify" }, stop])
    );
    assert_eq!(copilot["version"], 1);
    assert_eq!(
        copilot["hooks"]["Stop"][0]["command"],
        "hookhost hook copilot"
    );

    for agent in ["cursor", "copilot"] {
        setup(&project, ".", &[agent, "--remove"]).exits(0);
    }
    assert_eq!(settings(&project, CURSOR), theirs);
    assert!(!project.has(COPILOT));
}

#[test]
fn a_missing_program_blocks_with_advice_and_never_keeps_the_agent_working() {
    let project = Project::new();
    for &(agent, file, before_tool, end_of_turn) in AGENTS {
        setup(&project, ".", &[agent]).exits(0);
        let run = |event| {
            let mut shell = project.program("/bin/sh");
            let command = command_at(&settings(&project, file), event);
            Run::of(shell.env("PATH", &project.dir).args(["-c", &command]), "{}")
        };
        run(before_tool)
            .exits(2)
            .logs("hookhost is missing. Install it");
        // Gemini CLI takes any other status for a denial.
        let harmless = if agent == "gemini" { 1 } else { 127 };
        run(end_of_turn).exits(harmless);
    }

    let mut shell = project.program("/bin/sh");
    let command = command_at(&settings(&project, CLAUDE), "PreToolUse");
    let failed = Run::of(
        shell
            .env("PATH", programs(&project, &[]))
            .args(["-c", &command]),
        "not JSON",
    );
    assert!(!failed.exits(2).stderr.contains("is missing"));
}

#[test]
fn what_the_first_release_wrote_is_upgraded_in_place_or_removed() {
    let files = [
        ("claude-code", CLAUDE),
        ("codex", CODEX),
        ("gemini", GEMINI),
        ("opencode", FORWARDER),
    ];
    for (agent, file) in files {
        let old = fs::read_to_string(workspace(&format!(
            "xtask/agents/first-release/{agent}.txt"
        )))
        .unwrap();
        let (fresh, project) = (Project::new(), Project::new());
        setup(&fresh, ".", &[agent]).exits(0);
        let content = |project: &Project| {
            let text = project.read(file);
            serde_json::from_str(&text).unwrap_or(Value::String(text))
        };
        setup(project.write(file, &old), ".", &[agent]).exits(0);
        assert_eq!(content(&project), content(&fresh));

        programs(&project, &["claude", "codex", "gemini", "opencode"]);
        setup(project.write(file, &old), ".", &[]).exits(0);
        assert_eq!(content(&project), content(&fresh));

        setup(project.write(file, &old), ".", &[agent, "--remove"]).exits(0);
        assert!(!project.has(file) || content(&project) == json!({}));
    }
}

#[test]
fn a_hook_that_a_merge_doubled_is_written_once() {
    let project = Project::new();
    let group = |command| json!({ "hooks": [{ "type": "command", "command": command }] });
    let groups = [
        "/old/hookhost hook codex || exit 2",
        "./mine",
        "hookhost hook codex || exit 2",
    ];
    project.write(
        CODEX,
        json!({ "hooks": { "PreToolUse": groups.map(group) } }).to_string(),
    );
    setup(&project, ".", &["codex"]).exits(0);
    let groups = settings(&project, CODEX)["hooks"]["PreToolUse"].take();
    assert_eq!(
        (groups.as_array().unwrap().len(), &groups[1]),
        (2, &group("./mine"))
    );
}

#[test]
fn a_subfolder_or_a_worktree_gets_the_files_that_its_agent_reads() {
    let project = Project::new();
    let linked = worktree(project.write("app/file", ""));
    setup(&project, "app", &["claude-code"])
        .exits(0)
        .prints("not guarded when it starts in a subfolder");
    setup(&project, "app", &["copilot"])
        .exits(0)
        .prints("in a worktree");
    assert!(project.has(CLAUDE) && project.has(Path::new("app").join(CLAUDE)));
    assert!(project.has(COPILOT) && !project.has("app/.github"));
    setup(&project, "app", &["claude-code", "--remove"]).exits(0);
    assert_eq!(settings(&project, Path::new("app").join(CLAUDE)), json!({}));

    setup(&project, &linked, &["codex"]).exits(0);
    assert!(project.has(CODEX) && project.has(linked.join(CODEX)));
}

#[test]
fn plain_setup_covers_the_installed_agents_everywhere_and_trusts_the_project() {
    let project = Project::new();
    setup(&project, ".", &[]).exits(2).logs("found no agent");

    programs(&project, &["claude", "opencode"]);
    fs::create_dir(project.home.join(".cursor")).unwrap();
    setup(&project, ".", &["--dry-run"])
        .exits(0)
        .prints("Would trust");
    assert!(!project.has(project.home.join(".claude")));

    let report = setup(
        &project,
        ".",
        &["--json", "--required", "--offline", "--deadline=80s"],
    )
    .exits(0)
    .json();
    let agents = Vec::from_iter(
        report["agents"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["agent"]),
    );
    assert_eq!(agents, ["claude-code", "cursor", "opencode"]);
    assert!(is_trusted(&project));
    assert_eq!(project.dir.read_dir().unwrap().count(), 1);
    let claude = settings(&project, project.home.join(CLAUDE));
    assert!(command_at(&claude, "PreToolUse").contains(" --required"));
    let forwarder = project.read(project.home.join(".config/opencode/plugins/.hookhost.js"));
    assert!(forwarder.contains("\"--offline\"") && !forwarder.contains("\"--required\""));

    // In a folder of projects it trusts none, and the flags stay.
    fs::create_dir(project.home.join("src")).unwrap();
    let again = setup(&project, project.home.join("src"), &["--json"])
        .exits(0)
        .json();
    assert_eq!(
        (&again["changed"], &again["trusted"]),
        (&json!(false), &json!(false))
    );
    setup(&project, ".", &["claude-code", "--global"])
        .exits(0)
        .prints("no longer passes --required");
}

#[test]
fn plain_setup_moves_a_projects_hooks_off_an_earlier_program() {
    for (earlier, now) in [
        ("/opt/old/hookhost", "hookhost"),
        ("tools/hookhost", "tools/hookhost"),
    ] {
        let project = Project::new();
        programs(&project, &["claude"]);
        let hook = json!({ "type": "command", "command": format!("{earlier} hook claude-code --offline") });
        let hooks = json!({ "hooks": { "PreToolUse": [{ "hooks": [hook] }] } });
        project.write(CLAUDE, hooks.to_string());
        setup(&project, ".", &[]).exits(0);
        let written = settings(&project, CLAUDE);
        let command = command_at(&written, "PreSkillShellCommand");
        let start = format!("{now} hook claude-code --offline");
        assert!(command.starts_with(&start), "{command}");
    }
}

#[test]
fn one_agents_broken_file_does_not_stop_the_others() {
    let project = Project::new();
    programs(&project, &["claude", "codex"]);
    project.write(project.home.join(CLAUDE), "{");
    setup(&project, ".", &[])
        .exits(1)
        .logs("~/.claude/settings.json");
    assert_eq!(project.read(project.home.join(CLAUDE)), "{");
    assert!(project.has(project.home.join(CODEX)));
}

#[test]
fn settings_that_the_agent_rejects_are_a_failure_with_a_place_and_nothing_is_lost() {
    let hook = |event, hook| {
        format!("{{\n\"hooks\": {{ \"{event}\": [\n{{ \"hooks\": [{hook}] }}\n] }}\n}}")
    };
    let (untyped, late) = (
        r#"{ "command": "x" }"#,
        r#"{ "type": "command", "command": "x", "timeout": "5" }"#,
    );
    for (agent, file, text, fault) in [
        (
            "claude-code",
            CLAUDE,
            "{\n  // mine\n  \"a\": 1\n}",
            Some(":2:3: Claude Code rejects a file with a comment"),
        ),
        (
            "claude-code",
            CLAUDE,
            "{\n\"a\": [1, ]\n}",
            Some(":2:8: Claude Code rejects a file with a trailing comma"),
        ),
        (
            "claude-code",
            CLAUDE,
            "{\n\"permissions\": { \"allow\": \"Bash\" }\n}",
            Some(":2:27: `permissions.allow`"),
        ),
        (
            "claude-code",
            CLAUDE,
            &hook("PreToolUse", untyped),
            Some(":4:13: `hooks.PreToolUse.0.hooks.0` has no `type`"),
        ),
        ("claude-code", CLAUDE, &hook("Stop", untyped), None),
        (
            "claude-code",
            CLAUDE,
            "\u{feff}{ \"a\": \"// [1,]\" }",
            None,
        ),
        (
            "codex",
            CODEX,
            "\u{feff}{}",
            Some(":1:1: Codex rejects a file with a byte order mark"),
        ),
        (
            "codex",
            CODEX,
            "{\n\"$schema\": \"x\"\n}",
            Some(":2:12: `$schema` is unknown"),
        ),
        (
            "codex",
            CODEX,
            "{\n\"hooks\": {},\n\"hooks\": {}\n}",
            Some(":3:1: Codex rejects a file with a repeated key"),
        ),
        (
            "codex",
            CODEX,
            &hook("SessionEnd", late),
            Some("make it a whole number"),
        ),
        ("gemini", GEMINI, "\u{feff}{}", Some("byte order mark")),
        ("gemini", GEMINI, "// mine\n{}", None),
        ("qwen", QWEN, "\u{feff}// mine\n{}", None),
        ("qwen", QWEN, "{ \"a\": 1, }", Some("trailing comma")),
        (
            "claude-code",
            CLAUDE,
            r#"{ "permissions": { "defaultMode": "yolo" } }"#,
            Some("one of \"acceptEdits\""),
        ),
        (
            "copilot",
            COPILOT,
            "{\n\"hooks\": { \"sessionEnd\": {} }\n}",
            Some("make it an array"),
        ),
        ("cursor", CURSOR, "{\n\"version\": 2\n}", Some("make it 1")),
    ] {
        let project = Project::new();
        let run = setup(project.write(file, text), ".", &[agent]);
        match fault {
            Some(fault) => assert!(
                !run.exits(1)
                    .logs(file)
                    .logs(fault)
                    .stdout
                    .contains("Set up")
            ),
            None => drop(run.exits(0)),
        }
        let mut written = project.read(file).into_bytes().into_iter();
        let mut theirs = text.bytes().filter(|it| !it.is_ascii_whitespace());
        assert!(theirs.all(|byte| written.any(|it| it == byte)), "{text}");
    }
}

#[test]
fn hooks_that_any_layer_switches_off_are_a_failure() {
    let (off, on) = (
        r#"{ "disableAllHooks": true }"#,
        r#"{ "disableAllHooks": false }"#,
    );
    let (user, local) = (
        "../home/.claude/settings.json",
        ".claude/settings.local.json",
    );
    let (codex, gemini) = (
        "../home/.codex/config.toml",
        "../home/.gemini/settings.json",
    );
    let state = "[hooks.state.\"@PROJECT@/.codex/hooks.json:pre_tool_use:0:0\"]\nenabled = false";
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cases: &[(&str, Files<'_>, Option<&str>)] = &[
        (
            "claude-code",
            &[(local, off)],
            Some("settings.local.json:1:22: `disableAllHooks`"),
        ),
        (
            "claude-code",
            &[(user, off), (CLAUDE, on)],
            Some("~/.claude/settings.json:1"),
        ),
        ("claude-code", &[(user, off), (local, on)], None),
        (
            "claude-code",
            &[(user, r#"{"env":{"CLAUDE_CODE_SIMPLE":"1"}}"#)],
            Some("CLAUDE_CODE_SIMPLE"),
        ),
        (
            "codex",
            &[(codex, "# mine\n[features]\nhooks = false")],
            Some("config.toml:3:9: `features.hooks`"),
        ),
        (
            "codex",
            &[(".codex/config.toml", "features.codex_hooks = false")],
            Some("codex_hooks"),
        ),
        (
            "codex",
            &[
                (codex, "features.hooks = false"),
                (".codex/config.toml", "features.hooks = true"),
            ],
            None,
        ),
        ("codex", &[(codex, state)], Some("config.toml:2:11")),
        (
            "gemini",
            &[(gemini, r#"{"hooksConfig":{"enabled":false}}"#)],
            Some("hooksConfig.enabled"),
        ),
        (
            "gemini",
            &[(
                gemini,
                r#"{"hooksConfig":{"disabled":["a","hookhost hook gemini || exit 1"]}}"#,
            )],
            Some("disabled.1"),
        ),
        (
            "gemini",
            &[(gemini, r#"{"hooksConfig":{"disabled":["a"]}}"#)],
            None,
        ),
        ("copilot", &[(local, off)], Some("settings.local.json")),
        (
            "qwen",
            &[("../home/.qwen/settings.json", off)],
            Some("disableAllHooks"),
        ),
        (
            "qwen",
            &[("../home/.qwen/settings.json", off), (QWEN, on)],
            None,
        ),
    ];
    for (agent, files, fault) in cases {
        let project = Project::new();
        for (file, text) in *files {
            project.write(
                file,
                text.replace("@PROJECT@", project.dir.to_str().unwrap()),
            );
        }
        let run = setup(&project, ".", &[agent, "--json"]);
        assert_eq!(
            run.json()["agents"][0]["problems"][0].is_object(),
            fault.is_some(),
            "{run:?}"
        );
        run.exits(fault.map_or(0, |_| 1))
            .logs(fault.unwrap_or_default());
    }

    let project = Project::new();
    let mut command = project.command(&["setup", "opencode"]);
    Run::of(command.env("OPENCODE_PURE", "1"), "")
        .exits(1)
        .logs("OPENCODE_PURE");
}
