//! Runs the published plugins that `xtask/corpus` pins. The driver there is a package of its own,
//! because it links the engine and the other tasks must not wait for that.

use anyhow::Result;

use crate::process::{Run, cargo, command};
use crate::{Args, setup, workspace};

pub(crate) fn run(mut args: Args) -> Result<()> {
    let target = workspace::target_dir()?;
    let cache = args
        .value("--cache")?
        .map_or_else(|| Ok(target.join("corpus")), std::path::absolute)?;
    setup::build_packages()?;
    cargo("build --locked --workspace --bin corpus").run()?;
    command(target.join("debug/corpus"))
        .arg("--cache")
        .arg(cache)
        .args(args.rest())
        .run()
}
