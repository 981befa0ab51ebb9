//! The packages that are installed for plugins which import them without asking.

use std::sync::Arc;

use crate::guards::judge::LoadFailure;
use crate::guards::version::Entry;
use crate::packages::Packages;
use crate::scripts::{Runner, Script};

const PLUGIN_API: &str = "@opencode-ai/plugin@1";
const SETUP_API: &str = "@opencode/plugin@2";
const EFFECT: &str = "effect@4";

/// The first of these with a package serves it, and OpenCode 1's has an older `effect`.
pub(crate) const SPECS: [&str; 3] = [EFFECT, PLUGIN_API, SETUP_API];

/// Packages that OpenCode puts beside every local plugin, and the spec that brings each.
const PROVIDED: [(&str, &str); 6] = [
    ("@opencode-ai/plugin", PLUGIN_API),
    ("@opencode-ai/sdk", PLUGIN_API),
    ("zod", PLUGIN_API),
    ("@opencode/plugin", SETUP_API),
    ("@opencode/schema", SETUP_API),
    ("effect", EFFECT),
];

/// Offers those that are installed already, so that no load has to fail first.
pub(crate) async fn offer(runner: &dyn Runner, packages: &dyn Packages) {
    for spec in SPECS {
        if let Some(package) = packages.installed(spec) {
            runner.add_fallback_root(package.root).await;
        }
    }
}

/// Loads a plugin. If it only lacks a package that is provided, that is installed first.
pub(crate) async fn load(
    runner: &dyn Runner,
    entry: &Entry,
    packages: &dyn Packages,
) -> Result<Arc<dyn Script>, LoadFailure> {
    let mut tried = Vec::new();
    loop {
        let failure = match runner.load(entry).await {
            Ok(script) => return Ok(script),
            Err(failure) => failure,
        };
        let wanted = PROVIDED.into_iter().find(|(name, spec)| {
            !tried.contains(spec) && failure.missing_packages.iter().any(|it| it == name)
        });
        let (name, spec) = wanted.ok_or(failure)?;
        let package = (packages.fetch(spec).await)
            .map_err(|cause| format!("it imports {name}, which could not be installed: {cause}"))?;
        runner.add_fallback_root(package.root).await;
        tried.push(spec);
    }
}
