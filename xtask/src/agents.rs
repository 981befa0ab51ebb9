//! Runs the real agents against a scripted model.

use std::path::Path;

use anyhow::{Context, Result};

use crate::process::Run;
use crate::workspace::{build_hookhost, root};
use crate::{Args, dist, hook_speed, licences, npm, peers, setup};

pub(crate) fn run(mut args: Args) -> Result<()> {
    let speed = args.flag("--speed");
    let binary = args.value("--binary")?;
    let names = Vec::from_iter(std::iter::from_fn(|| args.word()));
    args.finish()?;

    setup::node_tools()?;
    let hookhost = match binary {
        Some(path) => Path::new(&path).canonicalize().context(path)?,
        None => setup::build_packages().and_then(|()| build_hookhost(speed))?,
    };
    if speed {
        return hook_speed::compare(&hookhost);
    }
    let programs = peers::install("agents", &[])?.join(".bin");
    let scratch = tempfile::tempdir()?;
    if runs_rollout(&names) {
        let notices = licences::third_party("hookhost-cli", &dist::host_tuple()?)?;
        npm::pack(&hookhost, &notices, &scratch.path().join("packages"))?;
    }
    let mut scenarios = peers::scenario("agents", scratch.path());
    scenarios.args([hookhost, programs]).args(names).run()
}

/// Whether these names leave in the one scenario that needs the npm packages, which are slow to pack.
fn runs_rollout(names: &[String]) -> bool {
    let is_scenario = |name: &&String| {
        root()
            .join(format!("xtask/agents/scenarios/{name}.mjs"))
            .exists()
    };
    let scenarios = Vec::from_iter(names.iter().filter(is_scenario));
    scenarios.is_empty() || scenarios.iter().any(|it| *it == "rollout")
}
