//! What a host needs of whatever runs its scripts.

#[cfg(feature = "js")]
pub(crate) mod engine;
#[cfg(feature = "js")]
pub(crate) mod isolated;
#[cfg(feature = "js")]
mod own_code;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::future::BoxFuture;
use hookhost_bus::script::{Failure, Unavailable};
use hookhost_bus::{Bus, Payload, Plugin, Step, Verdict};

#[cfg(feature = "js")]
pub(crate) use self::engine::{find_import, threaded};
use crate::guards::judge::LoadFailure;
use crate::guards::version::Entry;

/// One way of running scripts. The defaults suit a runner that holds none.
#[async_trait]
pub(crate) trait Runner: Send + Sync {
    /// Imports a module and runs its factories.
    async fn load(&self, entry: &Entry) -> Result<Arc<dyn Script>, LoadFailure>;

    /// Dispatches a hook that a script hears.
    async fn dispatch(&self, payload: &mut Payload, steps: Option<&mut Vec<Step>>) -> Verdict;

    /// Lets scripts import the packages under `root` where they have none of their own.
    async fn add_fallback_root(&self, _root: PathBuf) {}

    /// Reads the scripts' files again, so that each knows whether it [is stale](Script::is_stale).
    async fn refresh(&self) {}

    /// Whether a hook has imported a local file since the last refresh.
    fn has_new_imports(&self) -> bool {
        false
    }

    /// Every file outside packages that a script was loaded from.
    async fn local_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Why a file of this plugin does not compile, if it does not. Nothing runs.
    async fn syntax_error(&self, _entry: &Entry, _file: PathBuf) -> Option<String> {
        None
    }

    /// Waits for the work that was handed over so far, such as disposing of a replaced script.
    async fn flush(&self) {}

    /// Waits for the commands of `$` that run in other processes.
    async fn drain(&self) {}

    /// Runs `last_work`, stopping busy code at each of its `deadlines`, and ends within `budget`.
    async fn shutdown(
        &self,
        _budget: Duration,
        _deadlines: &[Instant],
        last_work: BoxFuture<'_, ()>,
    ) {
        last_work.await;
    }
}

/// A script that has loaded. It stays so for as long as this or its plugin is held.
pub(crate) trait Script: Send + Sync {
    /// Its handlers and tools, to put on the bus.
    fn plugin(&self) -> Plugin;
    /// Its hooks, named as it wrote them.
    fn hooks(&self) -> Vec<String>;
    /// Which member of its default export ran, if one did.
    fn entry_point(&self) -> Option<String>;
    /// Whether its module has no export that is a plugin or a tool.
    fn exports_nothing(&self) -> bool;
    /// What it exports or registers that has no effect.
    fn warnings(&self) -> Vec<String>;
    /// Those warnings that are about a key which is no working hook.
    fn dead_hooks(&self) -> Vec<String>;
    /// What it registered that this host never runs.
    fn unserved(&self) -> Vec<String>;
    /// The tools that it takes away from the plugins before it.
    fn removed_tools(&self) -> Vec<String>;
    /// What it was refused for being isolated, each with the grant that would allow it.
    fn refusals(&self) -> Vec<String> {
        Vec::new()
    }
    /// Adds to those something that takes the grant `change`.
    fn refuse_change(&self, _what: &str) {}
    /// The local files that it was loaded from, its own first.
    fn sources(&self) -> Vec<SourceFile>;
    /// Whether the last refresh found its files changed.
    fn is_stale(&self) -> bool;
    /// Why it was set aside, if it was.
    fn outage(&self) -> Option<String>;
    #[cfg(feature = "js")]
    fn auth(&self) -> Vec<crate::auth::Auth>;
    #[cfg(feature = "js")]
    fn providers(&self) -> Vec<crate::auth::Provider>;
}

/// A local file, as it was when a script was loaded from it.
#[derive(Clone, PartialEq)]
pub(crate) struct SourceFile {
    pub(crate) path: PathBuf,
    pub(crate) digest: u128,
    /// It held nothing but white space.
    pub(crate) is_blank: bool,
}

/// Refuses every script, for a reason.
pub(crate) struct NoEngine(pub(crate) Bus, pub(crate) &'static str);

#[async_trait]
impl Runner for NoEngine {
    async fn load(&self, _: &Entry) -> Result<Arc<dyn Script>, LoadFailure> {
        Err(self.1.to_owned().into())
    }

    async fn dispatch(&self, payload: &mut Payload, steps: Option<&mut Vec<Step>>) -> Verdict {
        let mut session = Unavailable(Failure::Broken(self.1.into()));
        self.0.dispatch_in(&mut session, payload, steps).await
    }
}

#[cfg(not(feature = "js"))]
pub(crate) fn threaded(
    _: &crate::Builder,
    bus: &Bus,
    _: &hookhost_context::Context,
    _: std::sync::Weak<crate::core::Core>,
) -> Box<dyn Runner> {
    Box::new(NoEngine(
        bus.clone(),
        "hookhost was built without its `js` feature",
    ))
}

#[cfg(not(feature = "js"))]
pub(crate) fn find_import(_: &str, _: &std::path::Path) -> Vec<PathBuf> {
    Vec::new()
}
