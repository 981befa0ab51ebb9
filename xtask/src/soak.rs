//! Builds and runs `benches/src/bin/soak.rs`.

use anyhow::Result;

use crate::process::{Run, cargo};
use crate::{Args, setup, workspace};

pub(crate) fn run(args: Args) -> Result<()> {
    setup::build_packages()?;
    cargo("build --locked --release --workspace --bin soak").run()?;
    std::process::Command::new(workspace::target_dir()?.join("release/soak"))
        .args(args.rest())
        .run()
}
