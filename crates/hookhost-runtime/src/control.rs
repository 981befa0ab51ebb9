//! What a runtime's handles, its thread and its watchdog have in common. It outlives each engine.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::Instant;

use futures::task::AtomicWaker;
use hookhost_bus::Limits;
use hookhost_modules::{Graph, Modules, ModulesConfig};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::children::Children;
use crate::config::Config;
use crate::ids::PluginCall;
use crate::outstanding::Outstanding;
use crate::registry::Registry;

/// Whether the engine's thread is serving its callers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Health {
    /// It is past a deadline and still running.
    pub(crate) stalled: bool,
    /// Who is running, if that is known.
    pub(crate) suspect: Option<PluginCall>,
    /// How many threads have been given up. Their jobs will never answer.
    pub(crate) abandoned: u32,
    /// The last of them to crash, counted from one, and the call at fault.
    pub(crate) crash: Option<(u32, PluginCall)>,
    /// Nothing runs any more.
    pub(crate) closed: bool,
}

pub(crate) struct Control {
    pub(crate) config: Config,
    /// The engine has a thread of its own, which can be replaced if it blocks.
    pub(crate) threaded: bool,
    pub(crate) registry: Mutex<Registry>,
    pub(crate) fallback_roots: Mutex<Vec<PathBuf>>,
    pub(crate) graph: Arc<Mutex<Graph>>,
    pub(crate) health: watch::Sender<Health>,
    /// A driver exists. One with a thread starts with the first job.
    pub(crate) started: AtomicBool,
    pub(crate) closing: AtomicBool,
    /// A plugin has imported something since the local files were last listed.
    pub(crate) has_new_imports: AtomicBool,
    pub(crate) children: Children,
    /// During shutdown, the moments at which running code is stopped.
    pub(crate) stop_times: OnceLock<Vec<Instant>>,
    /// Plugins that were let go of and have not been disposed of yet.
    pub(crate) retiring: Outstanding,
    /// The current engine's watchdog, which must be woken to stop JavaScript on closing.
    pub(crate) watchdog: Mutex<Option<Thread>>,
    /// Woken when there is a job, or when the engine must close.
    pub(crate) driver: AtomicWaker,
}

impl Control {
    pub(crate) fn new(config: Config, threaded: bool) -> Self {
        Self {
            config,
            threaded,
            registry: Mutex::default(),
            fallback_roots: Mutex::default(),
            graph: Arc::default(),
            health: watch::Sender::default(),
            started: AtomicBool::new(!threaded),
            closing: AtomicBool::new(false),
            has_new_imports: AtomicBool::new(false),
            children: Children::default(),
            stop_times: OnceLock::new(),
            retiring: Outstanding::default(),
            watchdog: Mutex::default(),
            driver: AtomicWaker::new(),
        }
    }

    #[inline]
    pub(crate) fn limits(&self) -> &Limits {
        &self.config.bus.settings().limits
    }

    /// A module system that knows what earlier engines have loaded.
    pub(crate) fn new_modules(&self) -> Modules {
        Modules::new(ModulesConfig {
            cache_dir: self.config.cache_dir.clone(),
            fallback_roots: self.fallback_roots.lock().clone(),
            embedded: self.config.embedded_modules,
            graph: self.graph.clone(),
        })
    }

    pub(crate) fn begin_closing(&self) {
        self.closing.store(true, Ordering::SeqCst);
        self.children.kill();
        self.driver.wake();
        if let Some(watchdog) = &*self.watchdog.lock() {
            watchdog.unpark();
        }
    }

    pub(crate) fn plugins_changed(&self) {
        if let Some(on_change) = &self.config.on_change {
            on_change();
        }
    }
}
