//! The extensions that the runtime is handed, with the state of each that outlives a restart.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use deno_core::Extension;
use hookhost_modules::embedded::{self, scripts};

use crate::config::Config;
use crate::summary::Summaries;
use crate::{auth, context, hooks, setup, tools};

pub(crate) struct Adapter {
    pub(crate) config: Config,
    pub(crate) supervisors: tools::Supervisors,
    pub(crate) counterparts: auth::Counterparts,
    pub(crate) summaries: Summaries,
}

deno_core::extension!(hookhost_adapter);

impl Adapter {
    pub(crate) fn new(config: Config) -> Arc<Self> {
        Arc::new(Self {
            config,
            supervisors: Default::default(),
            counterparts: Default::default(),
            summaries: Summaries::default(),
        })
    }

    pub(crate) fn runtime_config(self: &Arc<Self>) -> hookhost_runtime::Config {
        let (config, adapter) = (&self.config, self.clone());
        hookhost_runtime::Config {
            bus: config.bus.clone(),
            directory: config.context.directory().to_owned(),
            variables: config.context.variables().clone(),
            cache_dir: config.cache_dir.clone(),
            extensions: Box::new(move || adapter.extensions()),
            embedded_modules: hookhost_bun::MODULES,
            on_change: config.on_change.clone(),
        }
    }

    fn extensions(&self) -> Vec<Extension> {
        let config = &self.config;
        let own = scripts!["adapter/main.js", "adapter/load.js", "plugin.js"];
        vec![
            hookhost_bun::extension(),
            context::extension(config.context.clone()),
            tools::extension(self.supervisors.clone()),
            auth::extension(self.counterparts.clone()),
            hooks::extension(config.bus.clone()),
            setup::extension(
                config.bus.clone(),
                config.data_dir.clone(),
                self.summaries.clone(),
            ),
            embedded::attach(hookhost_adapter::init(), own, Vec::new()),
        ]
    }
}

/// The files that `specifier` leads to from `importer`, by `import` or by `require`.
pub fn find_import(specifier: &str, importer: &Path) -> Vec<PathBuf> {
    hookhost_modules::find_import(specifier, importer, hookhost_bun::MODULES)
}
