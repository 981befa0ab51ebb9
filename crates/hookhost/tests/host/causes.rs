//! Whether a deny is a plugin's policy or its crash.

use hookhost::hooks::ToolCall;
use hookhost::{Cause, Plugin, Verdict};
use serde_json::json;

use crate::project::{Project, bash, short_deadline};

#[tokio::test]
async fn a_deliberate_throw_is_a_policy_and_a_mistake_is_a_crash_in_every_dialect() {
    use Cause::{Crash, Policy};
    let cases = [
        ("throw new Error('no')", Policy),
        ("throw 'no'", Policy),
        ("throw new (class Blocked extends Error {})('no')", Policy),
        ("undefined.length", Crash),
        ("misspelt()", Crash),
        ("JSON.parse('{')", Crash),
        ("(function deeper() { deeper() })()", Crash),
        ("readFileSync(import.meta.dir + '/no-rules.json')", Crash),
        ("return import('./no-' + 'rules.js')", Crash),
    ];
    let dialects = [
        "() => ({ 'tool.execute.before': (_, { args }) => run(args.command) })",
        "() => ({ shell: { beforeExecute: async (command) => run(command) } })",
        "{ id: 'guard', setup: (it) => it.permission.hook('evaluate', (event) => run(event.resources[0])) }",
    ];
    let bodies = cases
        .map(|(body, _)| format!("() => {{ {body} }}"))
        .join(",");
    for dialect in dialects {
        let source = format!(
            "import {{ readFileSync }} from 'node:fs'
            const run = (index) => [{bodies}][index]()
            export default {dialect}"
        );
        let project = Project::with_plugin("guard", &source);
        let host = project.host().await;
        for (index, (body, cause)) in cases.into_iter().enumerate() {
            let verdict = bash(&host, &index.to_string()).await;
            assert!(verdict.is_deny(), "{body} in {dialect}");
            assert_eq!(verdict.cause, cause, "{body} in {dialect}: {verdict:?}");
        }
    }
}

#[tokio::test]
async fn a_guard_that_gives_no_answer_has_crashed() {
    let source = "export default () => ({ permission: { bash: (command) =>
        ({ deny: 'deny', ask: 'ask', odd: 42, hang: new Promise(() => {}) })[command] } })";
    let project = Project::with_plugin("guard", source);
    let own = Plugin::new("own").on(|call: &mut ToolCall| match call.text_arg("command") {
        Some("panic") => panic!("a bug"),
        Some("error") => Err("the rules cannot be read"),
        Some("refuse") => Ok(Verdict::deny("no")),
        _ => Ok(Verdict::none()),
    });
    let builder = project.builder().remember_guards(true).plugin(own);
    let host = builder.limits(short_deadline()).build().await.unwrap();
    for (command, cause) in [
        ("deny", Cause::Policy),
        ("ask", Cause::Policy),
        ("refuse", Cause::Policy),
        ("odd", Cause::Crash),
        ("hang", Cause::Crash),
        ("panic", Cause::Crash),
        ("error", Cause::Crash),
    ] {
        assert_eq!(bash(&host, command).await.cause, cause, "{command}");
    }
    let nameless = host.dispatch(&mut ToolCall::new("bash", json!({}))).await;
    assert_eq!(nameless.cause, Cause::Unclear);

    project.plugin("guard", "export default (");
    let host = project.builder().remember_guards(true).build().await;
    let verdict = bash(&host.unwrap(), "ls").await;
    assert_eq!((verdict.is_deny(), verdict.cause), (true, Cause::Crash));
}
