//! The things to check, and what each plugin registers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hookhost::discovery::Environment;
use hookhost::{Builder, Grants, Host};
use serde::Deserialize;
use serde_json::json;

use crate::behaviour::Behaviour;

pub(crate) enum Case {
    Registration(Registration),
    Behaviour(Behaviour),
}

impl Case {
    pub(crate) fn all() -> Result<Vec<Self>> {
        let plugins: Vec<_> =
            serde_json::from_str(include_str!("../plugins.json")).context("plugins.json")?;
        let behaviours: Vec<_> =
            serde_json::from_str(include_str!("../behaviours.json")).context("behaviours.json")?;
        let behaviours = behaviours.into_iter().map(Self::Behaviour);
        Ok(plugins
            .into_iter()
            .map(Self::Registration)
            .chain(behaviours)
            .collect())
    }

    pub(crate) fn package(&self) -> &str {
        match self {
            Self::Registration(case) => &case.package,
            Self::Behaviour(case) => &case.package,
        }
    }

    /// What its package needs when it is isolated, as recorded among `all`.
    pub(crate) fn grants(&self, all: &[Self]) -> Grants {
        let recorded = all.iter().find_map(|case| match case {
            Self::Registration(case) if case.package == self.package() => Some(&case.grants),
            _ => None,
        });
        recorded.cloned().unwrap_or_default()
    }

    /// Checks this case with the current directory as the project. With `grants`, it is isolated.
    pub(crate) async fn check(&self, cache: &Path, grants: Option<Grants>) -> Result<()> {
        // Only the host sees these variables, so the project and the plugin's environment stay empty.
        let environment = Environment::from_process()
            .with_var("XDG_CACHE_HOME", cache)
            .with_var(
                "OPENCODE_CONFIG_CONTENT",
                json!({ "plugin": [self.package()] }).to_string(),
            );
        let mut builder = Host::builder(std::env::current_dir()?)
            .environment(environment)
            .offline(true)
            .strict(true);
        if let Some(grants) = grants {
            builder = builder
                .worker_program(std::env::current_exe()?)
                .isolate("*", grants);
        }
        match self {
            Self::Registration(case) => case.check(builder).await,
            Self::Behaviour(case) => case.check(builder).await,
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registration(case) => f.write_str(&case.package),
            Self::Behaviour(case) => write!(f, "{} {}", case.package, case.shows),
        }
    }
}

/// An entry of `plugins.json`: what a package registers under Bun, in an empty project.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Registration {
    package: String,
    hooks: BTreeSet<String>,
    tools: BTreeSet<String>,
    /// Further tools, by the program that must be on the `PATH` for them.
    #[serde(default)]
    tools_if_installed: BTreeMap<String, Vec<String>>,
    /// What it needs, when it is isolated, to load unrefused and for its hooks to have their effect.
    #[serde(default)]
    grants: Grants,
}

impl Registration {
    async fn check(&self, builder: Builder) -> Result<()> {
        let host = builder.build().await?;
        let plugin = host.plugins().pop().context("no plugin was found")?;
        host.shutdown().await;
        // A refusal that a plugin outlives still costs it part of its job. Requests run in the
        // background, so whether one has been refused by now is chance.
        let refusal = plugin
            .warnings
            .iter()
            .find(|it| it.contains("the plugin is isolated") && !it.contains(r#""net": true"#));
        ensure!(refusal.is_none(), "{}", plugin.warnings.join("\n"));

        let further = self
            .tools_if_installed
            .iter()
            .filter(|(program, _)| is_installed(program));
        let tools = self
            .tools
            .iter()
            .chain(further.flat_map(|(_, tools)| tools));
        compare("hooks", &self.hooks, plugin.hooks)?;
        compare("tools", &tools.cloned().collect(), plugin.tools)
    }
}

fn is_installed(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

fn compare(what: &str, expected: &BTreeSet<String>, found: Vec<String>) -> Result<()> {
    let found = BTreeSet::from_iter(found);
    let (missing, extra) = (expected - &found, &found - expected);
    ensure!(
        found == *expected,
        "{what} differ: missing {missing:?}, extra {extra:?}"
    );
    Ok(())
}
