//! One plugin of a runtime.

use std::rc::Rc;
use std::sync::Arc;

use futures::FutureExt;
use hookhost_bus::script::{Failure, ScriptHandler};
use hookhost_bus::{HookPoint, Limits};
use hookhost_modules::SourceFile;
use serde_json::Value;

use crate::config::Source;
use crate::driver::{Driver, Inbox, LoadFailure, Task, Ticket};
use crate::ids::InstanceId;
use crate::registry::Record;

/// Keeps a plugin loaded. When this is dropped, the plugin is disposed of and its timers stop.
pub struct Lease {
    inbox: Arc<Inbox>,
    instance: InstanceId,
    id: Arc<str>,
}

impl Lease {
    pub(crate) fn new(inbox: Arc<Inbox>, source: Source) -> Self {
        let id = source.id.clone();
        let instance = inbox.control.registry.lock().add(source);
        Self {
            inbox,
            instance,
            id,
        }
    }

    /// Runs the `load` task, under the load deadline, and gives its result. Call it once.
    ///
    /// # Errors
    /// If the task throws or runs out of time. Other plugins are not affected.
    pub async fn load(&self) -> Result<Value, LoadFailure> {
        self.inbox.start_driver();
        let instance = self.instance;
        let job = move |driver: Rc<Driver>, ticket: Arc<Ticket>| async move {
            driver.load(instance, &ticket).await
        };
        let timeout = Some(self.limits().load_timeout);
        let answer = self.inbox.ask_again_if_lost(timeout, || job).await;
        answer.map_err(|failure| LoadFailure {
            failure,
            missing_packages: Vec::new(),
        })?
    }

    /// Runs a task in the plugin's name. It is not repeated after a restart: it may have had effects.
    ///
    /// # Errors
    /// If it throws, runs out of time or is aborted, or the plugin no longer runs.
    pub async fn run(&self, task: Task) -> Result<Value, Failure> {
        self.inbox.task(self.instance, task).await
    }

    /// Starts a task whose end nobody waits for.
    pub fn start(&self, task: Task) {
        let instance = self.instance;
        self.inbox.post(Box::new(move |driver| {
            async move { drop(driver.task(instance, &task, None).await) }.boxed_local()
        }));
    }

    /// The plugin's name.
    pub fn id(&self) -> &Arc<str> {
        &self.id
    }

    /// The number by which JavaScript knows this version of it.
    pub fn instance(&self) -> InstanceId {
        self.instance
    }

    /// The limits that it runs under.
    pub fn limits(&self) -> &Limits {
        self.inbox.control.limits()
    }

    /// The handlers that it has registered so far, to put on the bus.
    pub fn handlers(&self) -> Vec<(HookPoint, ScriptHandler)> {
        let slots = self.record(|record| record.slots.clone()).into_iter();
        let handler = |(slot, point)| (point, self.instance.handler(slot));
        slots.enumerate().map(handler).collect()
    }

    /// The local files that it was loaded from, or failed to load from, its own first.
    pub fn sources(&self) -> Vec<SourceFile> {
        self.record(|record| record.sources.clone())
    }

    /// Whether the last [`Runtime::refresh`](crate::Runtime::refresh) found its files changed.
    pub fn is_stale(&self) -> bool {
        self.record(|record| record.stale)
    }

    /// Why it was set aside, if it was.
    pub fn outage(&self) -> Option<String> {
        self.record(|record| record.outage.clone())
    }

    fn record<T: Default>(&self, read: impl FnOnce(&Record) -> T) -> T {
        let registry = self.inbox.control.registry.lock();
        let record = registry.records.get(&self.instance);
        record.map(read).unwrap_or_default()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (instance, retiring) = (self.instance, self.inbox.control.retiring.enter());
        self.inbox.post(Box::new(move |driver| {
            async move {
                driver.retire(instance).await;
                drop(retiring);
            }
            .boxed_local()
        }));
    }
}
