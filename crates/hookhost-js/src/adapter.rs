//! The extensions that the runtime is handed, with the state of each that outlives a restart.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use deno_core::{Extension, OpState, op2};
use hookhost_modules::embedded::{self, scripts};

use crate::apart::Apart;
use crate::config::Config;
use crate::desk::{Desk, Services};
use crate::summary::Summaries;
use crate::{auth, context, hooks, setup, tools};

pub(crate) struct Adapter {
    pub(crate) config: Config,
    pub(crate) desk: Arc<Desk>,
    pub(crate) apart: Option<Apart>,
    pub(crate) summaries: Summaries,
}

deno_core::extension!(
    hookhost_adapter,
    ops = [op_hookhost_claim_address, op_hookhost_report_failure],
    options = { services: Arc<dyn Services> },
    state = |state, options| state.put(options.services),
);

pub(crate) fn services(state: &OpState) -> Arc<dyn Services> {
    state.borrow::<Arc<dyn Services>>().clone()
}

#[op2(fast)]
fn op_hookhost_claim_address(state: &OpState, #[string] address: &str) -> bool {
    services(state).claim_address(address)
}

#[op2(fast)]
fn op_hookhost_report_failure(state: &OpState, #[string] text: &str) {
    services(state).report_failure(text.as_bytes());
}

impl Adapter {
    pub(crate) fn new(config: Config, apart: Option<Apart>) -> Arc<Self> {
        Arc::new(Self {
            desk: Arc::new(Desk::new(&config)),
            config,
            apart,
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
            on_break: self.apart.as_ref().map(|it| it.on_break.clone()),
        }
    }

    fn extensions(&self) -> Vec<Extension> {
        let config = &self.config;
        let own = scripts!["adapter/main.js", "adapter/load.js", "plugin.js"];
        let services = match &self.apart {
            Some(apart) => apart.services.clone(),
            None => self.desk.clone(),
        };
        vec![
            hookhost_bun::extension(),
            hookhost_node::extension(),
            context::extension(config.context.clone()),
            tools::extension(),
            auth::extension(),
            hooks::extension(config.bus.clone()),
            setup::extension(config.bus.clone(), self.summaries.clone()),
            embedded::attach(
                hookhost_adapter::init(services),
                own,
                scripts!["adapter/apart.js"],
            ),
        ]
    }
}

/// The files that `specifier` leads to from `importer`, by `import` or by `require`.
pub fn find_import(specifier: &str, importer: &Path) -> Vec<PathBuf> {
    hookhost_modules::find_import(specifier, importer, hookhost_bun::MODULES)
}
