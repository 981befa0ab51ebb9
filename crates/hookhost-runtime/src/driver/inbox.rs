//! The jobs that wait for the engine's thread. A thread that replaces a lost one finds them here.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Waker;

use futures::future::LocalBoxFuture;
use parking_lot::Mutex;

use super::{Driver, thread};
use crate::config::Config;
use crate::control::Control;

/// Work for the engine's thread.
pub(crate) type Job = Box<dyn FnOnce(Rc<Driver>) -> LocalBoxFuture<'static, ()> + Send>;

pub(crate) struct Inbox {
    pub(crate) control: Arc<Control>,
    jobs: Mutex<VecDeque<Job>>,
}

impl Inbox {
    pub(crate) fn new(config: Config, threaded: bool) -> Arc<Self> {
        Arc::new(Self {
            control: Arc::new(Control::new(config, threaded)),
            jobs: Mutex::default(),
        })
    }

    /// Starts the engine's thread, unless there is a driver already.
    pub(crate) fn start_driver(self: &Arc<Self>) {
        if !self.control.started.swap(true, Ordering::AcqRel) {
            thread::spawn(self);
        }
    }

    pub(crate) fn post(&self, job: Job) {
        if !self.control.closing.load(Ordering::Acquire) {
            self.jobs.lock().push_back(job);
            self.control.driver.wake();
        }
    }

    /// Takes the waiting jobs. `waker` is woken when there are more, or when the engine must close.
    pub(super) fn take_jobs(&self, waker: &Waker, into: &mut VecDeque<Job>) {
        self.control.driver.register(waker);
        std::mem::swap(&mut *self.jobs.lock(), into);
    }

    pub(crate) fn finish_closing(&self) {
        let control = &self.control;
        control.closing.store(true, Ordering::Release);
        control.children.kill();
        let unserved = std::mem::take(&mut *self.jobs.lock());
        drop(unserved);
        control.config.bus.deliveries().for_each(drop);
        control.health.send_modify(|health| health.closed = true);
    }
}
