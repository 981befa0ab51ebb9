//! Checks what each crate would publish, and what docs.rs would build of it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::Args;
use crate::process::{Run, cargo};
use crate::workspace::{self, read, root};

const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
/// Cargo writes or rewrites these as it packages.
const GENERATED: [&str; 4] = [
    ".cargo_vcs_info.json",
    "Cargo.lock",
    "Cargo.toml",
    "Cargo.toml.orig",
];
/// All else that belongs at the top of a package.
const OWN: [&str; 8] = [
    "README.md",
    "build.rs",
    "src",
    "js",
    "templates",
    "examples",
    "tests",
    "benches",
];

pub(crate) fn run(args: Args) -> Result<()> {
    args.finish()?;
    check()
}

pub(crate) fn check() -> Result<()> {
    let packages = workspace::published(&root())?;
    let mut faults = Vec::new();
    for package in &packages {
        let name = package["name"].as_str().context("a package has no name")?;
        let found = [file_faults(name, package)?, docs_faults(name, package)?].concat();
        faults.extend(found.iter().map(|fault| format!("{name}: {fault}")));
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n       "));
    let count = packages.len();
    eprintln!("All {count} crates hold their licences and only their own files, and suit docs.rs.");
    Ok(())
}

fn file_faults(name: &str, package: &Value) -> Result<Vec<String>> {
    let manifest = Path::new(package["manifest_path"].as_str().unwrap_or_default());
    let folder = manifest.parent().context("a package has no folder")?;
    let folder = folder.canonicalize()?;
    let list = cargo("package --locked --list --allow-dirty --package")
        .arg(name)
        .read()?;
    let files = Vec::from_iter(list.lines().filter(|it| !GENERATED.contains(it)));
    let real_files = Vec::from_iter(files.iter().flat_map(|it| folder.join(it).canonicalize()));

    let mut faults = Vec::new();
    for licence in LICENCES {
        if !files.contains(&licence) || read(&folder.join(licence))? != read(&root().join(licence))?
        {
            faults.push(format!("it needs a copy of the workspace's {licence}"));
        }
    }
    if !files.contains(&"README.md") || package["description"].is_null() {
        faults.push("it needs a README.md and a description".into());
    }
    for file in files.iter().filter(|it| !LICENCES.contains(it)) {
        let (top, path) = (file.split('/').next().unwrap_or(file), folder.join(file));
        if !OWN.contains(&top) || !path.canonicalize()?.starts_with(&folder) {
            faults.push(format!("{file} is not its own; move it or exclude it"));
        } else if file.ends_with(".rs") && top != "tests" {
            for included in includes(&path)? {
                if !included
                    .canonicalize()
                    .is_ok_and(|it| real_files.contains(&it))
                {
                    let included = included.display();
                    faults.push(format!("{file} includes {included}, which is not packaged"));
                }
            }
        }
    }
    Ok(faults)
}

/// The files that a source names in `include_str!`, `include_bytes!` or `#[path]`.
fn includes(source: &Path) -> Result<Vec<PathBuf>> {
    let text = read(source)?;
    let rests = ["include_str!(", "include_bytes!(", "#[path ="].into_iter();
    let rests = rests.flat_map(|opening| text.split(opening).skip(1));
    let names = rests.filter_map(|rest| rest.trim_start().strip_prefix('"')?.split('"').next());
    Ok(names.map(|name| source.with_file_name(name)).collect())
}

/// docs.rs has no network. So it can neither build QuickJS, whose Wasm library fetches SIMDe, nor
/// download the V8 that a snapshot would run on. V8's own build script skips its work there.
fn docs_faults(name: &str, package: &Value) -> Result<Vec<String>> {
    if !workspace::is_library(package) {
        return Ok(Vec::new());
    }
    let docs = &package["metadata"]["docs"]["rs"];
    let features = docs["features"].as_array().into_iter().flatten();
    let tree = cargo("tree --locked --edges normal,build --prefix none --format {p}[{f}]")
        .args(["--package", name])
        .args((docs["no-default-features"] == true).then_some("--no-default-features"))
        .args(
            features
                .filter_map(Value::as_str)
                .flat_map(|it| ["--features", it]),
        )
        .read()?;
    let needs_network = |line: &str| match line.split(' ').next() {
        Some("v8x") => Some("QuickJS"),
        Some("deno_snapshots") if !line.contains("disable") => Some("a snapshot"),
        _ => None,
    };
    let fault = tree.lines().find_map(needs_network).map(|what| {
        format!("docs.rs would build {what}; copy `[package.metadata.docs.rs]` from hookhost-js")
    });
    Ok(Vec::from_iter(fault))
}
