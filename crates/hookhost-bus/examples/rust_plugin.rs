//! Two Rust plugins on a bare bus: one rewrites a command, the other awaits before it judges.
#![allow(clippy::print_stdout)]

use hookhost_bus::hooks::{FinalToolCall, ShellCommand, ToolCall};
use hookhost_bus::{AsyncHandler, BoxError, Bus, Plugin, Settings, Verdict, async_trait};

struct ReleaseFreeze;

#[async_trait]
impl AsyncHandler<FinalToolCall> for ReleaseFreeze {
    async fn handle(&self, call: &mut FinalToolCall) -> Result<Verdict, BoxError> {
        let pushes = call
            .text_arg("command")
            .is_some_and(|command| command.starts_with("git push"));
        let frozen = tokio::fs::try_exists("RELEASE_FREEZE").await?;
        Ok(if pushes && frozen {
            Verdict::deny("the release is frozen")
        } else {
            Verdict::allow()
        })
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let lease = Plugin::new("lease").on(|shell: &mut ShellCommand| {
        if let Some(push) = shell.command().strip_suffix("--force") {
            shell.set_command(format!("{push}--force-with-lease"));
        }
    });
    let bus = Bus::new(Settings::new(std::env::current_dir()?));
    bus.set_plugins([&lease, &Plugin::new("freeze").on_async(ReleaseFreeze)]);

    let mut call = ToolCall::bash("git push --force");
    let verdict = bus.dispatch(&mut call).await;
    println!("{}: {}", verdict.decision, call.args());
    Ok(())
}
