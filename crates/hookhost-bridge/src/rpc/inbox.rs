//! Requests on their way in. Responses and `cancel` take effect here, ahead of the queue.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncRead;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use super::lines::Lines;
use super::peer::Peer;
use super::wire::{Id, Incoming, Line, Outcome, Request};

/// The bytes of unanswered requests at which reading pauses. It is generous, because a response
/// that a plugin waits for may come after many requests.
const ROOM: usize = 64 << 20;
/// What a line counts as. Each has a cost beyond its text, and no one line may stop the reading.
const LEAST_SIZE: usize = 1 << 10;
const GREATEST_SIZE: usize = ROOM / 4;

/// The messages of one line.
pub(super) struct Delivery {
    pub(super) jobs: Vec<Job>,
    pub(super) is_batch: bool,
    pub(super) room: OwnedSemaphorePermit,
}

pub(super) enum Job {
    Run(Request, Ticket),
    Answer(Option<Id>, Outcome),
}

/// The requests that `cancel` can reach, by [`Id::key`].
type Unanswered = Arc<Mutex<HashMap<String, Arc<CancellationToken>>>>;

/// Keeps a request within the reach of `cancel`.
pub(super) struct Ticket {
    given_up: Arc<CancellationToken>,
    key: Option<String>,
    unanswered: Unanswered,
}

impl Ticket {
    fn new(request: &Request, unanswered: &Unanswered, peer: &Peer) -> Self {
        let can_cancel = matches!(&*request.method, "dispatch" | "call");
        let key = request.id.as_ref().filter(|_| can_cancel).map(Id::key);
        let given_up = Arc::new(match key {
            Some(_) => peer.outbox.closed.child_token(),
            None => CancellationToken::new(),
        });
        if let Some(key) = &key {
            unanswered.lock().insert(key.clone(), given_up.clone());
        }
        Self {
            given_up,
            key,
            unanswered: unanswered.clone(),
        }
    }

    /// Cancelled when the caller gives the request up, or stops reading for good.
    pub(super) fn given_up(&self) -> &CancellationToken {
        &self.given_up
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let Some(key) = &self.key else { return };
        let mut unanswered = self.unanswered.lock();
        // A later request may have the same id.
        if (unanswered.get(key)).is_some_and(|token| Arc::ptr_eq(token, &self.given_up)) {
            unanswered.remove(key);
        }
    }
}

pub(super) async fn read(
    mut lines: Lines<impl AsyncRead + Unpin>,
    peer: Arc<Peer>,
    deliveries: mpsc::UnboundedSender<Delivery>,
) {
    let (room, unanswered) = (Arc::new(Semaphore::new(ROOM)), Unanswered::default());
    while let Some(text) = lines.next().await {
        let size = text.as_ref().map_or(0, Vec::len);
        let Line { messages, is_batch } = text.map_or_else(Line::invalid, |it| Line::parse(&it));
        let jobs = messages.into_iter().filter_map(|message| match message {
            Incoming::Response(id, outcome) => {
                peer.resolve(&id, outcome);
                None
            }
            Incoming::Invalid(id, fault) => Some(Job::Answer(Some(id), Err(fault))),
            Incoming::Request(request) if request.method == "cancel" => {
                let outcome = cancel(&request, &unanswered);
                Some(Job::Answer(request.id, outcome))
            }
            Incoming::Request(request) => {
                let ticket = Ticket::new(&request, &unanswered, &peer);
                Some(Job::Run(request, ticket))
            }
        });
        let jobs: Vec<_> = jobs.collect();
        if jobs.is_empty() {
            continue;
        }
        let size = size.clamp(LEAST_SIZE, GREATEST_SIZE) as u32;
        if let Ok(room) = room.clone().acquire_many_owned(size).await {
            let _shut_down = deliveries.send(Delivery {
                jobs,
                is_batch,
                room,
            });
        }
    }
    peer.hang_up();
}

fn cancel(request: &Request, unanswered: &Unanswered) -> Outcome {
    #[derive(Deserialize)]
    struct Cancel {
        request: Id,
    }
    let Cancel { request } = request.params(crate::json::DEEPEST)?;
    let token = unanswered.lock().get(&request.key()).cloned();
    let cancelled = token.inspect(|token| token.cancel()).is_some();
    Ok(json!({ "cancelled": cancelled }))
}
