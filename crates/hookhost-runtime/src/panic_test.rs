//! No known plugin makes the engine panic, so this test causes a panic from the inside.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deno_core::{Extension, ExtensionFileSource, ascii_str};
use futures::FutureExt;
use hookhost_bus::hooks::ToolCall;
use hookhost_bus::{Bus, Plugin, Settings};
use hookhost_modules::embedded;

use crate::{Config, LocalRuntime, Runtime, Source};

/// The smallest dialect: a module's default export is its one handler.
fn dialect() -> Extension {
    let script = ascii_str!(
        r#"import { newPlugin } from "ext:hookhost/host/owner.js";
        import { defineLoad, startPlugin } from "ext:hookhost/host/tasks.js";
        import { ops } from "ext:hookhost/ops.js";
        defineLoad((instance, call, { id, url }) => startPlugin(newPlugin(instance, id), call, url, (exports) =>
          ops.op_hookhost_register(instance, "tool.execute.before", exports.default, undefined, false)));"#
    );
    let extension = Extension {
        name: "dialect",
        ..Extension::default()
    };
    let script = ExtensionFileSource::new("ext:hookhost/dialect.js", script);
    embedded::attach(extension, vec![script], Vec::new())
}

async fn survives_a_panic(engine: &Runtime, project: &Path) {
    let path = project.join("counter.js");
    let source = "let calls = 0; export default () => { throw `call ${++calls}` }";
    std::fs::write(&path, source).unwrap();
    let (id, settings) = ("counter".into(), Default::default());
    let lease = Arc::new(engine.add(Source { id, path, settings }));
    lease.load().await.unwrap();
    let (point, handler) = lease.handlers().remove(0);
    let plugin = Plugin::new("counter").on_script(point, handler, lease);
    engine.inbox().control.config.bus.set_plugins([&plugin]);
    let reason = async || {
        let verdict = engine
            .dispatch(&mut ToolCall::bash("ls").into(), None)
            .await;
        verdict.reason.unwrap()
    };
    assert_eq!(reason().await, "call 1");
    for _ in 0..2 {
        assert_eq!(reason().await, "call 2");
        engine.inbox().post(Box::new(|driver| {
            let (vm, timeout) = (driver.vm().unwrap(), Duration::from_secs(60));
            vm.with_scope(Instant::now(), timeout, None, |_| panic!("on purpose"));
            async {}.boxed_local()
        }));
        assert_eq!(reason().await, "call 1");
    }
}

#[tokio::test]
async fn both_engines_restart_after_a_panic() {
    let project = tempfile::tempdir().unwrap();
    let project = project.path();
    let config = || Config {
        variables: Default::default(),
        bus: Bus::new(Settings::new(project)),
        directory: project.to_owned(),
        cache_dir: None,
        extensions: Box::new(|| vec![dialect()]),
        embedded_modules: &[],
        on_change: None,
        on_break: None,
    };
    survives_a_panic(&Runtime::new(config()), project).await;
    let (local, handle) = LocalRuntime::new(config()).unwrap();
    local.run_until(survives_a_panic(&handle, project)).await;
}
