//! The part of Deno's JavaScript that is not in its snapshot, which is most of Node's API.

use std::sync::LazyLock;

type Source = (&'static str, &'static str);

/// Names and texts to start Deno with. Each script, `node:module` and `node:process` pass their
/// exports to `internals.builtinLoaded`, so that they are adjusted whoever loads them first.
pub struct DenoSources {
    /// Its ES modules.
    pub modules: Vec<Source>,
    /// Stand-ins for its scripts. Each has the real one compiled in a way that keeps its bytecode.
    pub scripts: Vec<Source>,
}

/// Made once, since the texts are never freed.
pub static DENO_SOURCES: LazyLock<DenoSources> = LazyLock::new(|| {
    let scripts = deno_snapshots::RESIDUAL_LAZY_JS.iter().enumerate();
    DenoSources {
        modules: Vec::from_iter(deno_snapshots::RESIDUAL_LAZY_ESM.iter().map(announcing)),
        scripts: Vec::from_iter(scripts.map(stand_in)),
    }
});

fn announcing(&(name, source): &Source) -> Source {
    let exports = match name {
        "node:module" => "Module",
        "node:process" => "process",
        _ => return (name, source),
    };
    let text = format!("{source}\ninternals.builtinLoaded({name:?}, {exports});");
    (name, text.leak())
}

fn stand_in((index, &(name, _)): (usize, &Source)) -> Source {
    let exports = format!("__bootstrap.internals.runScript({index}, __bootstrap)");
    let adjusted = format!("__bootstrap.internals.builtinLoaded({name:?}, {exports})");
    (name, format!("\"use strict\"; return ({adjusted});").leak())
}
