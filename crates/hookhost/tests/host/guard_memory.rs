//! A new host that has no good version of a guard keeps its gate shut.

use std::fs;

use hookhost::discovery::Environment;
use hookhost::hooks::{ChatMessage, Event, PermissionAsk, ToolCall};
use hookhost::{Decision, Host};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::project::{Project, bash, eventually};

const GUARD: &str = "export default () => ({ shell: { beforeExecute: () => 'allow' } })";
const BROKEN: &str = "export default () => {";
const FILE: &str = ".opencode/plugins/gate.ts";

async fn host(project: &Project) -> Host {
    let builder = project.builder().remember_guards(true);
    builder.build().await.unwrap()
}

async fn decision(project: &Project) -> Decision {
    bash(&host(project).await, "ls").await.decision
}

async fn in_new_session(project: &Project) -> Decision {
    let host = host(project).await;
    host.emit(Event::session_created("s")).await;
    bash(&host, "ls").await.decision
}

async fn on_file(host: &Host, tool: &str, path: &str) -> [Decision; 2] {
    let mut call = ToolCall::new(tool, json!({ "filePath": path }));
    let mut prompt = PermissionAsk::for_call(&call);
    [
        host.dispatch(&mut call).await.decision,
        host.dispatch(&mut prompt).await.decision,
    ]
}

#[tokio::test]
async fn a_broken_guard_denies_what_it_guarded_until_it_is_fixed_or_removed() {
    let project = Project::with_plugin("gate", GUARD);
    host(&project).await;
    for broken in [
        BROKEN,
        "",
        " \r\n",
        "// export default",
        "export const isBad = () => false",
    ] {
        project.plugin("gate", broken);
        let host = host(&project).await;
        let verdict = bash(&host, "ls").await;
        assert_eq!(
            (verdict.decision, verdict.by.as_deref()),
            (Decision::Deny, Some("gate")),
            "{broken:?}"
        );
        assert_eq!(on_file(&host, "read", "a").await[0], Decision::None);
        assert!(host.notices()[0].contains("what it guarded is denied"));
    }
    assert_eq!(in_new_session(&project).await, Decision::Deny);
    let forgetful = project.builder().build().await.unwrap();
    assert_eq!(bash(&forgetful, "ls").await.decision, Decision::None);

    project.plugin("gate", GUARD);
    assert_eq!(decision(&project).await, Decision::Allow);
    fs::remove_file(project.root.join(FILE)).unwrap();
    assert_eq!(in_new_session(&project).await, Decision::None);
    project.plugin("gate", BROKEN);
    assert_eq!(decision(&project).await, Decision::None);
}

#[tokio::test]
async fn a_host_that_starts_in_a_gap_denies_and_forgets_nothing() {
    let project = Project::with_plugin("gate", GUARD);
    host(&project).await;
    fs::remove_dir_all(project.root.join(".opencode")).unwrap();
    let strict = project.builder().remember_guards(true).strict(true);
    let verdict = bash(&strict.build().await.unwrap(), "ls").await;
    assert!(verdict.reason.unwrap().contains("a new session starts"));
    project.plugin("gate", BROKEN);
    assert_eq!(decision(&project).await, Decision::Deny);
}

#[tokio::test]
async fn a_guard_that_was_renamed_is_not_missed() {
    let project = Project::with_plugin("gate", GUARD);
    host(&project).await;
    let renamed = project.root.join(".opencode/plugins/door.ts");
    fs::rename(project.root.join(FILE), renamed).unwrap();
    assert_eq!(decision(&project).await, Decision::Allow);
}

#[tokio::test]
async fn the_agent_may_read_the_broken_files_and_ask_to_edit_them() {
    let project = Project::with_plugin("gate", "export { default } from '../lib/rules'");
    let rules = ".opencode/lib/rules.ts";
    project.write(
        rules,
        "const allow = () => 'allow'
         export default () => ({ tools: { onCall: allow }, permission: { edit: allow, read: allow } })",
    );
    host(&project).await;
    project.write(rules, BROKEN);
    let host = host(&project).await;
    for file in [FILE, rules] {
        let unanswered = Decision::Ask;
        assert_eq!(
            on_file(&host, "read", file).await,
            [Decision::None, unanswered]
        );
        assert_eq!(on_file(&host, "write", file).await, [Decision::Ask; 2]);
    }
    for tool in ["read", "write"] {
        assert_eq!(on_file(&host, tool, ".env").await, [Decision::Deny; 2]);
    }
    let patch =
        format!("*** Begin Patch\n*** Update File: {rules}\n*** Add File: .env\n*** End Patch");
    let mut both = ToolCall::new("apply_patch", json!({ "patchText": patch }));
    assert!(host.dispatch(&mut both).await.is_deny());
    assert_eq!(on_file(&host, "bash", rules).await[0], Decision::Deny);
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
        assert_eq!(in_new_session(&project).await, expected, "{text}");
    }
}

#[tokio::test]
async fn with_a_damaged_record_a_failed_plugin_counts_as_a_guard() {
    let project = Project::with_plugin("gate", GUARD);
    host(&project).await;
    let records = project.home.join(".local/state/hookhost/guards");
    for record in records.read_dir().unwrap() {
        project.write(record.unwrap().path(), "{");
    }
    project.plugin("gate", BROKEN);
    assert_eq!(decision(&project).await, Decision::Deny);
    let nested = project.builder().remember_guards(true).nested_only(true);
    assert!(bash(&nested.build().await.unwrap(), "ls").await.is_deny());
    project.plugin("gate", GUARD);
    assert_eq!(decision(&project).await, Decision::Allow);
}

#[tokio::test]
async fn a_record_of_the_first_release_is_read() {
    let project = Project::with_plugin("gate", BROKEN);
    let folder = project.root.join(".opencode/plugins");
    let digest = Sha256::digest(folder.to_str().unwrap());
    let name: String = digest[..16].iter().map(|it| format!("{it:02x}")).collect();
    let guard = json!({ "id": "gate", "hooks": ["shell.beforeExecute"] });
    let record =
        json!({ "version": 1, "plugins": { folder.join("gate.ts").to_str().unwrap(): guard } });
    let file = format!(".local/state/hookhost/guards/{name}.json");
    project.write(project.home.join(file), record.to_string());
    let host = host(&project).await;
    assert!(bash(&host, "ls").await.is_deny());
    assert_eq!(on_file(&host, "read", "a").await[0], Decision::None);
}

#[tokio::test]
async fn a_guard_whose_link_dangles_is_broken_and_not_removed() {
    let project = Project::with_plugin("other", "export default () => ({})");
    project.write("shared/gate.ts", GUARD);
    let (target, link) = (project.root.join("shared/gate.ts"), project.root.join(FILE));
    std::os::unix::fs::symlink(&target, &link).unwrap();
    assert_eq!(decision(&project).await, Decision::Allow);
    fs::remove_file(target).unwrap();
    assert_eq!(
        [in_new_session(&project).await, decision(&project).await],
        [Decision::Deny; 2]
    );
    fs::remove_file(link).unwrap();
    assert_eq!(in_new_session(&project).await, Decision::None);
}

#[tokio::test]
async fn a_broken_prompt_guard_denies_prompts() {
    let project = Project::with_plugin(
        "gate",
        "export default () => ({ message: { onSend() {} } })",
    );
    host(&project).await;
    project.plugin("gate", BROKEN);
    let host = host(&project).await;
    assert!(host.dispatch(&mut ChatMessage::new("hi")).await.is_deny());
}

#[tokio::test]
async fn a_guard_does_not_start_without_the_config_that_has_its_options() {
    let project = Project::with_plugin("gate", GUARD);
    let config = project.home.join(".config/opencode/opencode.json");
    let listing = json!({ "plugin": [[project.root.join(FILE), { "strict": true }]] });
    project.write(&config, listing.to_string());
    host(&project).await;
    project.write(&config, "{");
    assert_eq!(in_new_session(&project).await, Decision::Deny);
    fs::remove_file(&config).unwrap();
    assert_eq!(decision(&project).await, Decision::Deny);
    assert_eq!(in_new_session(&project).await, Decision::Allow);
}

#[tokio::test]
async fn a_broken_config_that_listed_no_guard_denies_nothing() {
    let project = Project::with_plugin("gate", GUARD);
    project.write("opencode.json", "{}");
    host(&project).await;
    project.write("opencode.json", "<<<<<<< HEAD");
    project.write(".opencode/hookhost.json", "{");
    let builder = project.builder().remember_guards(true);
    assert!(builder.clone().build().await.is_err());
    let host = builder.outlast_broken_config().build().await.unwrap();
    assert_eq!(bash(&host, "ls").await.decision, Decision::Allow);
    assert_eq!(host.notices().len(), 2);
}

#[tokio::test]
async fn a_project_in_which_a_shared_guard_has_no_hooks_does_not_erase_it() {
    let project = Project::new();
    let file = project.home.join(".config/opencode/plugins/gate.ts");
    let choosy = "export default ({ directory }) =>
        directory.endsWith('other') ? {} : { shell: { beforeExecute: () => 'allow' } }";
    project.write(&file, choosy).write("other/.git/HEAD", "");
    host(&project).await;
    let other = Host::builder(project.root.join("other"))
        .environment(Environment::with_home(&project.home));
    other.remember_guards(true).build().await.unwrap();
    project.write(&file, BROKEN);
    assert_eq!(decision(&project).await, Decision::Deny);
}

#[tokio::test]
async fn a_guard_is_back_as_soon_as_the_package_that_it_lacked() {
    let project = Project::with_plugin("gate", "export { default } from 'rules'");
    let install = || project.write("node_modules/rules/index.js", GUARD);
    install();
    host(&project).await;
    fs::remove_dir_all(project.root.join("node_modules")).unwrap();
    let host = host(&project).await;
    eventually(async || host.refresh().await.unwrap().is_none()).await;
    assert_eq!(bash(&host, "ls").await.decision, Decision::Deny);
    install();
    host.refresh().await.unwrap();
    assert_eq!(bash(&host, "ls").await.decision, Decision::Allow);
}

#[tokio::test]
async fn a_host_that_skips_setup_leaves_that_guard_remembered() {
    let guard =
        "export default { id: 'gate', setup: (ctx) => ctx.tool.hook('execute.before', () => {}) }";
    let project = Project::with_plugin("gate", guard);
    host(&project).await;
    project.plugin("gate", &format!("{guard} // edited"));
    let skipping = project.builder().remember_guards(true).skip_setup(true);
    skipping.build().await.unwrap();
    project.plugin("gate", BROKEN);
    assert_eq!(decision(&project).await, Decision::Deny);
}
