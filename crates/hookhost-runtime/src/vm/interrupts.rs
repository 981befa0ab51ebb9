//! Stops the one piece of JavaScript that is out of time, and nothing else.
//!
//! The interrupt handler runs on the engine's thread, in the middle of whatever is running, and
//! reads from the async context whose code that is. Termination is a flag that fails all JavaScript
//! until it is lifted, so other plugins' microtasks are run first, and it is lifted as soon as the
//! culprit has unwound.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::c_void;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use deno_core::v8;
use hookhost_bus::script::Failure;

use super::state::{Slice, State};
use crate::crashes::delicate;
use crate::registry::{InstanceId, Registry};
use crate::shared::{CallId, Owner};

/// A slice younger than this is not looked at.
pub(super) const LONG_SLICE: Duration = Duration::from_millis(20);
/// How long a cancelled task may keep the engine to itself, where it cannot see its signal.
const CANCEL_GRACE: Duration = Duration::from_millis(250);
/// Code that survives this many terminations in one slice is stopped by a restart.
const MAX_KILLS: usize = 64;

#[derive(Default)]
pub(crate) struct Sentry {
    /// Whom it has terminated in this slice.
    killed: RefCell<Vec<Option<Owner>>>,
    /// Its own termination is in force.
    terminating: Cell<bool>,
    /// Its latest termination was for a shutdown, not for a deadline.
    for_shutdown: Cell<bool>,
    /// The async context of the code that found the heap full.
    hoarder: OnceCell<v8::Global<v8::Value>>,
}

impl Sentry {
    /// Lifts a termination of the sentry's own making, and says whether there was one.
    #[inline]
    pub(crate) fn lift(&self, isolate: &v8::Isolate) -> bool {
        let terminating = self.terminating.replace(false);
        if terminating {
            isolate.cancel_terminate_execution();
        }
        terminating
    }

    /// Whether this slice has stopped `owner`.
    #[inline]
    pub(super) fn has_stopped(&self, owner: Owner) -> bool {
        self.killed.borrow().contains(&Some(owner))
    }

    /// What the call that it has just stopped fails with.
    pub(super) fn failure(&self, timeout: Duration) -> Failure {
        match self.for_shutdown.get() {
            true => Failure::Broken("it was still running when the host shut down".into()),
            false => Failure::TimedOut(timeout),
        }
    }

    /// An allocation is failing, so the context is only kept, and read once there is room.
    pub(crate) fn note_full_heap(&self, isolate: &mut v8::Isolate, state: &State) {
        // From now on the termination is the heap's, and must not be lifted.
        self.terminating.set(false);
        v8::scope!(let scope, isolate);
        let context = v8::Local::new(scope, &state.context);
        let scope = &v8::ContextScope::new(scope, context);
        self.hoarder.get_or_init(|| {
            v8::Global::new(scope, scope.get_continuation_preserved_embedder_data())
        });
    }

    #[inline]
    pub(super) fn end_slice(&self) {
        self.killed.borrow_mut().clear();
    }
}

/// Asks the engine to run the sentry at its next safe point.
pub(crate) fn interrupt(isolate: &v8::IsolateHandle) {
    isolate.request_interrupt(on_interrupt, std::ptr::null_mut());
}

/// Starts a patrol: an interrupt that renews itself. QuickJS takes one every 10,000 steps, which
/// costs next to nothing and tells who was running when the heap ran out. V8 would take it again
/// at once, so there only the watchdog interrupts.
pub(super) fn patrol(isolate: &v8::Isolate) {
    if cfg!(feature = "quickjs") {
        isolate
            .thread_safe_handle()
            .request_interrupt(on_patrol, std::ptr::null_mut());
    }
}

unsafe extern "C" fn on_patrol(isolate: v8::UnsafeRawIsolatePtr, data: *mut c_void) {
    // SAFETY: the engine passes its own live isolate, on its own thread.
    unsafe {
        patrol(&v8::Isolate::from_raw_isolate_ptr(isolate));
        on_interrupt(isolate, data);
    }
}

unsafe extern "C" fn on_interrupt(isolate: v8::UnsafeRawIsolatePtr, _: *mut c_void) {
    // SAFETY: the engine passes its own live isolate, on its own thread.
    let mut isolate = unsafe { v8::Isolate::from_raw_isolate_ptr(isolate) };
    let Some(state) = isolate.get_slot::<Rc<State>>().cloned() else {
        return;
    };
    if state.sentry.lift(&isolate) {
        return;
    }
    let now = Instant::now();
    if state.fatal.get().is_some() {
        isolate.terminate_execution();
        return;
    }
    if isolate.is_execution_terminating() {
        // Otherwise it is the `timeout` of `node:vm`, which lifts it again.
        if state.sentry.hoarder.get().is_some() || state.watch.terminated.load(Ordering::Acquire) {
            let culprit = culprit(&mut isolate, &state);
            state.condemn(culprit, super::termination_cause(&state));
        }
        return;
    }
    if now - state.slice.get().started < LONG_SLICE {
        return;
    }
    v8::scope!(let scope, &mut isolate);
    let context = v8::Local::new(scope, &state.context);
    let scope = &mut v8::ContextScope::new(scope, context);
    let owner = current_owner(scope).or(state.loading.get());
    state.watch.running.set(owner);
    if is_out_of_time(&state, owner, now) && !delicate::is_in_progress(now) {
        kill(scope, &state, owner, now);
    }
}

/// Who has broken the engine: the code that found the heap full, or else the code that is running.
pub(crate) fn culprit(isolate: &mut v8::Isolate, state: &State) -> Option<Owner> {
    v8::scope!(let scope, isolate);
    let context = v8::Local::new(scope, &state.context);
    let scope = &mut v8::ContextScope::new(scope, context);
    let owner = match state.sentry.hoarder.get() {
        Some(hoarder) => owner_in(scope, v8::Local::new(scope, hoarder)),
        None => current_owner(scope),
    };
    owner.or(state.loading.get()).or(state.watch.running.get())
}

/// Ends the engine after a slice that the heap or the watchdog has terminated.
#[cold]
pub(super) fn condemn_terminated(isolate: &mut v8::Isolate, state: &State) {
    let mut owner = state.watch.running.get();
    if state.sentry.hoarder.get().is_some() {
        // SAFETY: the isolate belongs to this thread, and is exited at once.
        unsafe {
            isolate.enter();
            owner = culprit(isolate, state);
            isolate.exit();
        }
    }
    state.condemn(owner, super::termination_cause(state));
}

/// Ends the engine from inside a slice. A termination that is in force is the deeper `cause`.
pub(crate) fn condemn_running_code(isolate: &mut v8::Isolate, cause: String) {
    if let Some(state) = isolate.get_slot::<Rc<State>>().cloned() {
        let was_stopped = state.sentry.terminating.replace(false);
        let cause = match isolate.is_execution_terminating() {
            true if was_stopped => "it timed out in the engine's own code".into(),
            true => super::termination_cause(&state),
            false => cause,
        };
        state.condemn(culprit(isolate, &state), cause);
    }
    isolate.terminate_execution();
}

pub(crate) fn current_owner(scope: &v8::PinScope) -> Option<Owner> {
    owner_in(scope, scope.get_continuation_preserved_embedder_data())
}

/// Reads the keys that `js/host/owner.js` puts in an async context.
fn owner_in(scope: &v8::PinScope, context: v8::Local<v8::Value>) -> Option<Owner> {
    let context = context.try_cast::<v8::Object>().ok()?;
    let number = |key| {
        let value = context.get(scope, v8::String::new(scope, key)?.into())?;
        value.is_number().then(|| value.uint32_value(scope))?
    };
    Some(Owner {
        instance: InstanceId(number("hookhostInstance")?),
        call: CallId(number("hookhostCall")?),
    })
}

/// The name of the plugin whose code is running.
pub(crate) fn running_plugin(isolate: &mut v8::Isolate) -> Arc<str> {
    let Some(state) = isolate.get_slot::<Rc<State>>().cloned() else {
        return Registry::default().name(None);
    };
    v8::scope!(let scope, isolate);
    let context = v8::Local::new(scope, &state.context);
    let owner = current_owner(&v8::ContextScope::new(scope, context)).or(state.loading.get());
    let registry = state.shared.registry.lock();
    registry.name(owner.map(|owner| owner.instance))
}

/// Whether the running code is out of time. Native code that waits asks this, since no interrupt
/// can reach it. Asking also tells the watchdog who is running.
pub(crate) fn is_overdue(scope: &mut v8::PinScope, state: &State) -> bool {
    let owner = current_owner(scope).or(state.loading.get());
    state.watch.running.set(owner);
    scope.is_execution_terminating() || is_out_of_time(state, owner, Instant::now())
}

fn is_out_of_time(state: &State, owner: Option<Owner>, now: Instant) -> bool {
    if state.sentry.killed.borrow().contains(&owner) {
        return true;
    }
    if must_yield_to_shutdown(state, now) {
        // All but the microtask that `kill` queues.
        return owner.is_none_or(|owner| owner.call != CallId(0));
    }
    if let Some(Owner { call, .. }) = owner {
        match state.watch.holds.lock().get(&call) {
            Some(hold) if hold.is_active(now) => return false,
            Some(hold) if hold.abort.is_cancelled() => {
                return now - state.slice.get().started >= CANCEL_GRACE;
            }
            _ => {}
        }
        if let Some(deadline) = state
            .calls
            .borrow()
            .get(call)
            .and_then(|pending| pending.deadline)
        {
            return now >= deadline;
        }
    }
    now >= state.slice.get().deadline
}

fn must_yield_to_shutdown(state: &State, now: Instant) -> bool {
    let curfews = state.shared.curfews.get();
    state.shared.closing.load(Ordering::Acquire)
        || curfews.is_some_and(|curfews| is_past_curfew(curfews, state.slice.get(), now))
}

/// A slice ends at the first curfew after its start. One that starts after the last has no time.
fn is_past_curfew(curfews: &[Instant], slice: Slice, now: Instant) -> bool {
    let next = curfews.iter().find(|curfew| **curfew > slice.started);
    next.is_none_or(|curfew| now >= *curfew)
}

fn kill(scope: &mut v8::PinScope, state: &State, owner: Option<Owner>, now: Instant) {
    let kills = {
        let mut killed = state.sentry.killed.borrow_mut();
        killed.push(owner);
        killed.len()
    };
    if kills > MAX_KILLS {
        state.condemn(owner, "it kept running after it was stopped");
        scope.terminate_execution();
        return;
    }
    let for_shutdown = must_yield_to_shutdown(state, now);
    state.sentry.for_shutdown.set(for_shutdown);
    blame(state, owner, now);

    // What follows in this slice starts with a clean sheet.
    let deadline = super::deadline(now, state.shared.limits().hook_timeout);
    state.slice.set(Slice {
        started: now - LONG_SLICE,
        deadline,
    });
    state
        .watch
        .set_deadline(super::alarm(state, deadline), deadline);

    let context = scope.get_continuation_preserved_embedder_data();
    scope.perform_microtask_checkpoint();
    // If the culprit is a microtask, this is the next one. It spins into the patrol, which lifts.
    let spin = v8::Local::new(scope, &state.api.spin);
    spin.call(scope, v8::undefined(scope).into(), &[]);
    scope.set_continuation_preserved_embedder_data(context);
    state.sentry.terminating.set(true);
    scope.terminate_execution();
}

fn blame(state: &State, owner: Option<Owner>, now: Instant) {
    let hog = owner.map_or(CallId(0), |owner| owner.call);
    let timeout = state.calls.borrow().get(hog).map(|pending| pending.timeout);
    state
        .calls
        .borrow_mut()
        .refund(hog, now - state.slice.get().started);
    if let Some(timeout) = timeout {
        state.settle(hog, Err(state.sentry.failure(timeout).into()));
    } else if state
        .sentry
        .killed
        .borrow()
        .iter()
        .filter(|killed| **killed == owner)
        .count()
        == 1
        && state.direct.get() != owner
    {
        let plugin = state
            .shared
            .registry
            .lock()
            .name(owner.map(|owner| owner.instance));
        let (plugin, took) = (&*plugin, now - state.slice.get().started);
        if state.sentry.for_shutdown.get() {
            tracing::warn!(
                plugin,
                "shutdown cut short a callback that was still running"
            );
        } else {
            tracing::error!(plugin, "stopped a callback that timed out after {took:.1?}");
        }
    }
}
