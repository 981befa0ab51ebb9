//! Type-checks the whole workspace with the `v8` feature, without V8 itself.
//!
//! Cargo cannot turn off a feature that a member asks for, so this works on a copy of the sources.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::process::{Run, cargo, command};
use crate::workspace::{self, copy, read, root};
use crate::{Args, setup};

/// The real `deno_snapshots` compiles all of Deno for its build script, even to make no snapshot.
/// This stand-in has no script. Its dependencies only turn on the features that a build with
/// QuickJS has, so that Cargo checks nothing again that lies below the engine.
const SNAPSHOTS_MANIFEST: &str = r#"
[package]
name = "deno_snapshots"
version = "VERSION"
edition = "2024"

[features]
disable = []

[dependencies]
icu_normalizer = { version = "2", default-features = false, features = ["utf16_iter", "utf8_iter"] }
timezone_provider = "0.2"

[build-dependencies]
deno_runtime = { version = "*", features = ["snapshot"] }
"#;
const SNAPSHOTS_SOURCE: &str = "
pub static CLI_SNAPSHOT: Option<&[u8]> = None;
pub static RESIDUAL_LAZY_ESM: &[(&str, &str)] = &[];
pub static RESIDUAL_LAZY_JS: &[(&str, &str)] = &[];
";

pub(crate) fn run(args: Args) -> Result<()> {
    let args = args.rest();
    setup::build_packages()?;
    let target = workspace::target_dir()?;
    // Of a copy inside the target folder, Cargo would go on watching the copy's files in later builds.
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let sources = folder.join("workspace");
    copy_with_v8(&sources)?;
    write_snapshots(&folder.join("snapshots"))?;
    let manifest = sources.join("Cargo.toml");
    let patches = "[patch.crates-io]\n";
    let one_more = format!("{patches}deno_snapshots.path = \"../snapshots\"\n");
    fs::write(&manifest, read(&manifest)?.replace(patches, &one_more))?;

    cargo("clippy --workspace --all-targets --manifest-path")
        .arg(manifest)
        .arg("--target-dir")
        .arg(target)
        .args(args)
        .args(["--", "-D", "warnings"])
        // With this, V8's build script downloads nothing.
        .env("DOCS_RS", "1")
        .run()
}

fn copy_with_v8(to: &Path) -> Result<()> {
    let list = [
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ];
    let files = command("git").args(list).read()?;
    for file in files.split('\0').filter(|it| root().join(it).is_file()) {
        let place = to.join(file);
        copy(&root().join(file), &place)?;
        if place.ends_with("Cargo.toml") {
            fs::write(&place, with_v8(&read(&place)?))?;
        }
    }
    Ok(())
}

/// The manifest with `v8` wherever it chooses `quickjs`.
fn with_v8(manifest: &str) -> String {
    let line = |line: &str| match line.starts_with("required-features") {
        true => line.to_owned(),
        false => line.replace("\"quickjs\"", "\"v8\""),
    };
    manifest.split_inclusive('\n').map(line).collect()
}

fn write_snapshots(folder: &Path) -> Result<()> {
    let id = cargo("pkgid --locked deno_snapshots").read()?;
    let version = id.trim().rsplit('@').next().unwrap_or_default();
    fs::create_dir_all(folder.join("src"))?;
    let manifest = SNAPSHOTS_MANIFEST.replace("VERSION", version) + "\n[workspace]\n";
    fs::write(folder.join("Cargo.toml"), manifest)?;
    Ok(fs::write(folder.join("src/lib.rs"), SNAPSHOTS_SOURCE)?)
}
