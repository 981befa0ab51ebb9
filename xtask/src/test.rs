//! Runs every test, doc tests included.

use anyhow::Result;

use crate::process::{Run, cargo};
use crate::{Args, deps, packages, setup};

pub(crate) fn run(args: Args) -> Result<()> {
    let args = args.rest();
    setup::test_packages()?;
    deps::check()?;
    packages::check()?;
    let bytecode = tempfile::tempdir()?;
    let all = cargo("test --locked --workspace --no-fail-fast")
        // Hosts inside a test would leave their bytecode in the user's own cache.
        .env("V82JSC_BC_CACHE_DIR", bytecode.path())
        .args(&args)
        .run();
    // The arguments may name a target that the façade lacks.
    if args.is_empty() {
        cargo("test --locked --package hookhost --no-default-features").run()?;
    }
    all
}
