//! Builds and runs `benches/src/bin/soak`, in the dev profile: it checks order and growth, not
//! speed, and gains from the debug assertions.

use anyhow::Result;

use crate::process::{Run, cargo};
use crate::{Args, setup, workspace};

pub(crate) fn run(args: Args) -> Result<()> {
    setup::build_packages()?;
    cargo("build --locked --workspace --bin soak --bin hookhost").run()?;
    std::process::Command::new(workspace::target_dir()?.join("debug/soak"))
        .args(args.rest())
        .run()
}
