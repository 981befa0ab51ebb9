//! Runs every test, doc tests included.

use anyhow::Result;

use crate::process::{Run, cargo};
use crate::{Args, deps, setup};

pub(crate) fn run(args: Args) -> Result<()> {
    setup::test_packages()?;
    deps::check()?;
    let bytecode = tempfile::tempdir()?;
    cargo("test --locked --workspace --no-fail-fast")
        // Hosts inside a test would leave their bytecode in the user's own cache.
        .env("V82JSC_BC_CACHE_DIR", bytecode.path())
        .args(args.rest())
        .run()
}
