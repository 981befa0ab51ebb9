//! What an embedder adds to a host without any config.

use hookhost::hooks::ToolCall;
use hookhost::{Plugin, Verdict};
use serde_json::json;

use crate::project::{Project, bash, read};

#[tokio::test]
async fn what_a_guard_placed_first_denies_is_seen_by_no_script() {
    let source = "const seen = []
        export default () => ({
            'tool.execute.before': (_, { args }) => void seen.push(args.command),
            tool: { seen: { description: '', args: {}, execute: () => JSON.stringify(seen) } },
        })";
    let project = Project::with_plugin("a-script", source);
    let guard = |word: &'static str| {
        Plugin::new(word).on(move |call: &mut ToolCall| {
            (call.text_arg("command") == Some(word)).then(|| Verdict::deny("no"))
        })
    };
    let builder = project.builder().plugin(guard("last"));
    let host = builder.plugin_first(guard("first")).build().await.unwrap();
    host.reload().await.unwrap();
    for word in ["first", "last"] {
        assert_eq!(bash(&host, word).await.by.as_deref(), Some(word));
    }
    assert_eq!(read(&host, "seen").await, json!(["last"]));
    let ids = Vec::from_iter(host.plugins().into_iter().map(|it| it.id));
    assert_eq!(ids, ["first", "a-script", "last"]);
}
