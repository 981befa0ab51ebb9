//! `$`, as plugins use it.

use std::fs;
use std::process::Command;
use std::time::Duration;

use hookhost::Limits;
use serde_json::{Value, json};

use crate::factory::{evaluate, peer};
use crate::project::{Project, eventually, logs};

#[tokio::test]
async fn the_interface_behaves_as_buns() {
    let script = include_str!("factory/shell.js");
    let reference = Project::new();
    let main = "import { observe } from './shell.js'; console.log(JSON.stringify(await observe(Bun.$, process.cwd())))";
    reference.write("shell.js", script).write("main.js", main);
    let bun = Command::new(peer(".bin/bun"))
        .arg("main.js")
        .current_dir(&reference.root)
        .env_clear()
        .env("HOME", &reference.home)
        .output()
        .unwrap();
    assert!(
        bun.status.success(),
        "{}",
        String::from_utf8_lossy(&bun.stderr)
    );
    let expected: Value = serde_json::from_slice(&bun.stdout).unwrap();

    let project = Project::new();
    project.write("shell.js", script);
    let observed = evaluate(
        &project,
        project.builder(),
        "(await import('../../shell.js')).observe($, directory)",
    )
    .await;
    for (topic, expected) in expected.as_object().unwrap() {
        assert_eq!(&observed[topic], expected, "{topic}");
    }
}

#[tokio::test]
async fn commands_run_in_the_project_and_take_streams() {
    let project = Project::new();
    let observed = evaluate(&project, project.builder(),
            "(async () => {
                const fed = $`tr a b`;
                const writer = fed.stdin.getWriter();
                await writer.write('a');
                const text = fed.text();
                await writer.write(Buffer.from('c'));
                await writer.close();
                return [await $`pwd`.text(), await Bun.$`pwd`.text(), await text, await $`cat < ${new Blob(['s']).stream()}`.text()];
            })()",
        )
        .await;
    let pwd = format!("{}\n", project.root.display());
    assert_eq!(observed, json!([pwd, pwd, "bc", "s"]));
}

#[tokio::test]
async fn output_and_unhandled_failures_are_logged_for_the_plugin() {
    let project = Project::with_plugin(
        "shell-logs",
        "export default async ({ $ }) => {
            await $`echo loud`; await $`echo hushed`.quiet(); await Bun.$`echo warned >&2`;
            $`exit 4`.run();
            return {};
        }",
    );
    let _host = project.host().await;
    eventually(async || logs("shell-logs").len() == 3).await;
    let logs = logs("shell-logs");
    assert_eq!(logs[..2], ["INFO loud", "WARN warned"]);
    assert!(
        logs[2].starts_with("ERROR") && logs[2].contains("Failed with exit code 4"),
        "{logs:?}"
    );
    assert!(logs[2].contains("shell-logs.ts:3:"), "{logs:?}");
}

#[tokio::test]
async fn commands_nobody_awaits_finish_before_shutdown() {
    let project = Project::with_plugin(
        "unawaited",
        "export default async ({ $ }) => {
            $`sleep 0.2; touch slow`.run();
            $`touch never`;
            (async () => {
                await $`sleep 0.3`;
                for (let n = 0; n < 30; n++) await $`echo ${n} > chain`;
                await $`cat < ${new Response('body')} > fed`;
            })();
            return { dispose() { $`sleep 0.1; touch last`.run() } };
        }",
    );
    let mut limits = Limits::default();
    limits.shutdown_timeout = Duration::from_secs(60);
    project
        .builder()
        .limits(limits)
        .build()
        .await
        .unwrap()
        .shutdown()
        .await;
    let content = |name| fs::read_to_string(project.root.join(name)).ok();
    assert_eq!(
        ["slow", "never", "chain", "fed", "last"]
            .map(content)
            .each_ref()
            .map(Option::as_deref),
        [Some(""), None, Some("29\n"), Some("body"), Some("")]
    );
}

#[tokio::test]
async fn shutdown_kills_a_command_that_outlasts_it() {
    let project = Project::with_plugin(
        "endless",
        "export default async ({ $ }) => { $`sh -c 'echo $$ > pid; exec sleep 600'`.run(); return {} }",
    );
    let mut limits = Limits::default();
    limits.shutdown_timeout = Duration::from_millis(300);
    let host = project.builder().limits(limits).build().await.unwrap();
    let pid = || fs::read_to_string(project.root.join("pid")).unwrap_or_default();
    eventually(async || pid().ends_with('\n')).await;
    let exists = || {
        Command::new("sh")
            .args(["-c", "kill -0 $0", pid().trim()])
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(exists());
    host.shutdown().await;
    eventually(async || !exists()).await;
}
