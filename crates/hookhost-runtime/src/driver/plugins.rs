//! Loading, reloading after a restart and retiring plugins, and the tasks that they run.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::future::{Either, select};
use hookhost_bus::script::Failure;
use hookhost_modules::Modules;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Driver, Ticket, thread};
use crate::boot;
use crate::ids::{InstanceId, PluginCall};
use crate::values::json;
use crate::vm::Vm;
use crate::vm::calls::Stop;
use crate::vm::state::{Instance, deadline};
use crate::watchdog::LongTask;

/// A call of one of the tasks of `js/host/tasks.js`: anything a plugin does that is not a hook.
pub struct Task {
    /// Which task it is.
    pub name: &'static str,
    /// What that is passed.
    pub argument: Value,
    /// How long it may take.
    pub timeout: Option<Duration>,
    /// Ends the wait for it, and fires its signal.
    pub abort: CancellationToken,
}

impl Task {
    /// Without a `timeout`, it may run until it is aborted.
    pub fn new(name: &'static str, argument: Value, timeout: Option<Duration>) -> Self {
        Self {
            name,
            argument,
            timeout,
            abort: CancellationToken::new(),
        }
    }
}

/// Why a plugin did not load.
#[derive(Debug)]
pub struct LoadFailure {
    /// What went wrong.
    pub failure: Failure,
    /// Packages that it imports and that are not installed.
    pub missing_packages: Vec<String>,
}

impl Driver {
    /// Runs a task of a loaded plugin.
    pub(crate) async fn task(
        &self,
        instance: InstanceId,
        task: &Task,
        ticket: Option<&Ticket>,
    ) -> Result<Value, Stop> {
        self.ready().await?;
        self.start_events();
        if ticket.is_some_and(Ticket::is_cancelled) {
            return Err(Failure::Cancelled.into());
        }
        if !self
            .vm()
            .is_some_and(|vm| vm.state.instances.borrow().contains_key(&instance))
        {
            let registry = self.control.registry.lock();
            let outage = registry
                .records
                .get(&instance)
                .and_then(|record| record.outage.as_deref());
            return Err(Failure::Broken(format!(
                "the plugin no longer runs: {}",
                outage.unwrap_or("it was unloaded")
            ))
            .into());
        }
        self.run_task(instance, task, ticket).await
    }

    async fn run_task(
        &self,
        instance: InstanceId,
        task: &Task,
        ticket: Option<&Ticket>,
    ) -> Result<Value, Stop> {
        let vm = self.vm().ok_or(Stop::Lost)?;
        let (state, now) = (vm.state.clone(), Instant::now());
        let owner = PluginCall {
            instance,
            call: state.next_call(),
        };
        let until = task.timeout.map(|timeout| deadline(now, timeout));
        state.activity.long_tasks.lock().insert(
            owner.call,
            LongTask {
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
                self.tell(instance, "abort", owner.call.0.into());
                Err(Failure::Cancelled.into())
            }
        };
        state.activity.long_tasks.lock().remove(&owner.call);
        state
            .loading
            .set(state.loading.get().filter(|loading| *loading != owner));
        let text = settled?
            .ok_or_else(|| Failure::Broken("its result cannot be written as JSON".into()))?;
        Ok(json::read(&text, self.control.limits())?)
    }

    /// Starts a task whose end nobody waits for.
    fn tell(&self, instance: InstanceId, name: &str, argument: Value) {
        let Some(vm) = self.vm() else { return };
        let owner = PluginCall {
            instance,
            call: vm.state.next_call(),
        };
        drop(vm.start_task(
            owner,
            name,
            &argument,
            Some(self.control.limits().hook_timeout),
        ));
        self.after_slice(&vm);
    }

    /// The first load of a plugin.
    pub(crate) async fn load(
        &self,
        instance: InstanceId,
        ticket: &Ticket,
    ) -> Result<Value, LoadFailure> {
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
                    return Err(LoadFailure {
                        failure: stop.into(),
                        missing_packages,
                    });
                }
                Ok(summary) => {
                    if let Some(record) = self.control.registry.lock().records.get_mut(&instance) {
                        record.loaded = true;
                    }
                    return Ok(summary);
                }
            }
        }
    }

    /// Runs a plugin's `load` task. An error comes with the missing packages.
    async fn instantiate(
        &self,
        instance: InstanceId,
        ticket: Option<&Ticket>,
    ) -> Result<Value, (Stop, Vec<String>)> {
        let broken = |cause: String| (Stop::from(Failure::Broken(cause)), Vec::new());
        let known = self
            .control
            .registry
            .lock()
            .records
            .get(&instance)
            .map(|record| {
                (
                    record.source.clone(),
                    record.entry.clone().filter(|_| record.loaded),
                )
            });
        let (source, running) = known.ok_or_else(|| broken("it was unloaded".into()))?;
        let (modules, url) = {
            let vm = self.started_vm().map_err(broken)?;
            let entry = running
                .map_or_else(|| vm.modules.unstarted_entry_url(&source.path), Ok)
                .map_err(|error| broken(error.to_string()))?;
            if let Some(record) = self.control.registry.lock().records.get_mut(&instance) {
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
            "id": &*source.id,
            "url": url.as_str(),
            "settings": source.settings,
        });
        let task = Task::new("load", argument, Some(self.control.limits().load_timeout));
        let summary = self.run_task(instance, &task, ticket).await;
        if let Some(record) = self.control.registry.lock().records.get_mut(&instance)
            && !record.loaded
        {
            record.sources = modules.sources(&url);
        }
        if let Some(vm) = self.vm() {
            vm.state.growth.note_loaded(instance);
        }
        summary.map_err(|stop| {
            let missing_packages = modules.missing_packages(&source.path);
            modules.mark_failed(&source.path);
            self.unload(instance);
            (stop, missing_packages)
        })
    }

    fn started_vm(&self) -> Result<Rc<Vm>, String> {
        if let Some(vm) = self.vm() {
            return Ok(vm);
        }
        thread::count_engine()?;
        // The plugins of an engine that was lost will start their children again.
        self.control.children.kill();
        let inbox = self.inbox.clone();
        let replace_thread = Box::new(move || thread::spawn(&inbox));
        let vm = Rc::new(boot::start(&self.control, replace_thread)?);
        *self.vm.borrow_mut() = Some(vm.clone());
        Ok(vm)
    }

    pub(super) async fn recover_after_each_restart(self: Rc<Self>) {
        loop {
            self.until_recovering_is(true).await;
            if self.control.threaded && thread::is_spent() {
                return self.hand_over_to_new_thread().await;
            }
            let _turn = self.load_turn.lock().await;
            let generation = self.generation.get();
            let running = self.control.registry.lock().running();
            for instance in running {
                let failure = match self.instantiate(instance, None).await {
                    Ok(_) => self.unload_if_a_guard_is_missing(instance),
                    Err((Stop::Lost, _)) => None,
                    Err((Stop::Failed(failure), _)) => Some(failure),
                };
                if let Some(record) = self.control.registry.lock().records.get_mut(&instance)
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
            .control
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

    /// Disposes of a plugin that nothing can reach any more, stops its timers and frees its modules.
    pub(crate) async fn retire(&self, instance: InstanceId) {
        let record = self.control.registry.lock().records.remove(&instance);
        if let Some(record) = record.filter(|record| record.loaded && record.outage.is_none()) {
            let task = Task::new(
                "dispose",
                Value::Null,
                Some(self.control.limits().hook_timeout),
            );
            if !self.recovering.get()
                && let Err(Stop::Failed(failure)) = self.run_task(instance, &task, None).await
            {
                tracing::error!(plugin = &*record.source.id, "dispose failed: {failure}");
            }
        }
        self.unload(instance);
        self.release_modules();
    }

    fn release_modules(&self) {
        let Some(vm) = self.vm().filter(|_| !self.must_close()) else {
            return;
        };
        // One that is being disposed of has no record, and one that awaits a restart no instance.
        let mut entries = Vec::new();
        let registry = self.control.registry.lock();
        entries.extend(registry.records.values().filter_map(|it| it.entry.clone()));
        drop(registry);
        entries.extend(
            vm.state
                .instances
                .borrow()
                .values()
                .map(|it| it.entry.clone()),
        );
        vm.release_modules(&entries);
        self.after_slice(&vm);
    }

    /// Runs every plugin's `process.on("exit")` listeners.
    pub(crate) fn announce_exit(&self) {
        let running = self.control.registry.lock().running();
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
        if let Some(vm) = self.vm() {
            vm.state.growth.forget(instance);
        }
    }

    /// Between two engines, files can still be looked at.
    fn modules(&self) -> Rc<Modules> {
        let between_engines = || Rc::new(self.control.new_modules());
        self.vm()
            .map_or_else(between_engines, |vm| vm.modules.clone())
    }

    /// Marks the plugins whose files have changed.
    pub(crate) fn refresh(&self) {
        let modules = self.modules();
        // Hooks may have imported more since the load.
        for record in self.control.registry.lock().records.values_mut() {
            let current = modules.entry_url(&record.source.path).ok();
            if let Some(entry) = current.filter(|it| record.entry.as_ref() == Some(it)) {
                record.sources = modules.sources(&entry);
            }
        }
        modules.refresh();
        let records = &mut self.control.registry.lock().records;
        for record in records.values_mut().filter(|record| record.entry.is_some()) {
            record.stale = modules.entry_url(&record.source.path).ok() != record.entry;
        }
        modules.keep_only(records.values().flat_map(|record| &record.entry));
    }

    pub(crate) fn syntax_error(&self, file: &Path) -> Option<String> {
        self.modules().check(file).err().map(|it| it.to_string())
    }

    pub(crate) fn local_files(&self) -> Vec<PathBuf> {
        self.control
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
