//! The state that an engine's handles, its thread and its watchdog have in common.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::task::Waker;
use std::time::Instant;

use futures::future::LocalBoxFuture;
use futures::task::AtomicWaker;
use hookhost_bus::Limits;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::Config;
use crate::containment::Children;
use crate::driver::Driver;
use crate::lent::Lender;
use crate::modules::{Graph, Modules, ModulesConfig};
use crate::registry::{InstanceId, Registry};
use crate::watchdog::Watch;
use hookhost_bus::tools::Supervisor;

/// Work for the engine's thread.
pub(crate) type Job = Box<dyn FnOnce(Rc<Driver>) -> LocalBoxFuture<'static, ()> + Send>;

/// One call into JavaScript, from its start until its promise settles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallId(pub(crate) u32);

/// On whose behalf JavaScript runs. It follows awaits, timers and callbacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Owner {
    pub(crate) instance: InstanceId,
    pub(crate) call: CallId,
}

/// An `Option<Owner>` that other threads can read.
#[derive(Default)]
pub(crate) struct AtomicOwner(AtomicU64);

impl AtomicOwner {
    #[inline]
    pub(crate) fn set(&self, owner: Option<Owner>) {
        let bits = owner.map_or(0, |owner| {
            u64::from(owner.instance.0) << 32 | u64::from(owner.call.0)
        });
        self.0.store(bits, Ordering::Release);
    }

    pub(crate) fn get(&self) -> Option<Owner> {
        let bits = self.0.load(Ordering::Acquire);
        (bits != 0).then_some(Owner {
            instance: InstanceId((bits >> 32) as u32),
            call: CallId(bits as u32),
        })
    }
}

/// Whether the engine's thread is serving its callers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Health {
    /// It is past a deadline and has not come up for air.
    pub(crate) stalled: bool,
    /// Who is running, if that is known.
    pub(crate) suspect: Option<Owner>,
    /// How many threads have been given up. Their jobs will never answer.
    pub(crate) abandoned: u32,
    /// The last of them to crash, counted from one, and the call at fault.
    pub(crate) crash: Option<(u32, Owner)>,
    /// Nothing runs any more.
    pub(crate) closed: bool,
}

/// Counts work that has begun and not ended.
#[derive(Default)]
pub(crate) struct Outstanding(watch::Sender<()>);

impl Outstanding {
    /// The work lasts until this is dropped.
    pub(crate) fn enter(&self) -> impl Send + use<> {
        self.0.subscribe()
    }

    pub(crate) async fn wait_for_none(&self) {
        self.0.closed().await;
    }
}

pub(crate) struct Shared {
    pub(crate) config: Config,
    /// The engine has a thread of its own, which can be replaced if it blocks.
    pub(crate) threaded: bool,
    pub(crate) registry: Mutex<Registry>,
    pub(crate) fallback_roots: Mutex<Vec<PathBuf>>,
    graph: Arc<Mutex<Graph>>,
    pub(crate) health: watch::Sender<Health>,
    /// A driver exists. One with a thread starts with the first job.
    pub(crate) started: AtomicBool,
    pub(crate) closing: AtomicBool,
    /// A plugin has imported something since the local files were last listed.
    pub(crate) has_new_imports: AtomicBool,
    /// The embedder's side of each running tool.
    pub(crate) supervisors: Lender<dyn Supervisor>,
    pub(crate) auth: crate::auth::Loans,
    pub(crate) children: Children,
    /// During shutdown, the moments at which running code is stopped.
    pub(crate) curfews: OnceLock<Vec<Instant>>,
    /// Plugins that were let go of and have not been disposed of yet.
    pub(crate) retiring: Outstanding,
    /// The current engine's watchdog, which must be woken to stop JavaScript on closing.
    pub(crate) watch: Mutex<Weak<Watch>>,
    jobs: Mutex<VecDeque<Job>>,
    driver: AtomicWaker,
}

impl Shared {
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
            supervisors: Lender::default(),
            auth: Lender::default(),
            children: Children::default(),
            curfews: OnceLock::new(),
            retiring: Outstanding::default(),
            watch: Mutex::default(),
            jobs: Mutex::default(),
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
            graph: self.graph.clone(),
        })
    }

    pub(crate) fn post(&self, job: Job) {
        if !self.closing.load(Ordering::Acquire) {
            self.jobs.lock().push_back(job);
            self.driver.wake();
        }
    }

    /// Takes the waiting jobs. `waker` is woken when there are more, or when the engine must close.
    pub(crate) fn take_jobs(&self, waker: &Waker, into: &mut VecDeque<Job>) {
        self.driver.register(waker);
        std::mem::swap(&mut *self.jobs.lock(), into);
    }

    pub(crate) fn begin_closing(&self) {
        self.closing.store(true, Ordering::SeqCst);
        self.children.kill();
        self.driver.wake();
        if let Some(watch) = self.watch.lock().upgrade() {
            watch.wake();
        }
    }

    pub(crate) fn finish_closing(&self) {
        self.closing.store(true, Ordering::Release);
        self.children.kill();
        let unserved = std::mem::take(&mut *self.jobs.lock());
        drop(unserved);
        self.config.bus.deliveries().for_each(drop);
        self.health.send_modify(|health| health.closed = true);
    }

    pub(crate) fn plugins_changed(&self) {
        if let Some(on_change) = &self.config.on_change {
            on_change();
        }
    }
}
