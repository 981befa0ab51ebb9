//! A host that was built without an engine and an installer.
#![cfg(not(any(feature = "js", feature = "npm")))]

use hookhost::discovery::Environment;
use hookhost::hooks::{Dispose, Event, ShellCommand, ToolCall, ToolResult};
use hookhost::tools::{ToolError, ToolOutput, ToolRequest};
use hookhost::{Builder, Error, Host, Plugin, Status, Verdict};
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::mpsc;

fn builder(scratch: &TempDir) -> Builder {
    std::fs::create_dir_all(scratch.path().join(".git")).unwrap();
    Host::builder(scratch.path()).environment(Environment::with_home(scratch.path().join("home")))
}

#[tokio::test]
async fn rust_plugins_guard_rewrite_listen_and_are_disposed_of() {
    let (on_event, mut heard) = mpsc::unbounded_channel();
    let on_dispose = on_event.clone();
    let plugin = Plugin::new("own")
        .on(|it: &mut ShellCommand| (it.command() == "rm").then(|| Verdict::deny("no")))
        .on_async_fn(async |it: &mut ToolResult| it.set_output("hidden"))
        .on(move |it: &mut Event| on_event.send(it.name().to_owned()))
        .on(move |_: &mut Dispose| on_dispose.send("dispose".to_owned()));
    let scratch = TempDir::new().unwrap();
    let host = builder(&scratch).plugin(plugin).build().await.unwrap();
    let run = async |command: &str| {
        let request = ToolRequest::new("bash", json!({ "command": command }));
        let tool = async |_| Ok(ToolOutput::new("secret"));
        host.run_own_tool(request, tool).await.result
    };
    assert_eq!(run("ls").await.unwrap().output, "hidden");
    assert!(matches!(run("rm").await, Err(ToolError::Denied(_))));
    host.emit(Event::session_idle("s")).await;
    host.shutdown().await;
    let heard = Vec::from_iter(std::iter::from_fn(|| heard.try_recv().ok()));
    assert_eq!(heard, ["session.idle", "dispose"]);
}

#[tokio::test]
async fn a_script_or_a_package_fails_and_names_the_missing_feature() {
    let scratch = TempDir::new().unwrap();
    let script = scratch.path().join("guard.ts");
    std::fs::write(&script, "export default () => ({})").unwrap();
    let builder = builder(&scratch).plugin_path(script, None);
    let builder = builder.plugin_package("some-guard", None);
    let host = builder.clone().build().await.unwrap();

    let notices = host.notices();
    assert!(host.plugins().iter().all(|it| it.status == Status::Failed));
    assert!(notices[0].contains("`js` feature"), "{notices:?}");
    assert!(notices[1].contains("`npm` feature"), "{notices:?}");
    assert!(!host.dispatch(&mut ToolCall::bash("ls")).await.is_deny());
    let strict = builder.strict(true).build().await;
    assert!(matches!(strict, Err(Error::PluginFailed { .. })));
}
