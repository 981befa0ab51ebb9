//! Checks that a program written against the first release still compiles.
//!
//! `cargo-semver-checks` compares the items of each library. It sees neither features nor what a
//! crate re-exports from another, so those are compared here.

mod paths;
mod rustdoc;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::process::{Run, cargo, command};
use crate::workspace::{self, read, root};
use crate::{Args, release, setup};

/// The commit of the first release.
const RELEASE: &str = "4be7242";
/// It must be able to read the JSON of this toolchain's rustdoc.
const CHECKER: &str = "cargo-semver-checks@0.51.0";

pub(crate) fn run(args: Args) -> Result<()> {
    let chosen = args.rest();
    setup::build_packages()?;
    if !cargo("semver-checks --version").succeeds() {
        cargo("install --locked").arg(CHECKER).run()?;
    }

    let folder = workspace::target_dir()?.join("api");
    let release = unpack_release(&folder.join(RELEASE))?;
    let mut released = libraries(&release)?;
    for name in &chosen {
        let is_known = released.iter().any(|it| it.name == *name);
        ensure!(is_known, "`{name}` is no library of {RELEASE}");
    }
    let before = folder.join(format!("{RELEASE}-{}", rustdoc::version()?));
    if !before.exists() {
        rustdoc::describe(&release, &names(&released), &before)?;
    }
    released.retain(|it| chosen.is_empty() || chosen.contains(&it.name));
    let mut present = libraries(&root())?;
    present.retain(|it| names(&released).contains(&it.name.as_str()));
    let now = folder.join("present");
    rustdoc::describe(&root(), &names(&present), &now)?;

    let mut breaks = Vec::new();
    for library in &released {
        let found = match present.iter().find(|it| it.name == library.name) {
            Some(heir) => compare((library, &before), (heir, &now))?,
            None => vec!["it is no longer published".into()],
        };
        breaks.extend(found.iter().map(|it| format!("{}: {it}", library.name)));
    }
    let breaks = breaks.join("\n       ");
    ensure!(breaks.is_empty(), "this breaks {RELEASE}:\n       {breaks}");
    println!(
        "These keep the API of {RELEASE}: {}.",
        names(&released).join(", ")
    );
    Ok(())
}

struct Library {
    name: String,
    features: Vec<String>,
}

fn names(libraries: &[Library]) -> Vec<&str> {
    libraries.iter().map(|it| it.name.as_str()).collect()
}

/// The published libraries of the workspace at `root`.
fn libraries(root: &Path) -> Result<Vec<Library>> {
    let library = |package: Value| {
        Some(Library {
            name: package["name"].as_str()?.to_owned(),
            features: package["features"].as_object()?.keys().cloned().collect(),
        })
    };
    let packages = workspace::published(root)?
        .into_iter()
        .filter(workspace::is_library);
    let libraries: Option<_> = packages.map(library).collect();
    libraries.context("Cargo's metadata has an unknown form")
}

/// What breaks from one version of a library to the next. Each comes with its folder of JSON.
fn compare(before: (&Library, &Path), now: (&Library, &Path)) -> Result<Vec<String>> {
    let [old, new] = [before, now].map(|(it, folder)| rustdoc::file(folder, &it.name));
    let mut checker = cargo("semver-checks --release-type minor");
    checker.arg("--baseline-rustdoc").arg(&old);
    checker.arg("--current-rustdoc").arg(&new);
    let failure = checker.run().err();
    let mut breaks = Vec::from_iter(failure.map(|_| "see cargo-semver-checks above".to_owned()));

    let parse = |file: &Path| anyhow::Ok(serde_json::from_str::<Value>(&read(file)?)?);
    let (old, new) = (paths::public(&parse(&old)?), paths::public(&parse(&new)?));
    breaks.extend(old.difference(&new).map(|it| format!("`{it}` is gone")));
    let features = (before.0.features.iter()).filter(|it| !now.0.features.contains(it));
    breaks.extend(features.map(|it| format!("the feature `{it}` is gone")));
    Ok(breaks)
}

/// Puts the release's sources in `folder`, unless they are there.
fn unpack_release(folder: &Path) -> Result<PathBuf> {
    if folder.exists() {
        return Ok(folder.to_owned());
    }
    let parent = folder.parent().context("the target folder is the root")?;
    fs::create_dir_all(parent)?;
    let draft = tempfile::tempdir_in(parent)?;
    let archive = draft.path().join("release.tar");
    (command("git").args(["archive", RELEASE, "--output"]))
        .arg(&archive)
        .run()
        .context("this needs the history; in a shallow clone, run `git fetch --unshallow`")?;
    (command("tar").arg("-xf").arg(&archive))
        .current_dir(&draft)
        .run()?;
    fs::remove_file(archive)?;

    // Under the same name and version, Cargo would take one side's output for the other's.
    let manifest = draft.path().join("Cargo.toml");
    let text = release::with_version(&read(&manifest)?, "0.1.0", "0.0.1");
    fs::write(&manifest, text)?;
    (cargo("update --workspace --manifest-path").arg(&manifest)).run()?;
    fs::rename(draft.keep(), folder)?;
    Ok(folder.to_owned())
}
