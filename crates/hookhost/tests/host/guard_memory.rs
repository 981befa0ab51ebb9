//! A guard that no longer loads keeps its gate shut.

use hookhost::hooks::ToolCall;
use hookhost::{Decision, Host};
use serde_json::json;

use crate::project::{Project, bash};

const GUARD: &str = "export default () => ({ shell: { beforeExecute: () => 'allow' } })";
const BROKEN: &str = "export default () => {";

async fn host(project: &Project) -> Host {
    project
        .builder()
        .remember_guards(true)
        .build()
        .await
        .unwrap()
}

async fn decision(project: &Project) -> Decision {
    bash(&host(project).await, "ls").await.decision
}

#[tokio::test]
async fn a_broken_guard_denies_what_it_guarded_until_it_is_fixed_or_removed() {
    let project = Project::with_plugin("gate", GUARD);
    let running = host(&project).await;
    project.plugin("gate", BROKEN);
    running.refresh().await.unwrap();
    for host in [running, host(&project).await] {
        let verdict = bash(&host, "ls").await;
        assert_eq!(
            (verdict.decision, verdict.by.as_deref()),
            (Decision::Deny, Some("gate"))
        );
        let mut read = ToolCall::new("read", json!({ "filePath": "a" }));
        assert_eq!(host.dispatch(&mut read).await.decision, Decision::None);
    }
    let forgetful = project.builder().build().await.unwrap();
    assert_eq!(bash(&forgetful, "ls").await.decision, Decision::None);

    project.plugin("gate", GUARD);
    assert_eq!(decision(&project).await, Decision::Allow);
    std::fs::remove_file(project.root.join(".opencode/plugins/gate.ts")).unwrap();
    assert_eq!(decision(&project).await, Decision::None);
    project.plugin("gate", BROKEN);
    assert_eq!(decision(&project).await, Decision::None);
}

#[tokio::test]
async fn only_the_last_version_that_loaded_counts() {
    let project = Project::with_plugin("gate", GUARD);
    host(&project).await;
    project.plugin(
        "gate",
        "export default () => ({ session: { onStart() {} } })",
    );
    host(&project).await;
    project.plugin("gate", BROKEN);
    assert_eq!(decision(&project).await, Decision::None);
}

#[tokio::test]
async fn a_broken_global_config_denies_what_its_plugins_guarded() {
    let project = Project::new();
    let config = project.home.join(".config/opencode/opencode.json");
    project.write(config.with_file_name("gate.ts"), GUARD);
    for (text, expected) in [
        (r#"{ "plugin": ["./gate.ts"] }"#, Decision::Allow),
        (r#"{ "plugin": ["./gate.ts" }"#, Decision::Deny),
        (r#"{ "plugin": ["./gate.ts" }"#, Decision::Deny),
        ("{}", Decision::None),
        ("{", Decision::None),
    ] {
        project.write(&config, text);
        assert_eq!(decision(&project).await, expected, "{text}");
    }
}

#[tokio::test]
async fn with_a_damaged_record_a_failed_plugin_counts_as_a_guard() {
    let project = Project::with_plugin("gate", GUARD);
    host(&project).await;
    for record in project
        .home
        .join(".local/state/hookhost/guards")
        .read_dir()
        .unwrap()
    {
        project.write(record.unwrap().path(), "{");
    }
    project.plugin("gate", BROKEN);
    assert_eq!(decision(&project).await, Decision::Deny);
    project.plugin("gate", GUARD);
    assert_eq!(decision(&project).await, Decision::Allow);
}

#[tokio::test]
async fn a_guard_whose_link_dangles_is_broken_and_not_removed() {
    let project = Project::with_plugin("other", "");
    project.write("shared/gate.ts", GUARD);
    let (target, link) = (
        project.root.join("shared/gate.ts"),
        project.root.join(".opencode/plugins/gate.ts"),
    );
    std::os::unix::fs::symlink(&target, &link).unwrap();
    assert_eq!(decision(&project).await, Decision::Allow);
    std::fs::remove_file(target).unwrap();
    assert_eq!(
        [decision(&project).await, decision(&project).await],
        [Decision::Deny; 2]
    );
    std::fs::remove_file(link).unwrap();
    assert_eq!(decision(&project).await, Decision::None);
}

#[tokio::test]
async fn a_broken_prompt_guard_denies_prompts() {
    let project = Project::with_plugin(
        "gate",
        "export default () => ({ message: { onSend() {} } })",
    );
    host(&project).await;
    project.plugin("gate", BROKEN);
    assert!(
        host(&project)
            .await
            .dispatch(&mut hookhost::hooks::ChatMessage::new("hi"))
            .await
            .is_deny()
    );
}
