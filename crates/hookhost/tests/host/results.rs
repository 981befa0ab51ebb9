//! A redactor that fails is told of, and a project can have the result withheld.

use hookhost::hooks::{ToolCall, ToolResult};
use hookhost::{Host, Verdict};

use crate::project::{Project, short_deadline};

const REDACTOR: &str = "export default () => ({ tools: { onResult(_, text) {
  if (text.includes('throw')) throw new Error(text)
  return text.includes('hang') ? new Promise(() => {}) : 'clean'
} } })";
const WITHHOLD: &str = "\u{feff}// Ours\r\n{ \"withholdUncheckedResults\": true, }";

async fn host(project: &Project) -> Host {
    let builder = project.builder().limits(short_deadline());
    builder.remember_guards(true).build().await.unwrap()
}

async fn result(host: &Host, text: &str) -> Verdict {
    let mut result = ToolResult::new(&ToolCall::bash("env"), text);
    host.dispatch(&mut result).await
}

#[tokio::test]
async fn a_failed_redactor_is_told_of() {
    let host = host(&Project::with_plugin("redactor", REDACTOR)).await;
    assert_eq!(result(&host, "secret").await.notices, [""; 0]);
    for (text, cause) in [
        ("hang", "timed out"),
        ("throw\n\x1b[2J", r"throw \u{1b}[2J"),
    ] {
        let verdict = result(&host, text).await;
        let [notice] = &verdict.notices[..] else {
            panic!("{verdict:?}")
        };
        assert!(!verdict.is_deny() && notice.starts_with("redactor: tools.onResult failed"));
        assert!(
            notice.contains("unchecked") && notice.contains(cause),
            "{notice}"
        );
    }
}

#[tokio::test]
async fn a_project_can_have_the_result_withheld() {
    let project = Project::with_plugin("redactor", REDACTOR);
    project.write(".opencode/hookhost.jsonc", WITHHOLD);
    let running = host(&project).await;
    assert_eq!(result(&running, "secret").await, Verdict::none());
    for text in ["hang secret", "throw secret"] {
        let verdict = result(&running, text).await;
        assert!(verdict.is_deny() && verdict.notices[0].contains("withheld"));
        assert!(!verdict.reason.unwrap().contains("secret"));
    }

    project.write(".opencode/hookhost.jsonc", "");
    running.refresh().await.unwrap();
    assert!(result(&running, "throw").await.is_deny());
}

#[tokio::test]
async fn so_is_a_result_whose_redactor_no_longer_loads() {
    let project = Project::with_plugin("redactor", REDACTOR);
    host(&project).await;
    project.plugin("redactor", "export default (");
    let lax = host(&project).await;
    assert!(!result(&lax, "secret").await.is_deny());
    assert!(lax.notices()[0].contains("checks no results"));
    project.write(".opencode/hookhost.jsonc", WITHHOLD);
    let strict = host(&project).await;
    assert!(result(&strict, "secret").await.is_deny());
    let file = serde_json::json!({ "filePath": ".opencode/plugins/redactor.ts" });
    let mut source = ToolResult::new(&ToolCall::new("read", file), "export default (");
    assert!(!strict.dispatch(&mut source).await.is_deny());
}
