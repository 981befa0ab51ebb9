//! From a plan to running plugins. The first load is a reload with nothing running.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use futures::future::join_all;
use hookhost_bus::Plugin;
use hookhost_bus::hooks::Event;
use hookhost_discovery::{Plan, SkipReason, Source, TrustStore};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::core::Core;
use crate::generation::{Generation, Recheck, Retry};
use crate::guards::judge::{Judge, LoadFailure, Trouble};
use crate::guards::memory::Memory;
use crate::guards::roster::{Identity, Roster, Slot};
use crate::guards::stand_in::StandIn;
use crate::guards::version::Version;
use crate::guards::vet;
use crate::imports::is_script;
use crate::packages::Packages;
use crate::pin::drift::Drift;
use crate::provided;
use crate::stamps::Stamps;
use crate::wanted::{Wanted, wanted};
use crate::{Reload, protection};

/// One pass over a plan's plugins.
struct Loading<'a> {
    core: &'a Core,
    plan: &'a Plan,
    packages: &'a dyn Packages,
    retry: Retry,
    released: &'a BTreeSet<PathBuf>,
    /// The engine loads its plugins one by one, in their order.
    engine: Semaphore,
    workers: Semaphore,
}

/// The list of a [`Reload`] that a plugin goes on.
type List = fn(&mut Reload) -> &mut Vec<String>;

/// How many workers load side by side. With no limit, a crowd would run into its deadlines.
const WORKERS_AT_ONCE: usize = 16;

/// Clears [`Core::loading_edits_since`], however the reload ends.
struct LoadingEdits<'a>(&'a Core);

impl Drop for LoadingEdits<'_> {
    fn drop(&mut self) {
        self.0.loading_edits_since.send_replace(None);
    }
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
        let _until_the_end = previous.knows_all_of(&plan).then(|| {
            self.loading_edits_since.send_replace(Some(Instant::now()));
            LoadingEdits(self)
        });
        let tries_failures = matches!(retry, Retry::Everything | Retry::Failures);
        let planned = plan.watch.iter().map(PathBuf::as_path);
        let before_loading = match tries_failures {
            true => Stamps::take(previous.stamps.paths().chain(planned)),
            false => previous.stamps.clone(),
        };
        let round = (previous
            .recheck
            .filter(|_| !before_loading.differ_from(&previous.stamps)))
        .map_or(0, |recheck| recheck.round + 1);
        let memory =
            (self.options.remember_guards).then(|| Memory::read(&self.options.environment, &plan));
        if let Some(client) = &self.standalone {
            client.set_config(plan.config.clone());
        }
        let packages = self.options.packages_of(&plan);
        let installations = match tries_failures {
            true => packages.install(&plan).await,
            false => Vec::new(),
        };
        let wanted = wanted(&plan, &packages, &installations);
        if !wanted.is_empty() {
            provided::offer(&*self.scripts, &packages).await;
        }
        self.scripts.refresh().await;

        let remembered = memory.iter().flat_map(Memory::guards).collect();
        let mut roster = Roster::new(&previous.slots, remembered);
        let earlier = roster.take_over(wanted.iter().map(|it| &it.who), &plan);
        let loading = Loading {
            core: self,
            plan: &plan,
            packages: &packages,
            retry,
            released,
            engine: Semaphore::new(1),
            workers: Semaphore::new(WORKERS_AT_ONCE),
        };
        let mut updates = Vec::new();
        let fills = wanted.into_iter().zip(earlier).map(|(wanted, before)| {
            updates.extend(before.as_ref().and_then(|it| update(it, &wanted)));
            loading.fill(wanted, before.map(|it| it.judge))
        });
        let (mut slots, mut reload) = (Vec::new(), Reload::default());
        for (slot, list) in join_all(Vec::from_iter(fills)).await {
            if let Some(list) = list {
                list(&mut reload).push(slot.who.id.clone());
            }
            slots.push(slot);
        }

        let mut removed = Vec::from_iter(roster.absent().map(|it| it.who.clone()));
        if memory.is_some() {
            let departed = roster.keep_absent(&mut slots, &plan, released);
            self.news.lock().note_departures(departed, &slots);
        }
        for slot in slots.iter_mut().filter(|it| it.judge.trouble().is_some()) {
            if let Some(grants) = slot.who.grants(&plan) {
                slot.judge.keep_within(&grants);
            }
        }
        let stand_ins = self.stand_ins(memory, &plan, &slots);
        let has = |slots: &[Slot], who: &Identity| slots.iter().any(|slot| slot.who.is(who));
        removed.retain(|who| has(&previous.slots, who) && !has(&slots, who));
        reload.removed = removed.into_iter().map(|who| who.id).collect();
        log_skipped(&plan, &previous.plan);

        let imports = self.scripts.local_files().await;
        let drift = Drift::of(&plan);
        let originals = drift.originals.iter().filter(|it| is_script(it));
        let code = imports.iter().chain(originals).cloned().collect();
        let protection = self.protect(&plan, &slots, code);
        let mut files = self.files_that_matter(&plan, &slots, imports);
        files.extend(drift.originals.iter().chain(&drift.watch).cloned());
        files.extend(packages.lock_files(&plan));
        if !tries_failures {
            // What a failed plugin needs is learnt only by trying it.
            files.extend(previous.stamps.paths().map(Path::to_owned));
        }
        let stamps = Stamps::take(files);
        let in_doubt = stamps.are_in_doubt(&before_loading, began);
        // What a throw depends on is unknown, and meanwhile all that the plugin guarded is denied.
        let is_shut = (slots.iter())
            .any(|it| matches!(&it.judge, Judge::StandIn(_, Trouble::Failed(it)) if it.threw));
        let recheck = (previous.recheck.filter(|_| !tries_failures && !in_doubt))
            .or_else(|| (in_doubt || is_shut).then(|| Recheck::new(round, in_doubt)));
        drop(previous);

        if let Some(watcher) = &mut *self.watcher.lock() {
            watcher.follow(&stamps);
        }
        self.publish(Some(Generation {
            plan,
            slots,
            stand_ins,
            protection,
            drift,
            stamps,
            recheck,
        }));
        for update in updates {
            let event = Event::new("installation.updated", update);
            self.bus.emit(event).await;
        }
        reload
    }

    /// What denies for the guards that do not run. It also brings the memory up to date.
    fn stand_ins(&self, memory: Option<Memory>, plan: &Plan, slots: &[Slot]) -> Vec<Plugin> {
        let mut all = Vec::from_iter(slots.iter().filter_map(StandIn::of));
        if let Some(memory) = memory {
            all.extend(memory.unknowns(plan, slots));
            memory.write(plan, slots, self.options.skip_setup);
        }
        let withholds = plan.settings.withhold_unchecked_results;
        all.into_iter()
            .map(|it| it.into_plugin(self.bus.settings(), withholds))
            .collect()
    }

    fn protect(&self, plan: &Plan, slots: &[Slot], imports: Vec<PathBuf>) -> Option<Plugin> {
        (self.options.protect_guards && plan.settings.protect).then(|| {
            // Of a guard that does not load, only the memory knows all imports.
            let duties = slots.iter().filter_map(|slot| slot.judge.duty());
            let code = duties.flat_map(|it| it.files).chain(imports);
            protection::plugin(&self.options, self.bus.settings(), plan, code.collect())
        })
    }

    fn files_that_matter(
        &self,
        plan: &Plan,
        slots: &[Slot],
        imports: Vec<PathBuf>,
    ) -> Vec<PathBuf> {
        let mut files = plan.watch.clone();
        for file in imports {
            // A new file in the folder may be one that an import was missing, or now prefers.
            files.extend(file.parent().map(Path::to_owned));
            files.push(file);
        }
        for slot in slots.iter().filter(|slot| slot.judge.trouble().is_some()) {
            files.extend(slot.who.named_by().map(Path::to_owned));
            files.extend(
                slot.judge
                    .failure()
                    .into_iter()
                    .flat_map(places_of_missing_packages),
            );
        }
        if self.options.require_trust {
            files.push(TrustStore::new(&self.options.environment).path().to_owned());
        }
        files
    }
}

fn places_of_missing_packages(failure: &LoadFailure) -> impl Iterator<Item = PathBuf> {
    let folders = failure.files.iter().flat_map(|it| it.ancestors().skip(1));
    folders.flat_map(|folder| {
        let names = failure.missing_packages.iter();
        names.map(move |name| folder.join("node_modules").join(name))
    })
}

impl Loading<'_> {
    /// Keeps what ran `before` if it is still right, and otherwise loads what is wanted.
    async fn fill(&self, wanted: Wanted, before: Option<Judge>) -> (Slot, Option<List>) {
        let before = before.as_ref();
        let (found, list) = match self.standing_result(&wanted, before) {
            Some(result) => (result, None),
            None => {
                let _turn = match wanted.entry.as_ref().is_ok_and(|it| it.isolation.is_some()) {
                    true => self.workers.acquire().await,
                    false => self.engine.acquire().await,
                };
                let loaded = Box::pin(self.load(&wanted, before)).await;
                let list = self.report(&wanted.who, &loaded, before);
                (loaded, Some(list))
            }
        };
        let slot = Slot {
            who: wanted.who,
            package: wanted.package,
            judge: Judge::next(before, found.map_err(Trouble::Failed)),
        };
        (slot, list)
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
        let current = current.map(|version| Version {
            configs: wanted.configs.clone(),
            ..version.clone()
        });
        current.map(Ok).or(known.cloned().map(Err))
    }

    async fn load(&self, wanted: &Wanted, before: Option<&Judge>) -> Result<Version, LoadFailure> {
        let entry = wanted.entry.clone().map_err(|message| LoadFailure {
            // The fault may lie in its lock, which an agent must then be able to mend.
            files: match &wanted.who.source {
                Source::Package(spec) => Vec::from_iter(self.packages.lock_of(spec)),
                _ => Vec::new(),
            },
            ..message.into()
        })?;
        let script = provided::load(&*self.core.scripts, &entry, self.packages).await?;
        let version = Version {
            sources: script.sources(),
            configs: wanted.configs.clone(),
            entry,
            script,
        };
        vet::own_file(&version, before)?;
        if self.core.options.remember_guards {
            vet::other_files(&version, before, self.plan, self.released)?;
            vet::late_imports(&version, before, &*self.core.scripts, self.released).await?;
        }
        Ok(version)
    }

    fn report(
        &self,
        who: &Identity,
        loaded: &Result<Version, LoadFailure>,
        before: Option<&Judge>,
    ) -> List {
        let (plugin, running) = (&*who.id, before.and_then(Judge::version));
        match loaded {
            Ok(version) => {
                for warning in version.script.warnings() {
                    tracing::warn!(plugin, "{warning}");
                }
                match running {
                    Some(_) => |it| &mut it.changed,
                    None => |it| &mut it.added,
                }
            }
            Err(LoadFailure { message, .. }) => {
                let may_stay = |it: &Version| {
                    who.grants(self.plan)
                        .is_none_or(|now| it.entry.is_within(&now))
                };
                let consequence = match running.is_some_and(may_stay) {
                    true => "; the last good version keeps running",
                    false => "",
                };
                if before
                    .and_then(Judge::failure)
                    .is_none_or(|it| it.message != *message)
                {
                    tracing::error!(plugin, "did not load: {message}{consequence}");
                }
                |it| &mut it.failed
            }
        }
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
            SkipReason::BrokenConfig(_) | SkipReason::SwitchedOff(_) => {
                tracing::warn!("skipped {source}: {reason}")
            }
            _ => tracing::debug!("skipped {source}: {reason}"),
        }
    }
}
