//! Starting and stopping a host.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hookhost_bus::hooks::Dispose;
use hookhost_discovery::Plan;
use tokio::time::{Instant, timeout_at};

use crate::Error;
use crate::core::Core;
use crate::generation::Retry;
use crate::watch::Watcher;

impl Core {
    /// Loads `plan`, whose files were read since `began`.
    pub(crate) async fn start(
        self: &Arc<Self>,
        plan: Plan,
        began: SystemTime,
    ) -> Result<(), Error> {
        let _turn = self.reloading.lock().await;
        if self.options.watch {
            *self.watcher.lock() = Some(Watcher::start(Arc::downgrade(self))?);
        }
        Box::pin(self.apply(plan, Retry::Everything, began, &BTreeSet::new())).await;
        let failure =
            self.generation().slots.iter().find_map(|slot| {
                Some((slot.who.id.clone(), slot.judge.failure()?.message.clone()))
            });
        if let Some((id, cause)) = failure.filter(|_| self.options.strict) {
            self.shutdown().await;
            return Err(Error::PluginFailed { id, cause });
        }
        Ok(())
    }

    /// Lets queued events finish and runs the `dispose` hooks, the first time only.
    pub(crate) async fn dispose(&self) {
        let dispose = || async {
            self.watcher.lock().take();
            let _cannot_deny = self.dispatch(&mut Dispose::default().into(), None).await;
        };
        self.disposed.get_or_init(dispose).await;
    }

    pub(crate) async fn shutdown(&self) {
        self.shut_down.get_or_init(|| Box::pin(self.stop())).await;
    }

    /// Each step has a share of the deadline, so that a stuck event does not cost `dispose` its turn.
    async fn stop(&self) {
        let budget = self
            .options
            .limits
            .shutdown_timeout
            .min(Duration::from_secs(u32::MAX.into()));
        let began = Instant::now();
        let at = |percent: u32| began + budget / 100 * percent;
        let (events_end, dispose_end) = (at(70), at(90));
        let last_work = async {
            if timeout_at(events_end, self.drain()).await.is_err() {
                tracing::warn!("shutdown cut short events or commands that were still running");
            }
            if timeout_at(dispose_end, self.dispose()).await.is_err() {
                tracing::warn!("shutdown cut short a dispose hook");
            }
            let _cut_short = timeout_at(dispose_end, self.drain()).await;
        };
        let deadlines = [events_end, dispose_end].map(Instant::into_std);
        self.scripts
            .shutdown(budget, &deadlines, Box::pin(last_work))
            .await;
        // Rust plugins start commands too, with or without an engine.
        self.context.shell().kill_all();
    }

    /// Waits for events and started commands, and for those that they start in turn.
    async fn drain(&self) {
        let shell = self.context.shell();
        loop {
            let started = shell.started();
            self.bus.settle().await;
            shell.drain().await;
            self.scripts.drain().await;
            self.scripts.flush().await;
            if shell.started() == started {
                return;
            }
        }
    }
}
