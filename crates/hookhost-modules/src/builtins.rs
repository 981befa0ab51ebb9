//! Modules that come with the host: Node's, Bun's and the loader's own.

use std::sync::LazyLock;

use deno_core::url::Url;
use node_resolver::{DenoIsBuiltInNodeModuleChecker, IsBuiltInNodeModuleChecker};

use super::ModuleError;
use super::resolve::Lookup;

/// The specifier of the helpers that generated code calls.
pub(super) const RUNTIME: &str = "hookhost:runtime";

/// Specifiers that name an embedded module.
const EMBEDDED: [(&str, &str); 4] = [
    ("bun", "ext:hookhost/bun/index.js"),
    ("bun:ffi", "ext:hookhost/bun/ffi.js"),
    ("bun:sqlite", "ext:hookhost/bun/sqlite.js"),
    (RUNTIME, "ext:hookhost/modules/runtime.js"),
];

/// Only `ext:` and `node:` modules may import an `ext:` module, so plugins reach ours through a
/// generated module whose URL starts like this.
const GATEWAY: &str = "node:hookhost/";

/// The scripts whose exports `js/containment/adopt.js` adjusts.
const CONTAINED_SCRIPTS: [&str; 3] = [
    "ext:deno_node/dgram.ts",
    "ext:deno_node/net.ts",
    "ext:deno_node/sqlite.ts",
];

/// The full name of the built-in that is asked for, or `None` if it is something else.
pub(super) fn resolve(lookup: &Lookup) -> Option<Result<String, ModuleError>> {
    let specifier = lookup.specifier.as_str();
    let prefixed = specifier.strip_prefix("node:");
    let name = prefixed.unwrap_or(specifier);
    // Without the prefix, these name packages.
    let needs_prefix = matches!(name, "sqlite" | "test" | "test/reporters");
    if embedded(specifier).is_some() {
        Some(Ok(specifier.to_owned()))
    } else if DenoIsBuiltInNodeModuleChecker.is_builtin_node_module(name)
        && (prefixed.is_some() || !needs_prefix)
    {
        Some(Ok(format!("node:{name}")))
    } else if prefixed.is_some() || specifier.starts_with("bun:") {
        Some(Err(lookup.refused("hookhost has no such built-in module")))
    } else {
        None
    }
}

/// The embedded module behind a built-in's name.
pub(super) fn embedded(name: &str) -> Option<&'static str> {
    EMBEDDED
        .iter()
        .find(|(alias, _)| *alias == name)
        .map(|(_, module)| *module)
}

/// The URL to import a built-in by.
pub(super) fn url(name: &str) -> String {
    match embedded(name) {
        Some(_) => format!("{GATEWAY}{name}"),
        None => name.to_owned(),
    }
}

/// The embedded module that `url` is the gateway to.
pub(super) fn behind_gateway(url: &Url) -> Option<&'static str> {
    embedded(url.as_str().strip_prefix(GATEWAY)?)
}

/// Deno's ES modules that are not in its snapshot. `node:module` is made to announce itself, so
/// that every `require` follows our rules, whoever loads it first. `node:process` announces
/// itself to `js/containment/`, as do the [`CONTAINED_SCRIPTS`].
pub(crate) static DENO_MODULES: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let announce = |&(name, source): &(&'static str, &'static str)| match name {
        "node:module" => (
            name,
            &*format!("{source}\ninternals.adoptRequire(Module);").leak(),
        ),
        "node:process" => (
            name,
            &*format!("{source}\ninternals.contain({name:?}, process);").leak(),
        ),
        _ => (name, source),
    };
    deno_snapshots::RESIDUAL_LAZY_ESM
        .iter()
        .map(announce)
        .collect()
});

/// Stand-ins for Deno's scripts that are not in its snapshot, which is most of Node's API. Each
/// has the real one compiled by [`super::function`], which keeps its bytecode.
pub(crate) static DENO_SCRIPTS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let stand_in = |(index, &(name, _)): (usize, &(&'static str, &str))| {
        let mut exports = format!("__bootstrap.internals.runScript({index}, __bootstrap)");
        if CONTAINED_SCRIPTS.contains(&name) {
            exports = format!("__bootstrap.internals.contain({name:?}, {exports})");
        }
        (
            name,
            &*format!("\"use strict\"; return ({exports});").leak(),
        )
    };
    deno_snapshots::RESIDUAL_LAZY_JS
        .iter()
        .enumerate()
        .map(stand_in)
        .collect()
});
