//! An isolated plugin as the bus and the façade hold it.

use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use hookhost_bus::script::{Answer, Call, Delivery, Failure, PackedCall, Remote, ScriptHandler};
use hookhost_bus::tools::{Tool, ToolError, ToolOutput, ToolRequest};
use hookhost_bus::{HookPoint, Limits, Plugin};
use hookhost_js::SourceFile;
use hookhost_js::apart::{Instance, Served, Summary, Task};
use hookhost_js::auth::{Auth, Provider};
use serde_json::Value;

use super::calls::{Purpose, Waiter};
use super::log::needs_change;
use super::secrets;
use super::worker::Worker;
use crate::wire::Request;

/// A plugin that has loaded in a worker. It is disposed of, and its worker ends, once this and every
/// [`Plugin`] made from it are dropped.
#[derive(Clone)]
pub struct Isolated(Arc<Held>);

struct Held(Arc<Worker>);

impl Drop for Held {
    fn drop(&mut self) {
        self.0.released.cancel();
    }
}

impl Isolated {
    pub(super) fn new(worker: Arc<Worker>) -> Self {
        Self(Arc::new(Held(worker)))
    }

    fn worker(&self) -> &Worker {
        &self.0.0
    }

    fn served(&self) -> Served {
        Served {
            instance: self.0.clone(),
            desk: self.worker().desk.clone(),
        }
    }

    /// Its handlers and tools, to put on the bus.
    pub fn plugin(&self) -> Plugin {
        let facts = self.worker().facts.lock();
        let mut plugin = Plugin::new(self.worker().id.clone());
        for (index, point) in facts.handlers.iter().enumerate() {
            let place = facts.handlers[..index]
                .iter()
                .filter(|it| *it == point)
                .count();
            plugin = plugin.on_remote(point.clone(), ScriptHandler(place as u64), self.0.clone());
        }
        let tools = facts.summary.tools.iter();
        tools.fold(plugin, |plugin, tool| {
            plugin.tool(tool.spec(), self.clone())
        })
    }

    /// What it has now.
    pub fn summary(&self) -> Arc<Summary> {
        self.worker().facts.lock().summary.clone()
    }

    /// What it has been refused, each with the grant that would allow it.
    pub fn refusals(&self) -> Vec<String> {
        self.worker().log.refusals()
    }

    /// Logs that `what` took the grant `change`, and adds that to the [refusals](Self::refusals).
    pub fn refuse_change(&self, what: &str) {
        self.worker().log.refuse_once(needs_change(what));
    }

    /// Its `auth` hooks.
    pub fn auth(&self) -> Vec<Auth> {
        self.summary().auth(&self.served())
    }

    /// Its `provider` hooks.
    pub fn providers(&self) -> Vec<Provider> {
        self.summary().providers(&self.served())
    }

    /// The local files that it was loaded from, its own first.
    pub fn sources(&self) -> Vec<SourceFile> {
        self.worker().facts.lock().sources.clone()
    }

    /// Whether the last refresh found its files changed.
    pub fn is_stale(&self) -> bool {
        self.worker().facts.lock().is_stale
    }

    /// Why it was set aside, if it was.
    pub fn outage(&self) -> Option<String> {
        self.worker().calls.lock().outage()
    }
}

#[async_trait]
impl Tool for Isolated {
    async fn call(&self, request: ToolRequest) -> Result<ToolOutput, ToolError> {
        let worker = self.worker();
        let mut output = self
            .served()
            .call(request)
            .await
            .map_err(|error| match error {
                ToolError::Failed(text) => match worker.confinement().lack(&text) {
                    Some(lack) => ToolError::Failed(format!("{text}; {lack}")),
                    None => ToolError::Failed(text),
                },
                other => other,
            })?;
        // The agent would follow a link with its own rights.
        let is_inline = |file: &Value| {
            file["url"]
                .as_str()
                .is_some_and(|it| it.starts_with("data:"))
        };
        if !worker.may_change() && !output.attachments.iter().all(is_inline) {
            output.attachments.retain(is_inline);
            (worker.log).refuse(&needs_change(
                "an attachment that is no `data:` URL was dropped",
            ));
        }
        Ok(output)
    }
}

impl Remote for Held {
    fn call(&self, call: &Call<'_>) -> BoxFuture<'_, Answer> {
        let purpose = match call.is_duty() {
            true => Purpose::Duty(call.timeout),
            false => Purpose::Hook(call.timeout),
        };
        let mut packed = PackedCall::new(call);
        if secrets::are_shown_at(call.point) && !self.may_change() {
            packed.shown_mut().for_each(secrets::withhold_in);
        }
        let ticket = self.0.ask(&Request::Call(packed), purpose);
        ticket.quick_answer().boxed()
    }

    fn deliver(&self, delivery: Delivery) {
        let body = delivery.with_call(|call| self.0.encode(&Request::Call(PackedCall::new(&call))));
        let purpose = Purpose::Hook(delivery.timeout());
        (self.0).post_body(body, purpose, Some(Waiter::Event(delivery)));
    }

    fn may_change(&self) -> bool {
        self.0.may_change()
    }

    fn change_was_dropped(&self, point: &HookPoint) {
        (self.0.log).refuse(&needs_change(format_args!(
            "what it changed in {point} was dropped"
        )));
    }
}

#[async_trait]
impl Instance for Held {
    fn id(&self) -> &Arc<str> {
        &self.0.id
    }

    fn limits(&self) -> &Limits {
        self.0.limits()
    }

    async fn run(&self, task: Task) -> Result<Value, Failure> {
        let (abort, purpose) = (task.abort.clone(), Purpose::Task(task.timeout));
        let ticket = self.0.ask(&request(task), purpose);
        let answer = abort.run_until_cancelled(ticket.answer()).await;
        answer.map_or(Err(Failure::Cancelled), |answer| answer.value)
    }

    fn start(&self, task: Task) {
        let purpose = Purpose::Task(task.timeout);
        self.0.post(&request(task), purpose, None);
    }
}

fn request(task: Task) -> Request<'static> {
    Request::Task {
        name: task.name.into(),
        argument: task.argument,
        timeout: task.timeout,
    }
}
