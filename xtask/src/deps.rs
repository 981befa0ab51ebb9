//! Checks what each crate makes its users compile.

use anyhow::{Result, bail, ensure};

use crate::Args;
use crate::process::{Run, cargo};

/// Selections that must build and test with nothing but Rust and a C compiler.
const LIGHT: [&str; 6] = [
    "hookhost-bus",
    "hookhost-commands",
    "hookhost-context",
    "hookhost-discovery",
    "hookhost-npm",
    "hookhost --no-default-features",
];

/// The engine, and the crates that need CMake and libclang.
const HEAVY: [&str; 5] = ["deno_core", "v8", "v8x", "cmake", "bindgen"];

/// TLS's crypto library lists the `cmake` crate, but builds with the C compiler alone.
const IDLE: (&str, &str) = ("aws-lc-sys", "cmake");

pub(crate) fn run(args: Args) -> Result<()> {
    args.finish()?;
    check()
}

pub(crate) fn check() -> Result<()> {
    for selection in LIGHT {
        let crates = dependencies(selection)?;
        if let Some(heavy) = crates.iter().find(|name| HEAVY.contains(&name.as_str())) {
            bail!("{selection} needs {heavy}; see `cargo tree -p {selection} --invert {heavy}`");
        }
    }

    // V8 is a download of its own, so this feature is only resolved, not built.
    let crates = dependencies("hookhost --no-default-features --features v8")?;
    let has = |name| crates.iter().any(|it| it == name);
    ensure!(has("v8"), "the `v8` feature does not select V8");
    ensure!(!has("v8x"), "the `v8` feature still selects QuickJS");

    eprintln!("The light crates need no engine, CMake or libclang, and the `v8` feature resolves.");
    Ok(())
}

/// The crates that `selection` builds and tests with, save those that [`IDLE`] excuses.
fn dependencies(selection: &str) -> Result<Vec<String>> {
    let tree = format!("tree --locked --color never --prefix depth --package {selection}");
    let tree = cargo(&tree).read()?;
    let (mut names, mut parents) = (Vec::new(), Vec::new());
    for line in tree.lines() {
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let name = rest.split(' ').next().unwrap_or(rest);
        parents.truncate(line[..line.len() - rest.len()].parse()?);
        if parents.last().is_none_or(|parent| (*parent, name) != IDLE) {
            names.push(name.to_owned());
        }
        parents.push(name);
    }
    Ok(names)
}
