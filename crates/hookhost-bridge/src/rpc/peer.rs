//! The way to the caller: notifications, and requests that it answers.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_trait::async_trait;
use hookhost::context::{Client, Reply, Request};
use hookhost::tools::{PermissionRequest, Supervisor, ToolUpdate};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use super::outbox::Outbox;
use super::wire::{self, Id, METHOD_NOT_FOUND, Outcome};

type Waiting = HashMap<u64, oneshot::Sender<Outcome>>;

pub(super) struct Peer {
    pub(super) outbox: Outbox,
    /// `None` once the caller's input has ended.
    waiting: Mutex<Option<Waiting>>,
    next_id: AtomicU64,
    /// The notifications that found no room, and that the caller has not been told of.
    dropped: AtomicU64,
}

impl Peer {
    pub(super) fn new(outbox: Outbox) -> Self {
        Self {
            outbox,
            waiting: Mutex::new(Some(Waiting::new())),
            next_id: AtomicU64::new(1),
            dropped: AtomicU64::new(0),
        }
    }

    pub(super) async fn send(&self, line: String) {
        let dropped = self.dropped.swap(0, Relaxed);
        if dropped > 0 {
            let message = format!("{dropped} notifications were dropped while stdout was not read");
            let params = json!({ "level": "warn", "plugin": "", "message": message });
            self.outbox.send(wire::request(None, "log", params)).await;
        }
        self.outbox.send(line).await;
    }

    /// Never waits: while the outbox is full because the caller does not read, these are dropped.
    pub(super) fn notify(&self, method: &str, params: impl Serialize) {
        if !self.outbox.offer(wire::request(None, method, params)) {
            self.dropped.fetch_add(1, Relaxed);
        }
    }

    /// `None` if the caller cannot answer any more.
    async fn request(&self, method: &str, params: impl Serialize) -> Option<Outcome> {
        let (id, (answer, answered)) = (self.next_id.fetch_add(1, Relaxed), oneshot::channel());
        self.waiting.lock().as_mut()?.insert(id, answer);
        let _forget_if_dropped = Pending(self, id);
        self.send(wire::request(Some(id), method, params)).await;
        answered.await.ok()
    }

    pub(super) fn resolve(&self, id: &Id, outcome: Outcome) {
        if let Some(answer) = id.text().parse().ok().and_then(|id| self.take(id)) {
            let _aborted = answer.send(outcome);
        }
    }

    pub(super) fn hang_up(&self) {
        self.waiting.lock().take();
    }

    fn take(&self, id: u64) -> Option<oneshot::Sender<Outcome>> {
        self.waiting.lock().as_mut()?.remove(&id)
    }
}

struct Pending<'a>(&'a Peer, u64);

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        self.0.take(self.1);
    }
}

/// Sends plugins' `client` calls to the caller.
pub(super) struct CallerClient<F> {
    pub(super) peer: Arc<Peer>,
    pub(super) fallback: F,
}

#[async_trait]
impl<F: Client> Client for CallerClient<F> {
    async fn send(&self, request: Request) -> Reply {
        // A record goes out as a `log` notification, and a stream does not fit in one reply.
        if matches!(
            &*request.operation,
            "app.log" | "event.subscribe" | "global.event"
        ) {
            return self.fallback.send(request).await;
        }
        let query = request.query.iter();
        let query: Map<_, _> = query
            .map(|(key, value)| (key.clone(), json!(value)))
            .collect();
        let params = json!({
            "plugin": request.plugin,
            "operation": request.operation,
            "method": request.method,
            "path": request.path,
            "query": query,
            "body": request.body,
        });
        match self.peer.request("client", params).await {
            Some(Ok(data)) => Reply::ok(data),
            Some(Err(fault)) if fault.code != METHOD_NOT_FOUND => {
                let status = u16::try_from(fault.code).ok();
                let status = status.filter(|it| (400..600).contains(it)).unwrap_or(500);
                match fault.data {
                    Some(body) => Reply::Json { status, body },
                    None => Reply::error(status, "UnknownError", fault.message),
                }
            }
            _ => self.fallback.send(request).await,
        }
    }
}

/// Lets the caller follow the tool that its request `id` runs.
pub(super) struct CallerSupervisor {
    pub(super) peer: Arc<Peer>,
    pub(super) id: Id,
}

#[derive(Serialize)]
struct FromTool<'a, T> {
    #[serde(flatten)]
    fields: T,
    request: &'a Id,
}

impl CallerSupervisor {
    fn params<T>(&self, fields: T) -> FromTool<'_, T> {
        FromTool {
            fields,
            request: &self.id,
        }
    }
}

#[async_trait]
impl Supervisor for CallerSupervisor {
    fn metadata(&self, update: ToolUpdate) {
        self.peer.notify("progress", self.params(update));
    }

    async fn ask(&self, request: PermissionRequest) -> bool {
        let answer = self.peer.request("ask", self.params(request)).await;
        matches!(answer, Some(Ok(Value::Bool(true))))
    }
}
