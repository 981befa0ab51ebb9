//! What one process asks of the host. It can have only so much under way.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::task::{Context, Waker};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use hookhost_bus::one_line;
use hookhost_context::{Reply, Request};
use hookhost_js::apart::Services;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::AbortHandle;

use super::calls::Purpose;
use super::worker::Worker;
use super::{client, secrets};
use crate::wire::{self, ClientCall, ClientReply, Errand, Kind, MOST_ERRANDS};

const MOST_SUBSCRIPTIONS: usize = 64;

type Events = Arc<tokio::sync::Mutex<BoxStream<'static, Value>>>;

/// Dropping this cancels what is under way.
pub(super) struct Errands(Arc<Shared>);

struct Shared {
    worker: Arc<Worker>,
    open: Mutex<BTreeMap<u64, Open>>,
    subscriptions: Mutex<BTreeMap<u64, Events>>,
    /// One call of `storage` at a time.
    storage: tokio::sync::Mutex<()>,
}

struct Open {
    bytes: usize,
    /// Other errands go on in a task or a thread, and so must still be counted.
    can_be_cancelled: bool,
    task: AbortHandle,
}

impl Errands {
    pub(super) fn new(worker: Arc<Worker>) -> Self {
        Self(Arc::new(Shared {
            worker,
            open: Mutex::default(),
            subscriptions: Mutex::default(),
            storage: tokio::sync::Mutex::default(),
        }))
    }

    /// Runs an errand up to its first wait, which keeps their order, and leaves the rest to a task.
    pub(super) fn start(&self, number: u64, body: &[u8]) -> Result<(), String> {
        let (shared, worker) = (self.0.clone(), &self.0.worker);
        {
            let open = self.0.open.lock();
            let bytes =
                open.values().map(|it| it.bytes).sum::<usize>() + worker.calls.lock().backlog();
            if open.contains_key(&number) {
                return Err("its number is in use".into());
            } else if open.len() >= MOST_ERRANDS || bytes > 2 * wire::most_bytes(worker.limits()) {
                return Err("it asks for too much at once".into());
            }
        }
        let errand = worker.parse(body)?;
        let can_be_cancelled = matches!(errand, Errand::Client(_) | Errand::NextEvent(_));
        let mut running = Box::pin(async move {
            let reply = AssertUnwindSafe(shared.run(number, errand))
                .catch_unwind()
                .await;
            shared.open.lock().remove(&number);
            shared.reply(number, &reply.unwrap_or_default());
        });
        if (running
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop())))
        .is_pending()
        {
            let open = Open {
                bytes: body.len(),
                can_be_cancelled,
                task: tokio::spawn(running).abort_handle(),
            };
            self.0.open.lock().insert(number, open);
        }
        Ok(())
    }

    pub(super) fn cancel(&self, number: u64) {
        let mut open = self.0.open.lock();
        if let Some(errand) = open.get(&number).filter(|it| it.can_be_cancelled) {
            errand.task.abort();
            open.remove(&number);
        }
        drop(open);
        // The reply to a subscription may have crossed this on its way.
        self.unsubscribe(number);
    }

    pub(super) fn unsubscribe(&self, number: u64) {
        let events = self.0.subscriptions.lock().remove(&number);
        drop(events);
    }
}

impl Drop for Errands {
    fn drop(&mut self) {
        self.0.open.lock().values().for_each(|it| it.task.abort());
    }
}

impl Shared {
    fn reply(&self, number: u64, reply: &Value) {
        let most_bytes = wire::most_bytes(self.worker.limits());
        let body = serde_json::to_vec(reply)
            .ok()
            .filter(|it| it.len() <= most_bytes);
        if let Some(outbox) = &mut self.worker.calls.lock().outbox {
            // Past this, the process is not reading, and its next errand ends it.
            let body = body.filter(|_| outbox.backlog() <= 2 * most_bytes);
            outbox.send(Kind::Reply, number, body.as_deref().unwrap_or(b"null"));
            if outbox.backlog() > 0 {
                self.worker.attention.notify_one();
            }
        }
    }

    async fn run(&self, number: u64, errand: Errand) -> Value {
        let (desk, context) = (&self.worker.desk, &self.worker.common.config.context);
        match errand {
            Errand::Client(call) => json!(self.call_client(number, call).await),
            Errand::NextEvent(subscription) => {
                let events = self.subscriptions.lock().get(&subscription).cloned();
                match events {
                    Some(events) => events.lock().await.next().await.into_iter().collect(),
                    None => json!([]),
                }
            }
            Errand::Ask(supervisor, request) => desk.ask(supervisor, request).await.into(),
            Errand::Credential(object) => desk.credential(object).await,
            Errand::TakeBytes(object) => BASE64_STANDARD.encode(desk.take_bytes(object)).into(),
            Errand::Store(call) => {
                let _turn = self.storage.lock().await;
                json!(desk.store(call).await)
            }
            Errand::StandIn(command) => {
                let output = context.shell_stand_in().and_then(|answer| answer(&command));
                json!(output.map(|it| (it.exit_code, it.stdout, it.stderr)))
            }
            Errand::ProjectId => {
                let project = context.project().clone();
                let id = tokio::task::spawn_blocking(move || project.id().to_owned());
                id.await.unwrap_or_default().into()
            }
            Errand::ClaimAddress(address) => self.claim(one_line(&address)).await.into(),
        }
    }

    async fn call_client(&self, number: u64, call: ClientCall) -> ClientReply {
        let worker = &self.worker;
        let mut request = Request::new(&*worker.id, call.operation, call.method, call.path);
        (request.query, request.body) = (call.query, call.body);
        let is_limited = !worker.may_change();
        let refusal = is_limited.then(|| client::refusal(&request, &worker.launch.setup));
        let withholds = is_limited && client::reads_config(&request);
        // Clients log these two, and the worker has logged a record already.
        let is_for_the_log = matches!(&*request.operation, "app.log" | "tui.showToast");
        let size = || request.body.as_ref().map_or(0, |it| it.to_string().len());
        let reply = if let Some(refusal) = refusal.flatten() {
            worker.log.refuse(&refusal);
            Reply::error(403, "Forbidden", refusal)
        } else if is_for_the_log && !worker.log.admit(size()) {
            Reply::ok(true)
        } else {
            let reply = AssertUnwindSafe(worker.common.config.context.client().send(request));
            let panicked = |_| Reply::error(500, "UnknownError", "the host's client panicked");
            reply.catch_unwind().await.unwrap_or_else(panicked)
        };
        match reply {
            Reply::Json { status, mut body } => {
                if withholds {
                    secrets::withhold(&mut body);
                }
                ClientReply::Json(status, body)
            }
            Reply::Events(events) if self.subscriptions.lock().len() < MOST_SUBSCRIPTIONS => {
                (self.subscriptions.lock()).insert(number, Arc::new(events.fuse().boxed().into()));
                ClientReply::Events(number)
            }
            _ => ClientReply::Json(429, json!({ "name": "TooManySubscriptions" })),
        }
    }

    /// Has the plugin's earlier versions close their server at `address`.
    async fn claim(&self, address: String) -> bool {
        let own = &self.worker;
        let timeout = Some(own.limits().hook_timeout);
        let request = wire::Request::Task {
            name: "giveUpAddress".into(),
            argument: address.into(),
            timeout,
        };
        let running = own.common.running().into_iter();
        let earlier = running.take_while(|it| !Arc::ptr_eq(it, own));
        let mut was_held = false;
        for worker in Vec::from_iter(earlier.filter(|it| it.id == own.id)) {
            let answer = worker.ask(&request, Purpose::Task(timeout)).answer().await;
            was_held |= answer.value == Ok(true.into());
        }
        was_held
    }
}
