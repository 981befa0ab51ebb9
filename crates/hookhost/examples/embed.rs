//! Embeds a host, loads a TypeScript guard and gets a deny from it.
#![allow(clippy::print_stdout)]

use hookhost::discovery::Environment;
use hookhost::hooks::ToolCall;
use hookhost::{BoxError, Host};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let project = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/project");
    let home = tempfile::tempdir()?;
    let builder = Host::builder(project).environment(Environment::with_home(home.path()));
    let host = builder.strict(true).build().await?;

    let verdict = host.dispatch(&mut ToolCall::bash("rm -rf /")).await;
    println!(
        "{}: {}",
        verdict.decision,
        verdict.reason.unwrap_or_default()
    );

    host.shutdown().await;
    Ok(())
}
