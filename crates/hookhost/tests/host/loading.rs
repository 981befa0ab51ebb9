//! Which exports are plugins, and what a host reports when one does not load.

use hookhost::{Error, PluginReport, Status};
use serde_json::json;

use crate::project::{Project, bash, read};

async fn report(source: &str) -> PluginReport {
    let project = Project::with_plugin("p", source);
    project.builder().build().await.unwrap().plugins().remove(0)
}

#[tokio::test]
async fn exports_run_once_each_in_name_order() {
    let project = Project::with_plugin(
        "p",
        "const order = []; const named = name => () => { order.push(name); return {} }
         export const z = named('z'), B = named('B'), again = z
         export default () => ({ tool: { order: { execute: () => JSON.stringify([...order]) } } })
         export const a = { server: named('a') }",
    );
    assert_eq!(
        read(&project.host().await, "order").await,
        json!(["B", "a", "z"])
    );
}

#[tokio::test]
async fn a_default_server_is_the_only_plugin_of_its_module() {
    let plugin = report("export default { id: 'x', server: () => ({ event() {} }) }; export const Other = () => ({ config() {} })").await;
    assert_eq!(
        (plugin.hooks, plugin.warnings),
        (vec!["event".to_owned()], vec![])
    );
}

#[tokio::test]
async fn constants_and_helpers_are_warned_about_and_the_plugin_loads() {
    let plugin = report(
        "export const LIMIT = 3
         export class Helper {}
         export const nothing = () => {}
         export const parse = (text) => text.trim()
         export const settings = () => ({ retries: 3 })
         export const Guard = () => new (class { event() {}; shell = { beforeExecute() {} } })()",
    )
    .await;
    assert_eq!(
        (plugin.status, &plugin.hooks),
        (
            Status::Loaded,
            &vec!["shell.beforeExecute".to_owned(), "event".to_owned()]
        )
    );
    for export in ["LIMIT", "Helper", "nothing", "parse", "settings"] {
        assert_eq!(
            plugin
                .warnings
                .iter()
                .filter(|warning| warning.contains(&format!("`{export}`")))
                .count(),
            1,
            "{export}"
        );
    }
}

#[tokio::test]
async fn an_unknown_key_is_warned_about_with_the_nearest_name() {
    let plugin = report(
        "export default () => ({
           'tool.execute.befor'() {}, shell: { beforeExec() {} }, sesion: { onStart() {} },
           'permission.asked'() {}, event: 'yes', config: undefined,
         })",
    )
    .await;
    assert!(plugin.hooks.is_empty());
    assert_eq!(
        plugin.warnings,
        [
            "`tool.execute.befor` is not a hook; the nearest is `tool.execute.before`",
            "`shell.beforeExec` is not a hook; the nearest is `shell.beforeExecute`",
            "`sesion.onStart` is not a hook; the nearest is `session.onStart`",
            "`permission.asked` is an event, not a hook; listen for it in `event`",
            "`event` is not a function",
        ]
    );
}

#[tokio::test]
async fn a_failure_names_its_typescript_line_and_the_rest_load() {
    let project = Project::new();
    project.plugin("factory", "interface A {\n  a: number\n}\nexport default (): A => {\n  throw new Error('no config')\n}");
    project.plugin("import", "type B = string\n\nthrow new Error('at import')");
    project.plugin(
        "missing",
        "import x from 'not-installed'\nexport default () => x",
    );
    project.plugin("syntax", "export default () => ({\n  a: ,\n})");
    project.plugin(
        "working",
        "export default () => ({ shell: { beforeExecute: () => 'deny' } })",
    );
    project.write("opencode.json", r#"{ "plugin": ["./absent.ts"] }"#);
    let host = project.builder().build().await.unwrap();
    let expected = [
        vec!["absent.ts"],
        vec!["no config", "factory.ts:5:"],
        vec!["at import", "import.ts:3:"],
        vec!["not-installed"],
        vec!["syntax.ts:2:"],
    ];
    for (plugin, parts) in host.plugins().into_iter().zip(expected) {
        let error = plugin.error.unwrap();
        assert!(
            plugin.status == Status::Failed && parts.iter().all(|part| error.contains(part)),
            "{error}"
        );
    }
    assert_eq!(bash(&host, "ls").await.by.as_deref(), Some("working"));
    assert!(
        matches!(project.builder().strict(true).build().await, Err(Error::PluginFailed { id, .. }) if id == "absent")
    );
}

#[tokio::test]
async fn a_factory_gets_its_context_and_options() {
    let project = Project::new();
    project
        .write(
            "opencode.json",
            r#"{ "plugin": [["./p.ts", { "level": 2 }]] }"#,
        )
        .write("sub/keep", "");
    project.write(
        "p.ts",
        "export default ({ directory, worktree, project, serverUrl }, options) => ({
           tool: { facts: { execute: () => JSON.stringify([directory, worktree, project.vcs, serverUrl.port, options]) } },
         })",
    );
    let environment = hookhost::discovery::Environment::with_home(&project.home);
    let host = hookhost::Host::builder(project.root.join("sub"))
        .environment(environment)
        .build()
        .await
        .unwrap();
    assert_eq!(
        read(&host, "facts").await,
        json!([project.root.join("sub"), project.root, "git", "4096", { "level": 2 }])
    );
}
