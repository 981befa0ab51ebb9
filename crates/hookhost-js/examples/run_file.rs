//! Loads one plugin file with no config and no installer, on this thread, and calls its hook.
#![allow(clippy::print_stdout)]

use hookhost_bus::hooks::ToolCall;
use hookhost_bus::{BoxError, Bus, Settings};
use hookhost_context::Context;
use hookhost_js::{Config, LocalEngine, Module};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let directory = std::env::current_dir()?;
    let bus = Bus::new(Settings::new(&directory));
    let engine = LocalEngine::new(Config::new(bus.clone(), Context::new(&directory, None)))?;

    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/quiet.ts");
    let script = engine
        .run_until(engine.handle().load(Module::new("quiet", file)))
        .await?;
    bus.set_plugins([&script.plugin()]);

    let mut call = ToolCall::bash("cargo test");
    let verdict = engine.dispatch(call.as_mut(), None).await;
    println!("{}: {}", verdict.decision, call.args());
    Ok(())
}
