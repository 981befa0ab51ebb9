//! Packs the npm package `hookhost`, and the optional one that holds the program for this machine.
//!
//! npm picks among the optional packages by their `os` and `cpu`, so an install runs no script and
//! downloads nothing by itself.

use std::env::consts;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::process::{Run, command, isolated};
use crate::workspace::{self, copy, root};

/// Rust's name for each system, and Node's. The release workflow builds each with each processor.
const SYSTEMS: [(&str, &str); 2] = [("linux", "linux"), ("macos", "darwin")];
const PROCESSORS: [(&str, &str); 2] = [("x86_64", "x64"), ("aarch64", "arm64")];

/// Puts both tarballs into `folder`, and gives their paths. `notices` are the licences of what
/// `binary` is made of.
pub(crate) fn pack(binary: &Path, notices: &str, folder: &Path) -> Result<[PathBuf; 2]> {
    let in_node = |names: &[(&str, &'static str)], ours| {
        let found = names.iter().find(|it| it.0 == ours).map(|it| it.1);
        found.with_context(|| format!("there is no npm package for {ours}"))
    };
    let os = in_node(&SYSTEMS, consts::OS)?;
    let cpu = in_node(&PROCESSORS, consts::ARCH)?;
    let (version, stage) = (workspace::version()?, tempfile::tempdir()?);
    fs::create_dir_all(folder)?;

    let native = stage.path().join("native");
    copy(binary, &native.join("bin/hookhost"))?;
    fs::write(native.join("THIRD-PARTY-LICENSES"), notices)?;

    let launcher = stage.path().join("launcher");
    let sources = root().join("crates/hookhost-cli");
    copy(
        &sources.join("js/launcher.js"),
        &launcher.join("bin/hookhost.js"),
    )?;
    copy(&root().join("README.md"), &launcher.join("README.md"))?;
    workspace::copy_dir(&root().join("docs"), &launcher.join("docs"))?;

    Ok([
        pack_one(&native, &native_manifest(os, cpu, &version), folder)?,
        pack_one(&launcher, &launcher_manifest(&version), folder)?,
    ])
}

/// Installs the tarballs under `home` with no registry, and gives the command that this makes.
pub(crate) fn install(tarballs: &[PathBuf], home: &Path) -> Result<PathBuf> {
    isolated("npm", home)
        .args(["install", "--global", "--offline", "--ignore-scripts"])
        .arg("--prefix")
        .arg(home)
        .args(tarballs)
        .run()?;
    let hookhost = home.join("bin/hookhost");
    let said = isolated(&hookhost, home).arg("--version").read()?;
    let (said, version) = (said.trim(), workspace::version()?);
    ensure!(
        said == format!("hookhost {version}"),
        "the packages are {version}, but their program is {said}"
    );
    Ok(hookhost)
}

fn pack_one(package: &Path, manifest: &Value, folder: &Path) -> Result<PathBuf> {
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        copy(&root().join(licence), &package.join(licence))?;
    }
    fs::write(package.join("package.json"), format!("{manifest:#}\n"))?;
    let name = command("npm")
        .args([
            "pack",
            "--offline",
            "--loglevel=error",
            "--pack-destination",
        ])
        .arg(folder)
        .current_dir(package)
        .read()?;
    Ok(folder.join(name.trim()))
}

fn native_name(os: &str, cpu: &str) -> String {
    format!("@hookhost/{os}-{cpu}")
}

fn launcher_manifest(version: &str) -> Value {
    let of_system = |(_, os)| PROCESSORS.map(|(_, cpu)| (native_name(os, cpu), version));
    let natives: Value = SYSTEMS.into_iter().flat_map(of_system).collect();
    json!({
        "name": "hookhost",
        "version": version,
        "description": "Runs OpenCode plugins under any coding agent, and tests them with none",
        "license": env!("CARGO_PKG_LICENSE"),
        "type": "module",
        "bin": { "hookhost": "bin/hookhost.js" },
        "engines": { "node": ">=18" },
        "optionalDependencies": natives,
    })
}

fn native_manifest(os: &str, cpu: &str, version: &str) -> Value {
    let mut manifest = json!({
        "name": native_name(os, cpu),
        "version": version,
        "description": format!("The program of the package hookhost, for {os} on {cpu}"),
        "license": env!("CARGO_PKG_LICENSE"),
        "os": [os],
        "cpu": [cpu],
        // Yarn would keep it in an archive, where it cannot run.
        "preferUnplugged": true,
    });
    if os == "linux" {
        manifest["libc"] = json!(["glibc"]);
    }
    manifest
}
