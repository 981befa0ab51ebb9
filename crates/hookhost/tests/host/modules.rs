//! Loading modules. Each `modules/*.txt` is a folder of files, each after a `-- path --` line, whose
//! `main.ts` asserts what Bun does. It runs under real Bun and as a plugin's import.

mod errors;
mod freeing;
mod last_good;
mod recovery;
mod versions;

use std::path::Path;
use std::process::Command;

use hookhost::Status;
use serde_json::json;

use crate::project::{Project, read};

macro_rules! same_as_bun {
    ($($case:ident),*) => {$(
        #[tokio::test]
        async fn $case() {
            let archive = include_str!(concat!("modules/", stringify!($case), ".txt"));
            run_under_bun(archive);
            run_as_plugin(archive, "plain", |text| text.to_owned()).await;
            run_as_plugin(archive, "odd #1 %41 \"é\" ?*$&", as_saved_on_windows).await;
        }
    )*};
}

same_as_bun!(
    builtins,
    commonjs,
    data,
    import_meta,
    legacy_decorators,
    resolution,
    scanner,
    typescript,
    unchecked_types
);

fn as_saved_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

/// `save` gives the bytes of each file but the text ones, whose exact content is asserted.
fn unpack(project: &Project, folder: &str, archive: &str, save: fn(&str) -> String) {
    let mut files: Vec<(&str, String)> = Vec::new();
    for line in archive.lines() {
        match (
            line.strip_prefix("-- ")
                .and_then(|rest| rest.strip_suffix(" --")),
            files.last_mut(),
        ) {
            (Some(path), _) => files.push((path, String::new())),
            (None, Some((_, text))) => text.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    for (path, text) in files {
        let is_text = path.ends_with(".txt") || path.ends_with(".md");
        project.write(
            Path::new(folder).join(path),
            if is_text { text } else { save(&text) },
        );
    }
}

fn run_under_bun(archive: &str) {
    let project = Project::new();
    unpack(&project, "", archive, str::to_owned);
    let bun = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tools/node_modules/.bin/bun");
    let output = Command::new(bun)
        .args(["--no-install", "main.ts"])
        .current_dir(&project.root)
        .env_clear()
        .env("HOME", &project.home)
        .output()
        .expect("`cargo xtask test` installs Bun");
    assert!(
        output.status.success(),
        "under Bun: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

async fn run_as_plugin(archive: &str, folder: &str, save: fn(&str) -> String) {
    let main = json!(format!("../../{folder}/main.ts"));
    let project = Project::with_plugin(
        "case",
        &format!("import {main}; export default () => ({{}});"),
    );
    unpack(&project, folder, archive, save);
    // The second time, everything comes from the cache.
    for _ in 0..2 {
        let host = project.builder().build().await.unwrap();
        let report = host.plugins().remove(0);
        assert_eq!(
            report.status,
            Status::Loaded,
            "in {folder}: {:?}",
            report.error
        );
        host.shutdown().await;
    }
}

/// A plugin whose tool `name` returns the JSON of `expression`.
fn reporting(name: &str, imports: &str, expression: &str) -> String {
    format!(
        "{imports}
        export default () => ({{ tool: {{ {name}: {{
          description: '', args: {{}}, execute: async () => JSON.stringify({expression}),
        }} }} }});"
    )
}

#[tokio::test]
async fn every_node_builtin_loads_by_import_and_by_require() {
    let project = Project::with_plugin(
        "all",
        &reporting(
            "all",
            "import { builtinModules } from 'node:module';
             const differing = [];
             for (const name of builtinModules) if ((await import(name)).default == null || require(name) == null) differing.push(name);",
            "[builtinModules.length > 50, differing]",
        ),
    );
    assert_eq!(read(&project.host().await, "all").await, json!([true, []]));
}

#[tokio::test]
async fn named_imports_instantiate_wasm() {
    let add = b"\0asm\x01\0\0\0\x01\x07\x01\x60\x02\x7f\x7f\x01\x7f\x03\x02\x01\0\x07\x07\x01\x03add\0\0\x0a\x09\x01\x07\0\x20\0\x20\x01\x6a\x0b";
    let project = Project::with_plugin(
        "sum",
        &reporting("sum", "import { add } from '../../add.wasm';", "add(2, 3)"),
    );
    project.write("add.wasm", add);
    assert_eq!(read(&project.host().await, "sum").await, json!(5));
}

#[tokio::test]
async fn a_worker_is_refused_with_an_exception() {
    let project = Project::with_plugin(
        "threads",
        &reporting(
            "threads",
            "import * as threads from 'node:worker_threads';
             const attempt = (start) => { try { start(); } catch (error) { return error.message.split(' are ')[0]; } };",
            "[attempt(() => new Worker(import.meta.url, { type: 'module' })), attempt(() => new threads.Worker('', { eval: true }))]",
        ),
    );
    assert_eq!(
        read(&project.host().await, "threads").await,
        json!(["Worker threads", "Worker threads"])
    );
}
