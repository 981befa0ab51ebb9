//! The guards that ship with hookhost and judge parsed commands.

use std::fs;

use serde_json::json;

use crate::hook::Hosted;
use crate::project::{Project, bash, workspace};

fn decisions<const N: usize>(project: &Project, commands: [&str; N]) -> [String; N] {
    let lines = project.replay(&commands.map(bash));
    std::array::from_fn(|at| lines[at]["decision"].as_str().unwrap().to_owned())
}

fn example_policy() -> Project {
    let project = Project::new();
    for folder in [".opencode/plugins", ".opencode/tests"] {
        for file in fs::read_dir(workspace("examples/policy").join(folder)).unwrap() {
            let file = file.unwrap();
            let copy = project.dir.join(folder).join(file.file_name());
            project.write(copy, fs::read(file.path()).unwrap());
        }
    }
    project
}

#[test]
fn the_example_policy_passes_its_tests() {
    let run = example_policy().run(&["test", "--offline"]);
    run.exits(0).prints(" passed");
}

#[test]
fn the_example_policy_knows_the_current_branch() {
    for (branch, decision) in [("main", "deny"), ("topic", "none")] {
        let project = example_policy();
        let mut git = project.program("git");
        assert!(
            git.args(["init", "-qb", branch])
                .status()
                .unwrap()
                .success()
        );
        project.write("Makefile", "");
        let pushes = ["git push --force", "git checkout Makefile && git push -f"];
        assert_eq!(decisions(&project, pushes), [decision; 2]);
    }
}

#[test]
fn the_template_and_the_readme_judge_what_runs_and_not_the_text() {
    let (template, readme) = (Project::new(), Project::new());
    template.run(&["new", "first"]).exits(0);
    let text = fs::read_to_string(workspace("README.md")).unwrap();
    let (_, code) = text.split_once("```ts\n").unwrap();
    readme.plugin("careful", code.split_once("```").unwrap().0);
    for project in [template, readme] {
        let commands = ["sudo rm -fr /opt", "git commit -m \"never rm -rf\""];
        assert_eq!(decisions(&project, commands), ["deny", "allow"]);
    }
}

#[test]
fn new_turns_shell_files_on_for_a_first_plugin_only() {
    let guard = "export default () => ({ permission: { edit: () => 'deny' } })";
    let (fresh, older) = (Project::new(), Project::new());
    fresh.global_plugin("users", "export default () => ({})");
    older.plugin("edits", guard);
    for (project, decision) in [(fresh, "deny"), (older, "allow")] {
        project.run(&["new", "first"]).exits(0);
        project.plugin("edits", guard);
        assert_eq!(decisions(&project, ["echo x > .env"]), [decision]);
    }

    let project = Project::new();
    project.write(".opencode/hookhost.json", "{}");
    project.run(&["new", "first"]).exits(0);
    assert!(!project.has(".opencode/hookhost.jsonc"));
}

#[test]
fn an_agents_powershell_is_an_incomplete_script() {
    let guard = "export default () => ({ permission: { bash: (_, script) =>
        ({ decision: 'deny', reason: `complete: ${script.complete}` }) } })";
    let project = Hosted::trusted("guard", guard);
    for event in ["PreToolUse", "PermissionRequest"] {
        for (tool, reason) in [
            ("Bash", "complete: true"),
            ("PowerShell", "complete: false"),
        ] {
            let message = json!({
                "hook_event_name": event, "session_id": "s", "cwd": project.dir,
                "tool_name": tool, "tool_input": { "command": "ls" },
            });
            project.hook(&message).exits(0).prints(reason);
        }
    }
}
