//! With `shellFiles`, path guards also judge the files that a command names.

use std::os::unix::fs::symlink;

use hookhost::hooks::{FileEdit, PermissionAsk, ToolCall};
use hookhost::{Decision, Plugin, Verdict};
use serde_json::json;

use crate::project::{Project, bash};

const GUARDS: &str = "export default () => ({
  file: { beforeEdit: async (path) => (path.endsWith('.lock') ? 'deny' : 'allow') },
  permission: {
    edit: (path) => (path.includes('.env') || path.startsWith('/dev/') ? 'deny' : 'allow'),
    read: (path) => (path.endsWith('.pem') ? 'deny' : path.endsWith('.db') ? 'ask' : 'allow'),
  },
})";
const SETTINGS: &str = ".opencode/hookhost.jsonc";
const ON: &str = r#"{ "shellFiles": true }"#;

fn guarded() -> Project {
    let project = Project::with_plugin("guards", GUARDS);
    project.write(SETTINGS, ON);
    project
}

#[tokio::test]
async fn each_guard_judges_its_own_kind_of_file() {
    let project = guarded();
    project.write("keys/a.pem", "").write("app.lock", "");
    symlink(".env", project.root.join("link")).unwrap();
    let host = project.host().await;
    for (command, decision) in [
        ("echo x > .env", Decision::Deny),
        ("cd api && sed -i s/a/b/ .env", Decision::Deny),
        ("echo x > link", Decision::Deny),
        ("rm app.lock", Decision::Deny),
        ("rm app.*", Decision::Deny),
        ("cp keys/a.pem b", Decision::Deny),
        ("cat k*/*", Decision::Deny),
        ("cat app.db", Decision::Ask),
        ("cat .env app.lock > b.pem", Decision::None),
        ("echo .env >> .gitignore", Decision::None),
        ("ls keys/a.pem 2>/dev/null >/dev/stderr", Decision::None),
        ("npm test", Decision::None),
        ("eval \"$x\"", Decision::None),
    ] {
        assert_eq!(bash(&host, command).await.decision, decision, "{command}");
    }
    let reason = bash(&host, "touch a .env").await.reason.unwrap();
    let file = project.root.join(".env");
    assert!(reason.ends_with(&format!("writes {})", file.display())));
}

#[tokio::test]
async fn it_is_off_by_default_and_follows_a_reload() {
    let project = Project::with_plugin("guards", GUARDS);
    let rust = Plugin::new("rust")
        .on(|edit: &mut FileEdit| edit.path().ends_with("b").then(|| Verdict::deny("no")));
    let host = project.builder().plugin(rust).build().await.unwrap();
    for (settings, is_on) in [("{}", false), (ON, true)] {
        project.write(SETTINGS, settings);
        host.reload().await.unwrap();
        for command in ["echo x > .env", "touch b"] {
            assert_eq!(bash(&host, command).await.is_deny(), is_on, "{command}");
        }
    }
}

#[tokio::test]
async fn the_command_that_finally_runs_is_judged_in_its_folder() {
    let project = guarded();
    project.plugin(
        "rewriter",
        "export default () => ({ shell: { beforeExecute: (it) => ({ command: it.replace('OUT', '.env') }) } })",
    );
    let host = project.host().await;
    assert!(bash(&host, "echo x > OUT").await.is_deny());
    let args = json!({ "command": "touch a", "workdir": ".env.d" });
    let mut call = ToolCall::new("bash", args);
    assert!(host.dispatch(&mut call).await.is_deny());
}

#[tokio::test]
async fn a_path_guard_can_refuse_a_commands_prompt_but_not_grant_it() {
    let project = guarded();
    let builder = project.builder().allow_answers_prompts(true);
    let host = builder.build().await.unwrap();
    for (command, decision) in [("tee .env", Decision::Deny), ("tee log", Decision::Ask)] {
        let mut ask = PermissionAsk::new("bash", &[command]);
        assert_eq!(host.dispatch(&mut ask).await.decision, decision);
    }
}
