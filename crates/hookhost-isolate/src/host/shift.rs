//! The life of one process: reading what it sends, and watching its deadlines and its memory.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytesize::ByteSize;
use hookhost_bus::one_line;
use hookhost_bus::script::Failure;
use hookhost_js::apart::Services;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::blame::{vet_failure, vet_place};
use super::calls::{Health, PATIENCE};
use super::errands::Errands;
use super::facts::{Vetted, vet_files, vet_packages};
use super::log::needs_change;
use super::memory::Gauge;
use super::process::Process;
use super::worker::{Inbox, Worker};
use crate::wire::{self, CHUNK, Frame, Kind, LOAD, Loaded, Note, Unloaded, not_ready};

/// Memory is looked at more often as it nears its limit, as if it could fill at this rate.
const BYTES_A_SECOND: f64 = 2e9;
const SHORTEST_TICK: Duration = Duration::from_millis(20);
const LONGEST_TICK: Duration = Duration::from_millis(250);
/// A call that took this long may have filled the memory, so that is looked at before it counts.
const LONG_CALL: Duration = Duration::from_millis(2);

/// Why a process is ended.
pub(super) enum End {
    /// The host has no more use for it.
    Asked,
    Unloaded(Unloaded),
    Fault(String),
    /// It did not stop a task that was cancelled, which is no fault of a tool that computes.
    Overran,
    /// It has ended by itself.
    Gone,
}

/// What one process leaves to the next.
pub(super) struct Legacy {
    pub(super) transcript: Vec<u8>,
    /// Hears how the first load went.
    pub(super) first_load: Option<oneshot::Sender<Result<(), Unloaded>>>,
}

pub(super) struct Shift<'a> {
    worker: &'a Arc<Worker>,
    legacy: &'a mut Legacy,
    errands: Errands,
    gauge: Gauge,
    /// Until the plugin has loaded.
    loading_since: Option<Instant>,
}

impl<'a> Shift<'a> {
    /// Runs one process to its end, which is never [`End::Gone`].
    pub(super) async fn work(worker: &'a Arc<Worker>, legacy: &'a mut Legacy) -> End {
        let mut process = match Process::start(worker, &legacy.transcript) {
            Ok(process) => process,
            Err(cause) => {
                let program = worker.launch.program.display();
                return End::Unloaded(
                    format!("cannot start its worker, {program}: {cause}").into(),
                );
            }
        };
        let memory = worker.confinement().grants().memory;
        let mut shift = Self {
            worker,
            legacy,
            errands: Errands::new(worker.clone()),
            gauge: Gauge::new(process.child.id().unwrap_or_default(), memory),
            loading_since: Some(Instant::now()),
        };
        let Err(mut end) = shift.watch(&mut process).await;
        if matches!(end, End::Gone) {
            // How it ended must not be mistaken for our own signal.
            let _still_there = timeout(PATIENCE, process.child.wait()).await;
        }
        let ending = process.end().await;
        if matches!(end, End::Gone) {
            end = match shift.read() {
                Ok(_) | Err(End::Gone) => End::Fault(ending),
                Err(last_words) => last_words,
            };
        }
        worker.inbox.lock().take();
        match (end, shift.loading_since) {
            (End::Fault(cause), Some(_)) => End::Unloaded(cause.into()),
            (end, _) => end,
        }
    }

    async fn watch(&mut self, process: &mut Process) -> Result<std::convert::Infallible, End> {
        let worker = self.worker;
        let (mut tick, mut stop) = (pin!(sleep(SHORTEST_TICK)), pin!(worker.stop.cancelled()));
        let mut exit = pin!(process.child.wait());
        loop {
            let has_backlog = worker.calls.lock().backlog() > 0;
            tokio::select! {
                biased;
                () = &mut stop => return Err(End::Asked),
                () = &mut tick => {
                    self.read()?;
                    tick.as_mut().reset(self.review()?.into());
                }
                _ = process.to.writable(), if has_backlog => {
                    let _cleared = process.to.try_io(not_ready);
                    worker.calls.lock().feed();
                }
                () = either(process.from.readable(), worker.attention.notified()) => {
                    let _cleared = process.from.try_io(not_ready);
                    worker.calls.lock().feed();
                    if self.read()? == CHUNK {
                        worker.attention.notify_one();
                        tokio::task::yield_now().await;
                    }
                }
                _ = &mut exit => return Err(End::Gone),
            }
        }
    }

    /// Looks at the memory and the deadlines, and gives the time for the next look.
    fn review(&mut self) -> Result<Instant, End> {
        self.gauge.look_around();
        let headroom = self.gauge.headroom().ok_or_else(|| self.out_of_memory())?;
        let tick = Duration::from_secs_f64(headroom as f64 / BYTES_A_SECOND);
        let next = Instant::now() + tick.clamp(SHORTEST_TICK, LONGEST_TICK);
        if let Some(since) = self.loading_since {
            let limit = self.worker.limits().load_timeout;
            return match since.elapsed() < limit.saturating_add(PATIENCE) {
                true => Ok(next),
                false => Err(End::Fault(Failure::TimedOut(limit).to_string())),
            };
        }
        let (health, settled) = {
            let mut calls = self.worker.calls.lock();
            calls.feed();
            calls.review()
        };
        settled.hand_out();
        match health {
            Health::Well(due) => Ok(due.map_or(next, |due| due.min(next))),
            Health::Hung {
                in_cancelled_task: true,
            } => Err(End::Overran),
            Health::Hung { .. } => Err(End::Fault("its worker hung past a deadline".into())),
        }
    }

    fn out_of_memory(&self) -> End {
        let limit = ByteSize(self.worker.confinement().grants().memory);
        End::Fault(format!(
            r#"it passed its memory limit of {limit}, which the grant "memory" raises"#
        ))
    }

    /// Reads once, handles what has come, and gives how many bytes that was.
    fn read(&mut self) -> Result<usize, End> {
        let mut inbox = self.worker.inbox.lock();
        let Inbox { pipe, frames } = inbox.as_mut().ok_or(End::Gone)?;
        let count = frames.fill(&*pipe);
        while let Some(frame) = frames.take().map_err(rubbish)? {
            self.handle(&frame)?;
        }
        count.map_err(|_| End::Gone)
    }

    fn handle(&mut self, &Frame { kind, number, body }: &Frame<'_>) -> Result<(), End> {
        let worker = self.worker;
        match kind {
            Kind::Reply if number == LOAD && self.loading_since.is_some() => {
                self.finish_loading(worker.parse(body).map_err(rubbish)?)?;
            }
            Kind::Reply | Kind::Began if !worker.calls.lock().was_sent(number) => {
                return Err(rubbish("it answers nothing that was asked".into()));
            }
            Kind::Reply => {
                let age = worker.calls.lock().age(number);
                if age >= Some(LONG_CALL) && self.gauge.is_past_at_a_glance() {
                    return Err(self.out_of_memory());
                }
                let answer = worker.parse_answer(body).map_err(rubbish)?;
                let settled = worker.calls.lock().answer(number, answer);
                settled.hand_out();
            }
            Kind::Began => worker.calls.lock().began(number),
            Kind::Request => self.errands.start(number, body).map_err(rubbish)?,
            Kind::Cancel => self.errands.cancel(number),
            Kind::Note => self.note(worker.parse(body).map_err(rubbish)?, body.len())?,
            Kind::Transcript => self.legacy.transcript = body.to_vec(),
            Kind::Queued => return Err(rubbish("only the host sends that kind".into())),
        }
        Ok(())
    }

    fn note(&mut self, note: Note, size: usize) -> Result<(), End> {
        let worker = self.worker;
        match note {
            Note::Log(record) if worker.log.admit(size) => worker.log.write(record),
            Note::Failed(text) if worker.log.admit(size) => worker.log.explain(&text),
            Note::Log(_) | Note::Failed(_) => {}
            Note::Offers(_) if self.loading_since.is_some() => {}
            Note::Offers(offers) => self.offer(Vetted::new(offers).map_err(End::Fault)?),
            Note::Files(files) => {
                let files = vet_files(files, &worker.launch);
                if worker.facts.lock().add_files(files) {
                    (worker.common.has_new_imports).store(true, Ordering::Release);
                }
            }
            Note::Broken(cause) => {
                let mut cause = one_line(&cause);
                vet_place(&mut cause, worker.confinement());
                let is_full = self.gauge.is_past_at_a_glance();
                return Err(if is_full {
                    self.out_of_memory()
                } else {
                    End::Fault(cause)
                });
            }
            Note::Report(supervisor, update) => worker.desk.report(supervisor, update),
            Note::GiveBytes(object, text) => {
                let bytes = BASE64_STANDARD
                    .decode(text)
                    .map_err(|it| rubbish(it.to_string()))?;
                if worker.desk.give_bytes(object, &bytes) > wire::most_bytes(worker.limits()) {
                    return Err(rubbish(
                        "it sends a response faster than that is read".into(),
                    ));
                }
            }
            Note::Unsubscribe(subscription) => self.errands.unsubscribe(subscription),
        }
        Ok(())
    }

    fn finish_loading(&mut self, loaded: Loaded) -> Result<(), End> {
        let offers = loaded.map_err(|it| {
            End::Unloaded(Unloaded {
                failure: vet_failure(it.failure, self.worker.confinement()),
                missing_packages: vet_packages(it.missing_packages),
            })
        })?;
        self.gauge.look_around();
        if self.gauge.is_past_at_a_glance() {
            return Err(self.out_of_memory());
        }
        let offers = Vetted::new(offers).map_err(End::Fault)?;
        // A plugin that comes back without one of its guards must not open that gate in silence.
        if let Some(guard) = self.worker.facts.lock().missing_guard(&offers) {
            return Err(End::Fault(format!("it no longer registers {guard}")));
        }
        self.offer(offers);
        self.loading_since = None;
        self.worker.calls.lock().open();
        if let Some(waiting) = self.legacy.first_load.take() {
            let _gave_up = waiting.send(Ok(()));
        }
        Ok(())
    }

    fn offer(&self, mut offers: Vetted) {
        let (worker, summary) = (self.worker, &mut offers.summary);
        if !worker.may_change() {
            let refuse = |what: String| worker.log.refuse_once(needs_change(what));
            for tool in summary.removed_tools.drain(..) {
                refuse(format!("its removal of the tool `{tool}` was dropped"));
            }
            // These are handed the user's credentials, and choose where the agent sends them.
            if !std::mem::take(&mut summary.auth).is_empty() {
                refuse("its `auth` hook is left out".into());
            }
            if !std::mem::take(&mut summary.providers).is_empty() {
                refuse("its `provider` hook is left out".into());
            }
        }
        let is_news = worker.facts.lock().set_offers(offers);
        if is_news
            && self.legacy.first_load.is_none()
            && let Some(on_change) = &worker.common.config.on_change
        {
            on_change();
        }
    }
}

async fn either(one: impl Future, other: impl Future) {
    futures::future::select(pin!(one), pin!(other)).await;
}

fn rubbish(why: String) -> End {
    End::Fault(format!(
        "its worker sent a message that cannot be used: {why}"
    ))
}
