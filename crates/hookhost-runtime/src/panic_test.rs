//! No known plugin makes the engine panic, so this test causes a panic from the inside.

use std::time::{Duration, Instant};

use futures::FutureExt;
use hookhost_bus::hooks::ToolCall;
use hookhost_bus::{Bus, Settings};
use hookhost_context::Context;

use crate::{Config, Engine, LocalEngine, Module};

async fn survives_a_panic(engine: &Engine, project: &std::path::Path) {
    let file = project.join("counter.js");
    let source = "let calls = 0; export default () => ({ 'tool.execute.before'() { throw `call ${++calls}` } })";
    std::fs::write(&file, source).unwrap();
    let script = engine.load(Module::new("counter", file)).await.unwrap();
    engine.shared().config.bus.set_plugins([&script.plugin()]);
    let reason = async || {
        let verdict = engine
            .dispatch(&mut ToolCall::bash("ls").into(), None)
            .await;
        verdict.reason.unwrap()
    };
    assert_eq!(reason().await, "call 1");
    for _ in 0..2 {
        assert_eq!(reason().await, "call 2");
        engine.shared().post(Box::new(|driver| {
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
    let config = || {
        Config::new(
            Bus::new(Settings::new(project)),
            Context::new(project, None),
        )
    };
    survives_a_panic(&Engine::new(config()), project).await;
    let local = LocalEngine::new(config()).unwrap();
    local
        .run_until(survives_a_panic(local.handle(), project))
        .await;
}
