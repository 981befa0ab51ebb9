//! Native calls that block the engine's thread.

use crate::either::{Kind, cases, impatient, on_both_hosts};
use crate::project::Project;

const PRELUDE: &str = "import { execSync } from 'node:child_process'
    import { dlopen } from 'bun:ffi'
    const name = process.platform === 'darwin' ? 'libSystem.dylib' : 'libc.so.6'
    const libc = dlopen(name, { sleep: { args: ['u32'], returns: 'u32' } }).symbols
    const wait = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)
    execSync('true'); await Bun.sleep(1); Bun.spawnSync(['true'])";

on_both_hosts! {
    async fn waiting_for_a_child_or_a_cell_ends_at_the_deadline(kind) {
        let blocks = [
            ("exec", "try { execSync('sleep 600') } catch {}"),
            ("exec after await", "return Bun.sleep(1).then(() => execSync('sleep 600'))"),
            ("spawn", "Bun.spawnSync(['sleep', '600'])"),
            ("wait", "wait()"),
            ("wait after await", "return Bun.sleep(1).then(wait)"),
        ];
        let project = Project::with_plugin("blocker", &cases(PRELUDE, &blocks));
        let host = kind.start(&project, impatient()).await;
        for (name, _) in blocks {
            host.assert_denied(name, "blocker", "timed out").await;
            host.assert_guarded(name).await;
        }
    }
}

#[tokio::test]
async fn a_host_answers_although_a_native_call_never_returns() {
    let blocks = [
        ("late", "libc.sleep(2)"),
        ("now", "libc.sleep(600)"),
        (
            "after await",
            "return Bun.sleep(1).then(() => libc.sleep(600))",
        ),
    ];
    let nap = ("nap", "return Bun.sleep(300)");
    let project = Project::with_plugin("blocker", &cases(PRELUDE, &[&blocks[..], &[nap]].concat()));
    let host = Kind::Threaded.start(&project, impatient()).await;
    for (name, _) in blocks {
        tokio::join!(
            host.assert_passes("nap"),
            host.assert_denied(name, "blocker", "timed out"),
        );
        host.assert_guarded(name).await;
    }
}

#[tokio::test]
async fn a_load_that_blocks_for_ever_fails_alone() {
    let project = Project::with_plugin("blocker", &format!("{PRELUDE}; libc.sleep(600)"));
    let mut limits = impatient();
    limits.load_timeout = std::time::Duration::from_secs(4);
    let host = Kind::Threaded.start_leniently(&project, limits).await;
    let report = &host.host().plugins()[0];
    assert!(
        report.error.as_ref().unwrap().contains("timed out"),
        "{report:?}"
    );
    host.assert_guarded("loading").await;
}
