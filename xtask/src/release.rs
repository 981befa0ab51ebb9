//! Sets the workspace's version and packages every crate. It commits and publishes nothing.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::Args;
use crate::process::{Run, cargo, command};
use crate::workspace::{self, copy, read, root};

pub(crate) fn run(mut args: Args) -> Result<()> {
    let dry_run = args.flag("--dry-run");
    let new = args.word().context("name the version, such as 1.2.0")?;
    args.finish()?;

    let old = workspace::version()?;
    let goes_forward = numbers(&new)? >= numbers(&old)?;
    ensure!(goes_forward, "{new} is older than the present {old}");
    if !dry_run {
        let changes = command("git").args(["status", "--porcelain"]).read()?;
        ensure!(changes.is_empty(), "commit these first:\n{changes}");
    }

    // All the work happens in a copy, so a failure leaves the checkout as it was.
    let stage = tempfile::tempdir()?;
    let stage = stage.path();
    let tracked = command("git").args(["ls-files", "-z"]).read()?;
    for file in tracked.split_terminator('\0') {
        copy(&root().join(file), &stage.join(file))?;
    }
    let manifest = stage.join("Cargo.toml");
    fs::write(&manifest, with_version(&read(&manifest)?, &old, &new))?;
    cargo("update --workspace").current_dir(stage).run()?;
    package(stage)?;

    if dry_run {
        println!("Every crate packages as {new}. Nothing was changed.");
        return Ok(());
    }
    for file in ["Cargo.toml", "Cargo.lock"] {
        copy(&stage.join(file), &root().join(file))?;
    }
    let packages = workspace::target_dir()?.join("package");
    for entry in fs::read_dir(stage.join("target/package"))? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|it| it == "crate") {
            copy(&entry.path(), &packages.join(entry.file_name()))?;
        }
    }
    println!(
        "The version is {new}, and the crates are in {}.",
        packages.display()
    );
    println!("Commit, push the tag v{new}, and run `cargo publish --workspace`.");
    Ok(())
}

/// Cargo takes the crates in dependency order, resolving each against those before it. Verifying
/// would compile the engine once per crate; `cargo publish` does that.
fn package(stage: &Path) -> Result<()> {
    let published = workspace::published(stage)?;
    let names = published.iter().filter_map(|it| it["name"].as_str());
    cargo("package --no-verify --target-dir target")
        .args(names.flat_map(|name| ["--package", name]))
        .current_dir(stage)
        .run()
}

/// Changes the workspace's own version, and the one it asks of its own crates.
pub(crate) fn with_version(manifest: &str, old: &str, new: &str) -> String {
    let own = format!("version = \"{old}\"");
    let lines = manifest.split_inclusive('\n').map(|line| {
        if line.starts_with(&own) || line.contains("path = \"crates/") {
            line.replacen(old, new, 1)
        } else {
            line.to_owned()
        }
    });
    lines.collect()
}

/// Major, minor and patch. Cargo judges any suffix.
fn numbers(version: &str) -> Result<[u64; 3]> {
    let core = version.split(['-', '+']).next().unwrap_or(version);
    let parts: Option<Vec<u64>> = core.split('.').map(|part| part.parse().ok()).collect();
    let numbers = parts.and_then(|parts| parts.try_into().ok());
    numbers.with_context(|| format!("`{version}` is not a version such as 1.2.0"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependency_that_shares_our_version_keeps_it() {
        let manifest = |ours| {
            format!(
                "version = \"{ours}\"\n\
                 hookhost = {{ version = \"={ours}\", path = \"crates/hookhost\" }}\n\
                 other = {{ version = \"0.1.0\" }}\n"
            )
        };
        assert_eq!(
            with_version(&manifest("0.1.0"), "0.1.0", "0.2.0"),
            manifest("0.2.0")
        );
    }

    #[test]
    fn versions_compare_as_numbers() {
        assert!(numbers("0.10.0-rc.1").unwrap() > numbers("0.9.3").unwrap());
        assert!(numbers("v1.0.0").is_err() && numbers("1.0").is_err());
    }
}
