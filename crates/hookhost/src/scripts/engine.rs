//! Running scripts: in this process's JavaScript engine, unless they are isolated.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::{BoxFuture, join};
use hookhost_bus::script::Failure;
use hookhost_bus::{Bus, Payload, Plugin, Step, Verdict};
use hookhost_context::Context;
use hookhost_js::auth::{Auth, Provider};
pub(crate) use hookhost_js::find_import;
use hookhost_js::{Config, Engine, LoadError, Module};

use super::isolated::Apart;
use super::{Runner, Script, SourceFile};
use crate::core::Core;
use crate::guards::judge::LoadFailure;
use crate::guards::version::Entry;
use crate::{Builder, Host};

pub(crate) struct Engines {
    shared: Engine,
    apart: Apart,
}

impl Engines {
    /// `shared` was made from `config`.
    pub(crate) fn new(shared: Engine, builder: &Builder, config: Config) -> Self {
        let apart = Apart::new(builder, config);
        Self { shared, apart }
    }
}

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
    let config = config(builder, bus, context, core);
    Box::new(Engines::new(Engine::new(config.clone()), builder, config))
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

pub(super) fn load_failure(error: LoadError) -> LoadFailure {
    LoadFailure {
        message: error.to_string(),
        threw: matches!(error.failure, Failure::Threw { .. }),
        files: error.sources.into_iter().map(|it| it.path).collect(),
        missing_packages: error.missing_packages,
        emptied: None,
    }
}

pub(super) fn source_files(files: Vec<hookhost_js::SourceFile>) -> Vec<SourceFile> {
    let files = files.into_iter().map(|it| SourceFile {
        path: it.path,
        digest: it.digest,
        is_blank: it.is_blank,
    });
    files.collect()
}

#[async_trait]
impl Runner for Engines {
    async fn load(&self, entry: &Entry) -> Result<Arc<dyn Script>, LoadFailure> {
        let mut module = Module::new(entry.id.as_str(), &entry.path);
        module.options.clone_from(&entry.options);
        module.tool_name.clone_from(&entry.tool_name);
        if let Some(isolation) = &entry.isolation {
            return self.apart.load(module, isolation).await;
        }
        let script = self.shared.load(module).await.map_err(load_failure)?;
        Ok(Arc::new(Loaded(script)))
    }

    async fn dispatch(&self, payload: &mut Payload, steps: Option<&mut Vec<Step>>) -> Verdict {
        self.shared.dispatch(payload, steps).await
    }

    async fn add_fallback_root(&self, root: PathBuf) {
        self.apart.add_fallback_root(root.clone());
        self.shared.add_fallback_root(root).await;
    }

    async fn refresh(&self) {
        join(self.shared.refresh(), self.apart.workers.refresh()).await;
    }

    fn has_new_imports(&self) -> bool {
        self.shared.has_new_imports() || self.apart.workers.has_new_imports()
    }

    async fn local_files(&self) -> Vec<PathBuf> {
        [
            self.shared.local_files().await,
            self.apart.workers.local_files(),
        ]
        .concat()
    }

    async fn syntax_error(&self, entry: &Entry, file: PathBuf) -> Option<String> {
        match entry.isolation {
            Some(_) => self.apart.workers.syntax_error(&entry.id, file).await,
            None => self.shared.syntax_error(file).await,
        }
    }

    async fn flush(&self) {
        join(self.shared.flush(), self.apart.workers.flush()).await;
    }

    async fn drain(&self) {
        self.apart.workers.drain().await;
    }

    async fn shutdown(
        &self,
        budget: Duration,
        deadlines: &[Instant],
        last_work: BoxFuture<'_, ()>,
    ) {
        let (end, last_work) = (Instant::now() + budget, last_work.shared());
        let shared = self.shared.shutdown(budget, deadlines, last_work.clone());
        join(
            shared,
            self.apart.workers.shutdown(deadlines, end, last_work),
        )
        .await;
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
        source_files(self.0.sources())
    }
}
