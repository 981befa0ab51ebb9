//! One version of an isolated plugin, from any thread: what is known of it, and the way to ask it.

use std::io::PipeReader;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hookhost_bus::Limits;
use hookhost_bus::script::{Answer, Failure};
use hookhost_bus::tools::CancellationToken;
use hookhost_js::apart::{Desk, read_json};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::{Notify, oneshot};
use tokio::time::{timeout, timeout_at};

use super::Common;
use super::blame::vet_failure;
use super::calls::{Calls, PATIENCE, Purpose, Waiter};
use super::facts::Facts;
use super::launch::{Launch, Prepared};
use super::log::Log;
use crate::confinement::Confinement;
use crate::wire::{self, Frames, Kind, LINGER, Request};

/// How long housekeeping waits for a worker whose plugin is at work.
const BRIEFLY: Duration = Duration::from_millis(250);
/// The levels of a message around its deepest payload.
const ENVELOPE: usize = 6;

pub(super) struct Worker {
    pub(super) id: Arc<str>,
    pub(super) common: Arc<Common>,
    pub(super) launch: Prepared,
    pub(super) temporary: Mutex<Option<TempDir>>,
    pub(super) desk: Arc<Desk>,
    pub(super) log: Log,
    pub(super) facts: Mutex<Facts>,
    pub(super) calls: Mutex<Calls>,
    /// There is one while a process runs. Whoever holds it handles what it reads, in order.
    pub(super) inbox: Mutex<Option<Inbox>>,
    /// Tells the supervisor of bytes that were left in the inbox or the outbox.
    pub(super) attention: Notify,
    /// Nothing can reach the plugin any more, so it is to be disposed of.
    pub(super) released: CancellationToken,
    pub(super) disposed: CancellationToken,
    /// The host is shutting down, so no process is started again.
    pub(super) closing: CancellationToken,
    /// The process is to end now.
    pub(super) stop: CancellationToken,
    /// No process is left.
    pub(super) ended: CancellationToken,
}

pub(super) struct Inbox {
    pub(super) pipe: PipeReader,
    pub(super) frames: Frames,
}

/// A request that someone waits for. Dropping it gives up on the answer.
pub(super) struct Ticket<'a> {
    worker: &'a Worker,
    number: u64,
    answer: oneshot::Receiver<Answer>,
    is_answered: bool,
}

impl Worker {
    pub(super) fn new(launch: Launch, common: &Arc<Common>) -> Result<Self, String> {
        let id = launch.module.id.clone();
        let (launch, temporary) = launch.prepare(&common.config)?;
        let ended = CancellationToken::new();
        Ok(Self {
            desk: Arc::new(Desk::for_stranger(&common.config, id.clone())),
            log: Log::new(id.clone(), launch.setup.confinement.clone()),
            id,
            common: common.clone(),
            temporary: Mutex::new(Some(temporary)),
            facts: Mutex::default(),
            calls: Mutex::new(Calls::new(launch.setup.limits.load_timeout)),
            launch,
            inbox: Mutex::default(),
            attention: Notify::new(),
            released: CancellationToken::new(),
            disposed: ended.child_token(),
            closing: CancellationToken::new(),
            stop: CancellationToken::new(),
            ended,
        })
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.launch.setup.limits
    }

    pub(super) fn confinement(&self) -> &Confinement {
        &self.launch.setup.confinement
    }

    pub(super) fn may_change(&self) -> bool {
        self.confinement().grants().may_change()
    }

    /// Reads a message of the process, within the limits on size and depth.
    pub(super) fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T, String> {
        let mut limits = *self.limits();
        limits.max_payload = wire::most_bytes(&limits);
        limits.max_depth = limits.max_depth.saturating_add(ENVELOPE);
        let text = str::from_utf8(body).map_err(|_| "it is not text")?;
        read_json(text, &limits).map_err(|it| hookhost_bus::one_line(&it.to_string()))
    }

    pub(super) fn parse_answer(&self, body: &[u8]) -> Result<Answer, String> {
        let mut answer: Answer = self.parse(body)?;
        answer.value = answer
            .value
            .map_err(|it| vet_failure(it, self.confinement()));
        Ok(answer)
    }

    /// Puts a request in line, and gives its number.
    pub(super) fn post(
        &self,
        request: &Request<'_>,
        purpose: Purpose,
        waiter: Option<Waiter>,
    ) -> u64 {
        self.post_body(self.encode(request), purpose, waiter)
    }

    pub(super) fn encode(&self, request: &Request<'_>) -> Result<Vec<u8>, Failure> {
        let body = serde_json::to_vec(request).map_err(|it| Failure::Broken(it.to_string()))?;
        match body.len() <= wire::most_bytes(self.limits()) {
            true => Ok(body),
            false => Err(Failure::Broken(format!(
                "the payload is larger than the limit of {} bytes",
                self.limits().max_payload
            ))),
        }
    }

    pub(super) fn post_body(
        &self,
        body: Result<Vec<u8>, Failure>,
        purpose: Purpose,
        waiter: Option<Waiter>,
    ) -> u64 {
        let body = match body {
            Ok(body) => body,
            Err(failure) => {
                waiter
                    .into_iter()
                    .for_each(|it| it.tell(Err(failure.clone()).into()));
                return wire::LOAD;
            }
        };
        let mut calls = self.calls.lock();
        let (number, settled) = calls.add(body, purpose, waiter);
        if calls.backlog() > 0 {
            self.attention.notify_one();
        }
        drop(calls);
        settled.hand_out();
        number
    }

    pub(super) fn ask(&self, request: &Request<'_>, purpose: Purpose) -> Ticket<'_> {
        let (caller, answer) = oneshot::channel();
        Ticket {
            worker: self,
            number: self.post(request, purpose, Some(Waiter::Caller(caller))),
            answer,
            is_answered: false,
        }
    }

    /// Reads a quick answer on the caller's thread, which spares waking two others. Anything else
    /// that comes is left to the supervisor. So is a worker that must wake first, since on a busy
    /// machine each yield can cost a whole time slice.
    fn listen_for(&self, number: u64) {
        let Some(mut inbox) = self.inbox.try_lock() else {
            return;
        };
        let Some(Inbox { pipe, frames }) = inbox.as_mut().filter(|it| it.frames.is_empty()) else {
            return;
        };
        if !self.calls.lock().may_be_answered_at_once(number) {
            return;
        }
        let since = Instant::now();
        while matches!(frames.fill(&*pipe), Ok(0)) && since.elapsed() < LINGER {
            std::thread::yield_now();
        }
        if let Ok(Some(frame)) = frames.peek()
            && (frame.kind, frame.number) == (Kind::Reply, number)
            && let Ok(answer) = self.parse_answer(frame.body)
        {
            let _peeked = frames.take();
            let settled = self.calls.lock().answer(number, answer);
            settled.hand_out();
        }
        if !frames.is_empty() {
            self.attention.notify_one();
        }
    }

    /// Asks for some housekeeping. It gives up on a worker that is busy, so that no other waits.
    pub(super) async fn chore(&self, request: &Request<'_>) -> Option<Value> {
        let patience = {
            let calls = self.calls.lock();
            let patience = if calls.is_at_work() {
                BRIEFLY
            } else {
                PATIENCE
            };
            (!calls.has_chore_older_than(patience)).then_some(patience)?
        };
        let answer = timeout(patience, self.ask(request, Purpose::Chore).answer()).await;
        answer.ok()?.value.ok()
    }

    pub(super) async fn refresh(&self) {
        let said = self.chore(&Request::Refresh).await;
        self.facts
            .lock()
            .refresh(said.and_then(|it| it.as_bool()), &self.launch);
    }

    pub(super) async fn drain(&self) {
        self.ask(&Request::Drain, Purpose::Chore).answer().await;
    }

    pub(super) fn begin_closing(&self, stop_times: &Request<'_>) {
        self.closing.cancel();
        self.post(stop_times, Purpose::Chore, None);
    }

    pub(super) async fn end_if_deaf(&self, patience: Duration) {
        let answer = self.ask(&Request::Flush, Purpose::Chore).answer();
        if timeout(patience, answer).await.is_err() {
            tracing::warn!(
                plugin = &*self.id,
                "shutdown cut short code that was still running"
            );
            self.stop.cancel();
        }
    }

    /// Waits for the work that is ready or, if the plugin was let go of, for its disposal.
    pub(super) async fn flush(&self) {
        match self.released.is_cancelled() {
            true => self.disposed.cancelled().await,
            false => drop(self.chore(&Request::Flush).await),
        }
    }

    /// Winds down until `deadline` at most, and ends the process.
    pub(super) async fn finish(&self, deadline: Instant) {
        let _cut_short = timeout_at(deadline.into(), self.wind_down()).await;
        self.stop.cancel();
        self.ended.cancelled().await;
    }

    /// Lets the `exit` listeners run and the children finish.
    pub(super) async fn wind_down(&self) {
        let request = Request::End(self.limits().shutdown_timeout);
        self.ask(&request, Purpose::Chore).answer().await;
    }
}

impl Ticket<'_> {
    /// For a handler, which mostly answers at once.
    pub(super) async fn quick_answer(self) -> Answer {
        self.worker.listen_for(self.number);
        self.answer().await
    }

    pub(super) async fn answer(mut self) -> Answer {
        let answer = (&mut self.answer).await;
        self.is_answered = true;
        answer.unwrap_or_else(|_| Err(Failure::Broken("its worker was lost".into())).into())
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            self.worker.calls.lock().abandon(self.number);
            self.worker.attention.notify_one();
        }
    }
}
