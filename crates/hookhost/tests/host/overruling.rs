//! What the user can overrule, and what only the administrator can.

use std::sync::Arc;

use hookhost::discovery::{Environment, SwitchStore};
use hookhost::hooks::{PermissionAsk, ToolCall};
use hookhost::{Decision, Host, Overseer, Payload, Verdict};
use serde_json::json;

use crate::project::{Project, bash};

struct LiftsAll;

impl Overseer for LiftsAll {
    fn lifts(&self, _: &Verdict) -> bool {
        true
    }
}

async fn allowed(host: &Host, mut hook: impl AsMut<Payload>) -> (Decision, Option<String>) {
    hook.as_mut().oversee(Arc::new(LiftsAll));
    let verdict = host.dispatch(&mut hook).await;
    (verdict.decision, verdict.by.map(|it| it.to_string()))
}

const CORPORATE: &str = "export default () => ({ shell: {
  beforeExecute: (command) => ({ forbidden: 'deny', risky: 'ask' })[command] } })";

/// The project has a plugin that denies everything, and lists the administrator's too.
fn managed() -> (Project, Environment) {
    let project = Project::with_plugin(
        "strict",
        "export default () => ({
          'tool.execute.before'() { throw Error('no') },
          'permission.ask'(_, output) { output.status = 'deny' },
          shell: { beforeExecute: () => 'deny' },
        })",
    );
    let config = |path: &str| json!({ "plugin": [path] }).to_string();
    project
        .write("etc/corporate.ts", CORPORATE)
        .write("etc/opencode.json", config("./corporate.ts"))
        .write("opencode.json", config("./etc/corporate.ts"));
    let environment = Environment::with_home(&project.home);
    let environment = environment.with_managed_dir(project.root.join("etc"));
    (project, environment)
}

async fn host(project: &Project, environment: &Environment) -> Host {
    let builder = project.builder().environment(environment.clone());
    builder.remember_guards(true).build().await.unwrap()
}

#[tokio::test]
async fn an_allowance_lifts_all_but_the_administrators_denials() {
    let (project, environment) = managed();
    let running = host(&project, &environment).await;
    assert!(running.is_mandatory("corporate") && !running.is_mandatory("strict"));
    let stands = (Decision::Deny, Some("corporate".into()));
    assert_eq!(allowed(&running, ToolCall::bash("forbidden")).await, stands);
    assert_eq!(
        allowed(&running, ToolCall::new("bash", json!({}))).await,
        stands
    );
    for command in ["ls", "risky"] {
        assert_eq!(
            allowed(&running, ToolCall::bash(command)).await,
            (Decision::None, None)
        );
    }
    // The agent's own prompt is left to the user.
    let prompt = PermissionAsk::new("bash", &["ls"]);
    assert_eq!(allowed(&running, prompt).await, (Decision::Ask, None));
    running.shutdown().await;

    project.write("etc/corporate.ts", "export default (");
    let broken = host(&project, &environment).await;
    assert_eq!(allowed(&broken, ToolCall::bash("ls")).await, stands);
}

#[tokio::test]
async fn the_administrators_plugin_runs_though_it_is_listed_as_disabled() {
    let (project, environment) = managed();
    let host = host(&project, &environment).await;
    let plan = project.builder().environment(environment.clone()).plan();
    let plan = plan.unwrap();
    for plugin in &plan.plugins {
        let key = plan.switch_key(&plugin.source);
        let store = SwitchStore::new(&environment);
        assert!(store.switch(&key, &plugin.id, false).unwrap());
    }
    host.refresh().await.unwrap();
    assert!(!bash(&host, "ls").await.is_deny());
    assert_eq!(
        bash(&host, "forbidden").await.by.as_deref(),
        Some("corporate")
    );
}
