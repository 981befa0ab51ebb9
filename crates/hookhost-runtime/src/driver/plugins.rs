//! Loading, reloading after a restart and retiring plugins, and the tasks that they run.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::future::{Either, select};
use hookhost_bus::script::Failure;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Driver, Ticket};
use crate::modules::Modules;
use crate::registry::InstanceId;
use crate::script::{LoadError, Summary};
use crate::shared::Owner;
use crate::vm::calls::Stop;
use crate::vm::state::Instance;
use crate::vm::{Vm, deadline, json};
use crate::watchdog::Hold;

/// A call of one of the functions in `js/host/tasks.js`: anything a plugin does that is not a hook.
#[derive(Clone)]
pub(crate) struct Task {
    pub(crate) instance: InstanceId,
    pub(crate) name: &'static str,
    pub(crate) argument: Value,
    /// `None` lets it run until it is aborted.
    pub(crate) timeout: Option<Duration>,
    pub(crate) abort: CancellationToken,
}

impl Task {
    pub(crate) fn new(
        instance: InstanceId,
        name: &'static str,
        argument: Value,
        timeout: Option<Duration>,
    ) -> Self {
        Self {
            instance,
            name,
            argument,
            timeout,
            abort: CancellationToken::new(),
        }
    }
}

impl Driver {
    /// Runs a task of a loaded plugin.
    pub(crate) async fn task(&self, task: &Task, ticket: Option<&Ticket>) -> Result<Value, Stop> {
        self.ready().await?;
        self.start_events();
        if ticket.is_some_and(Ticket::is_cancelled) {
            return Err(Failure::Cancelled.into());
        }
        if !self
            .vm()
            .is_some_and(|vm| vm.state.instances.borrow().contains_key(&task.instance))
        {
            let registry = self.shared.registry.lock();
            let outage = registry
                .records
                .get(&task.instance)
                .and_then(|record| record.outage.as_deref());
            return Err(Failure::Broken(format!(
                "the plugin no longer runs: {}",
                outage.unwrap_or("it was unloaded")
            ))
            .into());
        }
        self.run_task(task, ticket).await
    }

    async fn run_task(&self, task: &Task, ticket: Option<&Ticket>) -> Result<Value, Stop> {
        let vm = self.vm().ok_or(Stop::Lost)?;
        let (state, now) = (vm.state.clone(), Instant::now());
        let owner = Owner {
            instance: task.instance,
            call: state.next_call(),
        };
        let until = task.timeout.map(|timeout| deadline(now, timeout));
        state.watch.holds.lock().insert(
            owner.call,
            Hold {
                until,
                abort: task.abort.clone(),
            },
        );
        if let Some(ticket) = ticket {
            *ticket.call.lock() = Some((owner, now));
        }
        if task.name == "load" {
            state.loading.set(Some(owner));
        }
        let settled = vm.start_task(owner, task.name, &task.argument, task.timeout);
        self.after_slice(&vm);
        drop(vm);

        let settled = match select(settled, Box::pin(task.abort.cancelled())).await {
            Either::Left((settled, _)) => settled.unwrap_or(Err(Stop::Lost)),
            Either::Right(_) => {
                state.calls.borrow_mut().remove(owner.call);
                self.tell(task.instance, "abort", owner.call.0.into());
                Err(Failure::Cancelled.into())
            }
        };
        state.watch.holds.lock().remove(&owner.call);
        state
            .loading
            .set(state.loading.get().filter(|loading| *loading != owner));
        let text = settled?
            .ok_or_else(|| Failure::Broken("its result cannot be written as JSON".into()))?;
        Ok(json::read(&text, self.shared.limits())?)
    }

    /// Starts a task whose end nobody waits for.
    fn tell(&self, instance: InstanceId, name: &str, argument: Value) {
        let Some(vm) = self.vm() else { return };
        let owner = Owner {
            instance,
            call: vm.state.next_call(),
        };
        drop(vm.start_task(
            owner,
            name,
            &argument,
            Some(self.shared.limits().hook_timeout),
        ));
        self.after_slice(&vm);
    }

    /// The first load of a plugin.
    pub(crate) async fn load(
        &self,
        instance: InstanceId,
        ticket: &Ticket,
    ) -> Result<Summary, LoadError> {
        let mut restarts_by_others = 0;
        loop {
            self.until_recovering_is(false).await;
            let _turn = self.load_turn.lock().await;
            if self.recovering.get() {
                continue;
            }
            match self.instantiate(instance, Some(ticket)).await {
                Err((Stop::Lost, _)) if restarts_by_others < 3 => restarts_by_others += 1,
                Err((stop, missing_packages)) => {
                    return Err(LoadError::new(stop.into(), missing_packages));
                }
                Ok(summary) => {
                    if let Some(record) = self.shared.registry.lock().records.get_mut(&instance) {
                        record.loaded = true;
                    }
                    return Ok(summary);
                }
            }
        }
    }

    /// Imports a plugin's module and runs its factories. An error comes with the missing packages.
    async fn instantiate(
        &self,
        instance: InstanceId,
        ticket: Option<&Ticket>,
    ) -> Result<Summary, (Stop, Vec<String>)> {
        let broken = |cause: String| (Stop::from(Failure::Broken(cause)), Vec::new());
        let known = self
            .shared
            .registry
            .lock()
            .records
            .get(&instance)
            .map(|record| {
                (
                    record.module.clone(),
                    record.entry.clone().filter(|_| record.loaded),
                )
            });
        let (module, running) = known.ok_or_else(|| broken("it was unloaded".into()))?;
        let (modules, url) = {
            let vm = self.started_vm().map_err(broken)?;
            let entry = running
                .map_or_else(|| vm.modules.unstarted_entry_url(&module.path), Ok)
                .map_err(|error| broken(error.to_string()))?;
            if let Some(record) = self.shared.registry.lock().records.get_mut(&instance) {
                record.entry = Some(entry.clone());
            }
            let loading = Instance {
                entry: entry.clone(),
                functions: Vec::new(),
                context: None,
            };
            vm.state.instances.borrow_mut().insert(instance, loading);
            (vm.modules.clone(), entry)
        };
        let argument = json!({
            "id": &*module.id,
            "url": url.as_str(),
            "options": module.options,
            "toolName": module.tool_name,
            "preferSetup": self.shared.config.prefer_setup,
            "skipSetup": self.shared.config.skip_setup,
        });
        let task = Task::new(
            instance,
            "load",
            argument,
            Some(self.shared.limits().load_timeout),
        );
        let summary = self.run_task(&task, ticket).await.and_then(|summary| {
            serde_json::from_value(summary)
                .map_err(|error| Failure::Broken(error.to_string()).into())
        });
        if let Some(record) = self.shared.registry.lock().records.get_mut(&instance)
            && !record.loaded
        {
            record.sources = modules.sources(&url);
        }
        summary.map_err(|stop| {
            let missing_packages = modules.missing_packages(&module.path);
            modules.mark_failed(&module.path);
            self.unload(instance);
            (stop, missing_packages)
        })
    }

    fn started_vm(&self) -> Result<Rc<Vm>, String> {
        if let Some(vm) = self.vm() {
            return Ok(vm);
        }
        crate::thread::count_engine()?;
        // The plugins of an engine that was lost will start their children again.
        self.shared.children.kill();
        let vm = Rc::new(Vm::start(&self.shared)?);
        *self.vm.borrow_mut() = Some(vm.clone());
        Ok(vm)
    }

    pub(super) async fn recover_after_each_restart(self: Rc<Self>) {
        loop {
            self.until_recovering_is(true).await;
            if self.shared.threaded && crate::thread::is_spent() {
                return self.hand_over_to_new_thread().await;
            }
            let _turn = self.load_turn.lock().await;
            let generation = self.generation.get();
            let running = self.shared.registry.lock().running();
            for instance in running {
                let failure = match self.instantiate(instance, None).await {
                    Ok(_) => self.unload_if_a_guard_is_missing(instance),
                    Err((Stop::Lost, _)) => None,
                    Err((Stop::Failed(failure), _)) => Some(failure),
                };
                if let Some(record) = self.shared.registry.lock().records.get_mut(&instance)
                    && let Some(failure) = failure
                {
                    record.set_aside(format!(
                        "it did not load again after an engine restart: {failure}"
                    ));
                }
                if self.generation.get() != generation {
                    break;
                }
            }
            if self.generation.get() == generation {
                self.recovering.set(false);
                self.recovered.notify_waiters();
            }
        }
    }

    /// A plugin that comes back without one of its guards must not open that gate in silence.
    fn unload_if_a_guard_is_missing(&self, instance: InstanceId) -> Option<Failure> {
        let slots = self
            .shared
            .registry
            .lock()
            .records
            .get(&instance)?
            .slots
            .clone();
        let (_, missing) = {
            let vm = self.vm()?;
            let instances = vm.state.instances.borrow();
            let functions = &instances.get(&instance)?.functions;
            let is_vacant = |slot: usize| functions.get(slot).is_none_or(Option::is_none);
            slots
                .into_iter()
                .enumerate()
                .find(|(slot, point)| point.is_guard() && is_vacant(*slot))?
        };
        self.unload(instance);
        Some(Failure::Broken(format!("it no longer registers {missing}")))
    }

    /// Disposes of a plugin that nothing can reach any more, and stops its timers.
    pub(crate) async fn retire(&self, instance: InstanceId) {
        let record = self.shared.registry.lock().records.remove(&instance);
        if let Some(record) = record.filter(|record| record.loaded && record.outage.is_none()) {
            let task = Task::new(
                instance,
                "dispose",
                Value::Null,
                Some(self.shared.limits().hook_timeout),
            );
            if !self.recovering.get()
                && let Err(Stop::Failed(failure)) = self.run_task(&task, None).await
            {
                tracing::error!(plugin = &*record.module.id, "dispose failed: {failure}");
            }
        }
        self.unload(instance);
    }

    /// Runs every plugin's `process.on("exit")` listeners.
    pub(crate) fn announce_exit(&self) {
        let running = self.shared.registry.lock().running();
        for instance in running {
            self.tell(instance, "exit", Value::Null);
        }
    }

    fn unload(&self, instance: InstanceId) {
        if self
            .vm()
            .and_then(|vm| vm.state.instances.borrow_mut().remove(&instance))
            .is_some()
        {
            self.tell(instance, "unload", Value::Null);
        }
    }

    /// Between two engines, files can still be looked at.
    fn modules(&self) -> Rc<Modules> {
        let between_engines = || Rc::new(self.shared.new_modules());
        self.vm()
            .map_or_else(between_engines, |vm| vm.modules.clone())
    }

    /// Marks the plugins whose files have changed.
    pub(crate) fn refresh(&self) {
        let modules = self.modules();
        // Hooks may have imported more since the load.
        for record in self.shared.registry.lock().records.values_mut() {
            let current = modules.entry_url(&record.module.path).ok();
            if let Some(entry) = current.filter(|it| record.entry.as_ref() == Some(it)) {
                record.sources = modules.sources(&entry);
            }
        }
        modules.refresh();
        let records = &mut self.shared.registry.lock().records;
        for record in records.values_mut().filter(|record| record.entry.is_some()) {
            record.stale = modules.entry_url(&record.module.path).ok() != record.entry;
        }
        modules.keep_only(records.values().flat_map(|record| &record.entry));
    }

    pub(crate) fn syntax_error(&self, file: &Path) -> Option<String> {
        self.modules().check(file).err().map(|it| it.to_string())
    }

    pub(crate) fn local_files(&self) -> Vec<PathBuf> {
        self.shared
            .has_new_imports
            .store(false, std::sync::atomic::Ordering::Release);
        let modules = self.modules();
        self.listed_modules.set(modules.count());
        modules.local_files()
    }

    pub(crate) fn add_fallback_root(&self, root: PathBuf) {
        let modules = self.modules();
        modules.add_fallback_root(root);
        modules.refresh();
    }
}
