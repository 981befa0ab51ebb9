//! Packs `hookhost-VERSION-TARGET.tar.gz` and the npm packages, each with its checksum, into `dist/`
//! of the target folder.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::process::{Run, command};
use crate::workspace::{self, copy, root};
use crate::{Args, demo, licences, npm, setup};

pub(crate) fn run(mut args: Args) -> Result<()> {
    let prebuilt = args.value("--binary")?;
    args.finish()?;

    let binary = match prebuilt {
        Some(path) => path.into(),
        None => {
            setup::build_packages()?;
            // The release profile strips it.
            workspace::build_hookhost(true)?
        }
    };
    let target = host_tuple()?;
    let name = format!("hookhost-{}-{target}", workspace::version()?);

    let stage = tempfile::tempdir()?;
    let folder = stage.path().join(&name);
    copy(&binary, &folder.join("hookhost"))?;
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        copy(&root().join(file), &folder.join(file))?;
    }
    workspace::copy_dir(&root().join("docs"), &folder.join("docs"))?;
    let notices = licences::third_party("hookhost-cli", &target)?;
    fs::write(folder.join("THIRD-PARTY-LICENSES"), &notices)?;

    let dist = workspace::target_dir()?.join("dist");
    fs::create_dir_all(&dist)?;
    let file_name = format!("{name}.tar.gz");
    let archive = dist.join(&file_name);
    command("tar")
        // Keeps macOS from adding its `._` files.
        .env("COPYFILE_DISABLE", "1")
        .current_dir(&stage)
        .arg("-czf")
        .arg(&archive)
        .arg(&name)
        .run()?;
    let tarballs = npm::pack(&binary, &notices, &dist)?;

    // Only what unpacks and runs plugins gets a checksum.
    let unpacked = tempfile::tempdir()?;
    let mut unpack = command("tar");
    unpack
        .current_dir(&unpacked)
        .arg("-xzf")
        .arg(&archive)
        .run()?;
    demo::show(&unpacked.path().join(&name).join("hookhost"))?;
    demo::show(&npm::install(&tarballs, tempfile::tempdir()?.path())?)?;

    for file in [archive].into_iter().chain(tarballs) {
        write_checksum(&file)?;
        println!("{}", file.display());
    }
    Ok(())
}

/// The target that this machine builds for.
pub(crate) fn host_tuple() -> Result<String> {
    let tuple = command("rustc").args(["--print", "host-tuple"]).read()?;
    Ok(tuple.trim().to_owned())
}

fn write_checksum(file: &Path) -> Result<()> {
    let (program, options): (_, &[&str]) = if cfg!(target_os = "macos") {
        ("shasum", &["-a", "256"])
    } else {
        ("sha256sum", &[])
    };
    let mut checksum = command(program);
    checksum.current_dir(file.with_file_name(""));
    let line = checksum.args(options).args(file.file_name()).read()?;
    Ok(fs::write(file.with_added_extension("sha256"), line)?)
}
