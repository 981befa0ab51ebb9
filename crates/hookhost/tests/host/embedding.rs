//! What an embedder adds to a host without any config.

use std::sync::Arc;

use hookhost::discovery::{Environment, OriginKind, Scope};
use hookhost::hooks::{ShellCommand, ToolCall};
use hookhost::{Cause, Error, Plugin, Status, Verdict};
use serde_json::json;

use crate::project::{Project, bash, read, short_deadline};

const BANS_WORD: &str = "export default (_, { word }) =>
    ({ permission: { bash: (command) => command === word ? 'deny' : undefined } })";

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

#[tokio::test]
async fn a_plugin_named_by_path_loads_whatever_scope_trust_and_variables_say() {
    let project = Project::with_plugin("found", "export default () => ({})");
    project.write("opencode.json", "{ broken");
    let guard = project.home.join("odd #name/guard.ts");
    project.write(&guard, BANS_WORD);
    let pure = Environment::with_home(&project.home).with_var("OPENCODE_PURE", "1");
    for builder in [
        project.builder().scope(Scope::NamedOnly),
        project.builder().require_trust(true),
        project.builder().scope(Scope::GlobalOnly).environment(pure),
    ] {
        let builder = builder.plugin_path(&guard, json!({ "word": "rm" }));
        let host = builder.strict(true).build().await.unwrap();
        let [only] = &*host.plugins() else {
            panic!("{:?}", host.plugins());
        };
        assert_eq!(only.origin.as_ref().unwrap().kind, OriginKind::Program);
        assert_eq!(bash(&host, "rm").await.by.as_deref(), Some("guard"));
        assert!(!bash(&host, "ls").await.is_deny());
    }
}

#[tokio::test]
async fn a_guard_named_by_path_is_reloaded_and_remembered_like_any_other() {
    let project = Project::new();
    let guard = project.home.join("guard.ts");
    project.write(&guard, BANS_WORD);
    let builder = project.builder().remember_guards(true);
    let builder = builder.plugin_path(&guard, json!({ "word": "rm" }));
    let host = builder.clone().build().await.unwrap();
    project.write(&guard, BANS_WORD.replace("===", "!=="));
    assert_eq!(host.reload().await.unwrap().changed, ["guard"]);
    assert!(bash(&host, "ls").await.is_deny());

    std::fs::remove_file(&guard).unwrap();
    host.reload().await.unwrap();
    assert_eq!(bash(&host, "ls").await.cause, Cause::Policy);
    assert!(bash(&host, "ls").await.is_deny());
    let verdict = bash(&builder.build().await.unwrap(), "rm").await;
    assert_eq!((verdict.is_deny(), verdict.cause), (true, Cause::Crash));
}

#[tokio::test]
async fn a_plugin_named_by_package_is_installed_and_a_missing_one_is_reported() {
    let project = Project::new();
    let manifest = r#"{ "name": "bans", "version": "1.2.0", "type": "module", "main": "main.js" }"#;
    project.write("package/package.json", manifest);
    project.write("package/main.js", BANS_WORD);
    let mut tar = std::process::Command::new("tar");
    tar.args(["czf", "bans.tgz", "package"]);
    assert!(tar.current_dir(&project.root).status().unwrap().success());

    let spec = format!("bans@file:{}/bans.tgz", project.root.display());
    let builder = project.builder().plugin_package("absent@1", None);
    let builder = builder.plugin_package(spec, json!({ "word": "rm" }));
    let host = builder.build().await.unwrap();
    let [absent, bans] = &*host.plugins() else {
        panic!("{:?}", host.plugins());
    };
    assert_eq!(absent.status, Status::Failed);
    assert!(host.notices()[0].contains("absent"));
    assert_eq!(bans.version.as_deref(), Some("1.2.0"), "{bans:?}");
    assert!(bash(&host, "rm").await.is_deny());
}

#[tokio::test]
async fn an_async_closure_changes_and_judges_a_call_within_the_deadline() {
    let seen = Arc::new(tokio::sync::Mutex::new(Vec::new()));
    let shared = seen.clone();
    let plugin = Plugin::new("own")
        .on_async_fn(async |call: &mut ToolCall| {
            tokio::task::yield_now().await;
            call.args_mut()["description"] = "seen".into();
        })
        .on_async_fn(async move |shell: &mut ShellCommand| {
            shared.lock().await.push(shell.command().to_owned());
            if shell.command() == "hang" {
                std::future::pending::<()>().await;
            }
            (shell.command() == "rm").then(|| Verdict::deny("no"))
        });
    let project = Project::new();
    let builder = project.builder().limits(short_deadline()).plugin(plugin);
    let host = builder.build().await.unwrap();
    let mut call = ToolCall::bash("ls");
    assert!(!host.dispatch(&mut call).await.is_deny());
    assert_eq!(call.text_arg("description"), Some("seen"));
    assert_eq!(bash(&host, "rm").await.reason.as_deref(), Some("no"));
    assert_eq!(bash(&host, "hang").await.cause, Cause::Crash);
    assert_eq!(*seen.lock().await, ["ls", "rm", "hang"]);
}

#[tokio::test]
async fn each_host_has_variables_of_its_own() {
    // Cargo gives every test `CARGO_PKG_NAME` and `CARGO_PKG_VERSION`.
    let source = r#"import { execSync } from 'node:child_process'
        import { homedir } from 'node:os'
        const names = ['TENANT', 'CARGO_PKG_NAME', 'CARGO_PKG_VERSION']
        const script = 'echo ' + names.map((name) => `\${${name}:+${name}}`).join(' ')
        export default ({ $ }) => ({ tool: { seen: { description: '', args: {}, execute: async () => JSON.stringify({
            tenant: process.env.TENANT,
            home: homedir(),
            views: [
                names.filter((name) => process.env[name]).join(' '),
                names.filter((name) => Object.keys(Bun.env).includes(name)).join(' '),
                await $`/bin/sh -c ${script}`.text(),
                execSync(script).toString(),
                Bun.spawnSync(['/bin/sh', '-c', script]).stdout.toString(),
            ].map((it) => it.trim()),
        }) } } })"#;
    let project = Project::with_plugin("p", source);
    project.write("opencode.json", r#"{ "username": "{env:TENANT}" }"#);
    let home = project.home.to_str().unwrap();
    let tenant = |name| project.builder().env("TENANT", name).env("HOME", home);
    let cases = [
        ("a", tenant("a"), "TENANT CARGO_PKG_NAME CARGO_PKG_VERSION"),
        (
            "b",
            tenant("b").env_remove("CARGO_PKG_NAME"),
            "TENANT CARGO_PKG_VERSION",
        ),
        ("c", tenant("c").env_clear(), "TENANT"),
    ];
    for (name, builder, visible) in cases {
        let host = builder.strict(true).build().await.unwrap();
        let seen = json!({ "tenant": name, "home": home, "views": ([visible; 5]) });
        assert_eq!(read(&host, "seen").await, seen);
        assert_eq!(host.config()["username"], name);
    }
    assert_eq!(std::env::var_os("TENANT"), None);

    let refused = project.builder().env("A=B", "c").build().await;
    assert!(matches!(refused, Err(Error::InvalidVariable(name)) if name == "A=B"));
}
