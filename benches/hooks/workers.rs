//! Isolated plugins: how their workers start, and what one holds. This needs Linux's `/proc`.

use std::fs;

use hookhost::tools::ToolRequest;
use hookhost::{Decision, Host};
use serde_json::json;

use crate::calls::runtime;
use crate::fixtures::{Project, tool_call};
use crate::measure::{Bench, Pace, timed};

pub(crate) fn run(bench: &mut Bench) {
    // Starting is mostly computing, which only more cores can share. Waiting shows the overlap.
    for (name, plugin, copies) in [
        ("workers/one", "small", 1),
        ("workers/ten", "small", 10),
        ("workers/one waiting", "waiting", 1),
        ("workers/four waiting", "waiting", 4),
    ] {
        let warmed = || {
            let (runtime, project) = (runtime(), Project::new(plugin, copies));
            runtime.block_on(async { ready(&project).await.shutdown().await });
            (runtime, project)
        };
        bench.case(name, Pace::Slow, warmed, |(runtime, project), series| {
            let (time, host) = timed(|| runtime.block_on(ready(project)));
            if name == "workers/one" {
                series.add(
                    "workers/one memory",
                    runtime.block_on(private_memory(&host)),
                );
            }
            runtime.block_on(host.shutdown());
            time
        });
    }
}

/// A host whose workers have all answered.
async fn ready(project: &Project) -> Host {
    let host = project.isolating_builder().build().await.unwrap();
    assert_eq!(
        host.dispatch(&mut tool_call()).await.decision,
        Decision::Allow
    );
    host
}

/// The bytes that a worker and its warden have written. Pages of the program's file that they only
/// read are shared with every other worker, and with the command.
async fn private_memory(host: &Host) -> f64 {
    let ids = host
        .call_tool(ToolRequest::new("processes", json!({})))
        .await;
    let kibibytes = |process: &str| -> f64 {
        let sums = fs::read_to_string(format!("/proc/{process}/smaps_rollup")).unwrap();
        let line = sums.lines().find_map(|it| it.strip_prefix("Anonymous:"));
        line.unwrap().trim_end_matches("kB").trim().parse().unwrap()
    };
    ids.unwrap().output.split(' ').map(kibibytes).sum::<f64>() * 1024.0
}
