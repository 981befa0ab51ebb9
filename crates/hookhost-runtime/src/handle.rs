//! The handle through which any thread reaches the engine.

use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures::FutureExt;
use hookhost_bus::script::{Failure, Unavailable};
use hookhost_bus::{Payload, Step, Verdict};
use serde_json::Value;
use tokio::sync::oneshot;

use crate::driver::{Driver, Task, Ticket};
use crate::script::{LoadError, Module, Script};
use crate::shared::Shared;
use crate::vm::calls::Stop;
use crate::{Config, watchdog};

/// A JavaScript engine, from any thread. Clones share it, and it closes when the last is dropped.
#[derive(Clone)]
pub struct Engine(Arc<Owned>);

struct Owned(Arc<Shared>);

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.begin_closing();
    }
}

impl Engine {
    /// An engine on a thread of its own. Nothing starts until the first [`load`](Self::load).
    pub fn new(config: Config) -> Self {
        Self::with(Arc::new(Shared::new(config, true)))
    }

    pub(crate) fn with(shared: Arc<Shared>) -> Self {
        Self(Arc::new(Owned(shared)))
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }

    /// Imports a module and runs its factories.
    ///
    /// # Errors
    /// If either throws or runs past the load deadline. Other plugins are not affected.
    pub async fn load(&self, module: Module) -> Result<Script, LoadError> {
        let shared = self.shared();
        if !shared.started.swap(true, Ordering::AcqRel) {
            crate::thread::spawn(shared);
        }
        let script = Script::pending(shared, module);
        let instance = script.instance();
        let job = move |driver: Rc<Driver>, ticket: Arc<Ticket>| async move {
            driver.load(instance, &ticket).await
        };
        let timeout = Some(shared.limits().load_timeout);
        let error = match shared.ask_again_if_lost(timeout, || job).await {
            Ok(Ok(summary)) => return Ok(script.loaded(summary)),
            Ok(Err(error)) => error,
            Err(failure) => LoadError::new(failure, Vec::new()),
        };
        Err(LoadError {
            sources: script.sources(),
            ..error
        })
    }

    /// Dispatches on the engine's bus, crossing to its thread once if a script listens and not at
    /// all otherwise. It answers at the deadline even if a plugin blocks that thread.
    pub async fn dispatch(
        &self,
        payload: &mut Payload,
        mut steps: Option<&mut Vec<Step>>,
    ) -> Verdict {
        let shared = self.shared();
        let bus = &shared.config.bus;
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
        match Box::pin(shared.ask_again_if_lost(Some(shared.limits().hook_timeout), job)).await {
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

    /// Looks for changed files, so that [`Script::is_stale`] is current and the next load of a
    /// changed module is a new one.
    pub async fn refresh(&self) {
        self.if_started(|driver| async move { driver.refresh() })
            .await;
    }

    /// Why a file cannot be imported, as far as parsing it tells.
    #[doc(hidden)]
    pub async fn syntax_error(&self, file: PathBuf) -> Option<String> {
        self.if_started(|driver| async move { driver.syntax_error(&file) })
            .await
    }

    /// The files outside `node_modules` that plugins have imported, or tried to.
    #[doc(hidden)]
    pub async fn local_files(&self) -> Vec<PathBuf> {
        self.if_started(|driver| async move { driver.local_files() })
            .await
    }

    /// Whether [`local_files`](Self::local_files) may have grown since it was last asked, as it does
    /// when a hook imports a file.
    #[doc(hidden)]
    pub fn has_new_imports(&self) -> bool {
        self.shared().has_new_imports.load(Ordering::Acquire)
    }

    /// Serves packages that a plugin imports, but that are installed nowhere above it, from this
    /// folder's `node_modules`.
    #[doc(hidden)]
    pub async fn add_fallback_root(&self, root: PathBuf) {
        let shared = self.shared();
        if shared.fallback_roots.lock().contains(&root) {
            return;
        }
        shared.fallback_roots.lock().push(root.clone());
        self.if_started(move |driver| async move { driver.add_fallback_root(root) })
            .await;
    }

    /// Waits until the engine has done the work that is ready, and has disposed of the plugins that
    /// were let go of.
    #[doc(hidden)]
    pub async fn flush(&self) {
        self.if_started(|_| tokio::task::yield_now()).await;
        let mut health = self.shared().health.subscribe();
        tokio::select! {
            () = self.shared().retiring.wait_for_none() => {}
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
        if !self.shared().registry.lock().was_used() {
            return F::Output::default();
        }
        let attempt = || {
            let job = job.clone();
            move |driver, _| job(driver)
        };
        self.shared()
            .ask_again_if_lost(None, attempt)
            .await
            .unwrap_or_default()
    }

    /// For the steps of a shutdown: code that is running at one of these moments, which must be in
    /// order, is stopped whatever its deadline. Only the first call counts.
    #[doc(hidden)]
    pub fn stop_code_at(&self, moments: &[Instant]) {
        self.shared().curfews.get_or_init(|| moments.to_vec());
    }

    /// Prepares for [`close`](Self::close): runs the plugins' `process.on("exit")` listeners, gives
    /// their child processes `grace` to finish, and then ends those.
    #[doc(hidden)]
    pub async fn wind_down(&self, grace: Duration) {
        self.if_started(|driver| async move { driver.announce_exit() })
            .await;
        self.shared().children.end(grace).await;
    }

    /// Stops all JavaScript, whatever it is doing, and waits for the engine to be gone. A native
    /// call can delay that for ever, so give this a timeout.
    pub async fn close(&self) {
        let shared = self.shared();
        shared.begin_closing();
        if !shared.started.swap(true, Ordering::AcqRel) {
            shared.finish_closing();
        }
        let mut health = shared.health.subscribe();
        let _closed = health.wait_for(|health| health.closed).await;
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").finish_non_exhaustive()
    }
}

/// Tells the engine when the caller has stopped waiting.
struct CancelOnDrop(Arc<Ticket>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
    }
}

impl Shared {
    /// Runs a task of a loaded plugin. It is not repeated after a restart: it may have had effects.
    pub(crate) async fn task(&self, task: Task) -> Result<Value, Failure> {
        let timeout = task.timeout;
        let job = move |driver: Rc<Driver>, ticket: Arc<Ticket>| async move {
            driver.task(&task, Some(&ticket)).await
        };
        Ok(self.ask(timeout, job).await??)
    }

    async fn ask_again_if_lost<J, F>(
        &self,
        timeout: Option<Duration>,
        job: impl Fn() -> J,
    ) -> Result<F::Output, Failure>
    where
        J: FnOnce(Rc<Driver>, Arc<Ticket>) -> F + Send + 'static,
        F: Future<Output: Send> + 'static,
    {
        for _ in 0..2 {
            match self.ask(timeout, job()).await {
                Err(Stop::Lost) => {}
                answer => return Ok(answer?),
            }
        }
        Ok(self.ask(timeout, job()).await?)
    }

    /// Runs a job on the engine's thread. If that thread stalls, this answers in its place: when the
    /// job's own call is `timeout` old, or after waiting for as long as a load may take.
    async fn ask<J, F>(&self, timeout: Option<Duration>, job: J) -> Result<F::Output, Stop>
    where
        J: FnOnce(Rc<Driver>, Arc<Ticket>) -> F + Send + 'static,
        F: Future<Output: Send> + 'static,
    {
        let ticket = CancelOnDrop(Arc::default());
        let (reply, answer) = oneshot::channel();
        let mut health = self.health.subscribe();
        let theirs = ticket.0.clone();
        self.post(Box::new(move |driver| {
            theirs.thread.store(driver.thread + 1, Ordering::Release);
            job(driver, theirs)
                .map(|output| drop(reply.send(output)))
                .boxed_local()
        }));

        let closed = || Stop::from(Failure::Broken("the host has shut down".into()));
        let unanswered = async {
            let mut stalled_since = None;
            loop {
                let now = *health.borrow_and_update();
                let thread = ticket.0.thread.load(Ordering::Acquire);
                if now.closed {
                    return closed();
                } else if thread != 0 && thread <= now.abandoned {
                    let own = ticket.0.call.lock().map(|(own, _)| (thread, own));
                    return match now.crash {
                        Some((_, culprit)) if now.crash == own => {
                            self.crash_failure(culprit).into()
                        }
                        _ => Stop::Lost,
                    };
                } else if !now.stalled {
                    stalled_since = None;
                    let _never_dropped = health.changed().await;
                    continue;
                }
                let since = *stalled_since.get_or_insert_with(Instant::now);
                if let Some(failure) = self.stall_failure(&ticket.0, now.suspect, since, timeout) {
                    return failure.into();
                }
                tokio::time::sleep(watchdog::TICK).await;
            }
        };
        tokio::select! {
            biased;
            answer = answer => answer.map_err(|_| if self.closing.load(Ordering::Acquire) { closed() } else { Stop::Lost }),
            stop = unanswered => Err(stop),
        }
    }

    fn crash_failure(&self, culprit: crate::shared::Owner) -> Failure {
        let by = self.registry.lock().name(Some(culprit.instance));
        let cause = format!("{by} made the engine panic");
        Failure::Blocked { by, cause }
    }

    fn stall_failure(
        &self,
        ticket: &Ticket,
        suspect: Option<crate::shared::Owner>,
        since: Instant,
        timeout: Option<Duration>,
    ) -> Option<Failure> {
        let own = ticket
            .call
            .lock()
            .filter(|(own, _)| suspect.is_none_or(|suspect| suspect.call == own.call));
        let (culprit, waited) = match own {
            Some((own, started)) => (
                Some(own),
                timeout.filter(|timeout| started.elapsed() >= *timeout)?,
            ),
            None => (
                suspect,
                Some(self.limits().load_timeout).filter(|limit| since.elapsed() >= *limit)?,
            ),
        };
        let by = self
            .registry
            .lock()
            .name(culprit.map(|owner| owner.instance));
        let cause = format!("{by} timed out after {waited:?} in a call that blocks the engine");
        Some(Failure::Blocked { by, cause })
    }
}
