//! One guard, and its answer to each agent.

#![allow(clippy::print_stdout, reason = "an example shows its results")]

use hookhost::discovery::Environment;
use hookhost::hooks::ShellCommand;
use hookhost::{Host, Plugin, Verdict};
use hookhost_bridge::{Agent, Bridge, Sessions};
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let guard = Plugin::new("careful").on(|shell: &mut ShellCommand| {
        shell
            .command()
            .contains("rm -rf")
            .then(|| Verdict::deny("this deletes too much"))
    });
    let empty = tempfile::tempdir()?;
    let builder = Host::builder(empty.path()).environment(Environment::with_home(empty.path()));
    // With these, plugins can also read the session through `client`, and add to it.
    let sessions = Sessions::new();
    let host = sessions.attach(builder).plugin(guard).build().await?;
    let bridge = Bridge::new(host).sessions(sessions);

    for (agent, event, tool) in [
        (Agent::ClaudeCode, "PreToolUse", "Bash"),
        (Agent::Codex, "PreToolUse", "Bash"),
        (Agent::Gemini, "BeforeTool", "run_shell_command"),
    ] {
        let input = json!({ "command": "rm -rf build" });
        let stdin = json!({ "hook_event_name": event, "tool_name": tool, "tool_input": input });
        let stdin = stdin.to_string().into_bytes();
        let event = agent
            .event_of(&stdin)?
            .ok_or("no plugin hears this event")?;
        let answer = bridge.answer(&event.parse(&stdin)?).await;
        println!("{agent}: {}", json!(answer.output));
    }
    Ok(())
}
