//! Running scripts in this process's JavaScript engine.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::future::BoxFuture;
use hookhost_bus::script::Failure;
use hookhost_bus::{Bus, Payload, Plugin, Step, Verdict};
use hookhost_context::Context;
use hookhost_js::auth::{Auth, Provider};
pub(crate) use hookhost_js::find_import;
use hookhost_js::{Config, Engine, Module};

use super::{Runner, Script, SourceFile};
use crate::core::Core;
use crate::guards::judge::LoadFailure;
use crate::guards::version::Entry;
use crate::{Builder, Host};

pub(crate) struct InProcess(pub(crate) Engine);

struct Loaded(hookhost_js::Script);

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

/// An engine on a thread of its own, which starts with the first script.
pub(crate) fn threaded(
    builder: &Builder,
    bus: &Bus,
    context: &Context,
    core: Weak<Core>,
) -> Box<dyn Runner> {
    Box::new(InProcess(Engine::new(config(builder, bus, context, core))))
}

pub(crate) fn config(builder: &Builder, bus: &Bus, context: &Context, core: Weak<Core>) -> Config {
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

#[async_trait]
impl Runner for InProcess {
    async fn load(&self, entry: &Entry) -> Result<Arc<dyn Script>, LoadFailure> {
        let mut module = Module::new(entry.id.as_str(), &entry.path);
        module.options.clone_from(&entry.options);
        module.tool_name.clone_from(&entry.tool_name);
        let script = self.0.load(module).await.map_err(|error| LoadFailure {
            message: error.to_string(),
            threw: matches!(error.failure, Failure::Threw { .. }),
            files: error.sources.into_iter().map(|it| it.path).collect(),
            missing_packages: error.missing_packages,
            emptied: None,
        })?;
        Ok(Arc::new(Loaded(script)))
    }

    async fn dispatch(&self, payload: &mut Payload, steps: Option<&mut Vec<Step>>) -> Verdict {
        self.0.dispatch(payload, steps).await
    }

    async fn add_fallback_root(&self, root: PathBuf) {
        self.0.add_fallback_root(root).await;
    }

    async fn refresh(&self) {
        self.0.refresh().await;
    }

    fn has_new_imports(&self) -> bool {
        self.0.has_new_imports()
    }

    async fn local_files(&self) -> Vec<PathBuf> {
        self.0.local_files().await
    }

    async fn syntax_error(&self, file: PathBuf) -> Option<String> {
        self.0.syntax_error(file).await
    }

    async fn flush(&self) {
        self.0.flush().await;
    }

    async fn shutdown(
        &self,
        budget: Duration,
        deadlines: &[Instant],
        last_work: BoxFuture<'_, ()>,
    ) {
        self.0.shutdown(budget, deadlines, last_work).await;
    }
}

impl Script for Loaded {
    fn plugin(&self) -> Plugin {
        self.0.plugin()
    }

    fn hooks(&self) -> Vec<String> {
        self.0.hooks()
    }

    fn entry_point(&self) -> Option<String> {
        self.0.entry_point()
    }

    fn exports_nothing(&self) -> bool {
        self.0.exports_nothing()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn dead_hooks(&self) -> Vec<String> {
        self.0.dead_hooks()
    }

    fn unserved(&self) -> Vec<String> {
        self.0.unserved()
    }

    fn removed_tools(&self) -> Vec<String> {
        self.0.removed_tools()
    }

    fn is_stale(&self) -> bool {
        self.0.is_stale()
    }

    fn outage(&self) -> Option<String> {
        self.0.outage()
    }

    fn auth(&self) -> Vec<Auth> {
        self.0.auth()
    }

    fn providers(&self) -> Vec<Provider> {
        self.0.providers()
    }

    fn sources(&self) -> Vec<SourceFile> {
        let files = self.0.sources().into_iter().map(|it| SourceFile {
            path: it.path,
            digest: it.digest,
            is_blank: it.is_blank,
        });
        files.collect()
    }
}
