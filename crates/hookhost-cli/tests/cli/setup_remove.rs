//! `setup --remove` without an agent.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::hook::{Hosted, bash};
use crate::project::{GUARD, Project, workspace};
use crate::setup_agents::{AGENTS, programs, settings, setup};

const TOOL: &str = "export default () => ({ tool: { greet:
    { description: 'Greets', args: {}, execute: async () => 'hello' } } })";

/// Every folder, and every file with its bytes.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, kind) = (entry.path(), entry.file_type().unwrap());
        if kind.is_dir() {
            found.extend(tree(&path));
        }
        let bytes = kind.is_file().then(|| fs::read(&path).unwrap());
        found.insert(path, bytes);
    }
    found
}

/// The project and the home, but for hookhost's own folders.
fn users_files(project: &Project) -> BTreeMap<PathBuf, Option<String>> {
    let is_ours = |path: &Path| {
        [".local", ".cache"]
            .iter()
            .any(|it| path.starts_with(project.home.join(it)))
    };
    let files = tree(project.dir.parent().unwrap()).into_iter();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (files.filter(|(path, _)| !is_ours(path)))
        .map(|(path, bytes)| (path, bytes.map(text)))
        .collect()
}

#[test]
fn every_agent_is_undone_and_all_is_as_it_was() {
    let project = Hosted(Project::new());
    programs(&project, &[]);
    project.plugin("guard", GUARD).plugin("tool", TOOL);
    for (file, text) in [
        ("app/notes.txt", ""),
        (".claude/settings.json", r#"{"model":"opus"}"#),
        (".qwen/settings.json", "\u{feff}{\r\n\t// mine\r\n}\r\n"),
        (".cursor/hooks.json", "{}"),
        ("../home/.codex/config.toml", "model = 'o3'"),
        ("../home/.gemini/settings.json", r#"{"hooks":{}}"#),
    ] {
        project.write(file, text);
    }
    let before = users_files(&project);

    for agent in AGENTS.iter().map(|it| it.0).chain(["opencode"]) {
        setup(&project, ".", &[agent, "--global"]).exits(0);
        setup(&project, "app", &[agent]).exits(0);
    }
    project.hook(&bash("rm -rf x")).prints("too dangerous");
    let set_up = users_files(&project);
    setup(&project, ".", &["--remove", "--dry-run"]).exits(0);
    assert_eq!(users_files(&project), set_up);

    let report = setup(&project, ".", &["--remove", "--json"]).exits(0);
    assert_eq!(report.json()["stopped"], 1);
    assert_eq!(users_files(&project), before);
    for (path, bytes) in tree(&project.home.join(".local")) {
        let is_empty = bytes.map_or_else(|| tree(&path).is_empty(), |it| it.is_empty());
        assert!(!is_empty, "{} is left empty", path.display());
    }
    setup(&project, ".", &["--remove"])
        .exits(0)
        .prints("No agent was set up");
}

#[test]
fn what_the_user_added_since_stays() {
    let (project, file) = (Project::new(), ".claude/settings.json");
    setup(project.write(file, r#"{"a":1}"#), ".", &["claude-code"]).exits(0);
    let mut edited = settings(&project, file);
    let theirs = json!({ "type": "command", "command": "./notify" });
    let group = edited["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap();
    group.push(theirs.clone());
    setup(project.write(file, edited.to_string()), ".", &["--remove"]).exits(0);
    assert_eq!(
        settings(&project, file),
        json!({ "a": 1, "hooks": { "Stop": [{ "hooks": [theirs] }] } })
    );
}

#[test]
fn what_the_first_release_wrote_goes_with_its_folder() {
    let project = Project::new();
    let old = fs::read(workspace("xtask/agents/first-release/codex.txt")).unwrap();
    setup(project.write(".codex/hooks.json", old), ".", &["--remove"]).exits(0);
    assert!(!project.has(".codex"));
}

#[test]
fn a_broken_file_is_kept_and_holds_up_no_other_agent() {
    let project = Project::new();
    for agent in ["codex", "gemini"] {
        setup(&project, ".", &[agent]).exits(0);
    }
    let broken = project.read(".codex/hooks.json") + "}";
    project.write(".codex/hooks.json", &broken);
    project.write(".qwen/settings.json", "not ours, and not JSON");
    let run = setup(&project, ".", &["--remove"]).exits(1);
    assert!(!run.logs(".codex/hooks.json").stderr.contains("qwen"));
    assert_eq!(project.read(".codex/hooks.json"), broken);
    assert!(!project.has(".gemini"));
}

#[test]
fn another_projects_file_is_named_and_left() {
    let project = Project::new();
    project.write("../other/.git/HEAD", "");
    setup(&project, "../other", &["codex"]).exits(0);
    setup(&project, ".", &["--remove"])
        .exits(0)
        .prints("other/.codex/hooks.json still has the hooks");
    setup(&project, "../other", &["--remove"]).exits(0);
    assert!(!project.has("../other/.codex"));
}
