//! Saves a plugin that holds megabytes again and again, and checks that memory levels off.

use std::fs;

use anyhow::{Result, ensure};
use hookhost::Host;
use hookhost::discovery::Environment;
use hookhost::hooks::ToolCall;
use hookhost::tools::ToolRequest;
use serde_json::json;

use crate::memory::resident_kib;

/// Memory may grow by this many KiB after the first saves.
const GROWTH: u64 = 16 << 10;
/// And by this many for each save, since an engine keeps a record of every module.
const GROWTH_PER_SAVE: u64 = 64;
const FIRST_SAVES: u64 = 10;

const TABLE: &str = "Array.from({ length: 20_000 }, (_, at) => ({ at, name: `row ${at}` }))";
/// Its error has the engine read the file's source map.
const FACTORY: &str = "() => ({ 'tool.execute.before'() { throw new Error(data.length) } })";
const COUNTER: &str =
    "let calls = 0; export default () => ({ tool: { count: { execute: () => `${++calls}` } } })";

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Options {
    /// Saves of each form of plugin
    #[arg(long, default_value_t = 100)]
    saves: u64,
}

fn forms() -> [(&'static str, String); 10] {
    let module = |top: &str| format!("{top}\nexport default {FACTORY}");
    let table = format!("const data = {TABLE}");
    let text = format!("const data = '{}'", "x".repeat(1 << 20));
    let leftovers = "setInterval(() => data, 36e5); process.on('SIGINT', () => data)";
    [
        ("top-level data", module(&table)),
        ("CommonJS", format!("{table}\nmodule.exports = {FACTORY}")),
        ("an import", module("import data from '../table.js'")),
        ("a require", module("const data = require('../table.cjs')")),
        ("JSON", module("import data from '../table.json'")),
        ("a buffer", module("const data = Buffer.alloc(4e6, 1)")),
        ("a long text", module(&text)),
        (
            "long CommonJS",
            format!("{text}\nmodule.exports = {FACTORY}"),
        ),
        ("leftovers", module(&format!("{table}; {leftovers}"))),
        ("a failed load", module(&format!("{table}; data.missing()"))),
    ]
}

#[tokio::main]
pub(crate) async fn run(options: &Options) -> Result<()> {
    for (form, source) in forms() {
        let growth = growth_from_saving(&source, options.saves).await?;
        let bound = GROWTH + GROWTH_PER_SAVE * options.saves;
        println!("{form}: memory grew by {growth} KiB (the bound is {bound} KiB)");
        ensure!(growth <= bound, "memory grew past its bound");
    }
    Ok(())
}

async fn growth_from_saving(source: &str, saves: u64) -> Result<u64> {
    let scratch = tempfile::tempdir()?;
    let project = scratch.path().join("project");
    let write = |file: &str, text: &str| fs::write(project.join(".opencode").join(file), text);
    fs::create_dir_all(project.join(".git"))?;
    fs::create_dir_all(project.join(".opencode/plugins"))?;
    write("plugins/counter.js", COUNTER)?;
    write("table.js", &format!("export default {TABLE}"))?;
    write("table.cjs", &format!("module.exports = {TABLE}"))?;
    write(
        "table.json",
        &json!(vec!["x".repeat(100); 10_000]).to_string(),
    )?;
    let builder = Host::builder(&project).environment(Environment::with_home(scratch.path()));
    let host = builder.offline(true).build().await?;

    let mut warm = resident_kib()?;
    for save in 1..=saves {
        write("plugins/saved.js", &format!("{source}\n// {save}"))?;
        let reload = host.reload().await?;
        let loaded = [&reload.added[..], &reload.changed, &reload.failed].concat();
        ensure!(
            loaded.iter().any(|id| id == "saved"),
            "save {save} gave {reload:?}"
        );
        let _denied_if_loaded = host.dispatch(&mut ToolCall::bash("ls")).await;
        let count = host.call_tool(ToolRequest::new("count", json!({}))).await?;
        ensure!(count.output == save.to_string(), "a plugin lost its state");
        if save == FIRST_SAVES {
            warm = resident_kib()?;
        }
    }
    let growth = resident_kib()?.saturating_sub(warm);
    host.shutdown().await;
    Ok(growth)
}
