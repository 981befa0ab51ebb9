//! The handle through which any thread reaches the engine.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use hookhost_bus::script::Unavailable;
use hookhost_bus::{Payload, Step, Verdict};
use hookhost_modules::Transcript;

use crate::config::{Config, Source};
use crate::control::Control;
use crate::driver::{Driver, Inbox, Ticket};
use crate::lease::Lease;

/// A supervised engine, from any thread. Clones share it, and it closes when the last is dropped.
#[derive(Clone)]
pub struct Runtime(Arc<CloseOnDrop>);

struct CloseOnDrop(Arc<Inbox>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.control.begin_closing();
    }
}

impl Runtime {
    /// A runtime on a thread of its own. Nothing starts until the first [`Lease::load`].
    pub fn new(config: Config) -> Self {
        Self::with(Inbox::new(config, true))
    }

    pub(crate) fn with(inbox: Arc<Inbox>) -> Self {
        Self(Arc::new(CloseOnDrop(inbox)))
    }

    #[inline]
    pub(crate) fn inbox(&self) -> &Arc<Inbox> {
        &self.0.0
    }

    #[inline]
    fn control(&self) -> &Control {
        &self.inbox().control
    }

    /// Adds a plugin, which has yet to be [loaded](Lease::load).
    pub fn add(&self, source: Source) -> Lease {
        Lease::new(self.inbox().clone(), source)
    }

    /// Dispatches on the engine's bus, crossing to its thread once if a script listens and not at
    /// all otherwise. It answers at the deadline even if a plugin blocks that thread.
    pub async fn dispatch(
        &self,
        payload: &mut Payload,
        mut steps: Option<&mut Vec<Step>>,
    ) -> Verdict {
        let control = self.control();
        let bus = &control.config.bus;
        if !bus.needs_engine(payload.kind())
            && let Some(verdict) = bus.try_dispatch(payload, steps.as_deref_mut()).await
        {
            return verdict;
        }
        let traced = steps.is_some();
        let job = || {
            let mut payload = payload.clone();
            move |driver: Rc<Driver>, ticket: Arc<Ticket>| async move {
                let mut steps = traced.then(Vec::new);
                let verdict = driver
                    .dispatch(&mut payload, steps.as_mut(), Some(&ticket))
                    .await;
                (verdict, payload, steps)
            }
        };
        match Box::pin(
            self.inbox()
                .ask_again_if_lost(Some(control.limits().hook_timeout), job),
        )
        .await
        {
            Ok((verdict, changed, made)) => {
                *payload = changed;
                steps
                    .into_iter()
                    .zip(made)
                    .for_each(|(steps, made)| steps.extend(made));
                verdict
            }
            // The bus decides what the failure means for this hook, and Rust plugins still run.
            Err(failure) => {
                Box::pin(bus.dispatch_in(&mut Unavailable(failure), payload, steps)).await
            }
        }
    }

    /// Looks for changed files, so that [`Lease::is_stale`] is current and the next load of a
    /// changed module is a new one.
    pub async fn refresh(&self) {
        self.if_started(|driver| async move { driver.refresh() })
            .await;
    }

    /// Why a file cannot be imported, as far as parsing it tells.
    pub async fn syntax_error(&self, file: PathBuf) -> Option<String> {
        self.if_started(|driver| async move { driver.syntax_error(&file) })
            .await
    }

    /// The files outside `node_modules` that plugins have imported, or tried to.
    pub async fn local_files(&self) -> Vec<PathBuf> {
        self.if_started(|driver| async move { driver.local_files() })
            .await
    }

    /// Whether [`local_files`](Self::local_files) may have grown since it was last asked, as it does
    /// when a hook imports a file.
    pub fn has_new_imports(&self) -> bool {
        self.control().has_new_imports.load(Ordering::Acquire)
    }

    /// What the first plugin has been made from so far.
    pub fn transcript(&self) -> Transcript {
        self.control().graph.lock().transcript()
    }

    /// Has the first plugin load from the files of an earlier process, as they were there.
    pub fn recall(&self, transcript: Transcript) {
        self.control().graph.lock().recall(transcript);
    }

    /// Serves packages that a plugin imports, but that are installed nowhere above it, from this
    /// folder's `node_modules`.
    pub async fn add_fallback_root(&self, root: PathBuf) {
        let control = self.control();
        if control.fallback_roots.lock().contains(&root) {
            return;
        }
        control.fallback_roots.lock().push(root.clone());
        self.if_started(move |driver| async move { driver.add_fallback_root(root) })
            .await;
    }

    /// Waits until the engine has done the work that is ready, and has disposed of the plugins that
    /// were let go of.
    pub async fn flush(&self) {
        self.if_started(|_| tokio::task::yield_now()).await;
        let mut health = self.control().health.subscribe();
        tokio::select! {
            () = self.control().retiring.wait_for_none() => {}
            // A thread that is stalled may never give its work back.
            _ = health.wait_for(|health| health.stalled) => {}
        }
    }

    /// Runs a job that has nothing to do before the first load or after the end.
    async fn if_started<F>(
        &self,
        job: impl FnOnce(Rc<Driver>) -> F + Clone + Send + Sync + 'static,
    ) -> F::Output
    where
        F: Future<Output: Default + Send> + 'static,
    {
        if !self.control().registry.lock().was_used() {
            return F::Output::default();
        }
        let attempt = || {
            let job = job.clone();
            move |driver, _| job(driver)
        };
        self.inbox()
            .ask_again_if_lost(None, attempt)
            .await
            .unwrap_or_default()
    }

    /// Code that is running at one of these moments, which must be in order, is stopped whatever its
    /// deadline. Only the first call counts.
    pub fn stop_code_at(&self, moments: Vec<Instant>) {
        self.control().stop_times.get_or_init(|| moments);
    }

    /// Prepares for [`close`](Self::close): runs the plugins' `process.on("exit")` listeners, gives
    /// their child processes `grace` to finish, and then ends those.
    pub async fn wind_down(&self, grace: Duration) {
        self.if_started(|driver| async move { driver.announce_exit() })
            .await;
        self.control().children.end(grace).await;
    }

    /// Stops all JavaScript, whatever it is doing, and waits for the engine to be gone. A native
    /// call can delay that for ever, so give this a timeout.
    pub async fn close(&self) {
        let control = self.control();
        control.begin_closing();
        if !control.started.swap(true, Ordering::AcqRel) {
            self.inbox().finish_closing();
        }
        let mut health = control.health.subscribe();
        let _closed = health.wait_for(|health| health.closed).await;
    }
}
