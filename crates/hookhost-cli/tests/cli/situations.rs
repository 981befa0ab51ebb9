//! The guard holds, or the user is told, wherever and however the agent is started.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::hook::{Hosted, bash, denial};
use crate::project::{GUARD, Project, Run};

/// Commits the project and checks it out again beside it.
pub(crate) fn worktree(project: &Project) -> PathBuf {
    for args in [
        "init",
        "add .",
        "commit --allow-empty -m first",
        "worktree add ../linked",
    ] {
        let mut git = project.program("git");
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]);
        Run::of(git.args(args.split(' ')), "").exits(0);
    }
    project.dir.with_file_name("linked")
}

fn run_in(project: &Project, folder: &Path, args: &[&str]) -> Run {
    Run::of(project.command(args).current_dir(folder), "").exits(0)
}

fn remove_everything(project: &Project, folder: &Path, variables: &[(&str, &str)]) -> Value {
    let mut hook = project.command(&["hook", "claude-code", "--deadline=80s"]);
    hook.current_dir(folder).envs(variables.iter().copied());
    Run::of(&mut hook, bash("rm -rf x").to_string())
        .exits(0)
        .json()
}

#[test]
fn an_uncommitted_guard_and_its_trust_follow_the_repository_into_a_worktree() {
    let project = Hosted(Project::new());
    let linked = worktree(&project);
    project.plugin("guard", GUARD);
    let is_guarded = |folder| denial(&remove_everything(&project, folder, &[])).is_some();
    let answer = remove_everything(&project, &linked, &[]);
    assert!(
        answer["systemMessage"].to_string().contains("guard.ts"),
        "{answer}"
    );

    project.run(&["trust"]).exits(0);
    assert!(is_guarded(&linked));
    run_in(&project, &linked, &["trust", "--revoke"]).prints("repository still is");
    assert!(!is_guarded(&linked) && is_guarded(&project.dir));

    project.run(&["trust", "--revoke"]).exits(0);
    run_in(&project, &linked, &["trust"]).prints("with its worktrees");
    assert!(is_guarded(&linked));
    project.run(&["trust", "--revoke"]).exits(0);
    assert_eq!(
        run_in(&project, &linked, &["stop", "--json"]).json()["stopped"],
        0
    );
    assert!(!is_guarded(&linked));
}

#[test]
fn an_entry_that_repeats_its_folder_is_a_warning_when_the_file_loads_anyway() {
    let project = Project::new();
    let config = r#"{ "plugin": [".opencode/plugins/guard.ts"] }"#;
    project
        .plugin("guard", GUARD)
        .write(".opencode/opencode.json", config);
    let check = project.run(&["check"]).exits(0);
    check
        .prints("1 loaded, 1 warning")
        .prints("opencode.json:1");
}

#[test]
fn a_variable_that_drops_a_guard_is_named_and_does_not_erase_its_memory() {
    let project = Hosted(Project::new());
    let elsewhere = project.home.join("elsewhere");
    let elsewhere = elsewhere.to_str().unwrap();
    project.run(&["trust"]).exits(0);
    let (global, own) = (
        project.home.join(".config/opencode"),
        project.dir.join(".opencode"),
    );
    for (variable, folder) in [
        (("OPENCODE_PURE", "1"), &global),
        (("XDG_CONFIG_HOME", elsewhere), &global),
        (("OPENCODE_DISABLE_PROJECT_CONFIG", "1"), &own),
        (("XDG_DATA_HOME", elsewhere), &own),
    ] {
        let guard = folder.join("plugins/guard.ts");
        project.write(&guard, GUARD);
        assert!(denial(&remove_everything(&project, &project.dir, &[])).is_some());
        project.run(&["stop"]).exits(0);

        let answer = remove_everything(&project, &project.dir, &[variable]);
        let notice = answer["systemMessage"].to_string();
        assert!(
            notice.contains(variable.0) && notice.contains("guard.ts"),
            "{answer}"
        );

        project.write(&guard, "export default (");
        let answer = remove_everything(&project, &project.dir, &[]);
        assert!(denial(&answer).is_some(), "{variable:?}: {answer}");
        std::fs::remove_file(guard).unwrap();
        project.run(&["stop"]).exits(0);
        std::fs::remove_dir_all(project.home.join(".local/state")).unwrap();
    }
}

#[test]
fn with_required_a_switch_blocks_since_nobody_may_see_the_notice() {
    let project = Hosted(Project::new());
    project.global_plugin("guard", GUARD);
    let mut hook = project.command(&["hook", "claude-code", "--deadline=80s", "--required"]);
    let run = Run::of(hook.env("OPENCODE_PURE", "1"), bash("ls").to_string());
    run.exits(2).logs("OPENCODE_PURE");
}
