//! The program as npm installs it: behind a launcher, in a folder that may vanish.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::process::Signal;
use serde_json::json;

use crate::hook::{Hosted, bash};
use crate::project::{GUARD, Project, Run, Running, event, workspace};
use crate::setup_agents::{command_at, programs, settings, setup};

const KEPT: &str = ".local/share/hookhost/bin/hookhost";
const CLAUDE: &str = ".claude/settings.json";

/// Lays both packages out in `modules`. Gives the launcher, and the native package's folder.
fn install(project: &Project, modules: &Path) -> (PathBuf, PathBuf) {
    let mut node = project.program("node");
    node.args(["-p", "`@hookhost/${process.platform}-${process.arch}`"]);
    let name = Run::of(&mut node, "").exits(0).stdout.trim().to_owned();
    let (launcher, native) = (
        modules.join("hookhost/bin/hookhost.js"),
        modules.join(&name),
    );
    let manifest =
        json!({ "version": "1.0.0", "type": "module", "optionalDependencies": { name: "1.0.0" } });
    project
        .write(modules.join("hookhost/package.json"), manifest.to_string())
        .write(
            &launcher,
            fs::read(workspace("crates/hookhost-cli/js/launcher.js")).unwrap(),
        )
        .write(native.join("package.json"), r#"{"version":"1.0.0"}"#);
    fs::create_dir(native.join("bin")).unwrap();
    // By another process, since a thread's child could inherit our open file and keep it busy.
    let mut copy = project.program("cp");
    Run::of(
        copy.arg(env!("CARGO_BIN_EXE_hookhost"))
            .arg(native.join("bin")),
        "",
    )
    .exits(0);
    (launcher, native)
}

fn launch(project: &Project, launcher: &Path, args: &[&str]) -> Run {
    Run::of(project.program("node").arg(launcher).args(args), "")
}

/// Runs the hook of `file` with no Node on the `PATH`.
fn try_to_delete(project: &Project, file: impl AsRef<Path>) -> Run {
    let command = command_at(&settings(project, file), "PreToolUse");
    let mut shell = project.program("/bin/sh");
    shell.env("PATH", "/nowhere").args(["-c", &command]);
    Run::of(&mut shell, bash("rm -rf x").to_string())
}

#[test]
fn hooks_outlive_the_package_and_a_team_can_commit_them() {
    let project = Hosted(Project::new());
    let tool =
        "export default () => ({ tool: { greet: { description: '', args: {}, execute() {} } } })";
    project.plugin("guard", GUARD).plugin("tool", tool);
    let modules = project.dir.join("node_modules");
    let (launcher, _) = install(&project, &modules);
    launch(
        &project,
        &launcher,
        &["setup", "claude-code", "--deadline=80s"],
    )
    .exits(0);
    fs::remove_dir_all(modules).unwrap();

    let scratch = project.dir.parent().unwrap().to_str().unwrap();
    for file in [CLAUDE, ".mcp.json"] {
        assert!(!project.read(file).contains(scratch), "{file} is personal");
    }
    try_to_delete(&project, CLAUDE)
        .exits(0)
        .prints("too dangerous");
    let server = &settings(&project, ".mcp.json")["mcpServers"]["hookhost"];
    let words: Vec<String> = serde_json::from_value(server["args"].clone()).unwrap();
    let mut start = project.program(server["command"].as_str().unwrap());
    Run::of(start.args(words).arg("--help"), "")
        .exits(0)
        .prints("MCP");

    // A teammate has the file, and later a hookhost that is not from npm.
    fs::remove_file(project.home.join(KEPT)).unwrap();
    try_to_delete(&project, CLAUDE).exits(2).logs("npm package");
    let committed = project.read(CLAUDE);
    programs(&project, &["claude"]);
    setup(&project, ".", &[]).exits(0);
    assert_eq!(project.read(CLAUDE), committed);
    try_to_delete(&project, CLAUDE)
        .exits(0)
        .prints("too dangerous");

    setup(&project, ".", &["--remove"]).exits(0);
    assert!(!project.home.join(KEPT).is_symlink() && !project.has(".mcp.json"));
}

#[test]
fn a_global_install_is_linked_and_its_launcher_passes_all_on() {
    let project = Hosted(Project::new());
    let prefix = project.home.join("npm's prefix");
    let (launcher, native) = install(&project, &prefix.join("lib/node_modules"));
    fs::create_dir(prefix.join("bin")).unwrap();
    symlink(&launcher, prefix.join("bin/hookhost")).unwrap();
    project.global_plugin("guard", GUARD);

    launch(
        &project,
        &launcher,
        &["setup", "claude-code", "--global", "--deadline=80s"],
    )
    .exits(0);
    let kept = project.home.join(KEPT);
    assert_eq!(kept.read_link().unwrap(), native.join("bin/hookhost"));
    try_to_delete(&project, project.home.join(CLAUDE)).prints("too dangerous");

    launch(&project, &launcher, &["test"]).exits(1);
    let mut replay = Running::of(
        project
            .program("node")
            .arg(&launcher)
            .args(["replay", "--json", "-"]),
    );
    assert_eq!(replay.ask(&event("session.idle"))["decision"], "none");
    replay.signal(Signal::TERM);
    replay.wait().exits(130);

    project.write(native.join("package.json"), r#"{"version":"0.9.0"}"#);
    launch(&project, &launcher, &["list"])
        .exits(2)
        .logs("is 0.9.0");
    fs::remove_dir_all(native).unwrap();
    launch(&project, &launcher, &["list"])
        .exits(2)
        .logs("--omit=optional");
}
