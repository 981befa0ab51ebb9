//! Work whose caller has given up.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use hookhost::hooks::ToolCall;
use hookhost::tools::ToolRequest;
use hookhost::{Host, Plugin};
use serde_json::json;

use crate::project::{Project, bash, eventually, logs};

/// On `hold` it keeps the engine to itself until the file `released` exists.
const HOLDER: &str = "import { existsSync } from 'node:fs'
    export default ({ directory }) => ({
        'tool.execute.before'(_, { args }) {
            console.log(args.command)
            while (args.command === 'hold' && !existsSync(`${directory}/released`)) Bun.sleepSync(5)
        },
        tool: { note: { description: '', args: {}, execute: () => (console.log('tool'), '') } },
    })";

/// Starts a host, with a Rust plugin behind the scripts, and gives what that one hears.
async fn start(project: &Project) -> (Host, Arc<Mutex<Vec<String>>>) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let record = heard.clone();
    let rust = Plugin::new("rust").on(move |call: &mut ToolCall| {
        record.lock().unwrap().push(call.tool().to_owned());
    });
    let host = project.builder().plugin(rust).build().await.unwrap();
    (host, heard)
}

#[tokio::test]
async fn what_is_dropped_in_the_queue_never_starts() {
    let project = Project::with_plugin("queue-holder", HOLDER);
    let (host, _) = start(&project).await;
    let give_up = async {
        eventually(async || logs("queue-holder") == ["INFO hold"]).await;
        assert!(bash(&host, "dropped").now_or_never().is_none());
        let tool = host.call_tool(ToolRequest::new("note", json!({})));
        assert!(tool.now_or_never().is_none());
        project.write("released", "");
    };
    let (held, ()) = tokio::join!(bash(&host, "hold"), give_up);
    assert!(!held.is_deny());
    assert!(!bash(&host, "last").await.is_deny());
    assert_eq!(logs("queue-holder"), ["INFO hold", "INFO last"]);
}

#[tokio::test]
async fn what_is_dropped_midway_calls_no_further_handler() {
    for (id, later) in [("midway-script", true), ("midway-rust", false)] {
        let project = Project::with_plugin(id, HOLDER);
        if later {
            let source = "export default () => ({ permission: { bash: (it) => console.log(it) } })";
            project.plugin("midway-later", source);
        }
        let (host, heard) = start(&project).await;
        tokio::select! {
            _ = bash(&host, "hold") => panic!("it was not held"),
            () = eventually(async || logs(id) == ["INFO hold"]) => {}
        }
        project.write("released", "");
        assert!(!bash(&host, "last").await.is_deny());
        assert_eq!(heard.lock().unwrap().len(), 1);
        assert_eq!(logs("midway-later"), ["INFO last"]);
    }
}
