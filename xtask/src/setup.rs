//! Installs what a build or a test run needs beyond Rust.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::process::{Run, command, is_installed};
use crate::workspace::{read, root, tool};

/// Programs, each with the Debian package that has it.
const BUILD_PROGRAMS: &[(&str, &str)] = &[
    ("cc", "gcc"),
    ("c++", "g++"),
    ("make", "make"),
    ("cmake", "cmake"),
    ("git", "git"),
];
const NODE_PROGRAMS: &[(&str, &str)] = &[("node", "nodejs"), ("npm", "npm")];

/// For SQLite's bindings and for the engine's Wasm library.
const BUILD_LIBRARIES: &[&str] = &["libclang-dev", "libsimde-dev"];

/// Gets what compiling the engine needs.
pub(crate) fn build_packages() -> Result<()> {
    system_packages(BUILD_PROGRAMS, BUILD_LIBRARIES)
}

/// Gets what compiling the engine and running the tests need.
pub(crate) fn test_packages() -> Result<()> {
    let programs = [BUILD_PROGRAMS, NODE_PROGRAMS, &[("python3", "python3")]].concat();
    system_packages(&programs, BUILD_LIBRARIES)?;
    node_tools()
}

/// Installs the missing programs and libraries on Debian and its relatives. Elsewhere, names them.
pub(crate) fn system_packages(programs: &[(&str, &str)], libraries: &[&str]) -> Result<()> {
    let absent = programs.iter().filter(|(name, _)| !is_installed(name));
    let mut missing: Vec<&str> = absent.map(|(_, package)| *package).collect();

    if !(Path::new("/etc/debian_version").exists() && is_installed("apt-get")) {
        if !libraries.is_empty() {
            let names = libraries.join(", ");
            eprintln!("The build uses what Debian calls {names}. Install them if it fails.");
        }
        let names = missing.join(", ");
        ensure!(missing.is_empty(), "install {names} and run this again");
        return Ok(());
    }

    missing.extend(libraries.iter().filter(|name| !has_debian_package(name)));
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    eprintln!("Installing missing Debian packages: {names}");
    apt_install(&missing).with_context(|| format!("run `apt-get install {names}` as root"))
}

fn has_debian_package(name: &str) -> bool {
    let query = ["--show", "--showformat=${db:Status-Status}", name];
    let output = command("dpkg-query").args(query).output();
    output.is_ok_and(|output| output.stdout.starts_with(b"installed"))
}

fn apt_install(packages: &[&str]) -> Result<()> {
    let is_root = command("id").arg("-u").read()?.trim() == "0";
    let apt = || {
        let mut apt = command(if is_root { "env" } else { "sudo" });
        apt.args((!is_root).then_some("env"));
        apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]);
        apt
    };
    // One unreachable source fails the update, though the others may have all we need.
    if let Err(error) = apt().arg("update").run() {
        eprintln!("warning: {error:#}");
    }
    let install = ["install", "--yes", "--no-install-recommends"];
    apt().args(install).args(packages).run()
}

/// Installs the linters and peers of `tools/package.json`, unless they are up to date.
pub(crate) fn node_tools() -> Result<()> {
    system_packages(NODE_PROGRAMS, &[])?;
    let tools = root().join("tools");
    if !matches_lock_file(&tools).unwrap_or(false) {
        let args = ["ci", "--include=dev", "--no-audit", "--no-fund"];
        command("npm").args(args).current_dir(&tools).run()?;
    }

    let bun_works = || command(tool("bun")).arg("--version").succeeds();
    if !bun_works() {
        // Bun's install script puts its binary in place, and npm may be set to skip scripts.
        let package = tools.join("node_modules/bun");
        command("node")
            .arg("install.js")
            .current_dir(package)
            .run()?;
        if !bun_works() {
            bail!("{} does not run on this machine", tool("bun").display());
        }
    }
    Ok(())
}

/// Compares the lock file with npm's record of what it installed.
fn matches_lock_file(tools: &Path) -> Result<bool> {
    let packages = |file| -> Result<Value> {
        Ok(serde_json::from_str::<Value>(&read(&tools.join(file))?)?["packages"].take())
    };
    let wanted = packages("package-lock.json")?;
    let present = packages("node_modules/.package-lock.json")?;
    let mut wanted = wanted.as_object().into_iter().flatten();
    Ok(wanted.all(|(path, package)| match present.get(path) {
        Some(installed) => installed["version"] == package["version"],
        None => path.is_empty() || package["optional"] == true,
    }))
}
