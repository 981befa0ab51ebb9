//! The host's side. Each version of an isolated plugin has one [`Worker`], which outlasts its
//! processes, and a thread that supervises them. All that comes from a process is a stranger's word.

mod blame;
mod calls;
mod client;
mod errands;
mod facts;
mod isolated;
mod launch;
mod log;
mod memory;
mod outbox;
mod process;
mod secrets;
mod shift;
mod supervisor;
mod worker;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::future::join_all;
use hookhost_bus::script::Failure;
use hookhost_js::{Config, LoadError};
use parking_lot::Mutex;
use tokio::time::{sleep_until, timeout_at};

pub use self::isolated::Isolated;
pub use self::launch::Launch;
use self::worker::Worker;
use crate::wire::Request;

/// The isolated plugins of one host. Dropping this ends their processes at once.
pub struct Workers(Arc<Common>);

/// What the workers of one host share.
struct Common {
    config: Config,
    /// Oldest first.
    workers: Mutex<Vec<Arc<Worker>>>,
    /// What the last load of each plugin that failed had imported, or tried to.
    failed_imports: Mutex<BTreeMap<String, Vec<PathBuf>>>,
    has_new_imports: AtomicBool,
}

impl Workers {
    /// Starts nothing yet. Each worker has a cache of its own in place of that of `config`.
    pub fn new(config: Config) -> Self {
        Self(Arc::new(Common {
            config,
            workers: Mutex::default(),
            failed_imports: Mutex::default(),
            has_new_imports: AtomicBool::new(false),
        }))
    }

    /// Starts a worker, and has it load a plugin.
    ///
    /// # Errors
    /// If the worker cannot be started or confined, or the plugin does not load.
    pub async fn load(&self, launch: Launch) -> Result<Isolated, LoadError> {
        let id = launch.module.id.to_string();
        self.0.failed_imports.lock().remove(&id);
        let broken = |cause| LoadError::new(Failure::Broken(cause), Vec::new(), Vec::new());
        let worker = Arc::new(Worker::new(launch, &self.0).map_err(broken)?);
        let loaded = supervisor::start(worker.clone()).map_err(broken)?;
        self.0.workers.lock().push(worker.clone());
        let isolated = Isolated::new(worker.clone());
        let lost = |_| Err("its worker was ended".to_owned().into());
        let Err(error) = loaded.await.unwrap_or_else(lost) else {
            return Ok(isolated);
        };
        let facts = worker.facts.lock();
        (self.0.failed_imports.lock()).insert(id, facts.imports.iter().cloned().collect());
        let (mut failure, sources) = (error.failure, facts.sources.clone());
        // The error of a failed command does not hold what the command complained of.
        let lack = worker.confinement().lack(&failure.to_string());
        if let Some(lack) = (lack.map(|it| it.to_string())).or_else(|| worker.log.refusals().pop())
            && let Failure::Threw { message, .. } | Failure::Broken(message) = &mut failure
        {
            *message = format!("{message}; {lack}");
        }
        Err(LoadError::new(failure, error.missing_packages, sources))
    }

    /// Has each plugin find out whether it [is stale](Isolated::is_stale).
    pub async fn refresh(&self) {
        join_all(self.0.in_use().iter().map(|it| it.refresh())).await;
    }

    /// Whether [`local_files`](Self::local_files) has grown since it was last asked.
    pub fn has_new_imports(&self) -> bool {
        self.0.has_new_imports.load(Ordering::Acquire)
    }

    /// The files outside `node_modules` that the plugins have imported, or tried to.
    pub fn local_files(&self) -> Vec<PathBuf> {
        self.0.has_new_imports.store(false, Ordering::Release);
        let mut files = Vec::from_iter(self.0.failed_imports.lock().values().flatten().cloned());
        for worker in self.0.in_use() {
            files.extend(worker.facts.lock().imports.iter().cloned());
        }
        files
    }

    /// Why a file does not compile, as the latest version of the plugin `id` finds.
    pub async fn syntax_error(&self, id: &str, file: PathBuf) -> Option<String> {
        let worker = self.0.in_use().into_iter().rfind(|it| &*it.id == id)?;
        let error = worker.chore(&Request::SyntaxError(file)).await?;
        error.as_str().map(hookhost_bus::one_line)
    }

    /// Waits for the work that is ready, and until the plugins that were let go of are disposed of.
    pub async fn flush(&self) {
        join_all(self.0.running().iter().map(|it| it.flush())).await;
    }

    /// Waits until no command of `$` is running.
    pub async fn drain(&self) {
        join_all(self.0.running().iter().map(|it| it.drain())).await;
    }

    /// Runs `last_work`, which must keep to its `deadlines`, and then ends every worker by `end`.
    /// Code that is running at one of the deadlines is stopped.
    pub async fn shutdown(
        &self,
        deadlines: &[Instant],
        end: Instant,
        last_work: impl Future<Output = ()>,
    ) {
        let workers = self.0.running();
        let budget = end.saturating_duration_since(Instant::now());
        let times = (deadlines.iter().chain([&end])).map(|it| *it - Instant::now());
        let stop_times = Request::StopAfter(times.collect());
        for worker in &workers {
            worker.begin_closing(&stop_times);
        }
        // One that cannot even hear that must not keep the others from their `dispose`.
        let end_the_deaf = async {
            for deadline in deadlines {
                sleep_until((*deadline).into()).await;
                join_all(workers.iter().map(|it| it.end_if_deaf(budget / 20))).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            () = last_work => {}
            () = end_the_deaf => {}
        }
        let grace = Duration::from_millis(500);
        let finished = join_all(workers.iter().map(|it| it.finish(end - budget / 20)));
        let _left_to_their_threads = timeout_at((end + grace).into(), finished).await;
    }
}

impl Common {
    fn running(&self) -> Vec<Arc<Worker>> {
        let mut workers = self.workers.lock();
        workers.retain(|it| !(it.released.is_cancelled() && it.ended.is_cancelled()));
        Vec::from_iter(
            workers
                .iter()
                .filter(|it| !it.ended.is_cancelled())
                .cloned(),
        )
    }

    /// Those whose plugin is held, even if it was set aside.
    fn in_use(&self) -> Vec<Arc<Worker>> {
        let workers = self.workers.lock();
        Vec::from_iter(
            workers
                .iter()
                .filter(|it| !it.released.is_cancelled())
                .cloned(),
        )
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for worker in std::mem::take(&mut *self.0.workers.lock()) {
            worker.stop.cancel();
        }
    }
}
