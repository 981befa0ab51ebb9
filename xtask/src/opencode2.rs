//! Compares what a plugin sees under the real OpenCode 2 and under hookhost.

use std::path::Path;

use anyhow::{Context, Result};

use crate::process::Run;
use crate::workspace::build_hookhost;
use crate::{Args, peers, setup};

pub(crate) fn run(mut args: Args) -> Result<()> {
    let binary = args.value("--binary")?;
    args.finish()?;
    setup::node_tools()?;
    let hookhost = match binary {
        Some(path) => Path::new(&path).canonicalize().context(path)?,
        None => setup::build_packages().and_then(|()| build_hookhost(false))?,
    };
    let packages = peers::install("opencode2", &["--ignore-scripts"])?;
    let home = tempfile::tempdir()?;
    peers::scenario("opencode2", home.path())
        .args([hookhost, packages])
        .run()
}
