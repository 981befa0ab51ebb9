//! From a plan to running plugins. The first load is a reload with nothing running.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use futures::future::join_all;
use hookhost_bus::hooks::Event;
use hookhost_discovery::{Plan, SkipReason, Source, TrustStore, package_entry};
use serde_json::json;

use crate::core::{Core, Entry, Generation, LoadFailure, Slot};
use crate::packages::Packages;
use crate::stamps::Stamps;
use crate::{Error, Installation, Reload, guard_memory};

/// Whether to try again what failed before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retry {
    /// Asked for by name: a plugin that was set aside gets another chance too.
    Everything,
    /// Some file has changed, and may have cured a failure.
    Failures,
    /// A session is starting. A plugin that threw may depend on something that is no module.
    Throws,
    /// Probably nothing has changed. A failure can take a whole load deadline to repeat.
    Nothing,
}

impl Core {
    pub(crate) async fn reload(&self) -> Result<Reload, Error> {
        let _turn = self.reloading.lock().await;
        self.replan(Retry::Everything).await
    }

    pub(crate) async fn refresh(&self) -> Result<Option<Reload>, Error> {
        let _turn = self.reloading.lock().await;
        match self.reload_due() {
            Some(retry) => self.replan(retry).await.map(Some),
            None => Ok(None),
        }
    }

    fn reload_due(&self) -> Option<Retry> {
        let stamps = &self.generation().stamps;
        let in_doubt = stamps.are_in_doubt() || self.scripts.has_new_imports();
        if stamps.have_changed() {
            Some(Retry::Failures)
        } else {
            in_doubt.then_some(Retry::Nothing)
        }
    }

    /// Reloads if any file that matters was touched. A problem is logged, and leaves all as it is.
    pub(crate) async fn reload_if_changed(&self, starts_session: bool) {
        let due = || {
            let threw = starts_session && self.generation().slots.iter().any(|slot| slot.threw);
            match self.reload_due() {
                None | Some(Retry::Nothing) if threw => Some(Retry::Throws),
                due => due,
            }
        };
        if due().is_none() {
            return;
        }
        // The wait is bounded because the caller may be a plugin that the running reload waits for.
        let turn =
            tokio::time::timeout(self.options.limits.hook_timeout, self.reloading.lock()).await;
        if let (Ok(_turn), Some(retry)) = (turn, due())
            && let Err(error @ Error::Discovery(_)) = self.replan(retry).await
        {
            tracing::error!("{error}; the plugins stay as they were");
        }
    }

    pub(crate) async fn update(&self, name: Option<&str>) -> Result<Vec<Installation>, Error> {
        let _turn = self.reloading.lock().await;
        let plan = self.options.plan()?;
        let packages = Packages::new(&self.options, &plan);
        let specs = plan
            .plugins
            .iter()
            .filter_map(|plugin| match &plugin.source {
                Source::Package(spec) => {
                    let installed = packages.installed(spec).map(|package| package.name);
                    let names = [Some(&plugin.id), Some(spec), installed.as_ref()];
                    name.is_none_or(|name| names.iter().flatten().any(|known| *known == name))
                        .then_some(spec)
                }
                _ => None,
            });
        let updates = join_all(specs.map(|spec| packages.update(spec))).await;
        if let Some(name) = name.filter(|_| updates.is_empty()) {
            return Err(Error::UnknownPackage(name.to_owned()));
        }
        self.replan(Retry::Failures).await?;
        Ok(updates)
    }

    async fn replan(&self, retry: Retry) -> Result<Reload, Error> {
        if self.disposed.initialized() {
            return Err(Error::ShutDown);
        }
        let began = SystemTime::now();
        let plan = self.options.plan()?;
        // Discovery passes over a broken global config. Now that would unload its guards.
        let known = self.generation().skipped.clone();
        for skipped in plan
            .skipped
            .iter()
            .filter(|skipped| !known.iter().any(|known| known.source == skipped.source))
        {
            if let SkipReason::BrokenConfig(error) = &skipped.reason {
                return Err(error.clone().into());
            }
        }
        let reload = Box::pin(self.apply(plan, retry, began)).await;
        self.scripts.flush().await;
        Ok(reload)
    }

    pub(crate) async fn apply(&self, plan: Plan, retry: Retry, began: SystemTime) -> Reload {
        if let Some(client) = &self.standalone {
            client.set_config(plan.config.clone());
        }
        let packages = Packages::new(&self.options, &plan);
        let installations = match retry {
            Retry::Throws | Retry::Nothing => Vec::new(),
            _ => packages.install(&plan).await,
        };
        let wanted = wanted(&plan, &packages, &installations);
        if !wanted.is_empty() {
            self.scripts.offer_provided(&packages).await;
        }
        self.scripts.refresh().await;

        let previous = self.generation();
        let (mut slots, mut reload, mut updates) = (Vec::new(), Reload::default(), Vec::new());
        for (slot, entry) in wanted {
            let before = previous
                .slots
                .iter()
                .find(|before| is_same_plugin(before, &slot));
            if let (Some((_, from)), Some((name, to))) = (
                before.and_then(|before| before.package.as_ref()),
                &slot.package,
            ) && from != to
            {
                updates.push(json!({ "name": name, "from": from, "to": to, "version": to }));
            }
            slots.push(
                self.fill(slot, entry, before, retry, &packages, &mut reload)
                    .await,
            );
        }
        let gone = previous
            .slots
            .iter()
            .filter(|before| !slots.iter().any(|slot| is_same_plugin(before, slot)));
        reload.removed.extend(gone.map(|before| before.id.clone()));
        for skipped in plan
            .skipped
            .iter()
            .filter(|skipped| !previous.skipped.contains(skipped))
        {
            match skipped.reason {
                SkipReason::BrokenConfig(_) => {
                    tracing::warn!("skipped {}: {}", skipped.source, skipped.reason)
                }
                _ => tracing::debug!("skipped {}: {}", skipped.source, skipped.reason),
            }
        }
        let stand_ins = match self.options.remember_guards {
            true => guard_memory::stand_ins(&self.options.environment, &plan, &slots),
            false => Vec::new(),
        };
        let mut files = plan.watch;
        if matches!(retry, Retry::Throws | Retry::Nothing) {
            // What a failed plugin needs is learnt only by trying it.
            files.extend(previous.stamps.paths().map(Path::to_owned));
        }
        drop(previous);

        let stamps = Stamps::take(self.files_that_matter(files).await, began);
        if let Some(watcher) = &mut *self.watcher.lock() {
            watcher.follow(&stamps);
        }
        self.publish(Some(Generation {
            slots,
            stand_ins,
            skipped: plan.skipped,
            config: plan.config,
            stamps,
        }));
        for update in updates {
            self.bus
                .emit(Event::new("installation.updated", update))
                .await;
        }
        reload
    }

    /// Keeps what ran `before` if it is still right, and otherwise loads `entry`.
    async fn fill(
        &self,
        mut slot: Slot,
        entry: Result<Entry, String>,
        before: Option<&Slot>,
        retry: Retry,
        packages: &Packages,
        reload: &mut Reload,
    ) -> Slot {
        slot.running = before.and_then(|before| before.running.clone());
        let is_current = slot.running.as_ref().zip(entry.as_ref().ok()).is_some_and(
            |((running, script), entry)| {
                let second_chance = retry == Retry::Everything && script.outage().is_some();
                running == entry && !script.is_stale() && !second_chance
            },
        );
        if is_current {
            return slot;
        }
        let (known_error, threw) =
            before.map_or((None, false), |before| (before.error.clone(), before.threw));
        if known_error.is_some() && (retry == Retry::Nothing || (retry == Retry::Throws && !threw))
        {
            return Slot {
                error: known_error,
                threw,
                ..slot
            };
        }
        let loaded = match entry {
            Ok(entry) => self
                .scripts
                .load(&entry, packages)
                .await
                .map(|script| (entry, script)),
            Err(error) => Err(error.into()),
        };
        let (plugin, was_running) = (slot.id.as_str(), slot.running.is_some());
        match loaded {
            Ok(loaded) => {
                for warning in loaded.1.warnings() {
                    tracing::warn!(plugin, "{warning}");
                }
                slot.running = Some(loaded);
                if was_running {
                    &mut reload.changed
                } else {
                    &mut reload.added
                }
                .push(slot.id.clone());
            }
            Err(LoadFailure {
                message: error,
                threw,
            }) => {
                let consequence = if was_running {
                    "; the last good version keeps running"
                } else {
                    ""
                };
                if known_error.as_ref() != Some(&error) {
                    tracing::error!(plugin, "did not load: {error}{consequence}");
                }
                (slot.error, slot.threw) = (Some(error), threw);
                reload.failed.push(slot.id.clone());
            }
        }
        slot
    }

    async fn files_that_matter(&self, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        for file in self.scripts.local_files().await {
            // A new file in the folder may be one that an import was missing, or now prefers.
            files.extend(file.parent().map(Path::to_owned));
            files.push(file);
        }
        if self.options.require_trust {
            files.push(TrustStore::new(&self.options.environment).path().to_owned());
        }
        files
    }
}

fn is_same_plugin(a: &Slot, b: &Slot) -> bool {
    match (&a.source, &b.source) {
        // A new version range is still the same package.
        (Source::Package(_), Source::Package(_)) => a.id == b.id || a.source == b.source,
        _ => a.source == b.source,
    }
}

/// An empty slot for each plugin and tool file of the plan, with what to load into it.
fn wanted(
    plan: &Plan,
    packages: &Packages,
    installations: &[Installation],
) -> Vec<(Slot, Result<Entry, String>)> {
    let slot = |id: &String, source, origin| Slot {
        id: id.clone(),
        source,
        origin,
        running: None,
        package: None,
        error: None,
        threw: false,
    };
    let failures = installations
        .iter()
        .filter_map(|installation| Some((&installation.subject, installation.error.as_ref()?)));
    for (subject, error) in failures.clone() {
        if !plan
            .plugins
            .iter()
            .any(|plugin| plugin.source.to_string() == *subject)
        {
            tracing::error!("cannot install {subject}: {error}");
        }
    }

    let plugins = plan.plugins.iter().map(|plugin| {
        let mut slot = slot(&plugin.id, plugin.source.clone(), plugin.origin.clone());
        let path = match (&plugin.problem, &plugin.source) {
            (Some(problem), _) => Err(format!("{problem}; {}", problem.fix())),
            (None, Source::File(path)) => Ok(path.clone()),
            (None, Source::Package(spec)) => match packages.installed(spec) {
                Some(package) => {
                    slot.package = Some((package.name, package.version));
                    package_entry(&package.directory)
                        .map_err(|error| format!("{error}; {}", error.fix()))
                }
                None => {
                    let shown = plugin.source.to_string();
                    let failure = failures.clone().find(|(subject, _)| **subject == shown);
                    Err(failure.map_or_else(
                        || format!("{shown} is not installed"),
                        |(_, error)| error.clone(),
                    ))
                }
            },
            (None, other) => Err(format!("{other} is not a file or a package")),
        };
        let entry = |path| Entry {
            id: plugin.id.clone(),
            path,
            options: plugin.options.clone(),
            tool_name: None,
        };
        (slot, path.map(entry))
    });
    let tool_files = plan.tools.iter().map(|file| {
        let tool_name = file
            .path
            .file_stem()
            .map(|stem| stem.to_string_lossy().into_owned());
        let entry = Entry {
            id: file.id.clone(),
            path: file.path.clone(),
            options: None,
            tool_name,
        };
        (
            slot(
                &file.id,
                Source::File(file.path.clone()),
                file.origin.clone(),
            ),
            Ok(entry),
        )
    });
    plugins.chain(tool_files).collect()
}
