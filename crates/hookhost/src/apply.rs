//! From a plan to running plugins. The first load is a reload with nothing running.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hookhost_bus::hooks::Event;
use hookhost_discovery::{Plan, SkipReason, TrustStore};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::Reload;
use crate::core::Core;
use crate::generation::{Generation, Retry};
use crate::guards::judge::{self, Judge, LoadFailure, Trouble};
use crate::guards::memory::Memory;
use crate::guards::roster::{Roster, Slot};
use crate::guards::stand_in::StandIn;
use crate::guards::version::Version;
use crate::packages::Packages;
use crate::stamps::{Doubt, Stamps};
use crate::wanted::{Wanted, wanted};

/// One pass over a plan's plugins.
struct Loading<'a> {
    core: &'a Core,
    packages: &'a Packages,
    retry: Retry,
    released: &'a BTreeSet<PathBuf>,
    /// No plugin is new and no place has come or gone, so the running versions can still judge.
    only_edits: bool,
    reload: Reload,
}

impl Core {
    /// Loads `plan`, whose files were read since `began`.
    pub(crate) async fn apply(
        &self,
        plan: Plan,
        retry: Retry,
        began: SystemTime,
        released: &BTreeSet<PathBuf>,
    ) -> Reload {
        let previous = self.generation();
        let tries_failures = matches!(retry, Retry::Everything | Retry::Failures);
        let unread = match tries_failures {
            true => Stamps::take(
                previous
                    .stamps
                    .paths()
                    .chain(plan.watch.iter().map(|it| &**it)),
            ),
            false => previous.stamps.clone(),
        };
        let memory =
            (self.options.remember_guards).then(|| Memory::read(&self.options.environment, &plan));
        if let Some(client) = &self.standalone {
            client.set_config(plan.config.clone());
        }
        let packages = Packages::new(&self.options, &plan);
        let installations = match tries_failures {
            true => packages.install(&plan).await,
            false => Vec::new(),
        };
        let wanted = wanted(&plan, &packages, &installations);
        if !wanted.is_empty() {
            self.scripts.offer_provided(&packages).await;
        }
        self.scripts.refresh().await;

        let remembered = memory.iter().flat_map(Memory::guards).collect();
        let mut roster = Roster::new(&previous.slots, remembered);
        let earlier = roster.take_over(wanted.iter().map(|it| &it.who));
        let mut loading = Loading {
            core: self,
            packages: &packages,
            retry,
            released,
            only_edits: plan.places == previous.plan.places
                && (wanted.iter()).all(|it| previous.slots.iter().any(|old| old.who.is(&it.who))),
            reload: Reload::default(),
        };
        let (mut slots, mut updates) = (Vec::new(), Vec::new());
        for (wanted, before) in wanted.into_iter().zip(earlier) {
            updates.extend(before.as_ref().and_then(|it| update(it, &wanted)));
            slots.push(loading.fill(wanted, before.map(|it| it.judge)).await);
        }
        let mut reload = loading.reload;

        let was_own = |slot: &&Slot| previous.slots.iter().any(|it| it.who.is(&slot.who));
        let mut removed = Vec::from_iter(roster.absent().filter(was_own).map(|it| it.who.clone()));
        let mut stand_ins = Vec::new();
        if let Some(memory) = memory {
            let departed = roster.keep_absent(&mut slots, &plan, released);
            self.news.lock().note_departures(departed, &slots);
            removed.retain(|who| !slots.iter().any(|slot| slot.who.is(who)));
            stand_ins.extend(slots.iter().filter_map(StandIn::of));
            stand_ins.extend(memory.unknowns(&plan, &slots));
            memory.write(&plan, &slots);
        } else {
            drop(roster);
        }
        reload.removed = removed.into_iter().map(|who| who.id).collect();
        log_skipped(&plan, &previous.plan);

        let mut files = self.files_that_matter(&plan, &slots).await;
        if !tries_failures {
            // What a failed plugin needs is learnt only by trying it.
            files.extend(previous.stamps.paths().map(Path::to_owned));
        }
        let stamps = Stamps::take(files);
        let doubt = stamps.doubt(&unread, began);
        let recheck = match (doubt, previous.doubt) {
            (Doubt::Nothing, _) => None,
            // A plugin that writes beside itself and then fails would be tried for ever.
            (Doubt::Folders, Doubt::Folders) => Some(Retry::Nothing),
            _ => Some(Retry::Failures),
        };
        drop(previous);

        if let Some(watcher) = &mut *self.watcher.lock() {
            watcher.follow(&stamps);
        }
        let withholds = plan.settings.withhold_unchecked_results;
        let stand_ins = stand_ins.into_iter();
        self.publish(Some(Generation {
            stand_ins: Vec::from_iter(
                stand_ins.map(|it| it.into_plugin(self.bus.settings(), withholds)),
            ),
            plan,
            slots,
            stamps,
            doubt,
            recheck,
        }));
        for update in updates {
            let event = Event::new("installation.updated", update);
            self.bus.emit(event).await;
        }
        reload
    }

    async fn files_that_matter(&self, plan: &Plan, slots: &[Slot]) -> Vec<PathBuf> {
        let mut files = plan.watch.clone();
        for file in self.scripts.local_files().await {
            // A new file in the folder may be one that an import was missing, or now prefers.
            files.extend(file.parent().map(Path::to_owned));
            files.push(file);
        }
        let in_trouble = slots.iter().filter(|slot| slot.judge.trouble().is_some());
        files.extend(in_trouble.filter_map(|slot| Some(slot.who.named_by()?.to_owned())));
        if self.options.require_trust {
            files.push(TrustStore::new(&self.options.environment).path().to_owned());
        }
        files
    }
}

impl Loading<'_> {
    /// Keeps what ran `before` if it is still right, and otherwise loads what is wanted.
    async fn fill(&mut self, wanted: Wanted, before: Option<Judge>) -> Slot {
        let before = before.as_ref();
        let found = match self.standing_result(&wanted, before) {
            Some(result) => result,
            None => {
                let loaded = self.load(&wanted, before).await;
                self.report(&wanted.who.id, &loaded, before);
                loaded
            }
        };
        Slot {
            who: wanted.who,
            package: wanted.package,
            judge: Judge::next(before, found.map_err(Trouble::Failed)),
        }
    }

    /// The result of the last load, if another would give the same.
    fn standing_result(
        &self,
        wanted: &Wanted,
        before: Option<&Judge>,
    ) -> Option<Result<Version, LoadFailure>> {
        let current = before?.version().filter(|version| {
            let second_chance =
                self.retry == Retry::Everything && version.script.outage().is_some();
            wanted.entry.as_ref() == Ok(&version.entry)
                && !version.script.is_stale()
                && !second_chance
        });
        let known = before?.failure().filter(|failure| match self.retry {
            Retry::Everything | Retry::Failures => false,
            Retry::Throws => !failure.threw,
            Retry::Nothing => true,
        });
        current.cloned().map(Ok).or(known.cloned().map(Err))
    }

    async fn load(&self, wanted: &Wanted, before: Option<&Judge>) -> Result<Version, LoadFailure> {
        let (core, entry) = (self.core, wanted.entry.clone()?);
        if self.only_edits && before.and_then(Judge::version).is_some() {
            (core.replacing).send_replace(Some((entry.id.clone(), Instant::now())));
        }
        let script = core.scripts.load(&entry, self.packages).await;
        core.replacing.send_replace(None);
        let script = script?;
        let version = Version {
            sources: script.sources(),
            entry,
            script,
        };
        judge::vet(version, before, core.options.remember_guards, self.released)
    }

    fn report(
        &mut self,
        plugin: &str,
        loaded: &Result<Version, LoadFailure>,
        before: Option<&Judge>,
    ) {
        let was_running = before.and_then(Judge::version).is_some();
        let list = match loaded {
            Ok(version) => {
                for warning in version.script.warnings() {
                    tracing::warn!(plugin, "{warning}");
                }
                match was_running {
                    true => &mut self.reload.changed,
                    false => &mut self.reload.added,
                }
            }
            Err(LoadFailure { message, .. }) => {
                let consequence = match was_running {
                    true => "; the last good version keeps running",
                    false => "",
                };
                if before
                    .and_then(Judge::failure)
                    .is_none_or(|it| it.message != *message)
                {
                    tracing::error!(plugin, "did not load: {message}{consequence}");
                }
                &mut self.reload.failed
            }
        };
        list.push(plugin.to_owned());
    }
}

/// The properties of `installation.updated`, if a package has a new version.
fn update(before: &Slot, wanted: &Wanted) -> Option<Value> {
    let ((_, from), (name, to)) = (before.package.as_ref()?, wanted.package.as_ref()?);
    (from != to).then(|| json!({ "name": name, "from": from, "to": to, "version": to }))
}

fn log_skipped(plan: &Plan, previous: &Plan) {
    for skipped in (plan.skipped.iter()).filter(|it| !previous.skipped.contains(it)) {
        let (source, reason) = (&skipped.source, &skipped.reason);
        match reason {
            SkipReason::BrokenConfig(_) => tracing::warn!("skipped {source}: {reason}"),
            _ => tracing::debug!("skipped {source}: {reason}"),
        }
    }
}
