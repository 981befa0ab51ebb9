//! When requests start, and how serving ends.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all, ready};
use hookhost::HookKind;
use serde_json::Value;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::inbox::{Delivery, Job, Ticket};
use super::methods::Methods;
use super::wire::{self, CANCELLED, Fault, Outcome, Request};

/// How long tools may go on once the input has ended. They have no deadline of their own, and the
/// caller may be gone.
const TOOL_GRACE: Duration = Duration::from_secs(30);

/// A response's size is known only once it exists. So only this many lines start together, and a
/// caller that does not read is noticed before all its requests have run.
const PLACES: usize = 32;
/// A slow line gives up its place after this time, since it may be waiting for a later one.
const PLACE_TIME: Duration = Duration::from_millis(100);

struct Server {
    methods: Methods,
    work: TaskTracker,
    stopped: CancellationToken,
}

/// Answers requests until `shutdown` or the end of the input, then shuts the host down.
pub(super) async fn run(methods: Methods, deliveries: &mut mpsc::UnboundedReceiver<Delivery>) {
    let server = Server {
        methods,
        work: TaskTracker::new(),
        stopped: CancellationToken::new(),
    };
    let Methods { peer, stopping, .. } = &server.methods;
    let (replies, places) = (TaskTracker::new(), Arc::new(Semaphore::new(PLACES)));
    while !stopping.is_cancelled()
        && let Some(delivery) = deliveries.recv().await
    {
        let place = places.clone().acquire_owned().await;
        peer.outbox.has_room().await;
        let mut started = Vec::new();
        for job in delivery.jobs {
            let (id, outcome) = match job {
                Job::Run(request, ticket) => {
                    (request.id.clone(), server.start(request, ticket).await)
                }
                Job::Answer(id, outcome) => (id, ready(outcome).boxed()),
            };
            started.push(outcome.map(|outcome| Some(wire::response(&id?, outcome))));
        }
        let (peer, is_batch, room) = (peer.clone(), delivery.is_batch, delivery.room);
        replies.spawn(async move {
            let mut reply = pin!(async {
                let mut responses: Vec<_> = join_all(started).await.into_iter().flatten().collect();
                match responses.len() {
                    0 => {}
                    _ if is_batch => peer.send(format!("[{}]", responses.join(","))).await,
                    _ => peer.send(responses.remove(0)).await,
                }
            });
            if timeout(PLACE_TIME, &mut reply).await.is_err() {
                drop(place);
                reply.await;
            }
            drop(room);
        });
    }
    server.work.close();
    if timeout(TOOL_GRACE, server.work.wait()).await.is_err() {
        stopping.cancel();
        server.work.wait().await;
    }
    server.methods.bridge.host.shutdown().await;
    server.stopped.cancel();
    replies.close();
    replies.wait().await;
}

impl Server {
    /// Begins a request and gives its outcome to wait for. So requests start in the order they
    /// came, and end in any.
    async fn start(&self, request: Request, ticket: Ticket) -> BoxFuture<'static, Outcome> {
        let methods = self.methods.clone();
        let cancelled = || Fault::new(CANCELLED, "the request was cancelled");
        let mut work = match &*request.method {
            "shutdown" => {
                methods.stopping.cancel();
                let stopped = self.stopped.clone().cancelled_owned();
                return stopped.map(|()| Ok(Value::Null)).boxed();
            }
            "dispatch" if ticket.given_up().is_cancelled() => ready(Err(cancelled())).boxed(),
            "dispatch" => match methods.payload(request) {
                // A new session reloads the plugins first, and its hooks must not overtake that.
                Ok(event) if event.kind() == HookKind::Event => {
                    ready(Ok(methods.dispatch(event).await)).boxed()
                }
                Ok(payload) => async move {
                    let result = methods.dispatch(payload);
                    let result = ticket.given_up().run_until_cancelled(result).await;
                    result.ok_or_else(cancelled)
                }
                .boxed(),
                Err(fault) => ready(Err(fault)).boxed(),
            },
            _ => async move { methods.other(request, ticket.given_up()).await }.boxed(),
        };
        match futures::poll!(&mut work) {
            Poll::Ready(outcome) => ready(outcome).boxed(),
            Poll::Pending => self.work.track_future(work).boxed(),
        }
    }
}
