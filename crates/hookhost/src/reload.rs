//! When to reload, and how long a caller waits for it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use hookhost_discovery::{Plan, SkipReason};
use tokio::time::{sleep_until, timeout};

use crate::core::Core;
use crate::generation::{Recheck, Retry};
use crate::{Error, Installation, Reload};

/// A session can start in the middle of a save. A file must stay away this long to count as deleted.
const DELETED_AFTER: Duration = Duration::from_millis(500);
/// How long callers wait for a reload while the versions before it could answer.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// Files have changed, perhaps only halfway.
    Change,
    /// A session starts or a reload was asked for, so what was deleted may leave.
    FreshStart,
}

/// Which reload was due, as found by reading the stamps of one generation.
#[derive(Clone, Copy)]
struct Look {
    due: Option<Retry>,
    occasion: Occasion,
    /// The count of loads before the look.
    loads: u64,
}

impl Core {
    pub(crate) async fn reload(&self) -> Result<Reload, Error> {
        let _turn = self.reloading.lock().await;
        let reload = self.catch_up(Some(Retry::Everything), Occasion::FreshStart);
        Ok(reload.await?.unwrap_or_default())
    }

    pub(crate) async fn refresh(self: &Arc<Self>) -> Result<Option<Reload>, Error> {
        let look = self.look(Occasion::Change);
        if look.due.is_none()
            && let Ok(_turn) = self.reloading.try_lock()
            && self.still_due(look).is_none()
        {
            return self.catch_up(None, Occasion::Change).await;
        }
        let core = self.clone();
        let work = async move {
            let _turn = core.reloading.lock().await;
            core.catch_up(core.still_due(look), Occasion::Change).await
        };
        self.unless_slow(work).await.unwrap_or(Ok(None))
    }

    /// Reloads if any file that matters was touched. A problem is logged, and leaves all as it is.
    pub(crate) async fn reload_if_changed(self: &Arc<Self>, occasion: Occasion) {
        let lets_go = occasion == Occasion::FreshStart && {
            self.news.lock().start_session();
            self.generation().absences().next().is_some()
        };
        let look = self.look(occasion);
        if !lets_go && look.due.is_none() {
            return;
        }
        let core = self.clone();
        let work = async move {
            // The wait is bounded because the caller may be a plugin that the running reload waits for.
            let turn = timeout(core.options.limits.hook_timeout, core.reloading.lock()).await;
            if turn.is_ok()
                && let Err(error @ Error::Discovery(_)) =
                    core.catch_up(core.still_due(look), occasion).await
            {
                tracing::error!("{error}; the plugins stay as they were");
            }
        };
        self.unless_slow(work).await;
    }

    pub(crate) async fn update(&self, name: Option<&str>) -> Result<Vec<Installation>, Error> {
        let _turn = self.reloading.lock().await;
        let updates = self.options.update_packages(name).await?;
        self.catch_up(Some(Retry::Failures), Occasion::Change)
            .await?;
        Ok(updates)
    }

    fn look(&self, occasion: Occasion) -> Look {
        let loads = self.loads.load(Ordering::Acquire);
        Look {
            due: self.reload_due(occasion),
            occasion,
            loads,
        }
    }

    /// What is due now that the caller holds the turn. The files are read again only if another
    /// reload has ended since the look.
    fn still_due(&self, look: Look) -> Option<Retry> {
        match self.loads.load(Ordering::Acquire) == look.loads {
            true => look.due,
            false => self.reload_due(look.occasion),
        }
    }

    fn reload_due(&self, occasion: Occasion) -> Option<Retry> {
        let generation = self.generation();
        let is_time = |it: Recheck| occasion == Occasion::FreshStart || it.at <= Instant::now();
        if generation.stamps.have_changed() || generation.recheck.is_some_and(is_time) {
            return Some(Retry::Failures);
        }
        let mut failures = generation.slots.iter().filter_map(|it| it.judge.failure());
        if occasion == Occasion::FreshStart && failures.any(|failure| failure.threw) {
            return Some(Retry::Throws);
        }
        self.scripts.has_new_imports().then_some(Retry::Nothing)
    }

    /// Runs a reload. With guards remembered, it outlives a caller that gives up, and gives `None`
    /// rather than hold up calls that a last good version can judge.
    async fn unless_slow<T: Send + 'static>(
        &self,
        reload: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        if !self.options.remember_guards {
            return Some(Box::pin(reload).await);
        }
        let mut edits = self.loading_edits_since.subscribe();
        let mut task = tokio::spawn(reload);
        loop {
            let since = *edits.borrow_and_update();
            let end = since.unwrap_or_else(Instant::now) + PATIENCE;
            tokio::select! {
                ended = &mut task => return ended.ok(),
                Ok(()) = edits.changed() => {}
                () = sleep_until(end.into()), if since.is_some() => return None,
            }
        }
    }

    /// Does the reload that is `due`, and what the occasion adds. The caller holds the turn.
    async fn catch_up(
        &self,
        due: Option<Retry>,
        occasion: Occasion,
    ) -> Result<Option<Reload>, Error> {
        let mut reload = None;
        if let Some(retry) = due {
            if retry == Retry::Failures && self.options.remember_guards {
                self.generation().stamps.settle().await;
            }
            reload = Some(self.replan(retry, &BTreeSet::new()).await?);
        }
        if occasion == Occasion::FreshStart {
            let absent = {
                let generation = self.generation();
                generation.stamps.only(generation.absences())
            };
            let deleted = absent.still_for(DELETED_AFTER).await;
            if !deleted.is_empty() {
                let rest = self.replan(Retry::Failures, &deleted).await?;
                reload.get_or_insert_default().add(rest);
            }
        }
        match self.generation().broken_config() {
            Some(error) => Err(error.clone().into()),
            None => Ok(reload),
        }
    }

    /// Plans and loads. What hangs on the files in `released` is let go.
    async fn replan(&self, retry: Retry, released: &BTreeSet<PathBuf>) -> Result<Reload, Error> {
        if self.disposed.initialized() {
            return Err(Error::ShutDown);
        }
        let began = SystemTime::now();
        let plan = self.next_plan(released);
        self.news.lock().unplannable = plan.as_ref().err().cloned();
        let reload = Box::pin(self.apply(plan?, retry, began, released)).await;
        self.scripts.flush().await;
        Ok(reload)
    }

    fn next_plan(&self, released: &BTreeSet<PathBuf>) -> Result<Plan, hookhost_discovery::Error> {
        let previous = &self.generation().plan;
        let mut last_good = previous.last_good.clone();
        last_good.forget(released);
        let plan = self.options.plan_with(last_good)?;
        // Discovery passes over a broken global config. Now that would unload its guards.
        let newly_broken = plan.skipped.iter().find_map(|it| match &it.reason {
            SkipReason::BrokenConfig(error) if !self.options.remember_guards => {
                let is_known = previous.skipped.iter().any(|old| old.source == it.source);
                (!is_known).then(|| error.clone())
            }
            _ => None,
        });
        newly_broken.map_or(Ok(plan), Err)
    }
}
