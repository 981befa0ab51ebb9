//! Runs every test, doc tests included.

use anyhow::Result;

use crate::process::{Run, cargo};
use crate::{Args, deps, setup};

pub(crate) fn run(args: Args) -> Result<()> {
    setup::test_packages()?;
    deps::check()?;
    cargo("test --locked --workspace --no-fail-fast")
        .args(args.rest())
        .run()
}
