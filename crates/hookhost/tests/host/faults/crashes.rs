//! Mistakes that reach the engine's native code, where a panic would abort the process.

use std::process::Command;

use hookhost::{Limits, Status};
use tokio::task::{LocalSet, spawn_local};

use crate::either::{Kind, cases, impatient, on_both_hosts};
use crate::project::Project;

/// `count` shows whether the engine has restarted.
const COUNT: (&str, &str) = ("count", "throw `call ${(globalThis.calls ??= 0, ++calls)}`");

on_both_hosts! {
    async fn a_builtin_is_not_begun_on_a_full_stack(kind) {
        let prelude = "const deepest = (use) => { try { return deepest(use) } catch { return use() } }
            const nearlyDeepest = (use, left = 60, result) => {
                const descend = () => { try { descend() } catch {}; if (left-- === 0) result = use() }
                return descend(), result
            }";
        let uses = [
            ("require", "deepest(() => require('node:zlib')).gzipSync('')"),
            ("process", "deepest(() => process).cwd()"),
            ("web", "return deepest(() => new Response('')).text()"),
            ("bun", "deepest(() => Bun.hash(''))"),
            ("import", "return nearlyDeepest(() => import('node:http')).catch(() => import('node:http')).then((http) => void http.createServer())"),
        ];
        let project = Project::with_plugin("deep", &cases(prelude, &[&uses[..], &[COUNT]].concat()));
        let host = kind.start(&project, Limits::default()).await;
        for (index, (name, _)) in uses.into_iter().enumerate() {
            host.assert_passes(name).await;
            host.assert_denied("count", "deep", &format!("call {}", index + 1)).await;
        }
    }

    async fn a_deadline_does_not_break_the_builtin_that_is_loading(kind) {
        // `node:module`, which the first `require` loads, reads this global.
        let late = "const [real, end] = [BigInt, Date.now() + 900]
            Object.defineProperty(globalThis, 'BigInt', { get() { while (Date.now() < end); return real } })
            require('node:path')
            for (;;);";
        let uses = [("late", late), ("again", "require('node:path').join('a')")];
        let project = Project::with_plugin("late", &cases("", &uses));
        let host = kind.start(&project, impatient()).await;
        host.assert_denied("late", "late", "timed out").await;
        host.assert_passes("again").await;
    }

    async fn a_heap_that_fills_while_a_builtin_loads_restarts_the_engine(kind) {
        let hoard = "Object.defineProperty(globalThis, 'BigInt', { get() { for (const all = []; ; ) all.push(new Array(1e5).fill(0)) } })
            require('node:path')";
        let uses = [("hoard", hoard), ("again", "require('node:path').join('a')")];
        let project = Project::with_plugin("hoarder", &cases("", &uses));
        let mut limits = Limits::default();
        limits.max_heap = 64 << 20;
        let host = kind.start(&project, limits).await;
        host.assert_denied("hoard", "hoarder", "out of memory").await;
        host.assert_passes("again").await;
    }

    async fn an_error_class_can_be_replaced_only_by_one_that_works(kind) {
        let uses = [
            ("unset", "globalThis.Error = undefined"),
            ("throwing", "globalThis.TypeError = class { constructor() { throw 1 } }"),
            ("delete", "delete globalThis.Error"),
            ("subclass", "globalThis.Error = class Mine extends Error {}; throw Error.name"),
            ("import", "return import('./absent.js')"),
        ];
        let project = Project::with_plugin("vandal", &cases("", &uses));
        let host = kind.start(&project, Limits::default()).await;
        host.assert_denied("unset", "vandal", "working constructor").await;
        host.assert_denied("throwing", "vandal", "working constructor").await;
        host.assert_denied("delete", "vandal", "delete").await;
        host.assert_denied("subclass", "vandal", "Mine").await;
        host.assert_denied("import", "vandal", "Cannot find module").await;
    }

    async fn an_import_may_throw_an_error_with_no_frames_and_any_message(kind) {
        let throws = [
            ("throw Object.assign(new Error(), { stack: '', message: { status: 404 } })", "404"),
            ("Error.stackTraceLimit = 0; throw Object.assign(new Error(), { message: 500 })", "500"),
        ];
        let project = Project::new();
        for (index, (source, _)) in throws.iter().enumerate() {
            project.plugin(&format!("odd{index}"), &format!("export {{}}; {source}"));
        }
        let host = kind.start_leniently(&project, Limits::default()).await;
        for (report, (_, message)) in host.host().plugins().iter().zip(throws) {
            assert_eq!(report.status, Status::Failed);
            assert!(report.error.as_ref().unwrap().contains(message), "{report:?}");
        }
        host.assert_guarded("loading").await;
    }

    async fn sql_without_a_statement_is_refused(kind) {
        let prelude = "import { DatabaseSync } from 'node:sqlite'
            const source = (sql) => new DatabaseSync(':memory:').prepare(sql).sourceSQL";
        let texts = [
            ("comment", "source('-- later')"),
            ("empty", "source(' ; ')"),
            ("real", "throw source('/* now */ SELECT 1')"),
        ];
        let project = Project::with_plugin("sql", &cases(prelude, &texts));
        let host = kind.start(&project, Limits::default()).await;
        host.assert_denied("comment", "sql", "no statement").await;
        host.assert_denied("empty", "sql", "no statement").await;
        host.assert_denied("real", "sql", "SELECT 1").await;
    }

    async fn a_panic_in_native_code_restarts_the_engine(kind) {
        let panics = [
            ("op", "require('node:crypto').generatePrimeSync(1)"),
            // The backend lists an error's frames with `map`.
            ("trace", "Array.prototype.map = () => [1]; new Error().stack"),
        ];
        let project = Project::with_plugin("panics", &cases("", &[&panics[..], &[COUNT]].concat()));
        let host = kind.start(&project, Limits::default()).await;
        for (name, _) in panics {
            host.assert_denied("count", "panics", "call 1").await;
            host.assert_denied(name, "panics", "the engine panicked").await;
            host.assert_guarded(name).await;
        }
    }
}

/// A frozen error's message cannot be made text, and `deno_core` reads it outside any op.
#[tokio::test]
async fn a_host_moves_to_a_new_thread_after_a_panic_that_cannot_unwind() {
    // The thread that is left behind locks the panic hook, which the harness waits for as it ends.
    // So the test runs in a process of its own, and leaves that early.
    const ALONE: &str = "HOOKHOST_TEST_ALONE";
    const PASSED: i32 = 42;
    if std::env::var_os(ALONE).is_none() {
        let run = Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", "after_a_panic_that_cannot_unwind"])
            .env(ALONE, "1")
            .output()
            .unwrap();
        return assert_eq!(run.status.code(), Some(PASSED), "{run:?}");
    }
    let test = async { spawn_local(survive_frozen_errors()).await };
    let passed = LocalSet::new().run_until(test).await.is_ok();
    std::process::exit(if passed { PASSED } else { 1 });
}

async fn survive_frozen_errors() {
    let frozen =
        "export {}; throw Object.freeze(Object.assign(new Error(), { stack: '', message: 1 }))";
    let uses = [
        ("import", "return import('../../frozen.js')"),
        ("nap", "return Bun.sleep(300)"),
    ];
    let project = Project::with_plugin("importer", &cases("", &uses));
    project
        .write("frozen.js", frozen)
        .plugin("a-frozen", frozen);
    let host = Kind::Threaded
        .start_leniently(&project, Limits::default())
        .await;
    let error = host.host().plugins()[0].error.clone().unwrap();
    assert!(error.contains("made the engine panic"), "{error}");
    tokio::join!(
        host.assert_passes("nap"),
        host.assert_denied("import", "importer", "made the engine panic"),
    );
    host.assert_guarded("a panic").await;
    host.shutdown().await;
}
