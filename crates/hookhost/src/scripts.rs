//! The JavaScript engine, as the rest of this crate uses it.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use hookhost_bus::script::Failure;
use hookhost_bus::{Bus, Payload, Step, Verdict};
use hookhost_context::Context;
use hookhost_js::auth::{Auth, Provider};
use hookhost_js::{Config, Engine, Module};
pub(crate) use hookhost_js::{Script, SourceFile, find_import};

use crate::core::Core;
use crate::guards::judge::LoadFailure;
use crate::guards::version::Entry;
use crate::packages::Packages;
use crate::provided::{self, EFFECT, PLUGIN_API, SETUP_API};
use crate::{Builder, Host};

/// Packages that OpenCode puts beside every local plugin, and the spec that brings each.
const PROVIDED: [(&str, &str); 6] = [
    ("@opencode-ai/plugin", PLUGIN_API),
    ("@opencode-ai/sdk", PLUGIN_API),
    ("zod", PLUGIN_API),
    ("@opencode/plugin", SETUP_API),
    ("@opencode/schema", SETUP_API),
    ("effect", EFFECT),
];

pub(crate) struct Scripts(pub(crate) Engine);

impl Host {
    /// The plugins' `auth` hooks, in load order. Of two for one provider, OpenCode uses the later.
    pub fn auth(&self) -> Vec<Auth> {
        self.0
            .generation()
            .scripts()
            .flat_map(Script::auth)
            .collect()
    }

    /// The plugins' `provider` hooks, in load order.
    pub fn providers(&self) -> Vec<Provider> {
        self.0
            .generation()
            .scripts()
            .flat_map(Script::providers)
            .collect()
    }
}

impl Scripts {
    pub(crate) fn config(
        builder: &Builder,
        bus: &Bus,
        context: &Context,
        core: Weak<Core>,
    ) -> Config {
        let mut config = Config::new(bus.clone(), context.clone());
        config.cache_dir = Some(builder.environment.cache_dir().join("hookhost"));
        config.data_dir = Some(builder.environment.data_dir().join("hookhost"));
        config.prefer_setup = builder.prefer_setup;
        config.skip_setup = builder.skip_setup;
        config.on_change = Some(Arc::new(move || {
            if let Some(core) = core.upgrade() {
                core.publish(None);
            }
        }));
        config
    }

    pub(crate) fn threaded(
        builder: &Builder,
        bus: &Bus,
        context: &Context,
        core: Weak<Core>,
    ) -> Self {
        Self(Engine::new(Self::config(builder, bus, context, core)))
    }

    /// Loads a plugin. If it only lacks a package that is provided, that is installed first.
    pub(crate) async fn load(
        &self,
        entry: &Entry,
        packages: &dyn Packages,
    ) -> Result<Script, LoadFailure> {
        let mut module = Module::new(entry.id.as_str(), &entry.path);
        module.options.clone_from(&entry.options);
        module.tool_name.clone_from(&entry.tool_name);
        let mut tried = Vec::new();
        loop {
            let error = match self.0.load(module.clone()).await {
                Ok(script) => return Ok(script),
                Err(error) => error,
            };
            let wanted = PROVIDED.into_iter().find(|(name, spec)| {
                !tried.contains(spec)
                    && error.missing_packages.iter().any(|missing| missing == name)
            });
            let Some((name, spec)) = wanted else {
                let threw = matches!(error.failure, Failure::Threw { .. });
                return Err(LoadFailure {
                    message: error.to_string(),
                    threw,
                    files: error.sources.into_iter().map(|it| it.path).collect(),
                    missing_packages: error.missing_packages,
                    emptied: None,
                });
            };
            let package = packages.fetch(spec).await;
            let package = package.map_err(|cause| {
                format!("it imports {name}, which could not be installed: {cause}")
            })?;
            self.0.add_fallback_root(package.root).await;
            tried.push(spec);
        }
    }

    /// Offers the provided packages that are installed already, so that no load has to fail first.
    pub(crate) async fn offer_provided(&self, packages: &dyn Packages) {
        for spec in provided::SPECS {
            if let Some(package) = packages.installed(spec) {
                self.0.add_fallback_root(package.root).await;
            }
        }
    }

    #[inline]
    pub(crate) async fn dispatch(
        &self,
        payload: &mut Payload,
        steps: Option<&mut Vec<Step>>,
    ) -> Verdict {
        self.0.dispatch(payload, steps).await
    }

    pub(crate) async fn refresh(&self) {
        self.0.refresh().await;
    }

    pub(crate) async fn syntax_error(&self, file: PathBuf) -> Option<String> {
        self.0.syntax_error(file).await
    }

    pub(crate) fn has_new_imports(&self) -> bool {
        self.0.has_new_imports()
    }

    pub(crate) async fn local_files(&self) -> Vec<PathBuf> {
        self.0.local_files().await
    }

    pub(crate) async fn flush(&self) {
        self.0.flush().await;
    }

    pub(crate) async fn shutdown(
        &self,
        budget: std::time::Duration,
        deadlines: &[std::time::Instant],
        last_work: impl Future<Output = ()>,
    ) {
        self.0.shutdown(budget, deadlines, last_work).await;
    }
}
