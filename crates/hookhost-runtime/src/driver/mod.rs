//! The engine's thread: runs jobs, starts events and turns the event loop, whenever it is polled.

mod inbox;
mod plugins;
mod requests;
mod session;
mod thread;
mod wakers;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use hookhost_bus::script::Failure;
use tokio::sync::Notify;
use tokio::time::Sleep;

pub(crate) use self::inbox::Inbox;
use self::inbox::Job;
pub use self::plugins::{LoadFailure, Task};
pub(crate) use self::session::Ticket;
use self::wakers::Wakers;
use crate::control::Control;
use crate::ids::InstanceId;
use crate::vm::Vm;

pub(crate) struct Driver {
    control: Arc<Control>,
    inbox: Arc<Inbox>,
    /// How many threads were given up before this one.
    pub(crate) thread: u32,
    /// Started by the first load, and replaced by a restart.
    vm: RefCell<Option<Rc<Vm>>>,
    /// Counts restarts.
    generation: Cell<u32>,
    /// The plugins are being loaded into a new engine. Calls and events wait.
    recovering: Cell<bool>,
    recovered: Notify,
    /// Loads take turns, so that code without an async context has only one possible owner.
    load_turn: tokio::sync::Mutex<()>,
    /// Taken from the inbox, and about to start.
    arrived: RefCell<VecDeque<Job>>,
    jobs: RefCell<FuturesUnordered<LocalBoxFuture<'static, ()>>>,
    next_deadline: RefCell<Option<Pin<Box<Sleep>>>>,
    wakers: Arc<Wakers>,
    waker: Waker,
    /// Within `poll`, which turns the event loop last anyway.
    polling: Cell<bool>,
    /// A job has come in since the last [`linger`](Self::linger).
    had_job: Cell<bool>,
    /// Another thread has taken over.
    replaced: Cell<bool>,
    closed: Cell<bool>,
    /// How many modules there were when the local files were last listed.
    listed_modules: Cell<usize>,
}

impl Driver {
    pub(crate) fn new(inbox: Arc<Inbox>) -> Rc<Self> {
        let control = inbox.control.clone();
        let wakers = Arc::new(Wakers::default());
        let driver = Rc::new(Self {
            // A thread that replaces a blocked one finds plugins to load.
            recovering: Cell::new(!control.registry.lock().running().is_empty()),
            thread: control.health.borrow().abandoned,
            control: control.clone(),
            vm: RefCell::default(),
            generation: Cell::new(0),
            recovered: Notify::new(),
            load_turn: tokio::sync::Mutex::default(),
            inbox,
            arrived: RefCell::default(),
            jobs: RefCell::default(),
            next_deadline: RefCell::default(),
            waker: Waker::from(wakers.clone()),
            wakers,
            polling: Cell::new(false),
            had_job: Cell::new(false),
            replaced: Cell::new(false),
            closed: Cell::new(false),
            listed_modules: Cell::new(0),
        });
        let jobs = driver.jobs.borrow();
        jobs.push(driver.clone().start_events_as_they_come().boxed_local());
        jobs.push(driver.clone().recover_after_each_restart().boxed_local());
        drop(jobs);
        driver
    }

    /// Drives the engine until `future` is done. If that is at once, the engine is not touched.
    #[inline]
    pub(crate) async fn run_until<F: Future>(self: &Rc<Self>, future: F) -> F::Output {
        let mut future = pin!(future);
        std::future::poll_fn(|cx| {
            if let Poll::Ready(output) = future.as_mut().poll(cx) {
                return Poll::Ready(output);
            }
            if self.poll(cx).is_ready() {
                future.as_mut().poll(cx)
            } else {
                Poll::Pending
            }
        })
        .await
    }

    /// Does all that can be done now. It is ready once the engine has closed.
    pub(crate) fn poll(self: &Rc<Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.closed.get() {
            return Poll::Ready(());
        }
        if !self.wakers.register(cx.waker()) {
            return Poll::Pending;
        }
        let cx = &mut Context::from_waker(&self.waker);
        if !self.must_close() {
            self.polling.set(true);
            self.run_jobs(cx);
            self.turn_event_loop(cx);
            self.polling.set(false);
        }
        if self.must_close() {
            self.close();
            return Poll::Ready(());
        }
        Poll::Pending
    }

    /// Stays awake for a moment after the last answer. An agent sends several hooks for one action,
    /// and waking this thread takes longer than most of them.
    pub(crate) fn linger(&self) {
        const LINGER: Duration = Duration::from_micros(50);
        let is_waiting = |vm: Rc<Vm>| vm.state.calls.borrow().earliest().is_some();
        if self.had_job.take() && !self.vm().is_some_and(is_waiting) {
            let since = Instant::now();
            while self.wakers.is_asleep() && since.elapsed() < LINGER {
                std::thread::yield_now();
            }
        }
    }

    fn run_jobs(self: &Rc<Self>, cx: &mut Context<'_>) {
        let (mut arrived, mut jobs) = (self.arrived.borrow_mut(), self.jobs.borrow_mut());
        self.inbox.take_jobs(cx.waker(), &mut arrived);
        self.had_job.set(self.had_job.get() || !arrived.is_empty());
        jobs.extend(arrived.drain(..).map(|job| job(self.clone())));
        while let Poll::Ready(Some(())) = jobs.poll_next_unpin(cx) {}
    }

    fn turn_event_loop(&self, cx: &mut Context<'_>) {
        let Some(vm) = self.vm() else { return };
        vm.turn_event_loop(cx);
        if vm.modules.count() != self.listed_modules.get() {
            self.control.has_new_imports.store(true, Ordering::Release);
        }
        let earliest = vm.state.calls.borrow().earliest();
        if let Some((deadline, _)) = earliest {
            let mut timer = self.next_deadline.borrow_mut();
            let timer =
                timer.get_or_insert_with(|| Box::pin(tokio::time::sleep_until(deadline.into())));
            timer.as_mut().reset(deadline.into());
            if timer.poll_unpin(cx).is_ready() {
                cx.waker().wake_by_ref();
            }
        }
        self.after_slice(&vm);
    }

    #[inline]
    pub(crate) fn vm(&self) -> Option<Rc<Vm>> {
        self.vm.borrow().clone()
    }

    /// JavaScript has run: it may have started timers or I/O, or broken the engine.
    #[inline]
    fn after_slice(&self, vm: &Vm) {
        if vm.state.fatal.get().is_some() {
            self.restart(vm);
        } else if !self.polling.get() {
            self.wakers.wake_all();
        }
    }

    #[cold]
    fn restart(&self, broken: &Vm) {
        if self.must_close() {
            broken.state.settle_all();
            return self.wakers.wake_all();
        }
        let Some((culprit, cause)) = broken.state.fatal.get() else {
            return;
        };
        if !self
            .vm()
            .is_some_and(|current| std::ptr::eq(&*current, broken))
        {
            return;
        }
        if let Some(on_break) = &self.control.config.on_break {
            on_break(cause);
        }
        self.control
            .registry
            .lock()
            .count_restart(culprit.map(|owner| owner.instance), cause);
        self.generation.set(self.generation.get() + 1);
        self.recovering.set(true);
        self.discard_vm();
        self.recovered.notify_waiters();
    }

    fn discard_vm(&self) {
        let Some(vm) = self.vm.take() else { return };
        vm.state.settle_all();
        if catch_unwind(AssertUnwindSafe(|| drop(vm))).is_err() {
            tracing::warn!("the JavaScript engine panicked while it was being dropped");
        }
    }

    /// Waits until the plugins are back after a restart, for as long as one load may take.
    async fn ready(&self) -> Result<(), Failure> {
        let timeout = self.control.limits().load_timeout;
        let waited = tokio::time::timeout(timeout, self.until_recovering_is(false)).await;
        waited
            .map_err(|_| Failure::Broken(format!("the engine did not restart within {timeout:?}")))
    }

    async fn until_recovering_is(&self, wanted: bool) {
        while self.recovering.get() != wanted && !self.closed.get() {
            self.recovered.notified().await;
        }
    }

    async fn start_events_as_they_come(self: Rc<Self>) {
        loop {
            self.until_recovering_is(false).await;
            self.start_events();
            self.control.config.bus.delivery_queued().await;
        }
    }

    #[inline]
    fn start_events(&self) {
        let mut deliveries = self.control.config.bus.deliveries();
        while !self.recovering.get()
            && !self.must_close()
            && let Some(delivery) = deliveries.next()
        {
            let instance = InstanceId::of(delivery.handler()).0;
            let vm = self.vm();
            if let Some((vm, owner)) = vm
                .as_ref()
                .and_then(|vm| Some((vm, vm.next_owner(instance)?)))
            {
                vm.deliver(owner, delivery);
                self.after_slice(vm);
            }
        }
    }

    /// Leaves a restart to a new thread, where the callers that are still waiting ask again.
    async fn hand_over_to_new_thread(&self) {
        // The call that was at fault must be answered first, or it would be made again too.
        tokio::task::yield_now().await;
        self.replaced.set(true);
        self.control
            .health
            .send_modify(|health| health.abandoned += 1);
        thread::spawn(&self.inbox);
    }

    fn is_abandoned(&self) -> bool {
        self.replaced.get()
            || self
                .vm
                .borrow()
                .as_ref()
                .is_some_and(|vm| vm.state.activity.abandoned.load(Ordering::Acquire))
    }

    fn must_close(&self) -> bool {
        self.control.closing.load(Ordering::Acquire) || self.is_abandoned()
    }

    /// Ends the engine. Jobs hold the driver, so this is also what lets it be dropped.
    pub(crate) fn close(&self) {
        if self.closed.replace(true) {
            return;
        }
        let abandoned = self.is_abandoned();
        self.discard_vm();
        drop((
            self.jobs.take(),
            self.arrived.take(),
            self.next_deadline.take(),
        ));
        self.recovered.notify_waiters();
        if !abandoned {
            self.inbox.finish_closing();
        }
    }
}
