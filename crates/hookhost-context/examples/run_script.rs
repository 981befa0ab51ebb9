//! Runs a pipeline on text from the command line, with no quoting to get wrong.
//!
//! `cargo run --example run_script -- '$(date); *'`

use hookhost_context::{Command, Script, Shell, ShellError};

#[tokio::main]
async fn main() -> Result<(), ShellError> {
    tracing_subscriber::fmt().init();
    let text = std::env::args()
        .nth(1)
        .unwrap_or_else(|| "hello".to_owned());
    let script = Script::new()
        .source("echo ")
        .text(text)
        .source(" | tr a-z A-Z");
    Shell::new(".")
        .spawn(Command::new("example", script))
        .await?;
    Ok(())
}
