//! Keys and schemas that are written wrongly, and would have no effect.

use hookhost::Host;
use serde_json::{Value, json};

use crate::project::Project;

fn warnings(host: &Host, id: &str) -> Vec<String> {
    let report = host.plugins().into_iter().find(|report| report.id == id);
    report.unwrap().warnings
}

fn parameters(host: &Host, name: &str) -> Value {
    let tool = host.tools().into_iter().find(|tool| tool.name == name);
    tool.unwrap().parameters
}

#[tokio::test]
async fn an_event_type_as_a_key_points_to_what_hears_it() {
    let source = "const on = () => {}
        export default () => ({
            'session.created': on, file: { edited: on }, todo: { updated: on }, 'permission.asked': on,
        })";
    let host = Project::with_plugin("keys", source).host().await;
    assert_eq!(
        warnings(&host, "keys"),
        [
            "`session.created` is an event type, not a hook; listen for it in `event` or `session.onStart`",
            "`file.edited` is an event type, not a hook; listen for it in `event` or `file.afterEdit`",
            "`todo.updated` is an event type, not a hook; listen for it in `event`",
            "`permission.asked` is an event, not a hook; listen for it in `event`",
        ]
    );
}

#[tokio::test]
async fn a_guard_of_a_name_that_no_call_has_is_told_the_right_one() {
    let wrong = [
        ("Bash", "bash"),
        ("shell", "bash"),
        ("run_shell_command", "bash"),
        ("Read", "read"),
        ("read_file", "read"),
        ("NotebookEdit", "edit"),
        ("webFetch", "webfetch"),
        ("spawn_agent", "task"),
        ("Deploy", "deploy"),
        ("mcp__my-db__run_query", "my-db_run_query"),
        ("web_*", "*"),
    ];
    let right = [
        "bash",
        "write",
        "external_directory",
        "*",
        "deploy",
        "view",
        "Grep",
        "web_search",
        "github_create_issue",
        "Linear_listIssues",
        "ExitPlanMode",
    ];
    let guards = |names: &[&str]| {
        let keys = names.iter().map(|name| format!("{name:?}() {{}},"));
        format!(
            "export default () => ({{ permission: {{ {} }} }})",
            keys.collect::<String>()
        )
    };
    let tool = "{ description: '', args: {}, execute: () => '' }";
    let project = Project::with_plugin("a-wrong", &guards(&wrong.map(|(name, _)| name)));
    let config = json!({ "mcp": { "web": { "type": "local", "command": ["true"] } } });
    project
        .plugin("b-right", &guards(&right))
        .plugin(
            "c-tools",
            &format!("export default () => ({{ tool: {{ deploy: {tool}, Grep: {tool} }} }})"),
        )
        .write(".opencode/tools/view.ts", format!("export default {tool}"))
        .write("opencode.json", config.to_string());
    let host = project.host().await;
    let told = warnings(&host, "a-wrong");
    assert_eq!(told.len(), wrong.len(), "{told:#?}");
    for (warning, (name, meant)) in told.iter().zip(wrong) {
        assert!(
            warning.starts_with(&format!("`permission.{name}` never runs"))
                && warning.ends_with(&format!("use `permission.{meant}`")),
            "{warning}"
        );
    }
    assert_eq!(warnings(&host, "b-right"), [""; 0]);
}

#[tokio::test]
async fn an_argument_that_is_no_schema_is_named_and_offered_as_one() {
    let cases = [
        ("'string'", json!({ "type": "string" })),
        ("Number", json!({ "type": "number" })),
        ("'the text to echo'", json!({})),
        ("null", json!({})),
        ("undefined", json!({})),
        ("['a', 'b']", json!({})),
        (
            "{ type: 'text', title: 'kept' }",
            json!({ "title": "kept" }),
        ),
        (
            "{ type: 'string', required: true }",
            json!({ "type": "string" }),
        ),
        (
            "{ items: 'string' }",
            json!({ "items": { "type": "string" } }),
        ),
        (
            "{ properties: { a: 1 } }",
            json!({ "properties": { "a": {} } }),
        ),
    ];
    let project = Project::new();
    for (index, (written, _)) in cases.iter().enumerate() {
        let flat = format!("{{ description: '', args: {{ text: {written} }}, execute() {{}} }}");
        let input = format!("{{ type: 'object', properties: {{ text: {written} }} }}");
        let added = format!("{{ name: 'added{index}', input: {input}, execute() {{}} }}");
        project
            .plugin(
                &format!("flat{index}"),
                &format!("export default () => ({{ tool: {{ flat{index}: {flat} }} }})"),
            )
            .plugin(
                &format!("added{index}"),
                &format!("export default {{ id: 'a{index}', setup: (it) => it.tool.transform((tools) => tools.add({added})) }}"),
            );
    }
    let host = project.host().await;
    for (index, (written, offered)) in cases.iter().enumerate() {
        for name in [format!("flat{index}"), format!("added{index}")] {
            assert_eq!(
                parameters(&host, &name)["properties"]["text"],
                *offered,
                "{written}"
            );
            let told = warnings(&host, &name);
            let start = format!("the tool `{name}`: the argument `text");
            assert!(told.len() == 1 && told[0].starts_with(&start), "{told:?}");
        }
    }
}

#[tokio::test]
async fn args_may_be_one_whole_schema_but_not_a_list() {
    let whole =
        json!({ "type": "object", "properties": { "type": { "type": "string" } }, "required": [] });
    let source = format!(
        "export default () => ({{ tool: {{
            whole: {{ args: {whole}, execute() {{}} }}, list: {{ args: ['text'], execute() {{}} }},
        }} }})"
    );
    let host = Project::with_plugin("shapes", &source).host().await;
    assert_eq!(parameters(&host, "whole"), whole);
    assert_eq!(
        warnings(&host, "shapes"),
        [
            "the tool `list` was left out: its `args` must be an object with a schema for each argument"
        ]
    );
}
