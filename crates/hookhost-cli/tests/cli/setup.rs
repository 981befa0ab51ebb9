//! `setup`: the settings it writes, and that they work.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};

use crate::hook::{Hosted, bash, denial};
use crate::project::{GUARD, Project, Run, peer};

const CLAUDE: &str = ".claude/settings.json";

fn handler(project: &Project, file: impl AsRef<Path>, event: &str) -> Value {
    let settings: Value = serde_json::from_str(&project.read(file)).unwrap();
    settings["hooks"][event][0]["hooks"][0].clone()
}

#[test]
fn each_agent_gets_a_hook_that_guards_and_outwaits_ours() {
    let project = Hosted(Project::new());
    project.plugin("guard", GUARD);
    for (agent, file, event, tool, timeout) in [
        ("claude-code", CLAUDE, "PreToolUse", "Bash", 115),
        ("codex", ".codex/hooks.json", "PreToolUse", "Bash", 115),
        (
            "gemini",
            ".gemini/settings.json",
            "BeforeTool",
            "run_shell_command",
            115_000,
        ),
    ] {
        project.run(&["setup", agent, "--deadline", "80s"]).exits(0);
        let handler = handler(&project, file, event);
        assert_eq!(handler["timeout"], timeout);
        let mut message = bash("rm -rf x");
        (message["hook_event_name"], message["tool_name"]) = (event.into(), tool.into());
        let mut shell = project.program("sh");
        shell.args(["-c", handler["command"].as_str().unwrap()]);
        Run::of(&mut shell, message.to_string())
            .exits(0)
            .prints("too dangerous");
    }
}

#[test]
fn all_else_in_the_file_is_kept_and_removing_restores_it() {
    let theirs = "\u{feff}// mine\r\n{\r\n\t\"model\": \"ü\", // why\r\n\t\"hooks\": {\r\n\t\t/* first */\r\n\
        \t\t\"PreToolUse\": [\r\n\t\t\t{ \"hooks\": [{ \"command\": \"echo hookhost hook claude-code\" }] },\r\n\t\t],\r\n\t},\r\n}\r\n";
    let project = Project::new();
    project.write("real.json", theirs);
    fs::set_permissions(
        project.dir.join("real.json"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    fs::create_dir(project.dir.join(".claude")).unwrap();
    symlink("../real.json", project.dir.join(CLAUDE)).unwrap();

    project
        .run(&["setup", "claude-code", "--dry-run"])
        .exits(1)
        .prints("+")
        .prints("Would trust");
    assert_eq!(project.read(CLAUDE), theirs);
    assert!(!project.has(project.home.join(".local")));

    // Claude Code rejects the comments, which are still not ours to remove.
    project.run(&["setup", "claude-code"]).exits(1);
    let ours = project.read("real.json");
    assert!(theirs.lines().all(|line| ours.contains(line)), "{ours}");
    assert_eq!(ours.matches('\n').count(), ours.matches("\r\n").count());
    project
        .run(&["setup", "claude-code"])
        .exits(1)
        .logs("a comment");
    project.run(&["setup", "claude-code", "--offline"]).exits(1);
    assert_eq!(project.read(CLAUDE).replace(" --offline", ""), ours);

    project.run(&["setup", "claude-code", "--remove"]).exits(0);
    assert_eq!(project.read(CLAUDE), theirs);
    assert_eq!(
        project
            .dir
            .join(CLAUDE)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
}

#[test]
fn a_file_that_cannot_take_hooks_is_left_alone() {
    let project = Project::new();
    for (text, fault) in [
        ("{ \"a\": 1\n \"b\": 2 }", "line 1"),
        ("[]", "object"),
        (r#"{ "hooks": [] }"#, "`hooks` must be an object"),
        (
            r#"{ "hooks": { "Stop": 1 } }"#,
            "`hooks.Stop` must be an array",
        ),
    ] {
        project
            .write(CLAUDE, text)
            .run(&["setup", "claude-code"])
            .exits(2)
            .logs(CLAUDE)
            .logs(fault);
        assert_eq!(project.read(CLAUDE), text);
    }
    for blank in ["", "\n", "// nothing yet"] {
        project
            .write(".gemini/settings.json", blank)
            .run(&["setup", "gemini"])
            .exits(0);
        project.run(&["setup", "gemini"]).exits(0).prints("already");
    }
}

#[test]
fn odd_paths_stay_text_and_a_missing_program_blocks() {
    let project = Hosted(Project::new());
    let odd = "it's $HOME ${HOME} `x` \"q\" \\ ü;&";
    let program = project.home.join(odd).join("hookhost");
    fs::create_dir(program.parent().unwrap()).unwrap();
    assert!(
        project
            .program("cp")
            .arg(env!("CARGO_BIN_EXE_hookhost"))
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    let setup = ["setup", "claude-code", "--deadline=80s", "--record", odd];
    Run::of(
        project.plugin("guard", GUARD).program(&program).args(setup),
        "",
    )
    .exits(0);

    let command = handler(&project, CLAUDE, "PreToolUse")["command"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(
        !command.contains("$HOME") && !command.contains("${"),
        "{command}"
    );
    let run = || {
        Run::of(
            project.program("sh").args(["-c", &command]),
            bash("rm -rf x").to_string(),
        )
    };
    assert!(denial(&run().exits(0).json()).is_some());
    assert!(project.has(odd));
    fs::remove_file(&program).unwrap();
    run().exits(2);

    project.run(&["setup", "claude-code", "--remove"]).exits(0);
    assert_eq!(
        serde_json::from_str::<Value>(&project.read(CLAUDE)).unwrap(),
        json!({})
    );
}

#[test]
fn global_settings_trust_nothing_and_a_program_on_the_path_goes_by_name() {
    let project = Project::new();
    let mut setup = project.command(&["setup", "codex", "--global", "--json"]);
    setup.env(
        "PATH",
        Path::new(env!("CARGO_BIN_EXE_hookhost")).parent().unwrap(),
    );
    assert_eq!(Run::of(&mut setup, "").exits(0).json()["trusted"], false);
    let handler = handler(&project, project.home.join(".codex/hooks.json"), "Stop");
    assert_eq!(handler["command"], "hookhost hook codex");
    project
        .run(&["setup", "gemini", "-C", project.home.to_str().unwrap()])
        .exits(0);
    assert!(!project.has(project.home.join(".local/share/hookhost/trust.json")));
}

#[test]
fn the_forwarder_runs_nested_hooks_only_and_is_not_loaded_here() {
    let project = Project::new();
    project.plugin("guard", GUARD).plugin(
        "mixed",
        r#"export default () => ({
      "tool.execute.before"() { throw new Error("fired twice") },
      tools: { onCall(_, params) { delete params.old; params.added = 1 } },
    })"#,
    );
    project
        .run(&["setup", "opencode", "--deadline=80s"])
        .exits(0);
    project
        .run(&["setup", "opencode", "--deadline=80s"])
        .exits(0)
        .prints("already");
    assert_eq!(
        project.run(&["list", "--json"]).json()["plugins"]
            .as_array()
            .unwrap()
            .len(),
        2
    );

    project.write("drive.js", r#"
      import { Hookhost } from "./.opencode/plugins/.hookhost.js"
      const client = { app: { log: async () => {} } }
      const hooks = await Hookhost({ client, directory: process.cwd() })
      const call = (args) => hooks["tool.execute.before"]({ tool: "bash" }, { args })
      const args = { command: "ls", old: "\ud800" }
      await call(args)
      console.log(JSON.stringify([args, await call({ command: "rm -rf x" }).catch((it) => it.message.split(" (")[0])]))
      await hooks.dispose()
    "#);
    let run = Run::of(project.program(peer(".bin/bun")).arg("drive.js"), "").exits(0);
    assert_eq!(
        run.json(),
        json!([{ "command": "ls", "added": 1 }, "too dangerous"])
    );

    project.run(&["setup", "opencode", "--remove"]).exits(0);
    assert!(!project.has(".opencode/plugins/.hookhost.js"));
    project
        .write(".opencode/plugins/.hookhost.js", "mine")
        .run(&["setup", "opencode"])
        .exits(2);
}

#[test]
fn a_read_only_file_and_a_broken_link_are_left_alone() {
    let project = Project::new();
    let file = project.write(CLAUDE, "{}").dir.join(CLAUDE);
    fs::set_permissions(&file, fs::Permissions::from_mode(0o444)).unwrap();
    project
        .run(&["setup", "claude-code"])
        .exits(2)
        .logs("read-only");
    assert_eq!(project.read(CLAUDE), "{}");

    fs::remove_file(&file).unwrap();
    symlink("../dotfiles/claude.json", &file).unwrap();
    project
        .run(&["setup", "claude-code"])
        .exits(2)
        .logs("a link");
    assert!(file.is_symlink());
}

#[test]
fn hooks_that_are_off_and_a_password_in_the_file_are_pointed_out() {
    Project::new()
        .write(CLAUDE, r#"{ "disableAllHooks": true }"#)
        .run(&[
            "setup",
            "claude-code",
            "--server=http://user:word@localhost",
        ])
        .exits(1)
        .logs("disableAllHooks")
        .logs("password");
}
