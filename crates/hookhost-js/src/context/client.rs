//! The ops behind `client`. JSON crosses as text.

use std::cell::RefCell;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;

use deno_core::{
    AsyncRefCell, CancelFuture, CancelHandle, OpState, RcRef, Resource, ResourceId, op2,
};
use deno_error::JsErrorBox;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use hookhost_context::{Context, Reply, Request};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Deserialize)]
pub(super) struct Call {
    plugin: String,
    operation: String,
    method: String,
    path: String,
    query: Vec<(String, String)>,
    body: Option<String>,
    cancel: Option<ResourceId>,
}

#[derive(Serialize)]
pub(super) struct Answer {
    status: u16,
    body: Option<String>,
    events: Option<ResourceId>,
}

struct Subscription {
    events: AsyncRefCell<BoxStream<'static, Value>>,
    closed: CancelHandle,
}

impl Resource for Subscription {
    fn close(self: Rc<Self>) {
        self.closed.cancel();
    }
}

/// Hands the call over before it returns, which is what keeps `app.log` records in order.
#[op2]
#[serde]
pub(super) fn op_client_send(
    state: Rc<RefCell<OpState>>,
    #[serde] call: Call,
) -> impl Future<Output = Result<Answer, JsErrorBox>> {
    let mut request = Request::new(call.plugin, call.operation, call.method, call.path);
    request.query = call.query;
    request.body = call
        .body
        .map(|text| serde_json::from_str(&text).unwrap_or(Value::String(text)));
    let cancel = call
        .cancel
        .and_then(|rid| state.borrow().resource_table.get::<CancelHandle>(rid).ok());
    let reply = state.borrow().borrow::<Context>().send(request);
    // The embedder's panic must not unwind into the engine, which would abort the process.
    let reply = AssertUnwindSafe(reply).catch_unwind().map(|reply| {
        reply.unwrap_or_else(|_| Reply::error(500, "UnknownError", "the host's client panicked"))
    });
    async move {
        let reply = reply
            .or_cancel(cancel.unwrap_or_default())
            .await
            .map_err(JsErrorBox::from_err)?;
        let mut answer = Answer {
            status: reply.status(),
            body: None,
            events: None,
        };
        match reply {
            Reply::Json { body, .. } => answer.body = Some(body.to_string()),
            Reply::Events(events) => {
                let subscription = Subscription {
                    events: AsyncRefCell::new(events),
                    closed: CancelHandle::new(),
                };
                answer.events = Some(state.borrow_mut().resource_table.add(subscription));
            }
            _ => {}
        }
        Ok(answer)
    }
}

/// The next event, or nothing once the subscription has ended or is closed.
#[op2]
#[string]
pub(super) async fn op_client_next_event(
    state: Rc<RefCell<OpState>>,
    #[smi] rid: ResourceId,
) -> Option<String> {
    let subscription = state
        .borrow()
        .resource_table
        .get::<Subscription>(rid)
        .ok()?;
    let mut events = RcRef::map(&subscription, |this| &this.events)
        .borrow_mut()
        .await;
    let closed = RcRef::map(&subscription, |this| &this.closed);
    let next = AssertUnwindSafe(events.next()).catch_unwind();
    Some(next.or_cancel(closed).await.ok()?.ok()??.to_string())
}
